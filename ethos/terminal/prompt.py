"""The prompt at which a message is typed. It stays open while Ethos works, under the few rows that are live."""

import time
from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import ColorDepth

from ethos.session.mentions import as_mentions
from ethos.session.session import Session
from ethos.session.waiting import Typed
from ethos.terminal.activity import dim_row, spinner
from ethos.terminal.completion import ChatCompleter, completes
from ethos.terminal.frames import TICK_SECONDS, Frames
from ethos.terminal.input_history import InputHistory
from ethos.terminal.keyboard import ESCAPE_SECONDS, Keyboard
from ethos.terminal.pastes import PASTE_CHARS, PASTE_LINES, Pastes
from ethos.terminal.screen import Screen
from ethos.terminal.spans import Line
from ethos.terminal.toolkit import remember_windows
from ethos.text import one_line, printable

UNNOTICED_SECONDS = 0.3  # A paste or a completion that takes longer gets a spinner.
KEYS = """\
Shift+Tab changes mode. Shift+Enter, Alt+Enter or \\ then Enter adds a line.
Ctrl-G opens your editor. Esc or Ctrl-C stops a turn. Ctrl-D leaves.
What you send during a turn reaches the model at its next step. ↑ takes it back."""


class Left(Enum):
    """Why the prompt closed with nothing to send."""

    ASIDE = auto()
    CLEARED = auto()
    EDITOR = auto()
    CTRL_D = auto()


class _Leaving(Exception):
    pass


