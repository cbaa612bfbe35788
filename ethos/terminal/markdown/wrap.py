"""Wrapping between words, for text that is still arriving."""

import re
from collections.abc import Callable, Iterator
from copy import copy
from unicodedata import east_asian_width

from ethos.terminal.spans import Line, line_width, merged, tail, width

_WORD = re.compile(r" +|[^ ]+")
# A row of Chinese or Japanese does not start with closing punctuation, nor end with opening punctuation.
_NEVER_FIRST = "、。，．！？：；）］｝」』】》〉〕”’…ー々\u3099\u309a.,;:!?)]}"  # noqa: RUF001
_NEVER_LAST = "（［｛「『【《〈〔“‘([{"  # noqa: RUF001


def is_cjk(character: str) -> bool:
    # Emoji are wide too, but a sequence of them can be one picture.
    return (
        character >= "\u2e80" and not "\U0001f000" <= character < "\U00020000" and east_asian_width(character) in "WF"
    )


def _can_break(before: str, after: str) -> bool:
    return (is_cjk(before) or is_cjk(after)) and after not in _NEVER_FIRST and before not in _NEVER_LAST


def _unbreakable(word: str) -> Iterator[str]:
    """The word, or its parts if it is CJK text. An address in it stays whole."""
    start = 0
    if not word.isascii():
        in_address = False
        for at in range(1, len(word)):
            in_address = word.startswith("://", at) or (in_address and (word[at].isascii() or word[at].isalnum()))
            if not in_address and _can_break(word[at - 1], word[at]):
                yield word[start:at]
                start = at
    yield word[start:]


class Wrapper:
    """A word may run across spans and across calls. One that is wider than the screen gets a row to itself, whole."""

    def __init__(self, columns: Callable[[], int], first: Line, hanging: Line) -> None:
        self._columns = columns
        self._margin, self._hanging = first, hanging
        self._row: Line = []
        self._spaces: Line = []
        self._word: Line = []
        self._row_width = self._spaces_width = self._word_width = 0
        self._room = 0
        self._has_rows = False

    def add(self, spans: Line) -> list[Line]:
        rows: list[Line] = []
        self._measure()
        if self._row_width > self._room and self._row:
            # The window has shrunk under the row in progress.
            spans = [*self._row, *self._spaces, *self._word, *spans]
            self._row, self._spaces, self._word = [], [], []
            self._row_width = self._spaces_width = self._word_width = 0
        for style, text in spans:
            for word in _WORD.findall(text.replace("\t", "    ")):
                if word[0] == " ":
                    self._place(rows)
                    self._spaces.append((style, word))
                    self._spaces_width += len(word)
                    continue
                for part in _unbreakable(word):
                    if self._word and _can_break(self._word[-1][1][-1], part[0]):
                        self._place(rows)
                    self._word.append((style, part))
                    self._word_width += width(part)
        return rows

    def finish(self, spans: Line) -> list[Line]:
        rows = self.add(spans)
        self._place(rows)
        if self._row or not self._has_rows:
            rows.append(merged(self._margin + self._row))
        return rows

    def copy(self, characters: int) -> Wrapper:
        """One to draw a preview with, which keeps only so many characters of a long word."""
        other = copy(self)
        other._row, other._spaces = list(self._row), tail(self._spaces, characters)
        other._word = tail(self._word, characters)
        return other

    def _measure(self) -> None:
        self._room = self._columns() - line_width(self._margin)

    def _place(self, rows: list[Line]) -> None:
        if not self._word:
            return
        if self._row and self._row_width + self._spaces_width + self._word_width > self._room:
            self._end_row(rows)
        if self._row:
            self._row += self._spaces
            self._row_width += self._spaces_width
        self._row += self._word
        self._row_width += self._word_width
        self._spaces, self._word = [], []
        self._spaces_width = self._word_width = 0
        if self._row_width >= self._room:
            self._end_row(rows)

    def _end_row(self, rows: list[Line]) -> None:
        rows.append(merged(self._margin + self._row))
        self._row, self._row_width = [], 0
        # A deep indent in a narrow window would leave a word a row.
        self._margin = self._hanging if line_width(self._hanging) <= self._columns() // 2 else []
        self._has_rows = True
        self._measure()


def wrap(spans: Line, columns: int) -> list[Line]:
    return Wrapper(lambda: columns, [], []).finish(spans)


def widest_word(lines: list[Line]) -> int:
    """The fewest columns that they can all be wrapped to."""
    words = {word for line in lines for word in "".join(text for _, text in line).split(" ")}
    return max((width(part) for word in words for part in _unbreakable(word)), default=0)
