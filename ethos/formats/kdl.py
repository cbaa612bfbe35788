"""KDL, as a tree whose every name and value knows its line."""

import re
from bisect import bisect_left
from pathlib import Path
from typing import Any

from msgspec import Struct

from ethos.errors import FileError
from ethos.formats.nodes import NESTING_DEPTH, Node
from ethos.patterns import pattern

KDL_BLOCKS = 2_000  # Counted before parsing, so that no nesting can overflow the stack of the C parser.
_ONE_LINE_BLOCK = pattern(r'(?m)^(?:(?!//).)*?(?<![\w-])([\w-]{1,40})[ \t=]+"""[ \t]*\S')


class KdlNode(Struct, frozen=True):
    """A KDL node. Its properties count as children."""

    place: Node
    arguments: list[Node]
    children: list[KdlNode]


def parse_kdl(text: str, path: Path) -> list[KdlNode]:
    text = re.sub(r'(?m)"""[ \t]+$', '"""', text)  # KDL refuses a space there, which nobody can see.
    return _Reader(text, str(path)).items(_parse(text, path), 0)


def _parse(text: str, path: Path) -> Any:
    try:
        import ckdl  # noqa: PLC0415 (a C extension that few need and some Pythons lack)
    except ImportError:
        problem = (
            "Reading KDL needs the ckdl package. Run `pipx inject ethos-agent ckdl` or `pip install ckdl`, "
            "or write the file as YAML."
        )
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
        if found := _ONE_LINE_BLOCK.search(text):
            name = found[1]
            problem = (
                f'Text in """ needs lines of its own. Write {name} "Your text", or:\n{name} """\n  Your text\n  """'
            )
            raise FileError(path, text.count("\n", 0, found.start()) + 1, problem)
        raise FileError(path, line, f"Not valid KDL: {problem}. Check the braces and quotes.")
    return ckdl.parse(text).nodes


class _Reader:
    """Nodes come in the order of the text, so looking for each name in turn finds its line."""

    def __init__(self, text: str, path: str) -> None:
        self._path = path
        self._words = re.finditer(r'\n|//.*|"""[\s\S]*?"""|"(?:[^"\\]|\\.)*"|[^\s{};="]+', text)
        self._line = 1

    def items(self, nodes: Any, depth: int) -> list[KdlNode]:
        if depth > NESTING_DEPTH:
            raise FileError(self._path, self._line, f"The KDL is over the limit of {NESTING_DEPTH} levels.")
        items = []
        for node in nodes:
            place = Node(None, self._path, self._find(node.name), node.name)
            properties = [
                KdlNode(at := Node(None, self._path, place.line, key), [_scalar(at, value)], [])
                for key, value in node.properties.items()
            ]
            arguments = [_scalar(place, value) for value in node.args]
            items.append(KdlNode(place, arguments, properties + self.items(node.children, depth + 1)))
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


def as_node(item: KdlNode) -> Node:
    """What YAML would say in its place: a block is a mapping, and several arguments are a list."""
    if item.children and item.arguments:
        raise item.place.error(f"{item.place.key} takes a value or a block, not both.")
    if item.children:
        return as_mapping(item.place, [as_node(child) for child in item.children])
    return item.arguments[0] if len(item.arguments) == 1 else item.place.holding(item.arguments or None)


def as_mapping(place: Node, entries: list[Node]) -> Node:
    found: dict[str, Node] = {}
    for entry in entries:
        if found.setdefault(entry.key, entry) is not entry:
            raise entry.error(f"{entry.key} is set twice. Keep one.")
    return place.holding(found)
