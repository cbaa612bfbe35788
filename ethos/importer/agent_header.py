"""What the keys of an agent tell about defects in its front matter: where the prompt starts, and what still limits."""

import re
import textwrap
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from ethos.errors import FileError
from ethos.formats.front_matter import KeyLines, key_by_key, split_front_matter
from ethos.formats.lenient import mapping, yaml_documents
from ethos.importer import claude_code, opencode
from ethos.importer.source_keys import as_text, plain

_GRANTS = {*map(plain, claude_code.ALLOW_KEYS)}
_LIMITS = {*map(plain, (*claude_code.LIMIT_KEYS, *opencode.PERMISSION_KEYS))}
_KNOWN = {*_LIMITS, "name", "description", "model", "mode", "color"}
# Descriptions often quote a dialogue, whose lines look like keys.
_SPEAKERS = ("user", "assistant", "context", "example", "examples", "commentary")
_DIALOGUE = rf"""(?i)["']?({"|".join(_SPEAKERS)})["']?[ \t]*:"""
_UNQUOTED_DESCRIPTION = re.compile(
    rf"""^description:[ \t]*([^\s"'|>#].*(?:\n(?:[ \t].*|(?:{"|".join(_SPEAKERS)}):.*)?)*)""",
    re.MULTILINE | re.IGNORECASE,
)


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
    if not (parts := key_by_key(lines, path, first_line, _KNOWN, _DIALOGUE)):
        raise FileError(path, first_line, "Expected `key: value` in the front matter.")
    end = _prompt_start(lines, parts)
    pairs = [(part.key, _value(part.key, part.lines[: end - part.index], path)) for part in parts if part.index < end]
    if end < len(lines):
        body = re.sub(r"\A---+[ \t]*\n?", "", text.split("\n", first_line - 1 + end)[-1])
        # What looks like a limit further down still limits, but cannot be what makes this an agent with tools.
        keys = {plain(key) for key, _ in pairs}
        is_agent = keys >= {"name", "description"} or keys & {*_LIMITS, "mode"}
        limits = (part for part in parts if part.index >= end and plain(part.key) in _LIMITS)
        late = [(part.key, _value(part.key, part.lines, path)) for part in limits]
        pairs += late if is_agent or not late else [("tools", None)]
    return mapping(pairs), body


def _with_whole_description(values: dict[str, Any], header: str) -> dict[str, Any]:
    """Valid YAML can still cut a description short: at ` #`, or where a dialogue in it starts."""
    if written := _UNQUOTED_DESCRIPTION.search(header):
        key = written[0].partition(":")[0]
        if len(written[1].split()) > len(as_text(values.get(key)).split()):
            return {name: value for name, value in values.items() if name.lower() not in _SPEAKERS} | {key: written[1]}
    return values


def _prompt_start(lines: list[str], parts: list[KeyLines]) -> int:
    """Where prose begins that belongs to no key: the closing --- is then missing, or glued to the prompt."""
    keys = {part.index: plain(part.key) for part in parts}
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
