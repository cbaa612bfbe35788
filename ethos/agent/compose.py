"""The one pure function that decides what a model gets and may do. The request, the gate and the screen all read it."""

from collections.abc import Callable, Mapping
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from msgspec import Struct, json
from msgspec.structs import replace

from ethos.agent.prompts import Section, mode_notice, system_sections
from ethos.agent.role import Role
from ethos.library.boundary import leads_out
from ethos.library.instructions import Instructions
from ethos.limits import CHARS_PER_TOKEN, SPAWN_DEPTH
from ethos.personality.model import DEFAULT_SCENE, EDITING_TOOLS, HAND_OVER, Mode, Personality, Skill
from ethos.personality.rights import Rights, both, describe_write, grant, matches, narrow
from ethos.providers.request import ToolSpec
from ethos.text import encodable
from ethos.tools.base import Tool


class Surroundings(Struct, frozen=True):
    """All else that a turn depends on, read once when it begins."""

    workspace: Path
    date: str
    instructions: tuple[Instructions, ...]
    tools: Mapping[str, Tool]
    skills: tuple[Skill, ...]
    peers: Mapping[str, Personality]  # Those that this personality's files name under `spawn`.
    has_sandbox: Callable[[], bool]  # A function, as the answer takes a trial run that most turns do not need.
    no_sandbox: bool


class Ceiling(Struct, frozen=True):
    """What the starter of a sub-agent imposes on it."""

    rights: Rights
    depth: int
    disable: tuple[str, ...] = ()


class Composition(Struct, frozen=True, dict=True):
    role: Role
    ceiling: Ceiling | None
    sections: tuple[Section, ...]
    system: str
    notice: str
    rights: Rights
    tools: tuple[ToolSpec, ...]
    decided_by: Mapping[str, str]  # For each known tool, why it is on, asks or is off.
    roster: Mapping[str, Personality]

    @cached_property
    def prefix(self) -> str:
        """Differs whenever the start of a request does."""
        model = self.role.model
        return blake2b(json.encode([model.id, model.api, model.base_url, *self._start]), digest_size=12).hexdigest()

    @cached_property
    def overhead(self) -> int:
        """The tokens of a request that no compaction can shrink."""
        return int(len(json.encode(self._start)) / CHARS_PER_TOKEN)

    @property
    def _start(self) -> tuple[str, tuple[ToolSpec, ...]]:
        return encodable(self.system), self.tools

    def below(self) -> Ceiling:
        """The ceiling for what this agent starts."""
        return Ceiling(self.rights, self.ceiling.depth + 1 if self.ceiling else 1)


def compose(role: Role, memory: Section | None, around: Surroundings, ceiling: Ceiling | None = None) -> Composition:
    rights, decided_by = _rights(role, around, ceiling)
    roster = _roster(role, rights, around, ceiling)
    if roster and "spawn" not in rights.tools:
        decided_by["spawn"] = role.scene.mode.source
    allowed = []
    for name in around.tools:
        if name == HAND_OVER:
            decided_by[name], offered = _hands_over(role, ceiling)
            allowed += [name] * offered
        elif name in rights.tools or (name == "spawn" and roster):
            if obstacle := _obstacle(name, rights, roster, around, ceiling):
                decided_by[name] = obstacle
            else:
                allowed.append(name)
    rights = replace(
        rights,
        tools=tuple(allowed),
        ask=rights.ask + tuple(name for name in allowed if around.tools[name].asks),
        sandbox=rights.write is not True or (rights.sandbox and not around.no_sandbox),
    )
    guides = {tool.server: tool.instructions for name in allowed if (tool := around.tools[name]).instructions}
    sections = system_sections(
        role, rights, memory, around.workspace, around.date, around.instructions, around.skills, guides, bool(ceiling)
    )
    tools = tuple(_spec(around.tools[name].spec, role, roster) for name in allowed)
    system = "\n\n".join(section.text for section in sections)
    return Composition(role, ceiling, sections, system, mode_notice(role, rights), rights, tools, decided_by, roster)


