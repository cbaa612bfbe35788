"""Putting a question to the person at the keyboard: approvals, pickers and plain answers."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import AnyFormattedText, StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth

from ethos.errors import EthosError
from ethos.events import Answer, Approval, Choice, Confirmation, Editing, Pick, Question, Secret
from ethos.personality.model import HAND_OVER
from ethos.terminal.keyboard import ESCAPE_SECONDS, Keyboard
from ethos.terminal.ranking import ranked
from ethos.terminal.render import Renderer
from ethos.text import one_line, printable
from ethos.threads import in_background

PICKER_ROWS = 15
Dialog = Approval | Question | Confirmation | Pick | Secret | Editing


class Dismissed(Exception):
    """Ctrl-C, Ctrl-D or Esc in a dialog."""


class Dialogs:
    def __init__(self, keyboard: Keyboard, render: Renderer) -> None:
        self.keyboard, self._render, self._screen = keyboard, render, render.screen
        self.floor = asyncio.Lock()  # Held by whatever is reading the keyboard.
        self.waiting = 0
        self.on_wait: Callable[[], None] = lambda: None

    async def ask(self, asked: Dialog) -> Answer:
        """Keys that were typed ahead may choose from a list or be a key. They never answer anything else."""
        async with self._dialog(typed_ahead=isinstance(asked, (Pick, Secret, Editing))):
            try:
                return await self._put(asked)
            except Dismissed:
                return Answer(False, stop=True)

    async def _put(self, asked: Dialog) -> Answer:
        if isinstance(asked, (Confirmation, Pick)) and asked.detail:
            self._screen.line(asked.detail)
        match asked:
            case Approval():
                return await self._approve(asked)
            case Confirmation():
                return Answer((await self._read(f"{asked.text} [y/N] ")).lower() in ("y", "yes"))
            case Editing():
                await self._edit(lambda: click.edit(filename=str(asked.path)), f"open {asked.path} yourself")
                return Answer(True)
            case Question():
                text = await self._answer(asked)
            case Pick():
                text = await self._pick(asked.title, asked.choices, asked.current, free_text=False)
            case Secret():
                text = await self._read(asked.prompt, secret=True)
        return Answer(bool(text), text)

    @asynccontextmanager
    async def _dialog(self, typed_ahead: bool) -> AsyncIterator[None]:
        self.waiting += 1
        self.on_wait()
        try:
            await self.floor.acquire()
        finally:
            self.waiting -= 1
        try:
            if typed_ahead:
                self.keyboard.release()
            else:
                await self.keyboard.pause_in_typing()
            yield
        finally:
            self.keyboard.typed_at = time.monotonic()
            self.floor.release()
            self.keyboard.hold()

    async def _approve(self, approval: Approval) -> Answer:
        who = f"{approval.who} asks: " if approval.who else ""
        if approval.tool == HAND_OVER:
            self._render.markdown(f"\n{approval.detail}")
            self._screen.line()
            target, _, facts = approval.reason.partition(": ")
            self._screen.paragraph(f"Allow this plan, and {target}?", "bold")
            self._screen.paragraph("\n".join(f"  {fact}" for fact in facts.split("; ")))
        else:
            self._screen.paragraph(f"{who}Allow {approval.tool}? ({approval.reason.rstrip('.')})", "bold")
            self._screen.diff(approval.detail)
        covers = one_line(f"{approval.tool} {approval.scope}", 120)
        always = "" if approval.scope is None else f" · a: always allow {covers} in this conversation"
        while True:
            self._screen.paragraph(f"y: yes · n [reason]: no{always}", "dim")
            word, _, reason = (await self._read(f"Allow? [y/n{'/a' * bool(always)}] ")).partition(" ")
            word = word.lower().rstrip(",.:!")
            if word in ("n", "no"):
                return Answer(False, reason.strip())
            # "Yes, but only…" is not a yes to what is shown.
            if word in ("y", "yes", *(("a", "always") if always else ())) and not reason:
                return Answer(True, always=word.startswith("a"))

    async def _answer(self, question: Question) -> str:
        self._screen.line(f"{question.who} asks: {question.text}" if question.who else question.text, "bold")
        choices = [Choice(option, option) for option in question.options]
        return await (self._pick("Choose, or type an answer", choices, "", True) if choices else self._read("Answer: "))

    async def rewrite(self, draft: str) -> str:
        """The draft as the user leaves it in their editor. The caller holds the floor."""
        try:
            text = await self._edit(lambda: click.edit(draft, extension=".md", require_save=False), "go on here")
        except (EthosError, UnicodeError) as error:
            self._screen.line(str(error), "error")
            return draft
        return (text or "").rstrip("\n")

    async def _edit(self, edit: Callable[[], str | None], otherwise: str) -> str | None:
        """In a thread, so that a turn goes on meanwhile."""
        with self._screen.lent(), self.keyboard.lent():
            try:
                return await in_background(edit)
            except click.ClickException as error:
                raise EthosError(f"{error.message}. Set EDITOR, or {otherwise}.") from None

    async def _read(self, prompt: str, secret: bool = False) -> str:
        session, keys = self._session(), KeyBindings()
        alone = Condition(lambda: not session.app.key_processor.input_queue)
        keys.add("escape", filter=alone, eager=True)(lambda event: event.app.exit(exception=Dismissed))
        return (await self._run(session, printable(prompt), keys, secret)).strip()

    async def _pick(self, title: str, choices: Sequence[Choice], current: str, free_text: bool) -> str:
        session, keys = self._session(), KeyBindings()
        at = next((index for index, choice in enumerate(choices) if choice.value == current), 0)

        shown = ranked(choices, "")

        def search(buffer: Buffer) -> None:
            nonlocal at, shown
            at, shown = 0, ranked(choices, buffer.text, free_text)

        def message() -> StyleAndTextTuples:
            width = self.keyboard.output.get_size().columns - 8
            height = max(min(PICKER_ROWS, self.keyboard.output.get_size().rows - 3), 1)
            top = max(min(at - height // 2, len(shown) - height), 0)
            more = f" · {at + 1:,} of {len(shown):,}{'' if free_text else ', type to search'}" * (len(shown) > height)
            lines: StyleAndTextTuples = [("bold", f"{title} (↑↓, Enter; Esc cancels){more}\n")]
            for index, (number, choice) in enumerate(shown[top : top + height], top):
                style = "reverse" if index == at else "fg:ansibrightblack" if choice.dimmed else ""
                label = printable(choice.label).replace("\n", " ")
                lines.append((style, f"{'>' if index == at else ' '} {number:>2}. {label[:width]}\n"))
            return [*lines, ("", "> ")]

        def move(step: int) -> None:
            nonlocal at
            at = (at + step) % max(len(shown), 1)

        def accept(event: KeyPressEvent) -> None:
            if shown:
                event.app.exit(result=shown[at][1].value)
            elif free_text:
                event.app.exit(result=session.default_buffer.text.strip())

        session.default_buffer.on_text_changed += search
        keys.add("up")(lambda _: move(-1))
        keys.add("down")(lambda _: move(1))
        keys.add("pageup")(lambda _: move(-min(PICKER_ROWS, at)))
        keys.add("pagedown")(lambda _: move(min(PICKER_ROWS, len(shown) - 1 - at)))
        keys.add("enter")(accept)
        keys.add("escape", eager=True)(lambda event: event.app.exit(result=""))
        session.app.erase_when_done = True
        picked = await self._run(session, message, keys)
        if free_text:
            self._screen.line(f"> {picked}")
        return picked

    async def _run(
        self, session: PromptSession[str], message: AnyFormattedText, keys: KeyBindings, secret: bool = False
    ) -> str:
        @keys.add("s-tab")
        def next_mode(event: KeyPressEvent) -> None:
            self.keyboard.on_next_mode()
            event.app.renderer.erase()
            self.keyboard.send(take())  # The answer may depend on the new mode, so that is said now.

        keys.add("c-z")(self.keyboard.suspend_prompt)
        session.app.ttimeoutlen = ESCAPE_SECONDS
        with self._screen.lent() as take:
            return await session.prompt_async(message, key_bindings=keys, is_password=secret, handle_sigint=False)

    def _session(self) -> PromptSession[str]:
        return PromptSession(
            input=self.keyboard.input,
            output=self.keyboard.output,
            color_depth=None if self._screen.colour else ColorDepth.MONOCHROME,
            interrupt_exception=Dismissed,
            eof_exception=Dismissed,
        )
