"""The connections to model servers, built once and kept, and what each server has said about its model."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.library.settings import Settings
from ethos.masking import Mask
from ethos.providers import catalogue, models
from ethos.providers.failures import complaint
from ethos.providers.keys import api_key, key_mask, key_name, require_key
from ethos.providers.local import LocalServer
from ethos.providers.probe import Facts, probe
from ethos.providers.request import Model, ModelError
from ethos.providers.sdk_imports import defer_imports
from ethos.threads import in_background

if TYPE_CHECKING:
    from ethos.providers.connection import Connection

OLLAMA_FACTS_SECONDS = 60.0  # Ollama may be restarted with another context size.


class Servers:
    def __init__(self, settings: Callable[[], Settings], workspace: Path, own_process: bool) -> None:
        self._settings, self._workspace, self._own_process = settings, workspace, own_process
        self._building = threading.Lock()
        self._connections: dict[tuple[Model, str], Connection] = {}
        self._local: dict[Model, LocalServer] = {}
        self._facts: dict[Model, tuple[Facts, float]] = {}  # With the time at which they go stale.

    async def connect(self, model: Model, settings: Settings) -> Connection:
        require_key(model, settings)
        key = api_key(model.provider, settings)
        if connection := self._connections.get((_plain(model), key)):  # Never a local one: its server may have died.
            return connection
        try:
            return await in_background(lambda: self.build(model, settings))
        except EthosError:
            raise
        except Exception as error:  # Such as a proxy setting or a certificate file that cannot be used.
            said = complaint(str(error), self._mask())
            raise ModelError(f"Could not set up the client for {model.id}: {said}") from None

    def build(self, model: Model, settings: Settings) -> Connection:
        """It blocks, and may be called from any thread."""
        # With it come the HTTP library and an SDK. This runs in a thread, so their import holds up no key.
        from ethos.providers.connection import Connection  # noqa: PLC0415

        model, key = _plain(model), api_key(model.provider, settings)
        if model.provider == "local":
            with self._building:
                server = self._local.get(model)
                if server is None or not server.running:
                    server = self._local[model] = LocalServer(model, self._workspace)
            model, key = replace(model, base_url=server.address()), server.key
        with self._building:
            if (model, key) not in self._connections:
                if self._own_process:
                    defer_imports()
                self._connections[model, key] = Connection(model, key, key_name(model.provider, settings), self._mask)
            return self._connections[model, key]

    def known(self, model: Model) -> Facts | None:
        """What the server last said, however long ago."""
        return self._facts.get(_plain(model), (None, 0.0))[0]

    async def ask(self, model: Model, settings: Settings) -> Facts:
        facts, stale_at = self._facts.get(_plain(model), (Facts(), 0.0))
        if time.monotonic() < stale_at:
            return facts
        facts = Facts()
        if not models.is_hosted(model):
            facts = await probe(await self.connect(model, settings), model.provider, model.name)
        if not facts.window and not facts.cuts_silently:
            facts = replace(facts, window=catalogue.window(model))
        lifetime = (OLLAMA_FACTS_SECONDS if facts.window else 0.0) if facts.cuts_silently else float("inf")
        self._facts[_plain(model)] = facts, time.monotonic() + lifetime
        return facts

    def note_window(self, model: Model, window: int) -> None:
        """As an overflow error states it. A server that cuts silently is asked again instead."""
        if not (facts := self.known(model) or Facts()).cuts_silently:
            self._facts[_plain(model)] = replace(facts, window=window), float("inf")

    async def aclose(self) -> None:
        while self._local:
            self._local.popitem()[1].stop()
        while self._connections:
            await self._connections.popitem()[1].aclose()

    def _mask(self) -> Mask:
        return key_mask(self._settings(), self._workspace)


def _plain(model: Model) -> Model:
    """Without what makes no difference to the connection. OpenAI's two APIs share an SDK."""
    return replace(model, effort="", api="chat" if model.api == "responses" else model.api)
