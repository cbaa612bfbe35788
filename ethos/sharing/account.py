"""What a personality may do, in plain words, for the user who is asked to take it."""

from collections.abc import Iterator

from ethos.personality.model import BUILTIN_TOOLS, EDITING_TOOLS, READING_TOOLS, Personality
from ethos.personality.rights import describe_write, grant
from ethos.sharing.trees import Files
from ethos.text import one_line, some

_DOES = {
    "read the files in your workspace": READING_TOOLS,
    "edit files": EDITING_TOOLS,
    "run commands": ("run_shell",),
    "search or fetch the web": ("web_search", "web_fetch"),
    "read its notes": ("memory_read",),
    "write notes": ("memory_write",),
    "search past conversations": ("recall",),
    "ask you questions": ("question",),
    "start other agents": ("spawn",),
    "use skills": ("skill",),
}


def heading(one: Personality) -> str:
    about = [one.name, one.version and f"version {one.version}", one.author and f"by {one.author}"]
    return f"{one.id}: {', '.join(one_line(part, 80) for part in about if part)}"


def account(one: Personality, files: Files) -> list[str]:
    """The source's words are indented and kept to their line, so they cannot pass for a line of ours."""
    return [heading(one), *(f"  {' '.join(line.split())}" for line in _details(one, files))]


def unusual_rights(one: Personality) -> list[str]:
    """Those that reach past the workspace or the personality itself."""
    toolset = one.toolset
    then = ", ".join(dict.fromkeys(mode.then for mode in (toolset, *one.modes) if mode.then))
    spawn = ", ".join(dict.fromkeys(id for mode in (toolset, *one.modes) for id in mode.spawn or ()))
    rights = {
        "Commands use the network without asking": toolset.network,
        "Commands run outside the sandbox": toolset.sandbox is False,
        f"Reads outside the workspace: {', '.join(toolset.read or ())}": toolset.read,
        f"Commands get your variables: {', '.join(toolset.env or ())}": toolset.env,
        f"Starts these agents: {spawn}": spawn,
        f"Hands a plan over, on your yes, to: {then}": then,
    }
    return [words for words, given in rights.items() if given]


def _details(one: Personality, files: Files) -> Iterator[str]:
    rights = grant(one.toolset, BUILTIN_TOOLS)
    if one.description:
        yield f'Says of itself: "{one_line(one.description, 200)}"'
    does = [words for words, tools in _DOES.items() if not set(tools).isdisjoint(rights.tools)]
    others = [tool for tool in one.toolset.tools or () if tool not in BUILTIN_TOOLS]
    does += ["use every tool of your plugins and MCP servers" if tool == "*" else f"use {tool}" for tool in others]
    yield f"May: {', '.join(does) or 'only talk'}"
    yield f"Your workspace: {describe_write(rights.write)}"
    if rights.ask:
        yield f"Asks before: {', '.join('every tool' if tool == '*' else tool for tool in rights.ask)}"
    yield from unusual_rights(one)
    yield "Memory: " + ("global, so it sees what the others remember" if one.memory_scope == "global" else "its own")
    yield f"Model: {one.model or 'your own choice'}"
    brings = {
        "Modes": [mode.name for mode in one.modes],
        "Skills": [name.split("/")[1] for name in files if name.lower().startswith("skills/") and "/SKILL.md" in name],
        "Knowledge": [name for name, _ in one.knowledge],
    }
    yield from (f"{what}: {one_line(some(names), 200)}" for what, names in brings.items() if names)
    yield from (f"warning: {warning}" for warning in one.warnings)
