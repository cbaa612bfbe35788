"""From the limits of any source to a toolset that gives no more.

Each format says what it allows as policies. Within a policy the last rule for a tool wins; between policies, the
strictest. A rule that covers only some commands or paths makes the tool ask, unless write globs can say the same.
"""

from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct

from ethos.formats.nodes import fold
from ethos.personality.model import BUILTIN_TOOLS, EDITING_TOOLS, READING_TOOLS
from ethos.personality.modes import NAMES_PER_LIST
from ethos.personality.tool_names import IMPORTED_SPELLINGS, ToolNames

MCP = "mcp"  # Stands for every tool that is not built in.
CHANGING_TOOLS = (*EDITING_TOOLS, "run_shell", MCP)
FILE_TOOLS = (*READING_TOOLS, *CHANGING_TOOLS)
EVERY_TOOL = (*BUILTIN_TOOLS, MCP)
NO_TOOLS = "no tools: to add some, list them in its toolset.yaml, as in `tools: [read_file, grep]`"


class Effect(IntEnum):
    DENY = 0
    ASK = 1
    ALLOW = 2


class Rule(Struct, frozen=True):
    tools: tuple[str, ...]  # Built-in tools, MCP, or the names of single MCP tools.
    effect: Effect
    partial: bool = False  # It covers only some commands, paths or addresses.
    globs: tuple[str, ...] | None = None  # Those paths, where globs express them.


class Policy(Struct, frozen=True):
    default: Effect  # ALLOW or DENY.
    rules: Sequence[Rule] = ()
    notes: Sequence[str] = ()


class Toolset(Struct, frozen=True):
    """The fields of `toolset.yaml`."""

    tools: tuple[str, ...] | None = ()  # None is all.
    disable: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    write: bool | tuple[str, ...] = False
    notes: tuple[str, ...] = ()


class _Verdict(Struct, frozen=True):
    effect: Effect
    partial: bool = False  # It asks in place of a rule that has no counterpart.
    globs: tuple[str, ...] | None = None


@lru_cache(maxsize=1024)
def counterparts(name: str) -> tuple[str, ...]:
    """The built-in tools that another agent's tool name, or wildcard, stands for."""
    word = fold(name)
    if word == "*":
        return EVERY_TOOL
    if "*" not in word or "_" in name:  # `memory_*` means an MCP server.
        return (IMPORTED_SPELLINGS[word],) if word in IMPORTED_SPELLINGS else ()
    return tuple({tool: 0 for spelling, tool in IMPORTED_SPELLINGS.items() if fnmatchcase(spelling, word)})


def asking(tools: Iterable[str], why: str) -> Policy:
    return Policy(Effect.ALLOW, [Rule(tuple(tools), Effect.ASK)], [why])


def read_only(why: str) -> Policy:
    return Policy(Effect.ALLOW, [Rule(EDITING_TOOLS, Effect.DENY)], [why])