def _rights(role: Role, around: Surroundings, ceiling: Ceiling | None) -> tuple[Rights, dict[str, str]]:
    toolset = role.personality.toolset
    if role.personality.worker and ceiling:
        rights, levels = _worker_rights(role.personality, ceiling.rights), []
    else:
        # A command or a checkout can put a link in the workspace, and so would choose what such a path opens.
        read = tuple(path for path in toolset.read or () if not leads_out(Path(path), around.workspace))
        rights, levels = grant(replace(toolset, read=read), list(around.tools)), [role.mode, role.scene.mode]
    if ceiling:
        parent = ceiling.rights
        limits = Mode(ask=parent.ask, network=parent.network, read=parent.read, env=parent.env)
        levels.append(replace(limits, source="its parent", disable=ceiling.disable))
        rights = replace(rights, write=both(rights.write, parent.write))
    decided_by = dict.fromkeys(around.tools, toolset.source or "there is no toolset.yaml")
    for level in levels:
        before, rights = rights, narrow(rights, level)
        for name in before.tools:
            if name not in rights.tools or rights.asks(name) != before.asks(name):
                decided_by[name] = level.source
    return rights, decided_by


def _hands_over(role: Role, ceiling: Ceiling | None) -> tuple[str, bool]:
    if ceiling:
        return "only the main agent hands over", False
    if not role.then:
        return "the mode has no `then`", False
    levels = role.personality.toolset, role.mode, role.scene.mode
    if against := [level.source for level in levels if matches(HAND_OVER, level.disable)]:
        return against[0], False
    return (role.mode if role.mode.then else role.personality.toolset).source, True


def _worker_rights(worker: Personality, parent: Rights) -> Rights:
    write = True if worker.toolset.write is None else worker.toolset.write
    return narrow(parent, replace(worker.toolset, write=write, spawn=(), disable=(*worker.toolset.disable, "spawn")))


def _roster(role: Role, rights: Rights, around: Surroundings, ceiling: Ceiling | None) -> dict[str, Personality]:
    """Whom this agent may start."""
    scene = role.scene
    workers = {worker.id: worker for worker in scene.workers}
    names = list(rights.spawn or ()) if "spawn" in rights.tools else []
    if scene.name != DEFAULT_SCENE and not ceiling and not matches("spawn", scene.mode.disable):
        names += workers
    known = workers | dict(around.peers)
    roster = {name: known[name] for name in names if name in known}
    return {
        name: child
        for name, child in roster.items()
        if not child.worker or child.toolset.tools == () or _can_work(_worker_rights(child, rights))
    }


def _can_work(rights: Rights) -> bool:
    return any(rights.write or name not in EDITING_TOOLS for name in rights.tools)


def _obstacle(
    name: str, rights: Rights, roster: Mapping[str, Personality], around: Surroundings, ceiling: Ceiling | None
) -> str:
    """Why a tool that the files allow is not offered all the same."""
    if (name in EDITING_TOOLS and not rights.write) or (around.tools[name].writes and rights.write is not True):
        whose = "whoever started this agent" if ceiling and ceiling.rights.write is not True else "the mode"
        return f"{whose} says: {describe_write(rights.write)}"
    if name in ("run_shell", "process") and rights.write is not True and not around.has_sandbox():
        return "no sandbox works on this machine to keep it read-only"
    if name == "spawn" and ceiling and ceiling.depth >= SPAWN_DEPTH:
        return f"sub-agents go only {SPAWN_DEPTH} deep"
    if name == "spawn" and not roster:
        return "there is nobody that it may start"
    return ""


def _spec(spec: ToolSpec, role: Role, roster: Mapping[str, Personality]) -> ToolSpec:
    if spec.name == "spawn":
        lines = [
            f"\n- {name}{_modes(child)}: {child.spawn_description or child.description}"
            for name, child in roster.items()
        ]
        return replace(spec, description=spec.description + "".join(lines))
    if spec.name == "question" and role.scene.ranking:
        return replace(spec, description=f"{spec.description} Order the options: {role.scene.ranking}")
    return spec


def _modes(personality: Personality) -> str:
    return f" (modes: {', '.join(mode.name for mode in personality.modes)})" if personality.modes else ""
