"""The limits in the front matter of an OpenCode agent."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from ethos.importer import claude_code, globs
from ethos.importer.source_keys import SourceKeys, as_text, is_true, plain
from ethos.importer.toolset import Effect, Policy, Rule, counterparts
from ethos.personality.model import BUILTIN_TOOLS, EDITING_TOOLS

PERMISSION_KEYS = ("permission", "permissions")
MODES = ("primary", "subagent", "all")
_EFFECTS = {"allow": Effect.ALLOW, "true": Effect.ALLOW, "ask": Effect.ASK}
# OpenCode's own tools and guards that Ethos has no need to name. Any other name is an MCP tool.
_ITS_OWN = ("todowrite", "todoread", "todo", "lsp", "codesearch", "batch", "doomloop", "externaldirectory")


def limits(fields: SourceKeys) -> list[Policy]:
    switches = [value for value in fields.each(*claude_code.ALLOW_KEYS) if isinstance(value, dict)]
    permissions = fields.each(*PERMISSION_KEYS)
    if None in permissions:  # What belongs under it has lost its indent.
        permissions += [{key: value} for key in fields.rest() if counterparts(key) for value in fields.each(key)]
    return [*map(_switches, switches), *map(_permissions, permissions)]


def _switches(tools: dict[Any, Any]) -> Policy:
    """The `tools` mapping. What it leaves out is on."""
    named = _rules((str(name), "*", is_true(on) or on) for name, on in tools.items())
    rules = [rule for _, rule in named]
    # One switch now covers all editing, so turning off any leaves only those that are turned on by name.
    if any(not rule.effect and set(rule.tools) & set(EDITING_TOOLS) for rule in rules):
        rules.insert(0, Rule(EDITING_TOOLS, Effect.DENY))
    # `patch` is a lesser twin of `edit` and does not overrule it.
    return Policy(Effect.ALLOW, rules + [rule for name, rule in named if plain(name) == "edit"])


def _permissions(value: Any) -> Policy:
    named = _rules(_entries(value))
    rules = [replace(rule, tools=EDITING_TOOLS) if plain(name) == "edit" else rule for name, rule in named]
    unread = isinstance(value, str) and plain(value) not in (*_EFFECTS, "deny")
    return Policy(
        Effect.ALLOW, rules, ["its permissions are not valid YAML, so they refuse everything"] if unread else []
    )


def _entries(value: Any) -> Iterator[tuple[str, str, Any]]:
    """Tool, pattern and effect, from a single word, a mapping, or a list of `action`, `resource` and `effect`."""
    if isinstance(value, list):
        for entry in value:
            if isinstance(entry, dict) and "action" in entry:
                fields = SourceKeys(entry)
                for effect in fields.each("effect") or [None]:
                    yield str(entry["action"]), str(entry.get("resource", "*")), effect
            else:
                yield from _entries(entry)
    elif isinstance(value, dict):
        for name, effect in value.items():
            if isinstance(effect, dict):
                yield from ((str(name), str(pattern), each) for pattern, each in effect.items())
            elif plain(name) in ("allow", "ask", "deny"):
                yield from ((tool, scope or "*", name) for tool, scope in claude_code.entries(as_text(effect)))
            else:
                yield str(name), "*", effect
    elif value is not None:
        yield "*", "*", value


def _rules(entries: Iterable[tuple[str, str, Any]]) -> list[tuple[str, Rule]]:
    """Each with its tool's name. Of two entries for one tool and pattern, the stricter holds."""
    rules: dict[tuple[str, str], Rule] = {}
    for name, pattern, effect in entries:
        rule = _rule(name, pattern, effect)
        rules[name, pattern] = min(rule, rules.pop((name, pattern), rule), key=lambda each: each.effect)
    # Allowing everything is the default, and must not undo a limit that is written above it.
    return [(name, rule) for (name, _), rule in rules.items() if name != "*" or rule.effect is not Effect.ALLOW]


def _rule(name: str, pattern: str, effect: Any) -> Rule:
    """An effect that is not understood refuses."""
    tools = counterparts(name)
    if name != "*" and plain(name) not in _ITS_OWN and (not tools or "*" in name):
        tools += (name,) if re.fullmatch(r"[\w*-]+", name) and name not in BUILTIN_TOOLS else ()
    meant = _EFFECTS.get(plain(effect), Effect.DENY)
    if pattern in ("*", "**", "**/*"):
        return Rule(tools, meant)
    editing = any(tool in EDITING_TOOLS for tool in tools)
    return Rule(tools, meant, partial=True, globs=globs.from_wildcards(pattern) if editing else None)
