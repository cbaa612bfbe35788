"""The keyboard between prompts: while Ethos works, keys still stop it, change the mode, or wait their turn."""

import asyncio
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output


class Keyboard:
    def __init__(self) -> None:
        self.input = create_input(sys.stdin)
        self.output = create_output(sys.stdout)
        if isinstance(self.output, Vt100_Output):
            # Nothing is drawn at the foot of the screen, so there is no need to wait for the cursor's position.
            self.output.enable_cpr = False
        self._cooked = termios.tcgetattr(sys.stdin)
        self._typed_ahead: list[KeyPress] = []

    @contextmanager
    def watch(self, on_interrupt: Callable[[], object], on_next_mode: Callable[[], None]) -> Iterator[None]:
        def take(keys: list[KeyPress]) -> None:
            for key in keys:
                if key.key == Keys.ControlC:
                    self._typed_ahead.clear()
                    # Not at once: the work may be a task that has yet to start.
                    asyncio.get_running_loop().call_soon(on_interrupt)
                elif key.key == Keys.BackTab and not self._typed_ahead:
                    on_next_mode()
                else:
                    self._typed_ahead.append(key)

        def read() -> None:
            take(self.input.read_keys())
            if self.input.closed:
                on_interrupt()

        with self.input.attach(read):
            self.hold()
            if any(key.key == Keys.ControlC for key in self._typed_ahead):
                keys, self._typed_ahead = self._typed_ahead, []
                take(keys)
            yield

    def hold(self) -> None:
        """Keep what was typed ahead for the next message, so that it cannot answer an approval."""
        self._typed_ahead += get_typeahead(self.input)
        self.output.enable_bracketed_paste()
        self.output.flush()

    def release(self) -> None:
        """Hand what was typed ahead to the next prompt."""
        store_typeahead(self.input, self._typed_ahead + get_typeahead(self.input))
        self._typed_ahead = []

    @contextmanager
    def held(self) -> Iterator[None]:
        """Raw for the whole chat, so that a key pressed between two prompts is neither echoed nor changed."""
        with self.input.raw_mode():
            try:
                yield
            finally:
                self._plain_paste()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """The terminal as Ethos found it, for an editor."""
        raw = termios.tcgetattr(sys.stdin)
        self._plain_paste()
        termios.tcsetattr(sys.stdin, termios.TCSANOW, self._cooked)
        try:
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, raw)

    def _plain_paste(self) -> None:
        self.output.disable_bracketed_paste()
        self.output.flush()
