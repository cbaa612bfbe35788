"""Flat `key: value` files, which look like YAML and forgive what YAML does not."""

import re
import textwrap
from pathlib import Path

from ethos.errors import FileError
from ethos.formats.nodes import Node
from ethos.formats.prose import COMMENT
from ethos.formats.yaml import parse_yaml, refuse_paste_marks


def parse_flat(text: str, path: Path | str, first_line: int = 1) -> Node:
    """`key: value` lines in which a value needs no quotes. A comment is a # with space on both sides."""
    refuse_paste_marks(text.replace("\xa0", " "), path, first_line)  # Here it counts as a space.
    entries: dict[str, tuple[int, list[str]]] = {}
    lines: list[str] = []
    depth = 0
    for number, line in enumerate(text.split("\n"), first_line):
        content = line.strip()
        indented = bool(lines) and len(line) - len(line.lstrip()) > depth
        if lines and lines[0].startswith(("|", ">")) and (indented or not content):
            lines.append(line)
        elif not content or content.startswith("#") or content in ("---", "..."):
            continue
        # An indented key is still a key: a stray space must not turn memoryScope into part of a description.
        elif found := re.match(r"""["']?([\w-]+)["']?\s*:(?!//)(.*)""", content):
            if found[1] in entries:
                raise FileError(path, number, f"{found[1]} is set twice. Keep one.")
            lines, depth = [found[2].strip()], len(line) - len(line.lstrip())
            entries[found[1]] = number, lines
        elif indented:
            lines.append(line)
        else:
            raise FileError(path, number, "Expected `key: value`. To continue the line above, indent this one.")
    values = {key: Node(_value(lines), str(path), number, key) for key, (number, lines) in entries.items()}
    return Node(values, str(path))


def _value(lines: list[str]) -> str:
    if lines[0].startswith(("'", '"', "|", ">")):
        try:
            value = parse_yaml("key: " + "\n".join([lines[0], textwrap.indent("\n".join(lines[1:]), " ")]), "")
            return value.entries()["key"].text()
        except FileError:
            pass  # It only starts like YAML, as in: "Less" is more.
    return " ".join(COMMENT.split(line, maxsplit=1)[0].strip() for line in lines).strip()
