"""How much a model can read at once. Pages, cuts, compaction and the status line all ask here."""

import sys

from ethos.agent.shared import Shared
from ethos.history.entries import Filled, newest
from ethos.history.log import Log
from ethos.limits import CHARS_PER_TOKEN, TOOL_RESULT_CHARS
from ethos.providers.request import Model

FULL = 0.8  # The share at which compaction starts. The rest is for the reply.
ASSUMED_TOKENS = 128_000
PIECE_SHARE = 0.5  # For the text that one request of a compaction reads.
SMALLEST_RESULT = 1000  # Characters.
NOTE_CHARS = 1000  # Of a result, for the lines that say how it ended and how to go on.


class Window:
    """It starts from the log's last word, so undo and resume hold."""

    def __init__(self, shared: Shared, model: Model, log: Log) -> None:
        self._shared, self._model = shared, model
        filled = newest(log.live, Filled) or Filled(model.id, 0)
        self.used = filled.tokens
        self._insisted = False
        self.tokens = self._least(filled.window if filled.model == model.id else None, model.context_window)

    async def find(self, needed: int) -> None:
        """Ask the settings, the server or the catalogue, unless `needed` tokens surely fit."""
        self.tokens = self._least(await self._shared.runtime.clients.context_window(self._model, needed))

    async def insist(self) -> None:
        """Find it however little is needed. One that nobody knows is asked for only once."""
        if not self.tokens and not self._insisted:
            self._insisted = True
            await self.find(sys.maxsize)

    def learn(self, stated: int | None, refused: int) -> None:
        """The estimate was wrong or the window unknown. Believe the server, and aim below what it refused."""
        learned = self._shared.learned_windows
        learned[self._model.id] = stated or min(refused, learned.get(self._model.id, refused))
        self.tokens = self._least(self.tokens, refused)

    @property
    def result_chars(self) -> int:
        """A window counts tokens and this characters, so one result takes at most about a third of a small window."""
        return min(TOOL_RESULT_CHARS, max(self.tokens or TOOL_RESULT_CHARS, SMALLEST_RESULT))

    async def page_chars(self, wanted: int) -> int:
        if not self.tokens and wanted > SMALLEST_RESULT:
            await self.find(self.used + int(min(wanted, TOOL_RESULT_CHARS) / CHARS_PER_TOKEN))
        return self.result_chars - min(NOTE_CHARS, self.result_chars // 5)

    @property
    def piece_chars(self) -> int:
        return int((self.tokens or ASSUMED_TOKENS) * PIECE_SHARE * CHARS_PER_TOKEN)

    def room(self, overhead: int) -> int:
        """The tokens that messages may take, beside those that no compaction can shrink."""
        tokens = self.tokens or ASSUMED_TOKENS
        return max(tokens - overhead, tokens // 4)

    def is_crowded(self, messages: int, overhead: int) -> bool:
        """A summary costs requests too, so none is made unless the messages are a real part of the trouble."""
        return _passes(self.tokens, FULL, messages, overhead)

    def _least(self, *sizes: int | None) -> int | None:
        return min(filter(None, (*sizes, self._shared.learned_windows.get(self._model.id))), default=None)


def cannot_hold(window: int | None, message: int, overhead: int) -> bool:
    return _passes(window, 1, message, overhead)


def _passes(window: int | None, share: float, tokens: int, overhead: int) -> bool:
    return bool(window and tokens + overhead > window * share and tokens > window * (1 - FULL))
