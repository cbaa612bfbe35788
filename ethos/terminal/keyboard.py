"""The terminal's keys and modes. While no prompt is open, keys still stop work, change the mode or wait their turn."""

import asyncio
import os
import select
import signal
import sys
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.key_binding import KeyPress, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output

from ethos.terminal.toolkit import trim_defaults

TYPING_PAUSE_SECONDS = 1.5
BETWEEN_KEYS_SECONDS = 0.3  # Someone who has just sent or cleared a line may be starting the next.
ESCAPE_SECONDS = 0.05  # After this, an Esc is not the start of another key.
_ENTER = (Keys.ControlM, Keys.ControlJ)
# Pastes come in brackets, and keys that have no code of their own, such as Shift+Enter, are spelled out.
_MODES_ON, _MODES_OFF = "\x1b[?2004h\x1b[>4;1m", "\x1b[?2004l\x1b[>4m"
_PASTE_END = "\x1b[201~"
_GULP_SECONDS = 0.02  # How long a paste is read before other work gets a turn.
_SHIFT, _ALT, _CTRL, _ALL = 2, 3, 5, 8


class Output(Vt100_Output):
    in_frame = False  # What is written waits, so that erasing and drawing again reach the terminal together.

    def flush(self) -> None:
        if not self.in_frame:
            super().flush()

    def disable_bracketed_paste(self) -> None:
        """prompt_toolkit does this at each erase. A paste in that instant would be sent line by line."""


class _Parser(Vt100Parser):
    """prompt_toolkit copies and searches all of a paste for each kilobyte that arrives. This passes it on whole."""

    def __init__(self, on_key: Callable[[KeyPress], None]) -> None:
        # Or a key that is spelled out and stands for a character would insert its spelling.
        super().__init__(lambda key: on_key(key if isinstance(key.key, Keys) else KeyPress(key.key)))
        self._pieces: list[str] = []
        self._tail = ""  # The mark that ends a paste may come in two reads.

    @property
    def in_paste(self) -> bool:
        return self._in_bracketed_paste

    def feed(self, data: str) -> None:
        self._pieces.append(data)
        recent = self._tail + data
        self._tail = recent[1 - len(_PASTE_END) :]
        if not self.in_paste or _PASTE_END in recent:
            whole, self._pieces = "".join(self._pieces), []
            super().feed(whole)


class _Input(Vt100Input):
    """prompt_toolkit goes round the event loop for each kilobyte of a paste. This reads on while more is there."""

    def __init__(self) -> None:
        super().__init__(sys.stdin)
        self.vt100_parser = self._parser = _Parser(self.vt100_parser.feed_key_callback)
        self.on_paste: Callable[[bool], None] = lambda _: None  # Told when an unfinished one begins and ends.

    def read_keys(self) -> list[KeyPress]:
        parser, until = self._parser, time.monotonic() + _GULP_SECONDS
        was_in_paste = parser.in_paste
        while parser.in_paste and time.monotonic() < until and select.select([self], [], [], 0.001)[0]:
            parser.feed(self.stdin_reader.read(1 << 16))
        keys = super().read_keys()
        if parser.in_paste != was_in_paste:
            self.on_paste(parser.in_paste)
        return keys


