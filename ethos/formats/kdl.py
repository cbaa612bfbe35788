"""Scenes written in KDL, read into the same nodes as their YAML form."""

import re
from bisect import bisect_left
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import FileError
from ethos.formats.nodes import NESTING_DEPTH, Node, fold

KDL_BLOCKS = 2_000  # Counted before parsing, so that no nesting can overflow the stack of the C parser.
_VERBS = ("enable-all", "ask-all", "disable-all")
_PROMPTS = ("prelude", "interlude", "before-each", "after-each")


class _Item(Struct, frozen=True):
    """A KDL node. Its properties count as children."""

    place: Node
    arguments: list[Node]
    children: "list[_Item]"


def parse_kdl(text: str, path: Path) -> tuple[list[Node], str]:
    """The scenes in a file, and the name of its default scene."""
    items = _Reader(text, str(path)).items(_parse(text, path), 0)
    scenes, default = [], ""
    for item in (inner for top in items for inner in (top.children if _is(top, "scenes") else [top])):
        if item.place.holding(item.place.key).choice(("scene", "default")) == "default":
            default = _value(item).text()
        else:
            name = replace(item.place, key="name")
            named = [_Item(name, [name.holding(argument.value)], []) for argument in item.arguments]
            scenes.append(_profile(_Item(item.place, [], named + item.children)))
    return scenes, default


def _parse(text: str, path: Path) -> Any:
    try:
        import ckdl
    except ImportError:
        problem = "Reading KDL needs the ckdl package. Install it, or write the scene as YAML."
        raise FileError(path, None, problem) from None
    if text.count("{") > KDL_BLOCKS:
        raise FileError(path, None, f"The KDL is over the limit of {KDL_BLOCKS:,} blocks. Split the file.")

    def failure(part: str) -> str:
        try:
            ckdl.parse(part)
        except (ckdl.ParseError, ValueError) as error:
            return str(error)
        return ""

    if problem := failure(text):
        # ckdl gives no position: the fault is on the line at which the text first fails in this way.
        lines = text.splitlines(keepends=True)
        line = bisect_left(range(len(lines)), True, key=lambda count: failure("".join(lines[:count])) == problem)
        raise FileError(path, line, f"Not valid KDL: {problem}. Check the braces and quotes.")
    return ckdl.parse(text).nodes


class _Reader:
    """Nodes come in the order of the text, so looking for each name in turn finds its line."""

    def __init__(self, text: str, path: str) -> None:
        self._path = path
        self._words = re.finditer(r'\n|//.*|"""[\s\S]*?"""|"(?:[^"\\]|\\.)*"|[^\s{};="]+', text)
        self._line = 1

    def items(self, nodes: Any, depth: int) -> list[_Item]:
        if depth > NESTING_DEPTH:
            raise FileError(self._path, self._line, f"The KDL is over the limit of {NESTING_DEPTH} levels.")
        items = []
        for node in nodes:
            place = Node(None, self._path, self._find(node.name), node.name)
            properties = [
                _Item(at := Node(None, self._path, place.line, key), [_scalar(at, value)], [])
                for key, value in node.properties.items()
            ]
            arguments = [_scalar(place, value) for value in node.args]
            items.append(_Item(place, arguments, properties + self.items(node.children, depth + 1)))
        return items

    def _find(self, name: str) -> int | None:
        for word in self._words:
            self._line += word[0].count("\n")
            if word[0] in (name, f'"{name}"'):
                return self._line
        return None


def _scalar(place: Node, value: Any) -> Node:
    value = getattr(value, "value", value)  # Without its type annotation.
    return place.holding(None if value is None else str(value))


def _is(item: _Item, name: str) -> bool:
    return fold(item.place.key) == fold(name)


def _value(item: _Item) -> Node:
    if item.children and item.arguments:
        raise item.place.error(f"{item.place.key} takes a value or a block, not both.")
    if item.children:
        return _mapping(item.place, [_value(child) for child in item.children])
    return item.arguments[0] if len(item.arguments) == 1 else item.place.holding(item.arguments or None)


def _mapping(place: Node, entries: list[Node]) -> Node:
    found: dict[str, Node] = {}
    for entry in entries:
        if found.setdefault(entry.key, entry) is not entry:
            raise entry.error(f"{entry.key} is set twice. Keep one.")
    return place.holding(found)


def _profile(item: _Item) -> Node:
    """A scene or a worker."""
    if item.arguments:
        return _value(item)
    entries: list[Node] = []
    for child in item.children:
        if _is(child, "system-prompts"):
            entries += _value(child).fields(_PROMPTS).values()
        elif _is(child, "tools") and not child.arguments:
            entries += _tools(child)
        elif _is(child, "subagents") and not child.arguments:
            entries.append(_mapping(child.place, [_profile(worker) for worker in child.children]))
        elif _is(child, "ranking") and child.children:
            entries.append(child.place.holding(_spelled_out(child.children)))
        else:
            entries.append(_value(child))
    return _mapping(item.place, entries)


def _tools(block: _Item) -> list[Node]:
    """One verb and its exceptions, as `tools`, `disable` and `ask`."""
    verb = ""
    enabled: list[Node] = []
    disabled: list[Node] = []
    asking: list[Node] = []
    unasked: list[Node] = []
    for item in block.children:
        word = item.place.holding(item.place.key)
        kind = Node(word.value, word.path, word.line, "A line under tools").choice((*_VERBS, "tool"))
        if kind != "tool":
            if verb or item.arguments or item.children:
                raise word.error(f"tools takes one verb, alone on its line: {', '.join(_VERBS)}.")
            verb = kind
            continue
        options = _mapping(item.place, [_value(child) for child in item.children]).fields(
            ("disabled", "enabled", "ask")
        )
        if not item.arguments or not options:
            raise word.error('Name the tools and say what holds, as in: tool "run_shell" { ask #true }')
        if options.is_off():
            disabled += item.arguments
        elif options.is_off() is False:
            enabled += item.arguments
        if "ask" in options:
            (asking if options.flag("ask") else unasked).extend(item.arguments)
    if verb == "ask-all" and unasked:
        raise unasked[0].error("ask-all has no exceptions. Remove it, and mark the tools that should ask.")

    def entry(key: str, value: str | list[Node]) -> Node:
        return Node(value, block.place.path, block.place.line, key)

    entries = [entry("tools", enabled)] if verb == "disable-all" else []
    if disabled or verb == "enable-all" or (enabled and not entries):
        entries.append(entry("disable", disabled))
    if asking or unasked or verb == "ask-all":
        entries.append(entry("ask", "all" if verb == "ask-all" else asking))
    return entries


def _spelled_out(items: list[_Item]) -> str:
    return "; ".join(
        " ".join([item.place.key, *(value.text() for value in item.arguments), _spelled_out(item.children)]).strip()
        for item in items
    )
