"""Narrowing: the one operation by which a toolset, a mode, a scene and a parent limit an agent."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from os.path import exists, realpath
from pathlib import Path

from msgspec import Struct

from ethos.masking import Mask
from ethos.personality.model import ALL_EXCEPT, EDITING_TOOLS, HAND_OVER, Mode

# Globs cannot be merged into one list, so each level's list is kept and a path must match them all.
Write = bool | tuple[tuple[str, ...], ...]


class Rights(Struct, frozen=True):
    tools: tuple[str, ...]
    ask: tuple[str, ...] = ()
    write: Write = True
    network: bool = True
    sandbox: bool = False
    spawn: tuple[str, ...] | None = None  # None until some level names anyone.
    tool_concurrency: int = 1
    read: tuple[str, ...] = ()  # Absolute paths outside the workspace, each with all below it.
    env: tuple[str, ...] = ()  # Variables that a sandboxed command gets although they look like secrets.

    def asks(self, tool: str) -> bool:
        return matches(tool, self.ask)


class Access(Struct, frozen=True):
    """What a call may touch. The file tools and the sandbox read this one value."""

    workspace: Path
    home: Path  # The Ethos home: never read, never written.
    write: Write
    network: bool = False
    sandbox: bool = True  # False only while `write` is True.
    protected: tuple[Path, ...] = ()  # Files and folders that rules are loaded from: readable, never written.
    hidden: tuple[Path, ...] = ()  # What belongs to the home but lies outside it, behind a symlink.
    mask: Mask = Mask()  # What to keep out of a command's environment.
    read: tuple[Path, ...] = ()  # Real paths outside the workspace that may be read unasked, less all that is hidden.
    env: tuple[str, ...] = ()
    scope: str = ""  # That of the memory. Temporary files and downloads stay within it.
    reviewed: bool = False  # What a command does to guarded files is put to the user afterwards.
    skills: tuple[Path, ...] = ()  # The folders of the active skills. Commands may read them, even within the home.


def is_pattern(tool: str) -> bool:
    return any(mark in tool for mark in "*?[")


def matches(tool: str, patterns: Iterable[str]) -> bool:
    return any(
        not matches(tool, pattern.removeprefix(ALL_EXCEPT).split(", "))
        if pattern.startswith(ALL_EXCEPT)
        else fnmatchcase(tool, pattern)
        for pattern in patterns
    )


def grant(toolset: Mode, known_tools: Sequence[str]) -> Rights:
    """The widest rights of a personality. Only here does a field that is left out mean no."""
    rights = narrow(Rights(tuple(known_tools)), toolset)
    tools = rights.tools if toolset.tools is not None else ()
    return Rights(
        tools,
        rights.ask,
        write=_can_edit(tools) if toolset.write is None else rights.write,
        network=toolset.network is True,
        sandbox=toolset.sandbox is not False,
        spawn=rights.spawn,
        tool_concurrency=rights.tool_concurrency,
        read=_readable(("/",), toolset.read or ()),
        env=toolset.env or (),
    )


def narrow(rights: Rights, level: Mode) -> Rights:
    """What is left of `rights` under one more level. Never more than there was."""
    tools, ask = tuple(tool for tool in rights.tools if _leaves(level, tool)), level.ask
    if "recall" not in (*(level.tools or ()), *ask):  # It shows the notes too, so a limit on reading them holds for it.
        tools = tuple(tool for tool in tools if tool != "recall" or _leaves(level, "memory_read"))
        ask += ("recall",) * matches("memory_read", ask)
    if "run_shell" not in tools:  # So `tools: all` with the shell disabled gives no part of it.
        tools = tuple(tool for tool in tools if tool != "process")
    write = rights.write
    if isinstance(level.write, tuple):
        write = both(write, (level.write,))
    elif level.write is False or (level.write is None and _can_edit(rights.tools) and not _can_edit(tools)):
        write = False
    spawn = rights.spawn
    if level.spawn is not None:
        spawn = tuple(name for name in level.spawn if spawn is None or name in spawn)
    return Rights(
        tools,
        rights.ask + ask,
        write,
        network=rights.network and level.network is not False,
        sandbox=rights.sandbox or level.sandbox is True,
        spawn=spawn,
        tool_concurrency=level.tool_concurrency or rights.tool_concurrency,
        read=rights.read if level.read is None else _readable(rights.read, level.read),
        env=tuple(name for name in rights.env if level.env is None or name in level.env),
    )


def both(first: Write, second: Write) -> Write:
    """The writing that both allow."""
    if isinstance(first, bool):
        return first and second
    if isinstance(second, bool):
        return second and first
    return first + tuple(globs for globs in second if globs not in first)


def excess(rights: Rights, level: Mode) -> dict[str, str]:
    """By field, what a level asks for and `rights` do not give: an error in a mode, a remark for a scene."""
    named = [tool for tool in level.tools or () if tool != HAND_OVER and not is_pattern(tool)]
    strangers = [name for name in level.spawn or () if rights.spawn is not None and name not in rights.spawn]
    wanted = {
        "tools": ", ".join(tool for tool in named if tool not in rights.tools),
        "write": "write"
        if level.write and (not rights.write or (level.write is True and rights.write is not True))
        else "",
        "network": "network" if level.network and not rights.network else "",
        "sandbox": "sandbox: false" if level.sandbox is False and rights.sandbox else "",
        "spawn": ", ".join(f"spawn of {name}" for name in strangers),
        "read": ", ".join(f"read of {path}" for path in level.read or () if not _below(realpath(path), rights.read)),
        "env": ", ".join(f"the variable {name}" for name in level.env or () if name not in rights.env),
    }
    return {field: what for field, what in wanted.items() if what}


def shell_exceeds(rights: Rights, limit: Rights) -> bool:
    """Whether a command may do more under the first than under the second."""
    writes = rights.write is True and limit.write is not True
    return writes or rights.network > limit.network or rights.sandbox < limit.sandbox or shell_reads_more(rights, limit)


def shell_reads_more(rights: Rights, limit: Rights) -> bool:
    return not all(_below(path, limit.read) for path in rights.read) or not set(rights.env).issubset(limit.env)


def describe_write(write: Write) -> str:
    if isinstance(write, bool):
        return "files may change" if write else "read-only"
    return "only files matching " + " and ".join(" or ".join(globs) for globs in write) + " may change"


def describe_access(rights: Rights, roster: Iterable[str]) -> str:
    access = [describe_write(rights.write)]
    if "run_shell" in rights.tools and not rights.sandbox:
        access.append("commands run on the host, and each one asks")
    elif "run_shell" in rights.tools:
        access.append(f"commands are sandboxed, {'with' if rights.network else 'without'} network")
    if rights.read:
        paths = (path if exists(path) else f"{path} (not found)" for path in rights.read)
        access.append(f"may also read {', '.join(paths)}, but never the Ethos home or credentials")
    if rights.env:
        access.append(f"commands get {', '.join(rights.env)}, but never a provider's key")
    if "spawn" in rights.tools:
        access.append(f"may start {', '.join(roster)}")
    return "; ".join(access)


def _leaves(level: Mode, tool: str) -> bool:
    return (level.tools is None or matches(tool, level.tools)) and not matches(tool, level.disable)


def _readable(allowed: Sequence[str], named: Sequence[str]) -> tuple[str, ...]:
    """What lies under both. Real paths are compared, or naming a link in an allowed folder would open its target."""
    named = [realpath(path) for path in named]
    common = [path for path in named if _below(path, allowed)] + [path for path in allowed if _below(path, named)]
    return tuple(dict.fromkeys(common))


def _below(path: str, folders: Iterable[str]) -> bool:
    return any(map(Path(path).is_relative_to, folders))


def _can_edit(tools: Iterable[str]) -> bool:
    return any(tool in EDITING_TOOLS for tool in tools)
