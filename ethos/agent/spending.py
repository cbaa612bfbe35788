"""What a conversation has cost, sub-agents included, and the budget that stops it."""

from collections.abc import Iterable

from msgspec import Struct

from ethos.errors import LimitError, UsageError
from ethos.history.entries import Spent
from ethos.history.log import Log
from ethos.history.messages import Usage
from ethos.providers.catalogue import price
from ethos.providers.request import Model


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
        self._watched = False

    @property
    def total(self) -> Total:
        self._watched = True
        self._total = self._total.plus(self._log.spent[self._counted :])
        self._counted = len(self._log.spent)
        return self._total

    def by_personality_and_model(self) -> dict[tuple[str, str], Total]:
        groups: dict[tuple[str, str], list[Spent]] = {}
        for spent in self._log.spent:
            groups.setdefault((spent.personality, spent.model), []).append(spent)
        return {key: Total().plus(entries) for key, entries in groups.items()}

    def record(self, personality: str, model: Model, usage: Usage) -> None:
        dollars = price(model, usage) if self._watched else None
        self._log.append(Spent(personality, model.id, usage, model.base_url, dollars))

    def check(self, model: Model) -> None:
        """Called before every request."""
        if self.budget is None:
            return
        require_price(model)
        if self.total.dollars >= self.budget:
            raise LimitError(f"The budget of ${self.budget:g} is used up: {self.total} spent. Raise it to go on.")


def require_price(model: Model) -> None:
    if price(model, Usage()) is None:
        raise UsageError(
            f"The price of {model.id} is not known, so a budget cannot be kept. Change model or drop the budget."
        )


def _price_now(spent: Spent) -> float | None:
    provider, _, name = spent.model.partition("/")
    return price(Model(provider, name, "chat", spent.base_url), spent.usage)
