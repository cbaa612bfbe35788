"""Making outside text safe to show, store and send."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from ethos.limits import TOOL_RESULT_CHARS

# Control characters, the marks that reorder a line, and the surrogates that stand for undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with all that a terminal would act on spelled out. A stream can be cut anywhere: there is no state."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(text[: width * 10].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def encodable(text: str) -> str:
    """File names and arguments can hold bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="replace").decode()


def fitting(lines: Iterable[str], room: int) -> int:
    """How many of the lines fit in that many characters."""
    return bisect_right(list(accumulate(len(line) + 1 for line in lines)), room)


def clip(text: str, limit: int = TOOL_RESULT_CHARS) -> str:
    """At most `limit` characters: the head and the tail, with a mark that says how much is missing."""
    if len(text) <= limit:
        return text
    half = (limit - 60) // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"
