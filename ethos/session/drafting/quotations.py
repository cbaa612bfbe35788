"""Whether an invented text repeats a private one. It finds words that were copied, not a paraphrase."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

QUOTE_WORDS = 5
SHORT_MESSAGE_WORDS = 3

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")  # These have no spaces.
_TOKEN = re.compile(r"\w+(?:[@./+-]\w+)*")
_NAME = re.compile(r"(?<=[\w,] )[^\W\d_]{3,}")  # Within a sentence, where a capital makes it a name.


def quotation(text: str, personal: Sequence[str], other: Sequence[str], public: str = "") -> str:
    """What `text` takes from the sources and `public` does not say too. Empty if it takes nothing.

    `personal` are the user's messages and notes, of which a short one, or a name, is already too much.
    """
    words, free = _words(text), _words(public)
    runs = set(_runs(words)) - set(_runs(free))
    details = _details(text) - _details(public)
    for source in (*personal, *other):
        if run := next((run for run in _runs(_words(source)) if run in runs), None):
            return " ".join(run)
        if shared := details & _details(source):
            return min(shared)
    names = {word for word in _WORD.findall(text) if word.istitle() and word.casefold() not in free}
    for source in personal:
        whole = _words(source)
        if len(whole) >= SHORT_MESSAGE_WORDS and _holds(words, whole) and not _holds(free, whole):
            return " ".join(whole)
        if shared := names.intersection(_NAME.findall(source)):
            return min(shared)
    return ""


def _words(text: str) -> list[str]:
    return _WORD.findall(normalize("NFKC", text).casefold())


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(QUOTE_WORDS)), strict=False)


def _holds(words: list[str], part: list[str]) -> bool:
    return f" {' '.join(part)} " in f" {' '.join(words)} "


def _details(text: str) -> set[str]:
    """What gives something away by itself: an address, a long number, a code or a deep path."""
    tokens = set(_TOKEN.findall(text.casefold()))
    return {token for token in tokens if "@" in token or token.count("/") > 1 or sum(map(str.isdigit, token)) > 3}