class Keyboard:
    """The two callbacks return whether the key was theirs. If not, it waits for the next prompt."""

    def __init__(self, on_interrupt: Callable[[], bool], on_next_mode: Callable[[], bool]) -> None:
        ANSI_SEQUENCES.update(_spelled_out())
        trim_defaults()
        self.input = _Input()
        output = Output.from_pty(sys.stdout, os.environ.get("TERM"), ColorDepth.from_env())
        assert isinstance(output, Output)
        # Nothing is drawn at the foot of the screen, so there is no need to wait for the cursor's position.
        self.output, output.enable_cpr = output, False
        self.on_interrupt, self.on_next_mode = on_interrupt, on_next_mode
        self.typed_at = time.monotonic()
        self._cooked = termios.tcgetattr(sys.stdin)
        self._typed_ahead: list[KeyPress] = []

    @property
    def has_paused(self) -> bool:
        return time.monotonic() - self.typed_at > TYPING_PAUSE_SECONDS

    @contextmanager
    def held(self) -> Iterator[None]:
        """Read keys for the whole chat, so that none is echoed or lost. A prompt takes over while it is open."""
        with self.input.raw_mode(), self.input.attach(self._read):
            self.send(_MODES_ON)
            try:
                yield
            finally:
                self.send(_MODES_OFF)

    def hold(self) -> None:
        """Take back what the last prompt did not use, so that it cannot answer an approval."""
        self._take(get_typeahead(self.input))

    def release(self) -> None:
        """Hand what was typed ahead to the next prompt."""
        store_typeahead(self.input, self._typed_ahead + get_typeahead(self.input))
        self._typed_ahead = []

    async def pause_in_typing(self) -> None:
        """Wait until the rest of a sentence is unlikely to be taken for an answer."""
        while time.monotonic() - self.typed_at < BETWEEN_KEYS_SECONDS or (
            self._typed_ahead and self._typed_ahead[-1].key not in _ENTER and not self.has_paused
        ):
            await asyncio.sleep(0.05)

    def suspend(self) -> None:
        with self.lent():
            os.kill(0, signal.SIGTSTP)

    def suspend_prompt(self, event: KeyPressEvent) -> None:
        event.app.renderer.erase()  # It is drawn again below whatever the shell prints.
        self.suspend()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """The terminal as Ethos found it, for an editor or the shell."""
        raw = termios.tcgetattr(sys.stdin)
        self.send(_MODES_OFF)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, self._cooked)
        try:
            with self.input.detach():
                yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, raw)
            self.send(_MODES_ON)

    def send(self, sequence: str) -> None:
        self.output.write_raw(sequence)
        self.output.flush()

    def _read(self) -> None:
        self._take(self.input.read_keys() + self.input.flush_keys())
        if self.input.closed:
            self.on_interrupt()

    def _take(self, keys: list[KeyPress]) -> None:
        for key in keys:
            self.typed_at = time.monotonic()
            if (key.key == Keys.ControlC or (key.key == Keys.Escape and key is keys[-1])) and self.on_interrupt():
                # What was typed ahead is kept, but is no longer sent by itself.
                self._typed_ahead = [held for held in self._typed_ahead if held.key not in _ENTER]
            elif key.key == Keys.ControlZ:
                self.suspend()
            elif not (key.key == Keys.BackTab and self.on_next_mode()):
                self._typed_ahead.append(key)


def _spelled_out() -> dict[str, Any]:
    """Keys with a modifier, in xterm's spelling and in kitty's. Shift+Enter and Ctrl+Enter mean Alt+Enter."""
    meant: dict[tuple[int, int], object] = {
        **{(code, modifier): Keys.Ignore for code in range(9, 128) for modifier in range(_SHIFT, _ALL + 1)},
        **{(code, _SHIFT): chr(code) for code in range(32, 127)},
        **{(13, modifier): (Keys.Escape, Keys.ControlM) for modifier in (_SHIFT, _ALT, _CTRL)},
        **{(ord(letter), _CTRL): Keys(f"c-{letter}") for letter in "abcdefghijklmnopqrstuvwxyz"},
        **{(ord(letter), _ALT): (Keys.Escape, letter) for letter in "bdf"},
        (9, _SHIFT): Keys.BackTab,
        (127, _SHIFT): Keys.Backspace,
        (127, _ALT): (Keys.Escape, Keys.Backspace),
    }
    forms = ("\x1b[27;{1};{0}~", "\x1b[{0};{1}u")
    return {form.format(*pressed): keys for pressed, keys in meant.items() for form in forms}
