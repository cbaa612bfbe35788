"""YAML, bounded in size and depth, with errors that name the line and the likely cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from ethos.errors import FileError
from ethos.formats.nodes import NESTING_DEPTH, Node
from ethos.formats.prose import hide_hashes, show_hashes

YAML_VALUES = 100_000  # In one file, counting each alias as all that it stands for.

_Loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
_YAML_HINTS = {
    "mapping values": " Put text that holds a colon in quotes, and check the indentation.",
    "cannot start any token": " Indent with spaces, not tabs, and put text that starts with a symbol in quotes.",
    "a tab character": " Indent with spaces, not tabs.",
    "alphabetic or numeric": " Put a pattern that starts with * in quotes.",
    "undefined alias": " Put a pattern that starts with * in quotes.",
}


class _ProseLoader(_Loader):  # type: ignore[misc, valid-type]
    def construct_scalar(self, node: yaml.Node) -> str:
        return show_hashes(super().construct_scalar(node))


def load_yaml(text: str, path: Path | str) -> Any:
    """As plain Python data."""
    text, _ = _parse_with_prose(text, path)  # For its limits, and because PyYAML lets a repeated key win silently.
    with _explained(path):
        documents = list(yaml.load_all(text, _ProseLoader))
    return next((document for document in documents if document is not None), None)


def parse_yaml(text: str, path: Path | str) -> Node:
    return _parse_with_prose(text, path)[1]


def _parse_with_prose(text: str, path: Path | str) -> tuple[str, Node]:
    """The text as the parser took it, and what it says."""
    hidden = hide_hashes(text)
    try:
        return hidden, _parse(hidden, path)
    except FileError:
        if hidden != text:
            with suppress(FileError):  # The # did begin a comment, as between the braces of a mapping.
                return text, _parse(text, path)
        raise


def _parse(text: str, path: Path | str) -> Node:
    documents = [_node(document, str(path), "This file", document) for document in compose_yaml(text, path)]
    first, *others = [document for document in documents if document.value is not None] or [Node(None, str(path))]
    if others:
        raise others[0].error("A second YAML document starts here. Remove the --- above it.")
    return first


def compose_yaml(text: str, path: Path | str, most: int = YAML_VALUES, loader: Any = None) -> list[yaml.Node]:
    """The documents, bounded but not yet judged."""
    refuse_paste_marks(text, path)
    with _explained(path):
        _check_events(text, str(path), most, loader or _Loader)
        return list(yaml.compose_all(text, loader or _Loader))


@contextmanager
def _explained(path: Path | str) -> Iterator[None]:
    """PyYAML's own messages quote the line, which may hold a key."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        problem = error.problem or error.context or ""
        unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
        mark = error.context_mark if unclosed else error.problem_mark
        hint = next((hint for cause, hint in _YAML_HINTS.items() if cause in problem), "")
        hint = hint or " Check the indentation, colons, brackets and quotes."
        raise FileError(path, mark.line + 1 if mark else None, f"Not valid YAML: {problem}.{hint}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # Also a date or a number that cannot be.
        raise FileError(path, None, f"Not valid YAML: {str(error).splitlines()[0]}.") from None


def refuse_paste_marks(text: str, path: Path | str, first_line: int = 1) -> None:
    """What comes along from a web page or a chat is hard to see, and YAML would blame something else."""
    if found := re.search(r"\A\s*```|(?m:^(?: *(?:- +)?[\w-]+:)?\xa0)", text):
        problem = "Remove the ``` lines." if "`" in found[0] else "Replace the non-breaking space with a plain one."
        raise FileError(path, text.count("\n", 0, found.end()) + first_line, problem)


def _check_events(text: str, path: str, most: int, loader: Any) -> None:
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
        line = event.start_mark.line + 1 if event.start_mark else None
        if getattr(event, "tag", None):
            raise FileError(path, line, "YAML takes a leading ! for a tag. Put the value in quotes.")
        if deepest[-1] > NESTING_DEPTH or total > most:
            excess = f"{most:,} values, aliases included" if total > most else f"{NESTING_DEPTH} levels"
            raise FileError(path, line, f"The YAML is over the limit of {excess}.")


def _node(source: yaml.Node, path: str, key: str, place: yaml.Node) -> Node:
    node = Node(None, path, place.start_mark.line + 1, key)
    if isinstance(source, yaml.ScalarNode):
        return node if source.tag.endswith(":null") else node.holding(show_hashes(source.value))
    if isinstance(source, yaml.SequenceNode):
        return node.holding([_node(item, path, key, item) for item in source.value])
    entries: dict[str, Node] = {}
    for name, value in source.value:
        if not isinstance(name.value, str):
            raise node.error("A key must be text. Put a value that starts with a brace in quotes.")
        entry = _node(value, path, name.value, name)
        if entries.setdefault(name.value, entry) is not entry:
            raise entry.error(f"{name.value} is set twice. Keep one.")
    if merge := entries.pop("<<", None):
        for base in merge.value if isinstance(merge.value, list) else [merge]:
            entries = entries | {name: entry for name, entry in base.entries().items() if name not in entries}
    return node.holding(entries)
