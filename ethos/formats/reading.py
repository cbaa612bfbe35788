"""Reading the kinds of text that users write: YAML, flat `key: value` files and front matter. All of it is bounded."""

import os
import re
import stat
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from ethos.errors import FileError
from ethos.formats.nodes import NESTING_DEPTH, Node
from ethos.limits import DATA_FILE_BYTES

YAML_VALUES = 100_000  # In one file, counting each alias as all that it stands for.

_Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_YAML_HINTS = {
    "mapping values": " Put text that holds a colon in quotes, and check the indentation.",
    "cannot start any token": " Indent with spaces, not tabs, and put text that starts with a symbol in quotes.",
    "alphabetic or numeric": " Put a pattern that starts with * in quotes.",
    "undefined alias": " Put a pattern that starts with * in quotes.",
}
# Descriptions of agents often quote a dialogue, whose lines look like keys.
_PROSE_KEYS = ("user", "assistant", "User", "Assistant", "Context", "Example", "Examples", "Commentary")


def read_text(path: Path, limit: int = DATA_FILE_BYTES) -> str:
    """A UTF-8 file of at most `limit` bytes, without its BOM and with plain newlines."""
    content = read_bytes(path, limit + 1)
    if len(content) > limit:
        raise FileError(path, None, f"The file is over the limit of {limit // 1024:,} KB. Shorten it.")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FileError(path, line, "This is not UTF-8 text. Save the file as UTF-8.") from None


def read_bytes(path: Path, most: int) -> bytes:
    """The start of a regular file. A pipe or a device, which could block for ever, is refused."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileError(path, None, "This should be a plain file.")
        with open(path, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: Path | str, error: OSError) -> FileError:
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return FileError(path, None, f"It links to {os.readlink(path)}, which is gone. Mend or remove the link.")
    return FileError(path, None, f"It cannot be read: {error.strerror}.")


def load_yaml(path: Path) -> Any:
    """The file as plain Python data."""
    return _plain(read_text(path), path)


def parse_yaml(text: str, path: Path | str, first_line: int = 1) -> Node:
    def compose() -> Node:
        _refuse_paste_marks(text, path, first_line)
        _check_events(text, str(path), first_line)
        documents = [
            _node(document, str(path), first_line, "This file", document)
            for document in yaml.compose_all(text, _Loader)
        ]
        first, *others = [document for document in documents if document.value is not None] or [Node(None, str(path))]
        if others:
            raise others[0].error("A second YAML document starts here. Remove the --- above it.")
        return first

    node: Node = _explained(compose, path, first_line)
    return node


def compose_yaml(text: str, path: Path, most: int, loader: Any = None) -> list[yaml.Node]:
    """The documents of another program's file, bounded but not yet judged."""

    def compose() -> list[yaml.Node]:
        _refuse_paste_marks(text, path, 1)
        _check_events(text, str(path), 1, most, loader or _Loader)
        return list(yaml.compose_all(text, loader or _Loader))

    documents: list[yaml.Node] = _explained(compose, path, 1)
    return documents


def parse_flat(text: str, path: Path | str, first_line: int = 1) -> Node:
    """`key: value` lines in which a value needs no quotes. A comment is a # with space on both sides."""
    _refuse_paste_marks(text.replace("\xa0", " "), path, first_line)  # Here it counts as a space.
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
    values = {key: Node(_flat_value(lines), str(path), number, key) for key, (number, lines) in entries.items()}
    return Node(values, str(path))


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
    """The header as plain data, and the body as it stands. A value that is not valid YAML is taken as text."""
    header, first_line, body = split_front_matter(text, path)
    try:
        data = _plain(header, path, first_line)
    except FileError:
        data = _key_by_key(header, path, first_line)
    if data is not None and not isinstance(data, dict):
        raise FileError(path, first_line, "The front matter must hold `key: value` lines.")
    return {str(key): value for key, value in (data or {}).items()}, body


def _key_by_key(header: str, path: Path | str, first_line: int) -> dict[str, Any]:
    entries: list[tuple[int, str, list[str]]] = []
    examples = 0
    for number, line in enumerate(header.split("\n"), first_line):
        found = re.match(r"([A-Za-z_][\w-]*)[ \t]*:(?!//)(.*)", line)
        in_prose = found and entries and (found[1] in _PROSE_KEYS or (examples > 0 and found[1].istitle()))
        if found and not in_prose:
            entries.append((number, found[1], [found[2].strip()]))
        elif entries:
            entries[-1][2].append(line)
        elif line.strip() and not line.lstrip().startswith("#"):
            raise FileError(path, number, "Expected `key: value` in the front matter.")
        examples += line.count("<example>") - line.count("</example>")
    data: dict[str, Any] = {}
    for number, key, lines in entries:
        written = "\n".join(lines)
        try:
            [value] = _plain(f"{key}: {written}", path, number).values()
        except (FileError, ValueError):  # ValueError: lines of dialogue were read as further keys.
            value = written.strip()
        if data.setdefault(key, value) != value:
            raise FileError(path, number, f"{key} is set twice. Keep one.")
    return data