class Prompt:
    def __init__(
        self,
        session: Session,
        screen: Screen,
        keyboard: Keyboard,
        busy: Callable[[], bool],
        live_rows: Callable[[], Sequence[Line]],
    ) -> None:
        self._session, self._screen, self._keyboard = session, screen, keyboard
        self._busy, self._live_rows = busy, live_rows
        self._pastes, self._draft = Pastes(), Document()
        self._literal = False  # The text starts with a paste of several lines, or comes back from being a message.
        self._returned: list[Typed] | None = None  # What has been put back while the editor has the text.
        self._above: StyleAndTextTuples = []
        self._awaited: dict[str, float] = {}  # What the prompt itself is busy with, and since when.
        self._history = InputHistory(session, self._pastes)
        self._editor: PromptSession[str] = PromptSession(
            lambda: self._above,
            input=keyboard.input,
            output=keyboard.output,
            history=self._history,
            completer=ChatCompleter(session, partial(self._await, "Looking for matches")),
            complete_while_typing=Condition(lambda: completes(self._buffer.document.text_before_cursor)),
            reserve_space_for_menu=6,
            key_bindings=self._keys(),
            input_processors=[self._pastes],
            prompt_continuation="  ",
            color_depth=None if screen.colour else ColorDepth.MONOCHROME,
            include_default_pygments_style=False,
            erase_when_done=True,  # Writing the line out is far quicker than a last repaint, and does not break it up.
        )
        self.app, self._buffer = self._editor.app, self._editor.default_buffer
        self.app.ttimeoutlen = ESCAPE_SECONDS
        self.frames = Frames(self.app, screen, keyboard.output, busy)
        remember_windows(self.app.layout)
        self.app.before_render += self._lay_out
        self.app.key_processor.after_key_press += self._on_key
        keyboard.input.on_paste = partial(self._await, "Reading the paste")

    @property
    def label(self) -> str:
        return f"{self._session.role.label}> "

    @property
    def is_open(self) -> bool:
        return self.app.is_running and not self.app.is_done

    @property
    def text(self) -> str:
        """What has been typed and not sent."""
        return self._pastes.unfold(self._document.text)

    @text.setter
    def text(self, text: str) -> None:
        self._set(self._pastes.fold(text))

    async def read(self) -> Typed | Left:
        try:
            with self.frames.open():
                line = await self._editor.prompt_async(default=self._draft, handle_sigint=False)
        except _Leaving as leaving:
            why: Left = leaving.args[0]
            return why
        # A command that is folded away has not been read.
        typed = Typed(self._pastes.unfold(line), self._literal or self._pastes.hides_start(line))
        self._draft, self._literal = Document(), False
        return typed

    def close(self, why: Left = Left.ASIDE) -> None:
        """What has been typed is there again when it next opens."""
        if self.is_open:
            self._draft = self._buffer.document
            self.app.exit(exception=_Leaving(why))

    def drop_earlier_input(self) -> None:
        """From here on, ↑ brings back only what is in the file."""
        self._pastes.keep_only(self._document.text)
        self._history.reload()
        self.close()  # An open prompt has a copy of its own.

    def put_back(self, lines: Sequence[Typed]) -> None:
        """Before whatever has been typed since. A command comes back only alone, or it would take the rest for its
        own: after `!make`, a message would run on the host."""
        if self._returned is not None:
            self._returned += lines
            return
        if len(lines) + bool(self._document.text) > 1:
            for command in (one for one in lines if not one.is_message):
                self._screen.line(f"Not run: {one_line(command.text)}", "warning")
            lines = [one for one in lines if one.is_message]
        if lines:
            self._set("\n".join(filter(None, [*(self._pastes.fold(one.text) for one in lines), self._document.text])))
            self._literal = lines[0].literal

    async def rewrite(self, edit: Callable[[str], Awaitable[str]]) -> None:
        self._returned = returned = list[Typed]()
        try:
            self.text = await edit(self.text)
        finally:
            self._returned = None
        self.put_back(returned)

    @property
    def _document(self) -> Document:
        return self._buffer.document if self.is_open else self._draft

    def _set(self, text: str) -> None:
        self._draft = Document(text)
        self._literal &= bool(text)
        if self.is_open:
            self._buffer.document = self._draft

    def _await(self, doing: str, under_way: bool) -> None:
        if under_way:
            self._awaited[doing] = time.monotonic()
        else:
            self._awaited.pop(doing, None)
        self.frames.soon(wait=TICK_SECONDS)

    def _lay_out(self, _: object) -> None:
        """Once a frame, as prompt_toolkit asks for the message many times."""
        if self.app.is_done:  # That frame only erases.
            return
        live = list(self._live_rows())
        for doing, since in self._awaited.items():
            self.frames.soon(wait=TICK_SECONDS)
            if time.monotonic() - since > UNNOTICED_SECONDS:
                sign, elapsed = spinner(since)
                live.insert(-1, dim_row(f"{sign} {doing} · {elapsed}", self._screen.columns()))
        rows = "".join(f"{self._screen.drawn(row)}\n" for row in live)
        self._above = [*to_formatted_text(ANSI(rows)), ("bold", printable(self.label))]

    def _on_key(self, _: object) -> None:
        self._keyboard.typed_at = time.monotonic()
        self._literal &= bool(self._buffer.text)

    def _keys(self) -> KeyBindings:
        keys, keyboard, waiting = KeyBindings(), self._keyboard, self._session.waiting
        busy = Condition(self._busy) & ~is_searching
        empty = Condition(lambda: not self._buffer.text)
        menu = Condition(lambda: bool(self._buffer.complete_state))
        alone = Condition(lambda: not self.app.key_processor.input_queue)  # Alt sends an Esc too, with more behind it.

        def stop(_: KeyPressEvent) -> None:
            keyboard.on_interrupt()

        @keys.add("s-tab", filter=~menu)
        def next_mode(_: KeyPressEvent) -> None:
            keyboard.on_next_mode()

        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        keys.add("escape", filter=alone & menu, eager=True)(lambda _: self._buffer.cancel_completion())
        keys.add("escape", filter=alone & ~menu & busy, eager=True)(stop)
        keys.add("c-c", filter=busy)(stop)
        keys.add("c-c", filter=~busy & ~is_searching)(lambda _: self.close(Left.CLEARED))
        keys.add("c-d", filter=empty & ~is_searching)(lambda _: self.close(Left.CTRL_D))
        keys.add("c-g", filter=~is_searching)(lambda _: self.close(Left.EDITOR))
        keys.add("up", filter=empty & Condition(lambda: bool(waiting)))(lambda _: self.put_back([waiting.pop()]))
        keys.add("c-z")(keyboard.suspend_prompt)

        @keys.add("enter", filter=Condition(lambda: self._buffer.document.text_before_cursor.endswith("\\")))
        def continue_line(event: KeyPressEvent) -> None:
            event.current_buffer.delete_before_cursor()
            event.current_buffer.insert_text("\n")

        @keys.add(Keys.BracketedPaste, filter=~is_searching)
        def paste(event: KeyPressEvent) -> None:
            text = event.data.replace("\r\n", "\n").replace("\r", "\n")
            before = self._buffer.document.text_before_cursor
            if Typed(before, self._literal).is_message and not before[-1:].strip():
                text = as_mentions(text)
            self._buffer.insert_text(self._pastes.fold(text, PASTE_LINES, PASTE_CHARS))
            self._literal |= not before.strip() and "\n" in text.strip()

        return keys
