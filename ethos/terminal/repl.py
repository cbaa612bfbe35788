"""The chat at a terminal."""

import asyncio
import signal
import sys
import time
from collections.abc import Coroutine
from typing import Any

from ethos import __version__
from ethos.errors import EthosError
from ethos.events import Event, Info
from ethos.session.opening import Launch, open_session
from ethos.session.setup import fetch_model
from ethos.session.waiting import Typed
from ethos.session.warmup import Warmup
from ethos.terminal.dialogs import Dialogs
from ethos.terminal.keyboard import Keyboard
from ethos.terminal.prompt import KEYS, Cleared, Prompt
from ethos.terminal.render import Renderer
from ethos.terminal.screen import Screen


class Repl:
    def __init__(self) -> None:
        self._screen, self._keyboard = Screen(sys.stdout), Keyboard(self._interrupt, self._next_mode_in_turn)
        self._render = Renderer(self._screen)
        self._dialogs = Dialogs(self._keyboard, self._screen)
        self._prompt: Prompt | None = None
        self._work: asyncio.Task[None] | None = None
        self._is_message = False

    async def run(self, launch: Launch) -> None:
        async with open_session(launch, self._emit, self._dialogs.ask) as session:
            self._session, session.keys = session, KEYS
            await fetch_model(session.role.model, self._emit, self._dialogs.ask, launch.options.yes)
            if session.last_turn:
                self._render.recap(session)
            else:
                self._screen.line(f"Ethos {__version__}. /help lists the commands, and /personality switches.", "dim")
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
            with self._keyboard.held():
                await self._converse()
            if running := session.jobs.running:
                self._screen.line(f"Stopping the jobs that still run: {running}.", "warning")
        if session.last_turn:
            self._screen.line(f"To go on later: ethos --resume {session.log.id}", "dim")

    async def _converse(self) -> None:
        session = self._session
        prompt = self._prompt = Prompt(session, self._screen, self._dialogs, self._next_mode)
        self._dialogs.on_wait = prompt.step_aside
        warmup = Warmup(session, prompt.app.invalidate)
        prompt.app.after_render += lambda _: warmup.start()
        unsent = ""
        while not session.ended:
            try:
                async with self._dialogs.floor:
                    self._keyboard.release()
                    line, unsent = await prompt.read(unsent), ""
            except Cleared:
                unsent = ""
                self._screen.line("Ctrl-D or /exit leaves.", "dim")
            except EOFError:
                return
            else:
                if line.strip():
                    unsent = await self._handle(line, prompt.pasted, warmup)

    async def _handle(self, line: str, pasted: bool, warmup: Warmup) -> str:
        """Returns the text to put back at the prompt: that of a message which no model answered."""
        session, before = self._session, self._session.last_turn
        self._is_message = pasted or not line.lstrip().startswith(("/", "!"))

        async def work() -> None:
            async with self._dialogs.floor:  # A job that was waiting to ask goes first.
                await warmup.imports_done()
            # A seam for start-up: with this come the loop and the tools, which Warmup loads while the user types.
            from ethos.session.typed import submit  # noqa: PLC0415

            self._is_message = Typed(line, pasted).is_message
            await submit(session, line, literal=pasted)

        try:
            await self._while_watching(work())
        except (EthosError, OSError) as error:
            self._screen.line(str(error), "error")
            unsent = self._is_message if session.last_turn == before else session.withdraw(before)
            return line if unsent else ""
        return ""

    async def _while_watching(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._work = asyncio.create_task(work)
        began = time.monotonic()
        try:
            self._keyboard.hold()
            while not (await asyncio.wait([task], timeout=0.125))[0]:
                self._render.sign_of_life(began)
        finally:
            self._work = None
            task.cancel()
            await asyncio.wait([task])
            self._render.settle()
        if task.cancelled():
            self._screen.line("Stopped.", "warning")
        else:
            task.result()

    def _interrupt(self) -> bool:
        if self._work and not self._work.cancelling():
            self._work.cancel()
        return bool(self._work)

    def _next_mode(self) -> None:
        try:
            self._session.next_mode()
        except EthosError as error:
            self._emit(Info(str(error), warning=True))

    def _next_mode_in_turn(self) -> bool:
        """After a command, such as a switch, the key waits: it is meant for what the command leaves active."""
        if not self._work or not (self._is_message or self._session.running):
            return False
        self._next_mode()
        self._emit(Info(f"Now {self._session.role.label}."))
        return True

    def _emit(self, event: Event) -> None:
        if self._prompt and self._prompt.app.is_running:
            self._prompt.print_above(lambda: self._render(event))
        else:
            self._render(event)