def settle(policies: Sequence[Policy], servers: Collection[str], shell_writes: bool = False) -> Toolset:
    """`shell_writes`: the source lets commands change files even though it has no editing tool."""
    if sum(len(policy.rules) for policy in policies) > NAMES_PER_LIST:
        return Toolset(notes=(f"it has over {NAMES_PER_LIST:,} rules for tools", NO_TOOLS))
    named = {tool: 0 for policy in policies for rule in policy.rules for tool in rule.tools if tool not in EVERY_TOOL}
    verdicts = dict.fromkeys((*EVERY_TOOL, *named), _Verdict(Effect.ALLOW))
    for policy in policies:
        mentioned = {tool for rule in policy.rules for tool in rule.tools}
        for tool, so_far in verdicts.items():
            if tool in mentioned or tool in named:
                verdicts[tool] = _stricter(so_far, _judge(tool, policy))
            elif not policy.default:
                verdicts[tool] = _Verdict(Effect.DENY)
    if any(_judge("read_file", policy).partial for policy in policies):
        for tool in ("grep", "run_shell"):  # They show what is in a file just as well.
            verdicts[tool] = _stricter(verdicts[tool], _Verdict(Effect.ASK, partial=True))
    if not any(rule.tools == ("recall",) for policy in policies for rule in policy.rules):
        verdicts["recall"] = _stricter(verdicts["recall"], verdicts["memory_read"])
    notes = list({note: 0 for policy in policies for note in policy.notes})
    # A toolset can name only the tools of servers that are set up.
    absent = {tool: verdicts.pop(tool) for tool in named if not _is_served(tool, servers)}
    if wanted := [tool for tool, verdict in absent.items() if verdict.effect]:
        notes.append(f"no MCP server is set up for {', '.join(wanted)}: add it, then import again with --force")
    # A child works with its own tools, which could be more than the source gave.
    if verdicts["spawn"].effect and not verdicts[MCP].effect:
        notes.append("sub-agents are off: to allow some, add the spawn tool and a `spawn:` list to its toolset.yaml")
    if not verdicts["run_shell"].effect:  # `process` goes with the shell, and needs no word of its own.
        del verdicts["process"]
    given = {tool: verdict for tool, verdict in verdicts.items() if verdict.effect and tool != "spawn"}

    editing = [given[tool] for tool in EDITING_TOOLS if tool in given]
    write: bool | tuple[str, ...] = bool(editing) or (shell_writes and "run_shell" in given)
    if editing and editing[0].globs and all(verdict.globs == editing[0].globs for verdict in editing):
        write = editing[0].globs
    else:
        given |= {tool: _Verdict(Effect.ASK, partial=True) for tool, verdict in given.items() if verdict.globs}
    if partial := [tool for tool, verdict in given.items() if verdict.partial and tool != MCP]:
        notes.append(f"{', '.join(partial)} will ask: Ethos has no counterpart for the source's patterns")
    if "run_shell" in given and write is not True:
        notes.append("the shell is read-only, as the source limits editing or has none")

    ask = [tool for tool, verdict in given.items() if verdict.effect is Effect.ASK]
    open_ended = all(policy.default for policy in policies) and all(v.effect is Effect.ALLOW for v in absent.values())
    if open_ended and MCP in given and MCP not in ask:
        disable = tuple(tool for tool in verdicts if tool not in given)
        return Toolset(None, disable, tuple(ask), write, tuple(notes))
    every_server = [pattern for pattern in (f"{server}_*" for server in servers) if _is_served(pattern, servers)]

    def spelled_out(tools: Iterable[str]) -> tuple[str, ...]:
        return tuple({name: 0 for tool in tools for name in (every_server if tool == MCP else [tool])})

    if MCP in given and MCP not in ask and not every_server:
        notes.append("no MCP server is set up: once one is, add `SERVER_*` to the tools in its toolset.yaml")
    tools = spelled_out(given)
    disable = tuple(tool for tool in named if tool not in given and tool not in absent and tools)
    return Toolset(tools, disable, spelled_out(ask), write, tuple(notes if tools else [*notes, NO_TOOLS]))


def _is_served(name: str, servers: Collection[str]) -> bool:
    """A server called `memory` or `web` must not bring the built-in tools that start the same way."""
    meant = ToolNames(servers=tuple(servers)).resolve(name)
    return meant is not None and not any(fnmatchcase(tool, meant) for tool in BUILTIN_TOOLS)


def _judge(tool: str, policy: Policy) -> _Verdict:
    effect, exceptions = policy.default, list[Rule]()
    for rule in policy.rules:
        if tool in rule.tools or (tool not in EVERY_TOOL and _covers(rule, tool)):
            if rule.partial:
                exceptions.append(rule)
            else:
                # Some agents let the most specific rule win instead of the last, so a stricter one stays.
                effect, exceptions = rule.effect, [each for each in exceptions if each.effect < rule.effect]
    if all(rule.effect is effect for rule in exceptions):
        return _Verdict(effect)
    if tool in EDITING_TOOLS and not effect and all(rule.effect and rule.globs for rule in exceptions):
        globs = tuple({glob: 0 for rule in exceptions for glob in rule.globs or ()})
        return _Verdict(min(rule.effect for rule in exceptions), globs=globs)
    return _Verdict(Effect.ASK, partial=True)


def _covers(rule: Rule, mcp_tool: str) -> bool:
    return any(name == MCP or ("*" in name and fnmatchcase(mcp_tool, name)) for name in rule.tools)


def _stricter(first: _Verdict, second: _Verdict) -> _Verdict:
    partial = first.partial or second.partial or bool(first.globs and second.globs)
    effect = min(first.effect, second.effect, Effect.ASK if partial else Effect.ALLOW)
    return _Verdict(effect, partial, first.globs or second.globs)
