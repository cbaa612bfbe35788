"""What the user's own `!command` prints. It is shown as it comes, until it is a flood that would bury the chat."""

from ethos.terminal.activity import TAIL_LINES, dim_row, last_lines
from ethos.terminal.screen import Screen
from ethos.terminal.spans import Line
from ethos.text import clip

FLOOD_LINES = 1000
FLOOD_CHARS = 100_000  # Of one line, or of the lines that are kept for the end.


class OwnOutput:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._lines = 0
        self._rest = ""  # An unfinished line, or the end of a flood.

    def print(self, text: str) -> None:
        if not self._screen.is_terminal:
            self._screen.write(text)
            return
        *lines, rest = (self._rest + text).split("\n", max(FLOOD_LINES - self._lines, 0))
        self._screen.lines([[("", line.removesuffix("\r"))] for line in lines])
        self._lines += text.count("\n")
        self._rest = clip(rest, FLOOD_CHARS)

    def rows(self) -> list[Line]:
        lines = last_lines(self._rest, TAIL_LINES) if self._rest else []
        return [dim_row(line, self._screen.columns()) for line in lines]

    def end(self) -> None:
        if self._rest:
            lines = self._rest.removesuffix("\n").split("\n")[-TAIL_LINES:]
            if (missing := self._lines + (not self._rest.endswith("\n")) - FLOOD_LINES - len(lines)) > 0:
                self._screen.line(f"… {missing:,} lines are not shown. To keep them, send them to a file.", "dim")
            self._screen.lines([[("", line)] for line in lines])
        self._lines, self._rest = 0, ""
