"""Where in a text the secrets are."""

import re
from collections.abc import Iterable, Iterator

from ethos.masking.judging import Secret
from ethos.text import CUTS

KEY_MARK = "[provider key]"
MARKS = r"\[(?:provider key|secret [^\s\]]+)\]"
FRAGMENT = 20  # Longer than the prefix that all of a provider's keys share.
_AT_A_CUT = 4  # So much of a value is enough right where Ethos cut the text.
_AFTER_ITS_NAME = 6
_SHORT_VALUE = rf"""=["']?([^\s"']{{{_AFTER_ITS_NAME},{FRAGMENT}}})(?=\r?\n|\Z)"""
_GAP = 24  # The most that can stand between a name and its value.
_WORTH_AN_INDEX = 12

Span = tuple[int, int, str]  # From, to, and the mark that stands for it.


class Matcher:
    def __init__(self, keys: Iterable[str], secrets: Iterable[Secret]) -> None:
        self._marks = dict.fromkeys(keys, KEY_MARK)
        self._assigned: dict[tuple[str, str], str] = {}
        for secret in secrets:
            if secret.after:
                self._assigned.setdefault((secret.after, secret.value), f"[secret {secret.name}]")
            else:
                self._marks.setdefault(secret.value, f"[secret {secret.name}]")
        self.known = {*self._marks.values(), *self._assigned.values()} - {KEY_MARK}  # The marks of named secrets.
        # Wherever 15 bytes stand in a text, they cover one of its aligned 8-byte words. So one pass over those words
        # rules out nearly all of any number of values.
        self._index: dict[int, list[str]] = {}
        self._unindexed = []
        self._by_start: dict[str, list[str]] = {}
        for value in self._marks:
            self._by_start.setdefault(value[:_AFTER_ITS_NAME], []).append(value)
            if len(value) < 15 or len(self._marks) < _WORTH_AN_INDEX:
                self._unindexed.append(value)
                continue
            for end in (_bytes(value[:FRAGMENT])[-15:], _bytes(value[-FRAGMENT:])[:15]):
                for at in range(8):
                    self._index.setdefault(_words(end[at:])[0], []).append(value)

    def spans(self, text: str) -> list[Span]:
        """In order, and with those that overlap joined."""
        words = self._index.keys() & _words(_bytes(text)) if self._index else ()
        values = [*self._unindexed, *{value for word in words for value in self._index[word]}]
        found = [span for value in values for span in _occurrences(text, value, self._marks[value])]
        found += (*self._assignments(text), *self._at_cuts(text), *self._cut_assignments(text))
        joined: list[Span] = []
        for start, end, mark in sorted(found, key=lambda span: (span[0], -span[1], span[2])):
            if joined and start < joined[-1][1]:
                joined[-1] = joined[-1][0], max(end, joined[-1][1]), joined[-1][2]
            else:
                joined.append((start, end, mark))
        return joined

    def unfinished(self, text: str) -> int:
        """Where an end of the text starts that more text could turn into a secret. Its length if there is none."""
        line = text[text.rfind("\n") + 1 :]
        if not line:
            return len(text)
        at = min((_beginning(line, value) for value in self._marks), default=len(line))
        for name, value in self._assigned:
            near = line.find(name, max(len(line) - len(name) - _GAP - len(value), 0))
            at = min(at, near if near >= 0 else _beginning(line, name))
        if at < len(line):
            # What is held back must not be the end of another secret, nor part a value from its name.
            for start, end, _ in reversed(self.spans(line)):
                reach = max((len(name) + _GAP for name, value in self._assigned if value == line[start:end]), default=0)
                at = max(start - reach, 0) if start - reach < at <= end - (not reach) else at
        return len(text) - len(line) + at

    def _assignments(self, text: str) -> Iterator[Span]:
        for (name, value), mark in self._assigned.items():
            if name in text:
                lead, rest = re.escape(name), re.escape(value)
                pattern = rf"""{lead}(?<![A-Z_]{lead})["'`]?[ \t]{{0,10}}[=:][ \t]{{0,10}}["'`]?({rest})(?![\w-])"""
                pattern = f"{lead}:({rest})@" if name.startswith("://") else pattern
                yield from ((*found.span(1), mark) for found in re.finditer(pattern, text))

    def _cut_assignments(self, text: str) -> Iterator[Span]:
        """As from `cut` or `head -c`: too little to know anywhere else, but it stands after the value's own name."""
        for found in re.finditer(_SHORT_VALUE, text) if self._by_start else ():
            for value in self._by_start.get(found[1][:_AFTER_ITS_NAME], ()):
                name = self._marks[value].removeprefix("[secret ").removesuffix("]")
                if value.startswith(found[1]) and text.endswith(name, 0, found.start()):
                    yield *found.span(1), self._marks[value]

    def _at_cuts(self, text: str) -> Iterator[Span]:
        for cut in re.finditer(CUTS, text) if self._marks and "\n[" in text else ():
            start, end = cut.span()
            before, after = text[max(start - FRAGMENT, 0) : start], text[end : end + FRAGMENT]
            for value, mark in self._marks.items():
                if (size := len(before) - _beginning(before, value)) >= _AT_A_CUT:
                    yield start - size, start, mark
                if (size := len(after) - _beginning(after[::-1], value[::-1])) >= _AT_A_CUT:
                    yield end, end + size, mark


def masked(text: str, spans: Iterable[Span]) -> str:
    parts, done = list[str](), 0
    for start, end, mark in spans:
        parts += [text[done:start], mark]
        done = end
    return "".join([*parts, text[done:]])


def _occurrences(text: str, value: str, mark: str) -> Iterator[Span]:
    """Of the value, and of its start or end in output that was cut. Another value that only starts alike is not one."""
    size, sure = len(value), mark == KEY_MARK
    for start in _places(text, value[:FRAGMENT]):
        end = start + _shared(text[start : start + size], value)
        if sure or end - start == size or not text[end : end + 1].isalnum():
            yield start, end, mark
    for at in _places(text, value[-FRAGMENT:]) if size > FRAGMENT else ():
        end = at + FRAGMENT
        start = end - _shared(text[max(end - size, 0) : end][::-1], value[::-1])
        yield start, end, mark


def _shared(text: str, value: str) -> int:
    """How many characters the two have alike at the start."""
    if text == value:
        return len(text)
    return next((at for at, character in enumerate(text) if character != value[at]), len(text))


def _places(text: str, part: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _beginning(text: str, value: str) -> int:
    """Where an end of the text starts that could grow into the value. The text's length if there is none."""
    at = max(len(text) - len(value) + 1, 0)
    while (at := text.find(value[0], at)) >= 0 and not value.startswith(text[at:]):
        at += 1
    return at if at >= 0 else len(text)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _words(data: bytes) -> memoryview:
    return memoryview(data)[: len(data) // 8 * 8].cast("Q")
