"""The lines of a file that are most like a text that is not in it. They are only ever shown, never edited."""

import re
from collections.abc import Iterator
from itertools import islice

from ethos.tools.lookalikes import folded, unusual
from ethos.tools.numbering import numbered

SHOWN_LINES = 12
LINE_CHARS = 400
LIKENESS = 0.5  # The least share of the wanted text that the lines must have.

# These keep the work the same for any size of file, but for one quick pass a word.
_COMPARED_CHARS = 2000
_WORDS, _RAREST, _PLACES = 24, 4, 40
_PLAIN_LINES = 2000


def nearest_lines(text: str, wanted: str) -> str:
    """Words to append to an error, or "" if nothing is near."""
    wanted = wanted.strip("\n")
    sample = wanted[:_COMPARED_CHARS]
    if not (pieces := _pieces(sample)):
        return ""
    count = sample.count("\n") + 1

    def likeness(place: tuple[int, int]) -> tuple[float, int]:
        theirs = _pieces("\n".join(_lines(text, *place, count))[: 2 * _COMPARED_CHARS])
        return len(pieces & theirs) / len(pieces), -len(theirs)

    best = max(dict.fromkeys(_places(text, sample)), key=likeness, default=None)
    if best is None or likeness(best)[0] < LIKENESS:
        return ""
    ours = wanted.split("\n")
    lines = _lines(text, *best, len(ours))
    # Of a long text, the part where it first goes wrong.
    wrong = next((at for at, pair in enumerate(zip(ours, lines, strict=False)) if _differ(*pair, at, len(ours))), 0)
    skipped = max(min(wrong - 2, len(lines) - SHOWN_LINES), 0)
    shown = "\n".join(lines[skipped : skipped + SHOWN_LINES])
    first = text.count("\n", 0, best[0]) + 1 + skipped
    return f"{unusual('The file', shown, wanted)} The nearest lines are:\n{numbered(shown, first)}"


def _differ(ours: str, theirs: str, at: int, count: int) -> bool:
    """The first and the last line may be quoted in part."""
    return ours not in theirs if at in (0, count - 1) else ours != theirs


def _places(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    """Where the lines might start, each with the place of the rare word that says so."""
    words = sorted(dict.fromkeys(re.findall(r"\w+", wanted)), key=len, reverse=True)[:_WORDS]
    counts = {word: count for word in words if (count := text.count(word))}
    for word in sorted(counts, key=counts.__getitem__)[:_RAREST]:
        above = wanted.count("\n", 0, wanted.index(word))
        for found in islice(re.finditer(re.escape(word), text), _PLACES):
            start = found.start() + 1
            for _ in range(above + 1):
                start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            yield start, found.start()
    if len(wanted) <= LINE_CHARS:  # Its only rare word may be the mistyped one.
        yield from ((line.start(), line.start()) for line in islice(re.finditer("(?m)^.", text), _PLAIN_LINES))


def _lines(text: str, start: int, word: int, count: int) -> list[str]:
    """A long one is cut to its start, or to what is around the word."""
    lines: list[str] = []
    while len(lines) < count and start < len(text):
        end = found if (found := text.find("\n", start)) >= 0 else len(text)
        left = max(min(word - LINE_CHARS // 2, end - LINE_CHARS), start) if word < end else start
        right = min(left + LINE_CHARS, end)
        lines.append("…" * (left > start) + text[left:right] + "…" * (right < end))
        start = end + 1
    return lines


def _pieces(text: str) -> set[str]:
    squeezed = "".join(folded(text).split())
    return {squeezed[at : at + 3] for at in range(len(squeezed) - 2)}
