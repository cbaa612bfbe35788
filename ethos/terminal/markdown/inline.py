"""Emphasis, code and links within a line. Backslashes, entities and HTML are always shown as they were written."""

import re
from collections import Counter
from typing import NamedTuple

from ethos.terminal.markdown.wrap import is_cjk
from ethos.terminal.spans import Line

_MARK = re.compile(r"\\[\\*_~`\[]|`+|\*+|_+|~~+|\[")
# Every search ahead is bounded, which keeps the time linear whatever marks are left open.
_REACH = 1000
_BACKTICKS = re.compile(r"`+")
_LINK = re.compile(r"""\[([^\[\]]{1,500})\]\(((?:[^\s()\[]|\[\]|\([^\s()]{0,99}\)){1,2000})( "[^"]{0,300}")?\)""")
_LINK_START = re.compile(r"\[[^\[\]]{0,500}(?:\](?:\([^\s\[]{0,2000}(?: \"[^\"]{0,300}\"?)?)?)?$")
_ADDRESS = re.compile(r"[/.#:]|^[A-Z][A-Za-z]+$")
_BEFORE_EMPHASIS = "([{\"'*_~>|-/:"
_AFTER_EMPHASIS = ")]}\"'*_~<|-/:.,;!?"
_DEEPEST = 8
_BOLD, _DIM, _ITALIC, _UNDERLINE, _STRIKE, _CODE = "1", "2", "3", "4", "9", "36"


class _Edit(NamedTuple):
    """A mark to take out of the text, what to show in its place, and the style that begins or ends there."""

    start: int
    end: int
    begins: str = ""
    ends: str = ""
    shown: str = ""