def _flat_value(lines: list[str]) -> str:
    if lines[0].startswith(("'", '"', "|", ">")):
        try:
            value = parse_yaml("key: " + "\n".join([lines[0], textwrap.indent("\n".join(lines[1:]), " ")]), "")
            return value.entries()["key"].text()
        except FileError:
            pass  # It only starts like YAML, as in: "Less" is more.
    return " ".join(re.split(r"(?:^|\s)#(?:\s|$)", line, maxsplit=1)[0].strip() for line in lines).strip()


def _plain(text: str, path: Path | str, first_line: int = 1) -> Any:
    parse_yaml(text, path, first_line)  # For its limits, and because PyYAML lets a repeated key win silently.
    documents = _explained(lambda: list(yaml.load_all(text, _Loader)), path, first_line)
    return next((document for document in documents if document is not None), None)


def _explained(parse: Callable[[], Any], path: Path | str, first_line: int) -> Any:
    """PyYAML's own messages quote the line, which may hold a key."""
    try:
        return parse()
    except yaml.MarkedYAMLError as error:
        problem = error.problem or error.context or ""
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark
        hint = next((hint for cause, hint in _YAML_HINTS.items() if cause in problem), "")
        hint = hint or " Check the indentation, colons, brackets and quotes."
        raise FileError(path, mark.line + first_line if mark else None, f"Not valid YAML: {problem}.{hint}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # Also a date or a number that cannot be.
        raise FileError(path, None, f"Not valid YAML: {str(error).splitlines()[0]}.") from None


def _refuse_paste_marks(text: str, path: Path | str, first_line: int) -> None:
    """What comes along from a web page or a chat is hard to see, and YAML would blame something else."""
    if found := re.search(r"\A\s*```|(?m:^(?: *[\w-]+:)?\xa0)", text):
        problem = "Remove the ``` lines." if "`" in found[0] else "Replace the non-breaking space with a plain one."
        raise FileError(path, text.count("\n", 0, found.end()) + first_line, problem)


def _check_events(text: str, path: str, first_line: int, most: int = YAML_VALUES, loader: Any = _Loader) -> None:
    """Events come without recursion, so this is safe on text that would overflow the stack of the C composer."""
    anchors: dict[str | None, tuple[int, int]] = {}  # How many values each stands for, and how deep they go.
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    total = 0
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            deepest.append(len(opened))
            anchors[event.anchor] = most, 0  # An alias within its own anchor never ends.
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = opened.pop(), deepest.pop()
            anchors[anchor] = total - before, depth - len(opened)
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100  # Or a long text could be multiplied cheaply.
            anchors[event.anchor] = size, 0
            total += size
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchors.get(event.anchor, (0, 0))
            deepest[-1] = max(deepest[-1], len(opened) + depth)
            total += size
        line = event.start_mark.line + first_line if event.start_mark else None
        if getattr(event, "tag", None):
            raise FileError(path, line, "YAML takes a leading ! for a tag. Put the value in quotes.")
        if deepest[-1] > NESTING_DEPTH or total > most:
            excess = f"{most:,} values, aliases included" if total > most else f"{NESTING_DEPTH} levels"
            raise FileError(path, line, f"The YAML is over the limit of {excess}.")


def _node(source: yaml.Node, path: str, first_line: int, key: str, place: yaml.Node) -> Node:
    node = Node(None, path, place.start_mark.line + first_line, key)
    if isinstance(source, yaml.ScalarNode):
        return node if source.tag.endswith(":null") else node.holding(source.value)
    if isinstance(source, yaml.SequenceNode):
        return node.holding([_node(item, path, first_line, key, item) for item in source.value])
    entries: dict[str, Node] = {}
    for name, value in source.value:
        if not isinstance(name.value, str):
            raise node.error("A key must be text. Put a value that starts with a brace in quotes.")
        entry = _node(value, path, first_line, name.value, name)
        if entries.setdefault(name.value, entry) is not entry:
            raise entry.error(f"{name.value} is set twice. Keep one.")
    if merge := entries.pop("<<", None):
        for base in merge.value if isinstance(merge.value, list) else [merge]:
            entries = entries | {name: entry for name, entry in base.entries().items() if name not in entries}
    return node.holding(entries)
