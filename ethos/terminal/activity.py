"""What is going on right now. It is drawn in the few live rows, and none of it reaches the scrollback."""

import re
import time

from ethos.terminal.screen import CODES
from ethos.terminal.spans import Line, fold
from ethos.text import printable

TAIL_LINES = 5
THOUGHT_ROWS = 2
_KEPT_CHARS = 4000
# A command's colours, and what its progress bar has since written over.
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^.*\r(?=.)")


class Activity:
    def __init__(self) -> None:
        self.progress = ""
        self.retry_at = 0.0
        self.writing = False
        self.thought = ""  # The end of the reasoning that is streaming.
        self.calls: dict[str, str] = {}  # What each running call does, by its id.
        self.output = ""  # The end of what the running command has printed.

    def think(self, text: str) -> None:
        self.thought = (self.thought + text)[-_KEPT_CHARS:]

    def print(self, text: str) -> None:
        self.output = (self.output + text)[-_KEPT_CHARS:]

    def doing(self) -> str:
        if (wait := self.retry_at - time.monotonic()) > 0:
            return f"Trying again in {wait:.0f} s"
        if self.progress:
            return self.progress
        if self.calls:
            return f"Running {[*self.calls.values()][-1]}" + f" and {len(self.calls) - 1} more" * (len(self.calls) > 1)
        return "Thinking" if self.thought else "Writing" if self.writing else "Working"

    def rows(self, columns: int) -> list[Line]:
        if self.output:
            return [dim_row(f"  {line}", columns) for line in last_lines(self.output, TAIL_LINES)]
        thought = printable(" ".join(self.thought.rpartition("\n\n")[2].split()))
        return fold([(CODES["dim"], thought)], columns)[-THOUGHT_ROWS:] if thought else []


def last_lines(output: str, count: int) -> list[str]:
    """Of a command's output, as a terminal would have left them."""
    lines = output.rstrip().rsplit("\n", count)[-count:]
    return [_DECORATION.sub("", line.rstrip("\r")) for line in lines]


def dim_row(text: str, columns: int) -> Line:
    """As much of one line as fits."""
    return fold([(CODES["dim"], printable(text[: columns * 2]))], columns)[0]


def spinner(since: float) -> tuple[str, str]:
    """The sign that turns, and the time."""
    seconds = time.monotonic() - since
    minutes, rest = divmod(int(seconds), 60)
    return "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"[int(seconds * 8) % 10], f"{minutes} min {rest} s" if minutes else f"{rest} s"
