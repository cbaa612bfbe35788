"""Using the time in which the user types: imports, the model's client, MCP servers, and a local model's cache."""

import asyncio
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from ethos.errors import EthosError
from ethos.lazy import AT_START
from ethos.providers.request import Model
from ethos.session.session import Session
from ethos.threads import in_background

# All behind the seams.
MODULES = ("ethos.session.typed", "ethos.providers.client", "ethos.agent.gate", "ethos.undo.snapshots")


class Warmup:
    def __init__(self, session: Session, on_loaded: Callable[[], None]) -> None:
        self._session, self._on_loaded = session, on_loaded
        self._imported: asyncio.Future[object] | None = None
        self._loaded: set[Model] = set()
        self._warmed: object = None
        self._work: asyncio.Task[None] | None = None

    def start(self) -> None:
        """Called at each prompt. It does something only if the next request will start differently from the last."""
        session = self._session
        state = session.role, session.shared
        if state != self._warmed:
            if self._work:
                self._work.cancel()
            self._warmed, self._work = state, asyncio.create_task(self._run())

    async def imports_done(self) -> None:
        """Two threads that import the same modules at once can each be handed the other's half-made one."""
        if self._imported:
            await asyncio.shield(self._imported)

    async def _run(self) -> None:
        session, model = self._session, self._session.role.model
        if not self._imported:
            # The default 5 ms would be paid at each of the many times that a key's echo needs the interpreter back.
            sys.setswitchinterval(0.0005)
            AT_START.end()  # What is put off now would be paid for after Enter.
            self._imported = in_background(lambda: [import_module(name) for name in MODULES])
        await self.imports_done()
        clients = session.runtime.clients
        # A failure here is met again, and reported, by the turn that needs the thing.
        with suppress(EthosError):
            if model not in self._loaded:
                self._loaded.add(model)
                gc.disable()  # A collection would hold up the keyboard, and imports leave little to collect.
                loading = in_background(lambda: clients.preload(model))
                loading.add_done_callback(_collect_again)
                await asyncio.shield(loading)
            session.shared.ledger.watched = True
            self._on_loaded()
            await in_background(session.library.guarded)  # Or the first call would list every personality's folder.
            await session.start_servers()
            if model.provider == "local":
                await self._read_prefix()

    async def _read_prefix(self) -> None:
        from ethos.agent.briefing import brief, request_for  # noqa: PLC0415
        from ethos.agent.turn import rehearsal  # noqa: PLC0415

        session = self._session
        turn = rehearsal(session.shared, session.role)
        turn.begin()
        brief(turn)
        await session.runtime.clients.warm(request_for(turn))


def _collect_again(_: object) -> None:
    gc.freeze()
    gc.set_threshold(50_000)  # A look at a large workspace makes objects by the hundred thousand, and no garbage.
    gc.enable()
