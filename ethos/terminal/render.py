"""Events as plain text."""

import time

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
    Retrying,
    Shown,
    Switched,
    TextDelta,
    Used,
)
from ethos.history.messages import User
from ethos.session.session import Session
from ethos.terminal.screen import Screen
from ethos.text import clip, one_line

DIFF_LINES = 200
SHELL_LINES = 5


class Renderer:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._streaming = False
        self._progress = ""
        self._held: list[Event] = []
        self._quiet_since = self._retry_at = 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, (ReasoningDelta, Used, Switched)) or (isinstance(event, OutputDelta) and event.id):
            return
        self._quiet_since, self._progress = time.monotonic(), ""
        if isinstance(event, Progress):
            self._progress = event.text
            self.screen.transient(event.text)
        elif isinstance(event, (TextDelta, OutputDelta)):
            if not event.who:
                self._streaming = True
                self.screen.write(event.text)
        elif event.who or isinstance(event, JobEnded):
            # A job must not cut into the middle of a reply.
            self._held.append(event)
            if not self._streaming:
                self.settle()
        else:
            self._show(event)
            self.settle()

    def settle(self) -> None:
        """End the reply that was streaming, and show what waited for that."""
        self._streaming = False
        self.screen.end_line()
        while self._held:
            self._show(self._held.pop(0))

    def recap(self, session: Session) -> None:
        """The last exchanges of a resumed conversation."""
        self.screen.line(f"Resumed {session.log.id}.", "dim")
        for said in session.said(6):
            self.screen.line(f"> {clip(said.text, 600)}" if isinstance(said, User) else clip(said.text, 1500), "dim")

    def sign_of_life(self, since: float) -> None:
        now = time.monotonic()
        if now < self._retry_at:
            self.screen.transient(f"Trying again in {self._retry_at - now:.0f} s (Ctrl-C stops)")
        elif now - self._quiet_since > 0.3 and not self._progress:
            self.screen.transient(f"{'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'[int(now * 8) % 10]} {now - since:.0f} s (Ctrl-C stops)")

    def _show(self, event: Event) -> None:
        screen, who = self.screen, f"[{event.who}] " if event.who else ""
        match event:
            case Replied():
                self._retry_at = 0.0
            case CallStarted(tool=tool, arguments=arguments):
                shown = [str(value) for name, value in arguments.items() if name not in _BULKY and value is not None]
                screen.line(f"{who}· {one_line(' '.join([tool, *shown]), 160)}", "dim")
            case CallEnded():
                self._show_result(event, who)
            case Remembered(scope=scope, added=added, removed=removed):
                for verb, note in (("forgot", removed), ("remembered", added)):
                    if note:
                        screen.line(f"{who}{verb} ({scope} memory): {note.strip().removeprefix('- ')}", "warning")
            case Retrying(cause=cause, seconds=seconds):
                self._retry_at = time.monotonic() + seconds
                screen.line(f"{who}{cause}" + (f" Trying again in {seconds:.1f} s." if seconds else ""), "warning")
            case Info(text=text, warning=warning):
                screen.line(f"{who}{text}", "warning" if warning else "dim")
            case FilesChanged(files=files, added=added, removed=removed):
                lines = "" if added is None else f", +{added:,} -{removed:,}"
                screen.line(f"{who}{files:,} file{'s' * (files != 1)} changed{lines}.", "dim")
            case Shown(text=text, diff=True):
                screen.diff(text)
            case Shown(text=text, failed=failed):
                screen.line(text, "error" if failed else "")
            case JobEnded(title=title, text=text, failed=failed):
                screen.line(f"── {title}{' failed' if failed else ''} ──", "bold")
                screen.line(text, "error" if failed else "")

    def _show_result(self, event: CallEnded, who: str) -> None:
        if event.shown:
            lines = event.shown.split("\n")
            self.screen.diff("\n".join(lines[:DIFF_LINES]))
            if len(lines) > DIFF_LINES + 1:
                self.screen.line(f"  … and {len(lines) - DIFF_LINES:,} more lines", "dim")
        elif event.tool == "run_shell" and not who:
            for line in event.text.rstrip().rsplit("\n", SHELL_LINES)[-SHELL_LINES:]:
                self.screen.line(f"  {line[:300]}", "warning" if event.failed else "dim")
        elif event.failed:
            self.screen.line(f"{who}  {one_line(event.text, 400)}", "warning")


_BULKY = ("content", "old_text", "new_text", "replaces", "options")
