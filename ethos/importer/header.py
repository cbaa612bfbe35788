"""The front matter of another agent's file. It is often not valid YAML, and sometimes not closed where it should be."""

import re
import textwrap
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from ethos.errors import FileError
from ethos.formats.reading import split_front_matter
from ethos.importer import claude_code, opencode
from ethos.importer.draft import as_text, plain
from ethos.importer.lenient import mapping, yaml_documents

_GRANTS = {*map(plain, claude_code.ALLOW_KEYS)}
_LIMITS = {*map(plain, (*claude_code.LIMIT_KEYS, *opencode.PERMISSION_KEYS))}
_KNOWN = {*_LIMITS, "name", "description", "model", "mode", "color"}
# Descriptions often quote a dialogue, whose lines look like keys.
_SPEAKERS = ("user", "assistant", "context", "example", "examples", "commentary")
_KEY = re.compile(r"""(\s*)["']?([A-Za-z_][\w-]*|\*)["']?[ \t]*:(?!//)(.*)""")
_UNQUOTED_DESCRIPTION = re.compile(
    rf"""^description:[ \t]*([^\s"'|>#].*(?:\n(?:[ \t].*|(?:{"|".join(_SPEAKERS)}):.*)?)*)""",
    re.MULTILINE | re.IGNORECASE,
)
Entry = tuple[str, list[str]]  # A key, with the rest of its line and the lines below it.


def split(text: str, path: Path) -> tuple[dict[str, Any], str]:
    """The keys, and the prompt as it stands."""
    try:
        header, first_line, body = split_front_matter(text, path)
    except FileError:
        text = re.sub(r"\n---+[ \t]*\n?", "\n---\n", text, count=1)  # The closing line may be glued to the prompt.
        header, first_line, body = split_front_matter(text, path)
    with suppress(FileError):
        match yaml_documents(header, path):
            case []:
                return {}, body
            case [dict() as values]:
                return _with_whole_description(values, header), body
    lines = textwrap.dedent(header).split("\n")[:-1]
    entries = _entries(lines)
    if not entries or (any(line.strip()[:1] not in "#" for line in lines[: entries[0][0]])):
        raise FileError(path, first_line, "Expected `key: value` in the front matter.")
    end = _prompt_start(lines, entries)
    pairs = [(key, _value(key, own[: end - at], path)) for at, (key, own) in entries if at < end]
    if end < len(lines):
        body = re.sub(r"\A---+[ \t]*\n?", "", text.split("\n", first_line - 1 + end)[-1])
        # What looks like a limit further down still limits, but cannot be what makes this an agent with tools.
        keys = {plain(key) for key, _ in pairs}
        is_agent = keys >= {"name", "description"} or keys & {*_LIMITS, "mode"}
        late = [(key, _value(key, own, path)) for at, (key, own) in entries if at >= end and plain(key) in _LIMITS]
        pairs += late if is_agent or not late else [("tools", None)]
    return mapping(pairs), body


def _with_whole_description(values: dict[str, Any], header: str) -> dict[str, Any]:
    """Valid YAML can still cut a description short: at ` #`, or where a dialogue in it starts."""
    if written := _UNQUOTED_DESCRIPTION.search(header):
        key = written[0].partition(":")[0]
        if len(written[1].split()) > len(as_text(values.get(key)).split()):
            return {name: value for name, value in values.items() if name.lower() not in _SPEAKERS} | {key: written[1]}
    return values


def _entries(lines: list[str]) -> list[tuple[int, Entry]]:
    """Each with the index of its first line."""
    entries: list[tuple[int, Entry]] = []
    above, own, examples = "", [""], 0
    for index, line in enumerate(lines):
        found = _KEY.match(line)
        key = plain(found[2]) if found else ""
        if found and found[1]:
            # A stray indent must not hide a key. Under a mapping or a block of text, an indent is meant.
            starts = key in _KNOWN and (own[0][:1] not in "|>[{#&" or (own[0] != "" and len(found[1]) == 1))
        else:
            spoken = key in _SPEAKERS or (examples > 0 and line[:1].isupper() and key not in _KNOWN)
            starts = not (spoken and above == "description")
        if found and starts:
            above, own = key, [found[3].strip()]
            entries.append((index, (found[2], own)))
        else:
            own.append(line)
        examples += line.count("<example>") - line.count("</example>")
    return entries


def _prompt_start(lines: list[str], entries: list[tuple[int, Entry]]) -> int:
    """Where prose begins that belongs to no key: the closing --- is then missing, or glued to the prompt."""
    keys = {index: plain(key) for index, (key, _) in entries}
    last_known = max((index for index, key in keys.items() if key in _KNOWN), default=0)
    ends_in_a_rule = not lines[-1].strip()  # A rule across the page has a blank line above it.
    key, dialogue, paragraph = "", False, 0
    for index, line in enumerate(lines):
        if line.startswith("---"):
            return index
        key = keys.get(index, key)
        spoken = "<example>" in line or line.lower().split(":")[0] in _SPEAKERS
        dialogue = dialogue or spoken
        if index in keys and key in _KNOWN:
            dialogue, paragraph = False, 0
        elif line[:1].strip() and not (lines[index - 1].strip() or spoken or (index in keys and line[0].islower())):
            paragraph = paragraph or index
        if index in keys or re.match(r"\s|$|[#\]}]|- ", line):
            continue
        described = dialogue or key == "description"
        if index < last_known:
            is_prompt = paragraph and ends_in_a_rule and not described
        else:
            is_prompt = not described or (paragraph and (ends_in_a_rule or not dialogue))
        if is_prompt:
            return paragraph or index
    return paragraph if paragraph and ends_in_a_rule else len(lines)


def _value(key: str, lines: list[str], path: Path) -> Any:
    """As YAML if it is that, else as text. Prose below a list of tools is no part of it."""
    first, *below = lines
    is_text = first[:1] not in "\"'[{|>#&"
    if plain(key) != "description":
        below = list(takewhile(re.compile(r"\s|$|[#\]}]|- ").match, below))
        first = re.sub(r"\s#.*", "", first) if is_text else first
    if not is_text:
        with suppress(FileError):
            match yaml_documents("\n".join([f"key: {first}", *below]), path):
                case [{"key": value}]:
                    return value
    if plain(key) in _GRANTS and first:
        # Only a comma carries the list on to the next line.
        below = [line for _, line in takewhile(lambda pair: pair[0].endswith(","), zip(lines, below, strict=False))]
    elif plain(key) in _GRANTS:
        below = [line for line in below if re.match(r"\s*- |.*:\s*(false|deny|ask)\b", line)]
    return "\n".join([first, *below]).strip()
