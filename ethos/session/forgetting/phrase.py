"""The text to forget, in any letter case, Unicode form and spacing."""

import json
import re
from bisect import bisect_left, bisect_right
from itertools import accumulate
from unicodedata import normalize

from ethos.errors import UsageError

SHORTEST = 4
_WHOLE_LETTER = "(?![\u0300-\u036f\u11a8-\u11ff\u3099\u309a])"  # Or "cafe" would take "café" with it.
_ESCAPES = re.compile(r"(?:\\+u[0-9a-fA-F]{4})+")


class Phrase:
    def __init__(self, text: str) -> None:
        if len(normalize("NFC", " ".join(text.split()))) < SHORTEST:
            raise UsageError(f"/forget needs at least {SHORTEST} characters: a shorter text is part of too many words.")
        # A command's output or a broken call may hold it as JSON does.
        cases = (text, text.lower(), text.upper(), text.title())
        forms = {_fold(text), *(_fold(json.dumps(case)[1:-1]) for case in cases)}
        spaced = (r"\s+".join(map(re.escape, form.split())) for form in sorted(forms, key=len, reverse=True))
        self._pattern = re.compile(f"(?:{'|'.join(spaced)}){_WHOLE_LETTER}")
        self._clue = max(re.split(r'[\s"\\/\x00-\x1f]', _fold(text)), key=len)  # A piece that JSON need not escape.
        self._mark = "[..]" if self.is_in("[forgotten]") else "[forgotten]"

    def is_in(self, text: str) -> bool:
        return bool(self._pattern.search(_fold(text)))

    def may_be_in(self, encoded: bytes) -> bool:
        """A quick look at JSON that has not been decoded. It errs only towards yes."""
        text = encoded.decode(errors="replace")
        return self._clue in _fold(text) or ("\\u" in text and self._clue in _fold(_ESCAPES.sub(_unescape, text)))

    def erase(self, text: str) -> str:
        kept, end = [], 0
        for start, stop in self._spans(text):
            kept += [text[end:start], self._mark]
            end = stop
        return "".join([*kept, text[end:]])

    def excerpt(self, text: str) -> str:
        """From a little before the first place where it stands."""
        return next((text[max(start - 30, 0) : stop + 100] for start, stop in self._spans(text)), "")

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = [found.span() for found in self._pattern.finditer(_fold(text))]
        if not spans or text.isascii():
            return spans
        widths = {letter: len(_fold(letter)) for letter in set(text)}  # Folding makes two letters of ß.
        starts = [0, *accumulate(map(widths.__getitem__, text))]
        return [(bisect_right(starts, start) - 1, bisect_left(starts, stop)) for start, stop in spans]


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Turkish pairs its two letters i otherwise than Unicode does by default.
    return normalize("NFD", text.replace("\u0130", "i").replace("\u0131", "i")).casefold()


def _unescape(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub(r"\\+u", "", escapes[0])).decode("utf-16-be", errors="replace")