class Inline:
    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[_Edit] = []
        self._pairs: list[tuple[int, int]] = []
        self._openers: list[tuple[int, str]] = []
        self._first_unclosed = len(text)
        self._read(0, len(text))

    def spans(self, base: str = "") -> Line:
        spans: Line = []
        active = Counter(base.split(";")) if self._edits else Counter[str]()
        style, at = base, 0
        for edit in sorted(self._edits):
            spans.append((style, self._text[at : edit.start]))
            active[edit.begins] += 1
            active[edit.ends] -= 1
            style = ";".join(sorted(code for code, count in active.items() if code and count))
            spans.append((style, edit.shown))
            at = edit.end
        spans.append((style, self._text[at:]))
        return [span for span in spans if span[1]]

    def settled(self, patient: bool) -> int:
        """How much of the text will look the same whatever follows. Unless patient, open marks are given up on."""
        text = self._text
        end = min(self._first_unclosed if patient else len(text), len(text) - 1)
        pairs = sorted(self._pairs, key=lambda pair: pair[1])
        while end > 0:
            if pairs and pairs[-1][1] > end:
                end = min(end, pairs.pop()[0])
            elif text[end - 1] == " " or (is_cjk(text[end - 1]) and is_cjk(text[end])):
                return end
            else:
                end -= 1
        return 0

    def _read(self, at: int, end: int) -> None:
        outer, self._openers = self._openers, []
        while mark := _MARK.search(self._text, at, end):
            start, at = mark.span()
            if mark[0][0] == "`":
                at = self._code(start, at, end)
            elif mark[0] == "[":
                at = self._link(start, end)
            elif mark[0][0] != "\\" and len(mark[0]) <= (2 if mark[0][0] == "~" else 3):
                self._emphasis(start, mark[0])
        if self._openers and end == len(self._text):
            self._unclosed(self._openers[0][0])
        self._openers = outer

    def _unclosed(self, start: int) -> None:
        self._first_unclosed = min(self._first_unclosed, start)

    def _code(self, start: int, inside: int, end: int) -> int:
        text = self._text
        for closer in _BACKTICKS.finditer(text, inside, min(end, inside + _REACH)):
            if len(closer[0]) == inside - start:
                code = text[inside : closer.start()]
                if not code.strip():
                    return closer.end()
                padding = code[0] == code[-1] == " "
                self._pair(_CODE, start, inside + padding, closer.start() - padding, closer.end())
                return closer.end()
        self._unclosed(start)
        return inside

    def _link(self, start: int, end: int) -> int:
        before = self._text[start - 1 : start]
        # `handlers[0](event)` is a call.
        if before in ("]", ")") or (before.isascii() and before.isalnum()):
            return start + 1
        link = _LINK.match(self._text, start, end)
        if not link or not _ADDRESS.search(link[2]):
            if _LINK_START.match(self._text, start):
                self._unclosed(start)
            return start + 1
        label_end = link.end(1)
        self._pairs.append(link.span())
        self._edits.append(_Edit(start, start + 1, begins=_UNDERLINE))
        if link[1] == link[2] and not link[3]:
            self._edits.append(_Edit(label_end, link.end(), ends=_UNDERLINE))
        else:
            self._read(start + 1, label_end)
            self._edits.append(_Edit(label_end, label_end + 1, begins=_DIM, ends=_UNDERLINE, shown=" "))
            self._edits.append(_Edit(link.end(), link.end(), ends=_DIM))
        return link.end()

    def _emphasis(self, start: int, mark: str) -> None:
        end = start + len(mark)
        before, after = self._text[start - 1 : start] or " ", self._text[end : end + 2].ljust(2)
        if _can_close(before, mark, after) and self._close(start, mark):
            return
        if _can_open(before, mark, after):
            self._openers = [*self._openers[1 - _DEEPEST :], (start, mark)]

    def _close(self, start: int, mark: str) -> bool:
        """Pair the mark with what it closes. A run of three can close, or be closed by, two shorter ones."""
        closed = False
        for index in reversed(range(len(self._openers))):
            opened, opener = self._openers[index]
            if not mark or opener[0] != mark[0] or (opener != mark and 3 not in (len(opener), len(mark))):
                continue
            del self._openers[index:]
            inside = opened + len(opener)
            if _is_name(mark, self._text[inside : min(start, inside + _REACH)]):
                return True
            while opener and mark:
                size = min(len(opener), len(mark), 2)
                style = _STRIKE if mark[0] == "~" else _BOLD if size == 2 else _ITALIC
                self._pair(style, inside - size, inside, start, start + size)
                opener, mark, inside, start = opener[size:], mark[size:], inside - size, start + size
            if opener:
                self._openers.append((opened, opener))
            closed = True
        return closed

    def _pair(self, style: str, start: int, inside: int, inside_end: int, end: int) -> None:
        self._pairs.append((start, end))
        self._edits += _Edit(start, inside, begins=style), _Edit(inside_end, end, ends=style)


def _is_edge(character: str, punctuation: str) -> bool:
    """Whether emphasis can start or stop beside this character. Within a word, as in `2*3*4`, it cannot."""
    if character.isascii():
        return character.isspace() or character in punctuation
    return is_cjk(character) or not character.isalnum()


def _can_open(before: str, mark: str, after: str) -> bool:
    if after[0].isspace() or after[0] in ")]},;" or after == "/*" or (before == after[0] and not before.isalnum()):
        return False
    # A lone star beside a dot or a slash is a glob, and an underscore after a slash is part of a path.
    if mark != "**" and (before in "/:" or after[0] in "./"):
        return False
    return _is_edge(before, _BEFORE_EMPHASIS)


def _can_close(before: str, mark: str, after: str) -> bool:
    if before.isspace() or before in "([{":
        return False
    if mark == "**":
        return before == ":" or _is_edge(after[0], _AFTER_EMPHASIS + "([")
    is_file_name = before == "/" or (after[0] == "." and after[1].isascii() and after[1].isalnum())
    return not is_file_name and _is_edge(after[0], _AFTER_EMPHASIS)


def _is_name(mark: str, inside: str) -> bool:
    """`__init__` and `**/build/**` only look like emphasis."""
    return (mark.startswith("__") and " " not in inside) or inside[:1] == inside[-1:] == "/"
