"""A description for a persona whose source has none."""

import re

from ethos.text import one_line

WIDTH = 160
_OPENING_CHARS = 4000
_FRONT_MATTER = r"\A---+[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n)*?---+[ \t]*$"
_NOT_PROSE = re.compile(
    rf"{_FRONT_MATTER}|<!--[\s\S]*?(?:-->|\Z)|^(```|~~~)[\s\S]*?(?:^\1|\Z)"
    r"|^[ \t]*(?:#+[ \t]|\||\[?!\[).*|^.+\n(?:=+|-+)[ \t]*$|</?[\w-]+>|^\*\*[^*.!?\n]+\*\*:?[ \t]*$",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BLOCK_START = re.compile(r"\n\s*\n|^[ \t]*(?:[-*+]|\d+\.)[ \t]+", re.MULTILINE)
_MARKUP = re.compile(r"[*`]|\b_+|_+\b|^[ \t]*>|(?<=\])\([^()]*\)", re.MULTILINE)
_SENTENCE = re.compile(
    r".*?(?:(?<!\bDr|\bMr|\bMs|\bSt|\bvs)(?<!Mrs|e\.g|i\.e)(?<!\b[A-Z])[.!?][\"”']?(?= )|[。\uff01\uff1f]|$)"
)


def opening(prompt: str) -> list[str]:
    """The first paragraphs and list items, each as one line of plain text."""
    blocks = _BLOCK_START.split(_NOT_PROSE.sub("\n", _COLOUR.sub("", prompt[:_OPENING_CHARS])))
    lines = (" ".join(re.sub(r"[\[\]]", "", _MARKUP.sub("", block)).split()) for block in blocks)
    return [line for line in lines if any(map(str.isalpha, line))]


def first_sentence(prompt: str) -> str:
    """A field such as `Name: Owl` is no sentence. A prompt of nothing but headings gives its first."""
    prose = (line for line in opening(prompt) if not re.fullmatch(r"\w+( \w+)?:( [^\s.!?。]+){0,2}", line))
    found = _SENTENCE.match(next(prose, ""))
    return one_line((found and found[0]) or prompt.strip().partition("\n")[0].lstrip("#- "), WIDTH)
