"""Fenced code. Nothing is added to a line and none is wrapped, so that what is copied from the screen runs."""

import re
from typing import TYPE_CHECKING

from ethos.terminal.markdown.margin import QUOTE, Margin
from ethos.terminal.spans import Line, merged

if TYPE_CHECKING:
    from ethos.terminal.markdown.highlight import Highlighter

_AFTER_LANGUAGE = re.compile(r"[^\w+#-]")
_PLAIN = ("", "text", "txt", "plain", "plaintext", "output")


def opens_fence(text: str) -> bool:
    # With more of the marks later in the line, it is inline code.
    return text.startswith(("```", "~~~")) and text[0] not in text.lstrip(text[0])


class Fence:
    def __init__(self, margin: Margin, opening: str, styled: bool) -> None:
        self.closed = False
        info = opening.lstrip(opening[0])
        self._marks = opening[: len(opening) - len(info)]
        self._quotes = re.compile(f"(?:{QUOTE}){{{margin.quotes}}}")
        # The indent that places the fence in a list item belongs to the Markdown and not to the code.
        self._indent = re.sub(r"\S", " ", margin.source.rpartition("> ")[2])
        self._deepest_closing = len(self._indent.expandtabs(4)) + 3
        language = _AFTER_LANGUAGE.split(info.strip().lower(), maxsplit=1)[0]
        self._highlighter = _highlighter(language) if styled and language not in _PLAIN else None

    def holds(self, line: str) -> bool:
        """A fence in a quote ends with the quote."""
        return bool(self._quotes.match(line))

    def add(self, line: str) -> Line:
        line = self._unquoted(line)
        text = line.strip()
        indent = line[: len(line) - len(line.lstrip())]
        is_closing = text.startswith(self._marks) and not text.strip(self._marks[0])
        if is_closing and len(indent.expandtabs(4)) <= self._deepest_closing:
            self.closed = True
            return [("2", text)]
        if text and not indent.startswith(self._indent):
            # Code that starts left of its fence keeps its own shape.
            self._indent = indent if self._indent.startswith(indent) else ""
        code = line.removeprefix(self._indent)
        return merged(self._highlighter.line(code) if self._highlighter else [("", code)])

    def preview(self, start: str) -> Line:
        return [("", self._unquoted(start).removeprefix(self._indent))]

    def _unquoted(self, line: str) -> str:
        quotes = self._quotes.match(line)
        return line[quotes.end() :] if quotes else line


def _highlighter(language: str) -> Highlighter | None:
    from ethos.terminal.markdown.highlight import highlighter  # noqa: PLC0415 - Most replies need no pygments.

    return highlighter(language)
