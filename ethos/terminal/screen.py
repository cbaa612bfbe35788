"""Append-only output. All text passes through here, and so none can carry a control sequence."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TextIO

from ethos.text import printable

Style = Literal["", "dim", "bold", "warning", "error", "added"]
_CODES = {"dim": "2", "bold": "1", "warning": "33", "error": "31", "added": "32"}


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self.colour = self.is_terminal and not os.environ.get("NO_COLOR")
        self._at_line_start = True
        self._transient = False
        self._held: list[str] | None = None

    def write(self, text: str, style: Style = "") -> None:
        if not text:
            return
        self._at_line_start = text.endswith("\n")
        text = printable(text)
        if style and self.colour:
            text = f"\x1b[{_CODES[style]}m{text}\x1b[0m"
        self._put(text)

    def line(self, text: str = "", style: Style = "") -> None:
        self.end_line()
        self.write(text, style)
        self.write("\n")

    def end_line(self) -> None:
        if not self._at_line_start:
            self.write("\n")
        elif self._transient:
            self._put("")

    def diff(self, text: str) -> None:
        styles: dict[str, Style] = {"+": "added", "-": "error", "@": "dim"}
        for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
            self.line(f"  {line}", styles.get(line[:1], ""))

    def transient(self, text: str) -> None:
        """Show a sign of life on the empty last line. The next output takes its place."""
        if self.is_terminal and self._at_line_start and self._held is None:
            self._put(printable(text)[: max(os.get_terminal_size(self._stream.fileno()).columns - 1, 20)])
            self._transient = True

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Leave the last line to a dialog or a progress bar. What is written meanwhile appears afterwards."""
        self.end_line()
        held: list[str] = []
        self._held = held
        try:
            yield
        finally:
            self._held = None
            self._put("".join(held))

    def _put(self, text: str) -> None:
        if self._held is not None:
            self._held.append(text)
            return
        self._stream.write(f"\r\x1b[K{text}" if self._transient else text)
        self._stream.flush()
        self._transient = False
