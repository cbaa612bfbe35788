"""Keeping a prompt open at the foot of output that grows."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prompt_toolkit import Application
from prompt_toolkit.data_structures import Point
from prompt_toolkit.layout import HSplit, Layout
from prompt_toolkit.layout.screen import Char
from prompt_toolkit.layout.screen import Screen as Canvas

from ethos.terminal.keyboard import Output
from ethos.terminal.screen import Screen

FRAME_SECONDS = 0.04  # A fast stream costs one repaint in this time, however many chunks and lines it has.
TICK_SECONDS = 0.125  # Of a spinner.
_WHOLE_FRAME, _FRAME_DONE = "\x1b[?2026h", "\x1b[?2026l"


class Frames:
    def __init__(self, app: Application[str], screen: Screen, output: Output, busy: Callable[[], bool]) -> None:
        self._app, self._screen, self._output = app, screen, output
        self._take: Callable[[], str] = str
        self._drawn_at = 0.0
        self._due: asyncio.TimerHandle | None = None
        app.layout.container = _Parking(app.layout, busy)
        app.before_render += self._begin
        app.after_render += self._end

    @contextmanager
    def open(self) -> Iterator[None]:
        with self._screen.lent() as self._take:
            try:
                yield
            finally:
                self._output.in_frame = False

    def soon(self, seconds: float = FRAME_SECONDS, wait: float = 0.0) -> None:
        """Have the next frame come that long after the last, and `wait` from now, unless one is due before."""
        at = max(self._drawn_at + seconds, asyncio.get_running_loop().time() + wait)
        if self._app.is_running and not (self._due and self._due.when() <= at):
            if self._due:
                self._due.cancel()
            self._due = asyncio.get_running_loop().call_at(at, self._draw)

    def _draw(self) -> None:
        self._due = None
        self._app.invalidate()

    def _begin(self, _: object) -> None:
        if finished := self._take():
            self._output.in_frame = True
            self._output.write_raw(_WHOLE_FRAME)
            self._app.renderer.erase()
            self._output.write_raw(finished)

    def _end(self, _: object) -> None:
        self._drawn_at = asyncio.get_running_loop().time()
        if self._output.in_frame:
            self._output.in_frame = False
            self._output.write_raw(_FRAME_DONE)
            self._output.flush()


class _Parking(HSplit):
    """During work, the cursor waits unseen at the start of the live rows, and a drawn one stands in for it.

    A window that gets narrower may wrap those rows. Counting rows up from the real cursor would then miss their start,
    and leave half a reply in the scrollback twice.
    """

    def __init__(self, layout: Layout, busy: Callable[[], bool]) -> None:
        super().__init__([layout.container])
        self._layout, self._busy = layout, busy

    def write_to_screen(self, screen: Canvas, *arguments: Any, **named: Any) -> None:
        super().write_to_screen(screen, *arguments, **named)
        if self._busy():
            screen.draw_all_floats()
            at = screen.get_cursor_position(window := self._layout.current_window)
            cell = screen.data_buffer[at.y][at.x]
            screen.data_buffer[at.y][at.x] = Char(cell.char, f"{cell.style} reverse")
            screen.set_cursor_position(window, Point(0, 0))
            screen.show_cursor = False
