"""The prompt at which a message is typed, with the status line above it."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import ColorDepth

from ethos.errors import EthosError
from ethos.files import private_folder
from ethos.session.session import Session
from ethos.terminal.completion import ChatCompleter, completes
from ethos.terminal.dialogs import Dialogs
from ethos.terminal.keyboard import Keyboard
from ethos.terminal.screen import Screen
from ethos.text import clip, printable

ECHOED_CHARS = 4000
KEYS = "Shift+Tab changes mode. Alt+Enter, or \\ then Enter, adds a line. Ctrl-C stops a turn. Ctrl-D leaves."


class Cleared(Exception):
    """Ctrl-C at the prompt."""


class Prompt:
    def __init__(self, session: Session, screen: Screen, dialogs: Dialogs, on_next_mode: Callable[[], None]) -> None:
        self._session, self._screen, self._dialogs, keyboard = session, screen, dialogs, dialogs.keyboard
        self.pasted = False  # The text starts with a paste of several lines, so it is a message whatever it looks like.
        self._editor: PromptSession[str] = PromptSession(
            self._message,
            input=keyboard.input,
            output=keyboard.output,
            history=_PrivateHistory(session),
            completer=ChatCompleter(session),
            complete_while_typing=Condition(lambda: completes(self._buffer.document.text_before_cursor)),
            reserve_space_for_menu=6,
            key_bindings=self._keys(keyboard, on_next_mode),
            prompt_continuation="  ",
            color_depth=None if screen.colour else ColorDepth.MONOCHROME,
            include_default_pygments_style=False,
            interrupt_exception=Cleared,
            erase_when_done=True,  # Writing the line out is far quicker than a last repaint, and does not break it up.
        )
        self.app, self._buffer = self._editor.app, self._editor.default_buffer
        self._buffer.on_text_changed += self._on_edit

    async def read(self, default: str) -> str:
        self.pasted &= bool(default)
        line = await self._editor.prompt_async(default=default, handle_sigint=False)
        self._screen.write(self._label(), "bold")
        self._screen.write(f"{clip(line, ECHOED_CHARS)}\n")
        return line

    def step_aside(self) -> None:
        """Leave the keyboard to a dialog, unless the user is in the middle of typing."""
        if self.app.is_running and not self.app.is_done and not self._buffer.text:
            self.app.exit(result="")
        self.app.invalidate()

    def print_above(self, output: Callable[[], None]) -> None:
        if self.app.is_running:
            self.app.renderer.erase()
        output()
        self.app.invalidate()

    def _message(self) -> StyleAndTextTuples:
        return [("fg:ansibrightblack", f"{self._status()}\n"), ("bold", printable(self._label()))]

    def _label(self) -> str:
        return f"{self._session.role.label}> "

    def _status(self) -> str:
        status = self._session.status()
        parts, tokens = list(status.who), status.tokens
        if tokens:
            parts.append(f"context {tokens / status.window:.0%}" if status.window else f"context {tokens / 1000:.1f}k")
        if status.cost:
            parts.append(status.cost)
        if status.jobs:
            parts.append(f"{status.jobs} running" + (", waiting for your answer" if self._dialogs.waiting else ""))
        return printable(" · ".join(parts))

    def _keys(self, keyboard: Keyboard, on_next_mode: Callable[[], None]) -> KeyBindings:
        keys = KeyBindings()
        keys.add("s-tab", filter=Condition(lambda: not self._buffer.complete_state))(lambda _: on_next_mode())
        keys.add("c-z")(lambda _: self.print_above(keyboard.suspend))
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))

        @keys.add("enter", filter=Condition(lambda: self._buffer.document.text_before_cursor.endswith("\\")))
        def continue_line(event: KeyPressEvent) -> None:
            event.current_buffer.delete_before_cursor()
            event.current_buffer.insert_text("\n")

        @keys.add(Keys.BracketedPaste)
        def paste(event: KeyPressEvent) -> None:
            text = event.data.replace("\r\n", "\n").replace("\r", "\n")
            at_start = not self._buffer.document.text_before_cursor.strip()
            self._buffer.insert_text(text)
            self.pasted |= at_start and "\n" in text.strip()

        return keys

    def _on_edit(self, _: object) -> None:
        if not self._buffer.text:
            self.pasted = False
            if self._dialogs.waiting:
                self.step_aside()


class _PrivateHistory(FileHistory):
    def __init__(self, session: Session) -> None:
        self._session = session
        super().__init__(session.places.home / "history")

    def store_string(self, string: str) -> None:
        with suppress(OSError, EthosError, UnicodeError):  # Not being able to recall a line must not stop it.
            mask = self._session.mask
            mask.search()
            if not mask.finds(string):
                private_folder(self._session.places.home)
                Path(str(self.filename)).touch(0o600)
                super().store_string(string)
