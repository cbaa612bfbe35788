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
from ethos.providers.models import secrets
from ethos.session import listings
from ethos.session.typed import Chat
from ethos.terminal.completion import ChatCompleter, completes
from ethos.terminal.keyboard import Keyboard
from ethos.text import clip, printable

ECHOED_CHARS = 4000


class Cleared(Exception):
    """Ctrl-C at the prompt."""


class Prompt:
    def __init__(self, chat: Chat, keyboard: Keyboard, on_next_mode: Callable[[], None]) -> None:
        self._chat = chat
        self.pasted = False  # The text starts with a paste of several lines, so it is a message whatever it looks like.
        self._session: PromptSession[str] = PromptSession(
            self._message,
            input=keyboard.input,
            output=keyboard.output,
            history=_PrivateHistory(chat),
            completer=ChatCompleter(chat),
            complete_while_typing=Condition(lambda: completes(self._buffer.document.text_before_cursor)),
            reserve_space_for_menu=6,
            key_bindings=self._keys(keyboard, on_next_mode),
            prompt_continuation="  ",
            color_depth=None if chat.screen.colour else ColorDepth.MONOCHROME,
            include_default_pygments_style=False,
            interrupt_exception=Cleared,
            erase_when_done=True,  # Writing the line out is far quicker than a last repaint, and does not break it up.
        )
        self.app, self._buffer = self._session.app, self._session.default_buffer
        self._buffer.on_text_changed += self._on_edit

    async def read(self, default: str) -> str:
        self.pasted &= bool(default)
        line = await self._session.prompt_async(default=default, handle_sigint=False)
        self._chat.screen.write(self._label(), "bold")
        self._chat.screen.write(f"{clip(line, ECHOED_CHARS)}\n")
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
        return f"{self._chat.session.role.label}> "

    def _status(self) -> str:
        session, dialogs = self._chat.session, self._chat.dialogs
        parts = listings.status(session.role)
        tokens, window = session.conversation.fullness(session.role.model)
        if tokens:
            parts.append(f"context {tokens / window:.0%}" if window else f"context {tokens / 1000:.1f}k")
        ledger = session.conversation.ledger
        if ledger.at_hand and (total := ledger.total).usage.input:
            parts.append(str(total))
        if running := session.running_jobs:
            parts.append(f"{running} running" + (", waiting for your answer" if dialogs and dialogs.waiting else ""))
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
            if self._chat.dialogs and self._chat.dialogs.waiting:
                self.step_aside()


class _PrivateHistory(FileHistory):
    def __init__(self, chat: Chat) -> None:
        self._library = chat.session.library
        super().__init__(self._library.places.home / "history")

    def store_string(self, string: str) -> None:
        with suppress(OSError, EthosError, UnicodeError):  # Not being able to recall a line must not stop it.
            if not any(secret in string for secret in secrets(self._library.settings())):
                private_folder(self._library.places.home)
                Path(str(self.filename)).touch(0o600)
                super().store_string(string)
