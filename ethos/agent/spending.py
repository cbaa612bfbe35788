"""What a conversation has cost, sub-agents included, and the budget that stops it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache

from msgspec import Struct

from ethos.errors import LimitError, UsageError
from ethos.history.entries import Spent
from ethos.history.log import Log
from ethos.history.messages import Usage
from ethos.providers.catalogue import price
from ethos.providers.request import Model

LONGEST_REPLY = 32_000  # Tokens. What a request that is under way is assumed to add, until its real cost is known.
UNPRICED_REQUESTS = 20  # In a run longer than this, pricing as it goes costs less than catching up on resume.


class Total(Struct, frozen=True):
    usage: Usage = Usage()
    dollars: float = 0.0
    unknown: bool = False  # Some of it has no known price.

    def plus(self, entries: Iterable[Spent]) -> "Total":
        read, written, hits, stored = self.usage.input, self.usage.output, self.usage.cache_read, self.usage.cache_write
        dollars, unknown = self.dollars, self.unknown
        for spent in entries:
            read += spent.usage.input
            written += spent.usage.output
            hits += spent.usage.cache_read
            stored += spent.usage.cache_write
            cost = spent.dollars if spent.dollars is not None else _price_now(spent)
            dollars += cost or 0.0
            unknown |= cost is None
        return Total(Usage(read, written, hits, stored), dollars, unknown)

    def __str__(self) -> str:
        known = f"${self.dollars:.4f}" if 0 < self.dollars < 0.1 else f"${self.dollars:.2f}"
        if self.unknown:
            return f"{known} + unknown" if self.dollars else "cost unknown"
        return known


class Ledger:
    def __init__(self, log: Log) -> None:
        self.budget: float | None = None
        self._log = log
        self._total, self._counted = Total(), 0
        # The price list is slow to load, so a run that never looks at its cost leaves the pricing for later.
        self.watched = False
        self._price_from = len(log.spent) + UNPRICED_REQUESTS
        self._under_way: dict[asyncio.Event, float] = {}  # The most that each request may cost, until it ends.

    @property
    def total(self) -> Total:
        self.watched = True
        self._total = self._total.plus(self._log.spent[self._counted :])
        self._counted = len(self._log.spent)
        return self._total

    @property
    def at_hand(self) -> bool:
        """Whether `total` can be had without first loading the price list."""
        return self.watched or all(spent.dollars is not None for spent in self._log.spent)

    def by_personality_and_model(self) -> dict[tuple[str, str], Total]:
        groups: dict[tuple[str, str], list[Spent]] = {}
        for spent in self._log.spent:
            groups.setdefault((spent.personality, spent.model), []).append(spent)
        return {key: Total().plus(entries) for key, entries in groups.items()}

    def record(self, personality: str, model: Model, usage: Usage) -> None:
        dollars = price(model, usage) if self.watched or len(self._log.spent) >= self._price_from else None
        self._log.append(Spent(personality, model.id, usage, model.base_url, dollars))

    def check(self, model: Model, tokens: int = 0) -> None:
        """Raise unless the budget can pay for a prompt of this size."""
        if self.budget is None:
            return
        require_price(model)
        if self.total.dollars >= self.budget:
            raise LimitError(f"The budget of ${self.budget:g} is used up: {self.total} spent. Raise it to go on.")
        if self.total.dollars + (prompt := price(model, Usage(tokens)) or 0.0) > self.budget:
            raise LimitError(
                f"The budget of ${self.budget:g} is too nearly used up: {self.total} spent, "
                f"and the next request may cost {Total(dollars=prompt)}. Raise it to go on."
            )

    @asynccontextmanager
    async def allowance(self, model: Model, tokens: int) -> AsyncIterator[None]:
        """Held around each request. Near the budget they go one at a time, so that only one reply can overshoot."""
        self.check(model, tokens)
        most = 0.0 if self.budget is None else price(model, Usage(tokens, LONGEST_REPLY)) or 0.0
        while (
            self.budget is not None
            and self._under_way
            and self.total.dollars + sum(self._under_way.values()) + most > self.budget
        ):
            await next(iter(self._under_way)).wait()
            self.check(model, tokens)
        ended = asyncio.Event()
        if most:
            self._under_way[ended] = most
        try:
            yield
        finally:
            self._under_way.pop(ended, None)
            ended.set()


def require_price(model: Model) -> None:
    if price(model, Usage()) is None:
        raise UsageError(
            f"The price of {model.id} is not known, so a budget cannot be kept. Change model or drop the budget."
        )


def _price_now(spent: Spent) -> float | None:
    model = _priced_model(spent.model, spent.base_url)
    return price(model, spent.usage) if model else None


@cache  # A model with no price would be searched for again for each of its requests.
def _priced_model(id: str, base_url: str) -> Model | None:
    provider, _, name = id.partition("/")
    model = Model(provider, name, "chat", base_url)
    return None if price(model, Usage()) is None else model
