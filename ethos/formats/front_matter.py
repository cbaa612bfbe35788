"""The header between two lines of --- that opens a Markdown file. It is often not valid YAML."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import Struct

from ethos.errors import FileError
from ethos.formats.nodes import fold
from ethos.formats.yaml import load_yaml

_KEY = r"""(\s*)["']?([A-Za-z_][\w-]*|\*)["']?[ \t]*:(?!//)(.*)"""
# Descriptions often quote a dialogue, whose lines look like keys. In lower case, `context` is a key of skills.
_DIALOGUE = r"""["'*]|([Uu]ser|[Aa]ssistant|Context|Examples?|Commentary)[ \t]*:"""


class KeyLines(Struct, frozen=True):
    """A key with the rest of its line, and the lines below it."""

    index: int  # Of its first line, within the header.
    key: str
    lines: list[str]


def split_front_matter(text: str, path: Path | str) -> tuple[str, int, str]:
    """The header, the number of its first line, and the body."""
    opening = re.match(r"\ufeff?\s*---[ \t\r]*\n", text)
    if not opening:
        return "", 1, text
    closing = re.compile(r"^---[ \t\r]*$\n?", re.MULTILINE).search(text, opening.end())
    if not closing:
        raise FileError(path, opening[0].count("\n"), "The front matter never ends. Close it with a line of ---.")
    return text[opening.end() : closing.start()], opening[0].count("\n") + 1, text[closing.end() :]


def front_matter(text: str, path: Path | str) -> tuple[dict[str, Any], str]:
    """The header as plain data, and the body as it stands."""
    header, first_line, body = split_front_matter(text, path)
    try:
        data = load_yaml(header, path)
    except FileError:
        data = {}
        for part in key_by_key(header.split("\n"), path, first_line):
            value = _value(part.lines, path)
            if data.setdefault(part.key, value) != value:
                raise FileError(path, first_line + part.index, f"{part.key} is set twice. Keep one.") from None
    if data is not None and not isinstance(data, dict):
        raise FileError(path, first_line, "The front matter must hold `key: value` lines.")
    return {str(key): value for key, value in (data or {}).items()}, body


def key_by_key(
    lines: list[str], path: Path | str, first_line: int, known: Collection[str] = (), dialogue: str = _DIALOGUE
) -> list[KeyLines]:
    """A header that YAML refuses, cut at its keys. A line that matches `dialogue` goes on with the text above it.

    A caller that names its `known` keys, folded, gets them despite a stray indent, and dialogue only in a description.
    """
    parts: list[KeyLines] = []
    above, own, examples = "", [""], 0
    for index, line in enumerate(lines):
        found = re.match(_KEY, line)
        key = fold(found[2]) if found else ""
        if found and found[1]:
            # Under a mapping or a block of text, an indent is meant.
            starts = key in known and (own[0][:1] not in "|>[{#&" or (own[0] != "" and len(found[1]) == 1))
        else:
            label = found and key not in known and (line[0].isupper() if known else found[2].istitle())
            spoken = re.match(dialogue, line) or (examples > 0 and label)
            starts = not (spoken and (above == "description" if known else parts))
        if found and starts:
            above, own = key, [found[3].strip()]
            parts.append(KeyLines(index, found[2], own))
        elif parts or line.strip()[:1] in "#":
            own.append(line)
        else:
            raise FileError(path, first_line + index, "Expected `key: value` in the front matter.")
        examples += line.count("<example>") - line.count("</example>")
    return parts


def _value(lines: list[str], path: Path | str) -> Any:
    """As YAML if it is that, else as text."""
    written = "\n".join(lines)
    try:
        [value] = load_yaml(f"key: {written}", path).values()
    except FileError, ValueError:  # ValueError: lines of dialogue were read as further keys.
        return written.strip()
    return value
