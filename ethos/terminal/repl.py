"""The chat at a terminal."""

import asyncio
import signal
import sys
import time
from contextlib import suppress

from ethos import __version__
from ethos.errors import EthosError
from ethos.events import Answer, Asked, Copying, Drafted, Event, Forgotten, Info, Steered, TextDelta
from ethos.session.opening import Launch, open_session
from ethos.session.setup import fetch_model
from ethos.session.waiting import Typed
from ethos.session.warmup import Warmup
from ethos.terminal import status
from ethos.terminal.activity import dim_row
from ethos.terminal.dialogs import Dialogs
from ethos.terminal.frames import TICK_SECONDS
from ethos.terminal.keyboard import Keyboard
from ethos.terminal.prompt import KEYS, Left, Prompt
from ethos.terminal.render import Renderer
from ethos.terminal.screen import CODES, Screen
from ethos.terminal.spans import Line
from ethos.terminal.toolkit import editing_keys
from ethos.text import abridged, one_line

QUICK_SECONDS = 0.05  # Work that ends or asks by then needs no prompt beside it, and gets the keys typed ahead.
STEP_SECONDS = 0.015  # A quick call is over by then, so it is drawn once, and while the model is at work.
AWAY_SECONDS = 10  # After this long without a key, the bell rings.
LIVE_ROWS = 8
WAITING_ROWS = 3
_LEAVE = Typed("/exit")


