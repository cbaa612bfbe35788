"""Styled text as values, so that it can be measured and laid out before it is drawn."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

# SGR parameters such as "1" or "2;3", or "" for plain, and text with no newline or control character.
# Only a final line of code may hold tabs: a Makefile would not copy without them.
Span = tuple[str, str]
Line = list[Span]


def width(text: str) -> int:
    """How many terminal cells the text takes."""
    return len(text) if text.isascii() else _unicode_width(text)


@lru_cache(maxsize=4096)
def _unicode_width(text: str) -> int:
    from wcwidth import wcswidth  # noqa: PLC0415 - Its tables take 25 ms to load, and ASCII needs none of them.

    cells: int = wcswidth(text)
    return cells if cells >= 0 else len(text)


def line_width(line: Line) -> int:
    return sum(width(text) for _, text in line)


def merged(spans: Iterable[Span]) -> Line:
    """The same text in as few spans as can hold it."""
    runs = groupby(filter(itemgetter(1), spans), itemgetter(0))
    return [(style, "".join(map(itemgetter(1), run))) for style, run in runs]


def tail(line: Line, characters: int) -> Line:
    """The end of a line, at a cost that does not depend on its length."""
    kept: Line = []
    for style, text in reversed(line):
        if characters <= 0:
            break
        kept.append((style, text[-characters:]))
        characters -= len(text)
    return kept[::-1]


def fold(line: Line, columns: int) -> list[Line]:
    """The rows that a terminal would break the line into, with tabs as spaces."""
    if line_width(line) <= columns and not any("\t" in text for _, text in line):
        return [line]
    rows: list[Line] = [[]]
    used = 0
    for style, text in line:
        for character in text:
            for shown in " " * (8 - used % 8) if character == "\t" else character:
                cells = width(shown)
                # This selector turns the narrow character before it into a wide emoji.
                cells += shown == "\ufe0f"
                if used and used + cells > columns:
                    rows.append([])
                    used = 0
                rows[-1].append((style, shown))
                used += cells
    return [merged(row) for row in rows]
