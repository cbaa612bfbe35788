"""Who is active, and how that changes. Every front end drives a conversation through this."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.approvals import Approvals
from ethos.agent.role import Role, differences, load_role, split_target
from ethos.agent.runtime import Runtime
from ethos.agent.shared import Conversation
from ethos.agent.spending import require_price
from ethos.errors import EthosError, FileError, UsageError, attempt
from ethos.events import Ask, Emit, Info
from ethos.history.entries import Active, Begin, Fresh, last_index
from ethos.history.log import Log
from ethos.history.messages import User
from ethos.library.registry import find_mode
from ethos.personality.model import BUILTIN_TOOLS, DEFAULT_SCENE, Scene
from ethos.personality.rights import excess, grant, narrow
from ethos.providers.models import require_key
from ethos.providers.request import RejectedError

# The modules that run a turn are imported on first use, which is after the prompt is on the screen.
if TYPE_CHECKING:
    from ethos.agent.turn import Agent
    from ethos.session.jobs import Job


class Options(Struct, frozen=True):
    """The command line's choices. What is empty comes from the resumed conversation or the settings."""

    personality: str = ""
    scene: str = ""
    model: str = ""
    budget: float | None = None
    yes: bool = False


class Session:
    def __init__(
        self, runtime: Runtime, options: Options, emit: Emit, ask: Ask | None = None, log: Log | None = None
    ) -> None:
        self.runtime, self.library, self.emit = runtime, runtime.library, emit
        self.jobs: list[Job] = []
        self._ask, self._yes = ask, options.yes
        self._running: Agent | None = None
        self._borrowing = False
        self._files = self.library.settings(), self.library.instructions()
        active = first_choice(runtime, options, log.active if log else None)
        self.role = load_role(self.library, active, runtime.found_model)
        self.conversation = self._conversation(active, log)
        if log and log.active and self.role.scene.name != log.active.scene:
            self._require_entry(self.role.scene)
        self._adopt(active, self.role)
        self._warn(*self.role.personality.warnings, *self.role.scene.warnings)

    @property
    def log(self) -> Log:
        return self.conversation.log

    @property
    def begun(self) -> bool:
        return last_index(self.log.live, Begin) >= 0

    @property
    def running(self) -> bool:
        return self._running is not None

    @property
    def running_jobs(self) -> int:
        return sum(job.state == "running" for job in self.jobs)

    def switch(self, target: str, *, fresh: bool = False) -> None:
        """Change identity, tools, memory and model together, or raise and change nothing."""
        id, mode = split_target(target)
        personality, active = self.library.personalities.get(id), self.conversation.active
        self._choose(replace(active, personality=id, mode=mode, reference=personality.model or active.chosen))
        if fresh:
            self.log.append(Fresh())
        self._warn(*personality.warnings)

    def set_mode(self, name: str) -> None:
        if self._running:
            # The turn goes on with the files that it began with.
            mode = next(mode for mode in self.role.personality.modes if mode.name == name)
            self._adopt(self.conversation.active, replace(self.role, mode=mode))
            self._running.role = self.role
        else:
            self.refresh(replace(self.conversation.active, mode=name))

    def next_mode(self) -> None:
        if not self._running:
            self.refresh()
        if names := [mode.name for mode in self.role.personality.modes]:
            self.set_mode(names[(names.index(self.role.mode.name) + 1) % len(names)])

    def set_scene(self, name: str) -> None:
        scene = self.library.scene(name)
        if scene.name != self.role.scene.name:
            self._require_entry(scene)
        self.refresh(replace(self.conversation.active, scene=name))
        self._warn(*scene.warnings)
        rights = grant(self.role.personality.toolset, [*BUILTIN_TOOLS, *self.runtime.plugins.tools])
        if missing := excess(narrow(rights, self.role.mode), scene.mode):
            self._warn(f"Scene {scene.name} asks for more than {self.role.label} gives: {', '.join(missing.values())}.")

    def set_model(self, reference: str) -> None:
        self._choose(replace(self.conversation.active, reference=reference, chosen=reference))

    @contextmanager
    def borrow(self, target: str) -> Iterator[None]:
        """Switch for a while. It is not logged as the user's choice, so a crash cannot leave it active."""
        before = self.conversation.active, self.role
        self._borrowing = True
        try:
            self.switch(target)
            yield
        finally:
            self._borrowing = False
            self._adopt(*before)

    def can_enter(self, scene: Scene) -> bool:
        return bool(scene.interlude.strip()) or scene.name == DEFAULT_SCENE or not self.begun

    def refresh(self, active: Active | None = None) -> None:
        """Apply edits to the files, and say what changed. Raises if what is active is broken."""
        self.runtime.drop_lapsed_plugins()
        active, old = active or self.conversation.active, self.role
        personality = self.library.personalities.get(active.personality)
        if personality.model != old.personality.model:
            active = replace(active, reference=personality.model or active.chosen)
        if active.mode == old.mode.name and isinstance(
            gone := attempt(find_mode, personality, active.mode), EthosError
        ):
            raise FileError(old.mode.source, None, f"{gone} Choose again with /personality {personality.id}.")
        role = load_role(self.library, active, self.runtime.found_model, old.model.effort)
        files = self.library.settings(), self.library.instructions()
        changed = differences(old, role)
        changed += [name for name, a, b in zip(("config.yaml", "AGENTS.md"), files, self._files, strict=True) if a != b]
        self._files = files
        self._adopt(active, role)
        if changed:
            self.emit(Info(f"Reloaded {', '.join(changed)}."))
            self._warn(*(warning for warning in personality.warnings if warning not in old.personality.warnings))

    def agent(self) -> "Agent":
        """The main agent, as the files are now."""
        from ethos.agent.turn import Agent

        self.refresh()
        return Agent(self.conversation, self.role, self.log, self.emit)

    async def start_servers(self) -> None:
        self._warn(*await self.runtime.start_servers(self.role.personality))

    async def send(self, message: User, attachments: Sequence[str] = ()) -> str:
        """Run one turn and return the answer. Cancel it to stop the turn; the conversation stays valid."""
        from ethos.agent.loop import run_turn
        from ethos.session.undo import withdraw

        if not message.text.strip():
            raise UsageError("The message is empty.")
        if self.library.settings().mcp_servers:
            self.refresh()
            await self.start_servers()
        agent = self.agent()
        require_key(self.role.model, agent.settings)
        self.conversation.ledger.check(self.role.model)
        self._running = agent
        try:
            answer = await run_turn(agent, message, attachments)
        except RejectedError:
            withdraw(self.log)  # Or it would be refused again with every later message.
            raise
        finally:
            self._running = None
        try:
            self.log.save()
        except EthosError as error:  # The answer is still good, but the user must know that it is not stored.
            self._warn(str(error))
        return answer

    async def compact(self, focus: str = "") -> str:
        from ethos.agent.step import compact_now

        return await compact_now(self.agent(), focus)

    async def start_over(self) -> None:
        """A new conversation with the same personality, mode, scene and model."""
        await self.close()
        self.conversation, self.jobs = self._conversation(self.conversation.active, None), []
        self._adopt(self.conversation.active, self.role)

    async def close(self) -> None:
        if self.jobs:
            from ethos.session.jobs import stop

            await stop(self.jobs)
        self.log.close()

    def _conversation(self, active: Active, log: Log | None) -> Conversation:
        places = self.runtime.places
        approvals = Approvals(self._ask, yes=self._yes, yes_on_host=self.runtime.no_sandbox)
        return Conversation(self.runtime, log or Log(places.workspace, places.home / "sessions"), approvals, active)

    def _choose(self, active: Active) -> None:
        role = load_role(self.library, active, self.runtime.found_model, self.role.model.effort)
        require_key(role.model, self.library.settings())
        if self.conversation.ledger.budget is not None:
            require_price(role.model)
        self._adopt(active, role)

    def _adopt(self, active: Active, role: Role) -> None:
        """The only place where who is active changes. All that can fail has happened before."""
        active = replace(
            active, personality=role.personality.id, mode=role.mode.name, scene=role.scene.name, model=str(role.model)
        )
        self.role, self.conversation.active = role, active
        self.conversation.ledger.budget = self._files[0].budget if active.budget is None else active.budget
        if active != self.log.active and not self._borrowing:
            self.log.append(active)

    def _require_entry(self, scene: Scene) -> None:
        if not self.can_enter(scene):
            raise UsageError(
                f"Scene {scene.name} has no interlude, so it can only start a conversation. Try /new first."
            )

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            self.emit(Info(warning, warning=True))


def first_choice(runtime: Runtime, options: Options, stored: Active | None) -> Active:
    """Flags win over a resumed conversation, and that over the settings."""
    library = runtime.library
    active = stored or Active("")
    if stored and not _still_resolves(runtime, stored):
        active = replace(active, reference=stored.model)
    if options.personality or not stored:
        id, mode = split_target(options.personality or library.settings().personality)
        active = replace(
            active, personality=id, mode=mode, reference=library.personalities.get(id).model or active.chosen
        )
    if options.model:
        active = replace(active, base=options.model, reference="", chosen="")
    budget = active.budget if options.budget is None else options.budget
    return replace(active, scene=options.scene or active.scene or library.default_scene(), budget=budget)


def _still_resolves(runtime: Runtime, stored: Active) -> bool:
    """Whether the stored reference means the same model, at the same effort, under today's settings."""
    try:
        return str(load_role(runtime.library, stored, runtime.found_model).model) == stored.model
    except UsageError:
        return False