class Repl:
    def __init__(self) -> None:
        self._screen, self._keyboard = Screen(sys.stdout), Keyboard(self._interrupt, self._next_mode)
        self._render = Renderer(self._screen)
        self._dialogs = Dialogs(self._keyboard, self._render)
        self._opened = False
        self._working: asyncio.Task[None] | None = None  # It goes through all that waits.
        self._current: Typed | None = None
        self._began = 0.0

    async def run(self, launch: Launch, first: str = "") -> None:
        async with open_session(launch, self._emit, self._ask) as session:
            self._session, session.keys, self._render.number_of = session, KEYS, session.call_number
            session.draws_frames = True
            await fetch_model(session.role.model, self._emit, self._ask, launch.options.yes)
            if session.last_turn:
                session.recap()
            else:
                self._screen.line(f"Ethos {__version__}. /help lists the commands, and /personality switches.", "dim")
            self._prompt = Prompt(session, self._screen, self._keyboard, lambda: self._busy, self._live_rows)
            self._warmup, self._opened = Warmup(session, self._prompt.app.invalidate), True
            self._prompt.app.after_render += lambda _: self._after_frame()
            self._dialogs.on_wait = self._make_way
            with self._keyboard.held():
                # Only now, so that an earlier Ctrl-C ends the start and is not lost.
                asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
                try:
                    await self._converse(first)
                finally:
                    if self._working:
                        self._working.cancel()
                        with suppress(asyncio.CancelledError):
                            await self._working
            if running := session.status().jobs:
                self._screen.line(f"Stopping what still runs in the background: {running}.", "warning")
        if session.last_turn:
            self._screen.line(f"To go on later: ethos --resume {session.log.id}", "dim")

    @property
    def _busy(self) -> bool:
        return self._current is not None

    async def _converse(self, first: str) -> None:
        session, prompt = self._session, self._prompt
        if first.strip():
            self._warmup.start()
            await self._send(Typed(first))
        while not session.ended:
            async with self._dialogs.floor:
                self._keyboard.release()
                try:
                    typed = Left.ASIDE if session.ended else await prompt.read()
                except EOFError:
                    return
                self._keyboard.hold()
                if typed is Left.EDITOR:
                    await prompt.rewrite(self._dialogs.rewrite)
            if typed is Left.CLEARED:
                if not prompt.text:
                    self._screen.line("Ctrl-D or /exit leaves.", "dim")
                prompt.text = ""
            elif typed is Left.CTRL_D:
                if not self._busy or _LEAVE in session.waiting:
                    return
                session.waiting.append(_LEAVE)
            elif isinstance(typed, Typed) and typed.text.strip():
                await self._send(typed)

    async def _send(self, typed: Typed) -> None:
        if self._busy and typed.only_looks:
            self._echo(typed.text)
            await self._submit(typed)
            return
        self._session.waiting.append(typed)
        if not self._busy:
            self._working = asyncio.create_task(self._work())
            await self._warmup.imports_done()
            await asyncio.wait([self._working], timeout=QUICK_SECONDS)

    async def _work(self) -> None:
        session = self._session
        try:
            while session.waiting and not session.ended:
                self._current, self._began = session.waiting.take(), time.monotonic()
                self._echo(self._current.text)
                try:
                    if not await self._submit(self._current):
                        break
                finally:
                    self._render.settle()
        except asyncio.CancelledError:
            self._screen.line("Stopped.", "warning")
        except Exception:
            session.ended = True  # A fault in Ethos. `run` raises it, as nobody would hear of it from this task.
            raise
        finally:
            # What still waits was meant to follow work that has not been done.
            self._prompt.put_back(session.waiting)
            session.waiting.clear()
            self._current = None
            self._ring()
            self._prompt.close() if session.ended else self._prompt.app.invalidate()

    async def _submit(self, typed: Typed) -> bool:
        """Returns whether it went well. A message that no model answered goes back to the prompt."""
        session, before = self._session, self._session.last_turn
        await self._warmup.imports_done()
        # A seam for start-up: with this come the loop and the tools, which Warmup loads while the user types.
        from ethos.session.typed import submit  # noqa: PLC0415

        try:
            await submit(session, typed.text, literal=typed.literal)
        except (EthosError, OSError) as error:
            if typed is self._current:
                self._render.settle()
                if typed.is_message if session.last_turn == before else session.withdraw(before):
                    session.waiting.insert(0, typed)
            self._screen.paragraph(str(error), "error")
            return False
        except asyncio.CancelledError:
            if typed is self._current and typed.is_message and session.last_turn == before:  # It is in no log yet.
                session.waiting.insert(0, typed)
            raise
        return True

    def _echo(self, text: str) -> None:
        self._screen.lines([[], [(CODES["bold"], self._prompt.label), ("", abridged(text))]])

    def _live_rows(self) -> list[Line]:
        session, asking, size = self._session, bool(self._dialogs.waiting), self._keyboard.output.get_size()
        if not self._busy:
            return [[], [(CODES["dim"], status.at_rest(session.status(), asking, size.columns))]]
        waiting = [
            dim_row(f"{'Next' if at else 'Next (↑ takes it back)'}: {one_line(typed.text, 400)}", size.columns)
            for at, typed in enumerate(reversed(session.waiting[-WAITING_ROWS:]))
        ]
        line = status.at_work(session.status(), asking, self._render.activity.doing(), self._began, size.columns)
        return [*self._render.rows(max(min(LIVE_ROWS, size.rows // 3), 1)), [], *waiting[::-1], [(CODES["dim"], line)]]

    def _after_frame(self) -> None:
        editing_keys()  # Made now, so that the first key need not wait.
        if self._busy:
            self._prompt.frames.soon(TICK_SECONDS)
        else:
            self._warmup.start()
        if self._dialogs.waiting:
            self._make_way()

    def _make_way(self) -> None:
        """For a question. It does not cut into a sentence, and at rest it waits until the user is done."""
        if not self._prompt.text or (self._busy and self._keyboard.has_paused):
            self._prompt.close()
        self._prompt.frames.soon(TICK_SECONDS)

    def _interrupt(self) -> bool:
        if self._busy and self._working and not self._working.cancelling():
            self._working.cancel()
        return self._busy

    def _next_mode(self) -> bool:
        """During a command, such as a switch, the key waits: it is meant for what the command leaves active."""
        if not self._opened:
            return False
        if not (self._current.is_message or self._session.running if self._current else self._prompt.is_open):
            return False
        try:
            self._session.next_mode()
            if self._busy:
                self._emit(Info(f"Now {self._session.role.label}."))
        except EthosError as error:
            self._emit(Info(str(error), warning=True))
        return True

    def _ring(self) -> None:
        if time.monotonic() - self._keyboard.typed_at > AWAY_SECONDS:
            self._screen.ring()

    async def _ask(self, asked: Asked) -> Answer:
        if isinstance(asked, Copying):
            from ethos.terminal.clipboard import copy  # noqa: PLC0415 - Not needed before the first prompt.

            return Answer(await copy(asked.text, self._keyboard, self._session.places.workspace))
        self._ring()
        return await self._dialogs.ask(asked)

    def _emit(self, event: Event) -> None:
        if type(event) is Steered:
            self._echo(event.text)
        elif type(event) is Drafted:
            self._prompt.put_back([Typed(event.text, literal=True)])
        elif type(event) is Forgotten:
            self._prompt.drop_earlier_input()
        else:
            self._render(event)
        if self._opened:
            self._prompt.frames.soon(wait=0 if type(event) is TextDelta else STEP_SECONDS)
