"""The limits in the front matter of a Claude Code agent."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from ethos.importer import globs
from ethos.importer.source_keys import SourceKeys, as_text, is_false, is_true, plain
from ethos.importer.toolset import (
    CHANGING_TOOLS,
    EVERY_TOOL,
    FILE_TOOLS,
    MCP,
    Effect,
    Policy,
    Rule,
    asking,
    counterparts,
    read_only,
)
from ethos.personality.model import EDITING_TOOLS, NOTE_TOOLS

ALLOW_KEYS = ("tools", "allowedTools")
DENY_KEYS = ("disallowedTools", "deniedTools", "restrictedTools")
_SECTIONS = ("capabilities", "constraints")  # Where claude-flow agents keep their limits.
LIMIT_KEYS = (*ALLOW_KEYS, *DENY_KEYS, *_SECTIONS, "permissionMode", "readonly", "hooks", "isolation")
_ENTRY = re.compile(r"([\w*!][\w*./:-]*)(?:\s?\(((?:[^()]|\([^()]*\))*)\)?)?")
_NEGATIONS = ("except", "excluding", "but", "without", "no", "not")
_ASKS = {"default": (*CHANGING_TOOLS, "web_fetch"), "acceptedits": ("run_shell", MCP, "web_fetch")}


def limits(fields: SourceKeys) -> list[Policy]:
    """The policies of a Claude Code agent. A `tools` mapping is left to OpenCode's reader."""
    listed = [value for value in fields.each(*ALLOW_KEYS) if not isinstance(value, dict)]
    policies = [allowed(value, NOTE_TOOLS if has_memory(fields) else ()) for value in listed]
    policies += [denied(value) for value in fields.each(*DENY_KEYS)]
    for key in _SECTIONS:
        if stated := [policy for section in fields.peek_each(key) for policy in _section(section)]:
            fields.take(key)
            policies += stated

    modes = [as_text(mode).strip() for mode in fields.each("permissionMode")]
    if "plan" in map(plain, modes) or any(map(is_true, fields.each("readonly"))):
        policies.append(read_only("read-only, as the source is"))
    for mode in modes:
        if plain(mode) not in ("", "plan", "bypasspermissions", "auto", "inherit"):
            policies.append(asking(_ASKS.get(plain(mode), _ASKS["default"]), f"permissionMode {mode} became `ask`"))
    for hooks in fields.peek_each("hooks"):
        if "PreToolUse" in as_text(hooks):
            policies.append(asking(_guarded(hooks), "hooks do not run, so the tools that they guard ask"))
    if not all(map(is_false, fields.peek_each("isolation"))):
        policies.append(asking(CHANGING_TOOLS, "there is no separate worktree, so changes ask"))
    return policies


def _section(section: Any) -> list[Policy]:
    policies = []
    if isinstance(section, dict):
        fields = SourceKeys(section)
        policies += [*map(allowed, fields.each(*ALLOW_KEYS)), *map(denied, fields.each(*DENY_KEYS))]
    elif re.search(r"(?i)ed[_-]?tools\W?:", as_text(section)):
        policies.append(Policy(Effect.DENY, notes=["its tools are neither a list nor valid YAML"]))
    if re.search(r"(?i)(ed|en)[_-]?(paths|file[_-]?types)\W?:", as_text(section)):
        policies.append(asking(FILE_TOOLS, "its limits on paths have no counterpart, so file tools ask"))
    return policies


def has_memory(fields: SourceKeys) -> bool:
    scopes = set(map(plain, fields.each("memory")))
    return bool(scopes) and scopes <= {"user", "project", "local", "true"}


def shell_writes(policies: list[Policy]) -> bool:
    """Bash may change files, unless the source went out of its way to forbid editing."""
    rules = (rule for policy in policies for rule in policy.rules if not rule.effect and not rule.partial)
    return not any(tool in rule.tools for rule in rules for tool in EDITING_TOOLS)


def allowed(value: Any, extra: tuple[str, ...] = ()) -> Policy:
    if plain(as_text(value)) in ("*", "all", "alltools", "inherit"):
        return Policy(Effect.ALLOW)
    if re.search(r"(?i):\s*(false|deny|ask)\b", as_text(value)):
        return Policy(Effect.DENY, notes=["its tools are neither a list nor valid YAML"])
    if isinstance(value, list):  # In `- Read: to write reports`, only Read is a tool.
        value = [list(item) if isinstance(item, dict) else re.sub(r"(?s):\s.*", "", as_text(item)) for item in value]
    # In a sentence such as "all but Write", a name does not mean that the tool is given.
    given = takewhile(lambda entry: entry[0].lower().rstrip(":") not in _NEGATIONS, entries(as_text(value)))
    rules, unknown = _rules(given, Effect.ALLOW)
    notes = [f"tools that Ethos lacks: {', '.join(unknown)}"] if unknown else []
    return Policy(Effect.DENY, [*rules, Rule(extra, Effect.ALLOW)], notes)


def denied(value: Any, effect: Effect = Effect.DENY) -> Policy:
    text = as_text(value)
    return Policy(Effect.ALLOW, _rules(entries("*" if plain(text) == "all" else text), effect)[0])


def entries(text: str) -> list[tuple[str, str]]:
    """Name and scope of each entry such as `Read`, `Bash(git diff:*)` or `mcp__github__*`, however separated."""
    return _ENTRY.findall(text)


def _rules(listed: Iterable[tuple[str, str]], effect: Effect) -> tuple[list[Rule], list[str]]:
    rules, unknown = [], []
    for name, scope in listed:
        tools = _tools(name)
        if not tools:
            unknown.append(name)
        elif scope.strip() in ("", "*", "**"):
            rules.append(Rule(tools, effect))
        else:
            rules.append(Rule(tools, effect, partial=True, globs=globs.from_glob(scope.strip())))
    return rules, list(dict.fromkeys(unknown))


def _tools(name: str) -> tuple[str, ...]:
    if not name.startswith("mcp__"):
        return counterparts(name)
    server, _, tool = name.removeprefix("mcp__").partition("__")
    if server == "*":
        return (MCP,) if tool in ("", "*") else ()
    ours = f"{server}_{tool or '*'}"
    return () if ours in EVERY_TOOL else (ours,)


def _guarded(hooks: Any) -> tuple[str, ...]:
    """The tools that a PreToolUse hook could have refused: all, unless each matcher plainly names some."""
    lists = SourceKeys(hooks).each("PreToolUse") if isinstance(hooks, dict) else []
    if not lists or not all(isinstance(guards, list) for guards in lists):
        return EVERY_TOOL
    guards = [SourceKeys(guard if isinstance(guard, dict) else {}) for guards in lists for guard in guards]
    matchers = [as_text(matcher) for guard in guards for matcher in guard.each("matcher") or [""]]
    if not all(re.fullmatch(r"[\w|]+", matcher) for matcher in matchers):
        return EVERY_TOOL
    return tuple(tool for matcher in matchers for name in matcher.split("|") for tool in _tools(name))
