"""The keyboard between prompts: while Ethos works, keys still stop it, change the mode, or wait their turn."""

import asyncio
import os
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

TYPING_PAUSE_SECONDS = 1.5
_ENTER = (Keys.ControlM, Keys.ControlJ)


class Keyboard:
    """The two callbacks return whether the key was theirs. If not, it waits for the next prompt."""

    def __init__(self, on_interrupt: Callable[[], bool], on_next_mode: Callable[[], bool]) -> None:
        self.input = create_input(sys.stdin)
        self.output = create_output(sys.stdout)
        if isinstance(self.output, Vt100_Output):
            # Nothing is drawn at the foot of the screen, so there is no need to wait for the cursor's position.
            self.output.enable_cpr = False
        self._on_interrupt, self.on_next_mode = on_interrupt, on_next_mode
        self._cooked = termios.tcgetattr(sys.stdin)
        self._typed_ahead: list[KeyPress] = []
        self._typed_at = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Read keys for the whole chat, so that none is echoed or lost. A prompt takes over while it is open."""
        with self.input.raw_mode(), self.input.attach(self._read):
            try:
                yield
            finally:
                self._plain_paste()

    def hold(self) -> None:
        """Take back what the last prompt did not use, so that it cannot answer an approval."""
        self._take(get_typeahead(self.input))
        self.output.enable_bracketed_paste()
        self.output.flush()

    def release(self) -> None:
        """Hand what was typed ahead to the next prompt."""
        store_typeahead(self.input, self._typed_ahead + get_typeahead(self.input))
        self._typed_ahead = []

    async def pause_in_typing(self) -> None:
        """Wait until the rest of a sentence is unlikely to be taken for an answer."""
        while self._typed_ahead and self._typed_ahead[-1].key not in _ENTER:
            if time.monotonic() - self._typed_at > TYPING_PAUSE_SECONDS:
                return
            await asyncio.sleep(0.05)

    def suspend(self) -> None:
        with self.lent():
            os.kill(0, signal.SIGTSTP)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """The terminal as Ethos found it, for an editor or the shell."""
        raw = termios.tcgetattr(sys.stdin)
        self._plain_paste()
        termios.tcsetattr(sys.stdin, termios.TCSANOW, self._cooked)
        try:
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, raw)
            self.output.enable_bracketed_paste()
            self.output.flush()

    def _read(self) -> None:
        self._take(self.input.read_keys())
        if self.input.closed:
            self._on_interrupt()

    def _take(self, keys: list[KeyPress]) -> None:
        for key in keys:
            if key.key == Keys.ControlC and self._on_interrupt():
                # What was typed ahead is kept, but is no longer sent by itself.
                self._typed_ahead = [held for held in self._typed_ahead if held.key not in _ENTER]
            elif key.key == Keys.ControlZ:
                self.suspend()
            elif not (key.key == Keys.BackTab and self.on_next_mode()):
                self._typed_ahead.append(key)
                self._typed_at = time.monotonic()

    def _plain_paste(self) -> None:
        self.output.disable_bracketed_paste()
        self.output.flush()
