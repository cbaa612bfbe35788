"""Events as text: what is finished goes to the screen, and what is not stays in `rows`."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ethos.events import (
    CallEnded,
    CallStarted,
    Event,
    FilesChanged,
    Info,
    JobEnded,
    OutputDelta,
    Progress,
    ReasoningDelta,
    Remembered,
    Replied,
    Resumed,
    Retrying,
    Shown,
    Switched,
    TextDelta,
    Used,
)
from ethos.terminal.activity import TAIL_LINES, Activity, last_lines
from ethos.terminal.own_output import OwnOutput
from ethos.terminal.screen import Screen
from ethos.terminal.spans import Line
from ethos.text import clip, one_line, printable

if TYPE_CHECKING:
    from ethos.terminal.markdown import MarkdownStream

DIFF_LINES = 40
LINE_CHARS = 300
_BULKY = ("content", "old_text", "new_text", "replaces", "options", "plan")


class Renderer:
    """A screen that is no terminal gets text as it came."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.activity = screen, Activity()
        self.number_of: Callable[[str], int] = lambda _: 0  # A call's, for `/output`. 0 if it has none.
        self._reply: MarkdownStream | None = None
        self._held: list[Event] = []
        self._thought_began, self._first_thought = 0.0, ""
        self._own = OwnOutput(screen)

    def __call__(self, event: Event) -> None:
        activity = self.activity
        if type(event) is TextDelta:
            if not event.who:
                self._write_reply(event.text)
        elif type(event) is ReasoningDelta:
            if not event.who and self.screen.is_terminal:
                self._think(event.text)
        elif type(event) is OutputDelta:
            activity.print(event.text) if event.id else self._own.print(event.text)
        elif type(event) is Progress:
            activity.progress = event.text
            self.screen.transient([("", printable(event.text))])
        elif not isinstance(event, (Used, Switched)):
            activity.progress = ""
            if event.who or type(event) is JobEnded:
                self._held.append(event)  # A job must not cut into the middle of a reply.
            else:
                if isinstance(event, (Replied, Retrying)):
                    self._end_reply()
                self._show(event)
            while self._held and not activity.writing:
                self._show(self._held.pop(0))

    def rows(self, most: int) -> list[Line]:
        if self._reply:
            return self._reply.pending(most)
        return (self._own.rows() or self.activity.rows(self.screen.columns()))[-most:]

    def settle(self) -> None:
        """The work is over, however it ended. Show all that is left."""
        self._end_reply()
        self._own.end()
        while self._held:
            self._show(self._held.pop(0))
        self.activity = Activity()

    def markdown(self, text: str) -> None:
        if self.screen.is_terminal:
            stream = self._stream()
            self.screen.lines([*stream.feed(printable(text)), *stream.close()])
        else:
            self.screen.line(text)

    def _stream(self) -> MarkdownStream:
        from ethos.terminal.markdown import MarkdownStream  # noqa: PLC0415 - Not needed before the first prompt.

        return MarkdownStream(self.screen.columns, self.screen.colour)

    def _write_reply(self, text: str) -> None:
        if not self.activity.writing:
            self._end_thought()
            self.activity.writing, self.activity.progress = True, ""
            self._reply = self._stream() if self.screen.is_terminal else None
        if self._reply:
            # A chunk may end between the two halves of a CRLF.
            self.screen.lines(self._reply.feed(printable(text.removesuffix("\r"))))
        else:
            self.screen.write(text)

    def _end_reply(self) -> None:
        self._end_thought()
        self.screen.lines(self._reply.close() if self._reply else [])
        self.screen.end_line()
        self._reply, self.activity.writing, self.activity.retry_at = None, False, 0.0

    def _think(self, text: str) -> None:
        if not self.activity.thought:
            self._thought_began, self._first_thought = time.monotonic(), ""
        self._first_thought = (self._first_thought + text)[:LINE_CHARS]
        self.activity.think(text)

    def _end_thought(self) -> None:
        if self.activity.thought.strip():
            gist = self._first_thought.replace("**", "")
            line = f"Thought for {max(time.monotonic() - self._thought_began, 1):.0f} s: {gist}"
            self.screen.line(one_line(line, max(self.screen.columns() - 1, 20)), "dim")
        self.activity.thought = ""

    def _show(self, event: Event) -> None:
        screen, who = self.screen, f"[{event.who}] " if event.who else ""
        match event:
            case CallStarted(id=id, tool=tool, arguments=arguments):
                self.activity.calls[id] = f"{who}{tool}"
                shown = [_argument(name, value) for name, value in arguments.items() if name not in _BULKY]
                screen.line(f"{who}· {one_line(' '.join([tool, *shown]), 160)}", "dim")
            case CallEnded(id=id):
                self.activity.calls.pop(id, None)
                self.activity.output = ""
                self._show_result(event, who)
            case Remembered(scope=scope, added=added, removed=removed):
                for verb, note in (("forgot", removed), ("remembered", added)):
                    if note:
                        screen.line(f"{who}{verb} ({scope} memory): {note.strip().removeprefix('- ')}", "warning")
            case Retrying(cause=cause, seconds=seconds):
                self.activity.retry_at = time.monotonic() + seconds
                screen.paragraph(f"{who}{cause}" + (f" Trying again in {seconds:.1f} s." if seconds else ""), "warning")
            case Info(text=text, warning=warning):
                self._own.end()  # The exit code of a `!command` comes after all of its output.
                screen.paragraph(f"{who}{text}", "warning" if warning else "dim")
            case FilesChanged(files=files, added=added, removed=removed):
                lines = "" if added is None else f", +{added:,} -{removed:,}"
                screen.line(f"{who}{files:,} file{'s' * (files != 1)} changed{lines}.", "dim")
            case Shown(text=text, diff=True):
                screen.diff(text)
            case Shown(text=text, table=True):
                screen.paragraph(text)
            case Shown(text=text, failed=failed):
                screen.line(text, "error" if failed else "")
            case JobEnded(title=title, text=text, failed=failed):
                screen.line(f"── {title}{' failed' if failed else ''} ──", "bold")
                screen.line(text, "error") if failed else self.markdown(text)
            case Resumed(id=id, said=said):
                screen.line(f"Resumed {id}.", "dim")
                for by_user, text in said:
                    screen.line(f"> {clip(text, 600)}", "bold") if by_user else self.markdown(clip(text, 3000))

    def _show_result(self, event: CallEnded, who: str) -> None:
        if event.shown:
            lines = event.shown.removesuffix("\n").split("\n")
            folded = len(lines) > DIFF_LINES + 1
            self.screen.diff("\n".join(map(_shortened, lines[:DIFF_LINES] if folded else lines)))
            if folded:
                self.screen.line(f"  … and {len(lines) - DIFF_LINES:,} more lines. /diff shows all.", "dim")
        elif event.tool in ("run_shell", "process") and not who:
            lines = last_lines(event.text, TAIL_LINES)
            if event.text.rstrip().count("\n") >= TAIL_LINES or max(map(len, lines)) > LINE_CHARS:
                number = self.number_of(event.id)
                self.screen.line("  …" + f" /output {number} shows all." * bool(number), "dim")
            for line in lines:
                self.screen.line(f"  {_shortened(line)}", "warning" if event.failed else "dim")
        elif event.failed:
            self.screen.paragraph(f"{who}  {one_line(event.text, 400)}", "warning")


def _argument(name: str, value: object) -> str:
    """Text speaks for itself, while a number or a flag needs its name."""
    if value is None or value is False:
        return ""
    return value if isinstance(value, str) else f"({name})" if value is True else f"({name} {value})"


def _shortened(line: str) -> str:
    return line if len(line) <= LINE_CHARS else f"{line[:LINE_CHARS]}…"
