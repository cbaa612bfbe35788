"""What a conversation has cost, sub-agents included, and the budget that stops it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from msgspec import Struct

from ethos.errors import LimitError, UsageError
from ethos.history.entries import Spent
from ethos.history.log import Log
from ethos.history.messages import Usage
from ethos.limits import SHORTEST_REPLY
from ethos.providers.caps import longest_reply
from ethos.providers.catalogue import price
from ethos.providers.request import Allowance, Model

HEADROOM = 1.25  # A stream's length is estimated, and a reply within the model's own limit must not be cut.
FAIR_REPLY = 40_000  # Tokens. Rather than go with less than this, a request waits for others to end.
PLENTY = 8  # While the budget pays for this many of the longest replies, nobody is held to a fair one.
ROUNDING = 1e-9  # Dollars kept back, so that a sum of floats does not come out above the budget.
UNPRICED_REQUESTS = 20  # In a run longer than this, pricing as it goes costs less than catching up on resume.


class BudgetError(LimitError):
    """The budget cannot pay for a request, or for the rest of a reply."""


class Total(Struct, frozen=True):
    usage: Usage = Usage()
    dollars: float = 0.0
    unknown: bool = False  # Some of it has no known price.

    def plus(self, entries: Iterable[Spent]) -> Total:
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
        # By model id, the most by which a server's count has passed ours. A gateway may add a prompt of its own.
        self.unseen_tokens: Counter[str] = Counter()
        self._total, self._counted = Total(), 0
        # The price list is slow to load, so a run that never looks at its cost leaves the pricing for later.
        self.watched = False
        self._price_from = len(log.spent) + UNPRICED_REQUESTS
        self._under_way: dict[object, float] = {}  # The most that each request may cost, until it ends.
        self._released = asyncio.Event()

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
        dollars = usage.dollars
        if dollars is None and (self.watched or len(self._log.spent) >= self._price_from):
            dollars = price(model, usage)
        self._log.append(Spent(personality, model.id, usage, model.base_url, dollars))

    def check(self, model: Model, tokens: int = 0) -> None:
        """Raise unless the budget can pay for a prompt of this size and a short reply."""
        if self.budget is None:
            return
        require_price(model)
        if self.total.dollars >= self.budget:
            raise BudgetError(f"The budget of ${self.budget:g} is used up: {self.total} spent. Raise it to go on.")
        if self.total.dollars + (least := _most_cost(model, tokens, SHORTEST_REPLY)) > self.budget:
            raise BudgetError(
                f"The budget of ${self.budget:g} is too nearly used up: {self.total} spent, "
                f"and the next request may cost {Total(dollars=least)}. Raise it to go on."
            )

    def cut_off(self) -> BudgetError:
        return BudgetError(
            f"The reply was cut off at the budget of ${self.budget or 0:g}: {self.total} spent. Raise it to go on."
        )

    async def reserve(
        self, holder: object, model: Model, size: Callable[[], int], one_of_many: bool
    ) -> Allowance | None:
        """Set aside the most that one attempt may cost, until `release`. None if there is nothing to keep to."""
        while self.budget is not None:
            self.check(model, tokens := size())
            prompt = _most_cost(model, tokens, 0)
            rate = (_most_cost(model, tokens, SHORTEST_REPLY) - prompt) / SHORTEST_REPLY
            if not prompt and not rate:
                break
            longest = int(longest_reply(model) * HEADROOM)
            fair = min(longest, FAIR_REPLY)
            free = self.budget - self.total.dollars - sum(self._under_way.values()) - prompt - ROUNDING
            affordable = int(free / rate) if rate else longest * (free >= 0)
            if affordable >= fair or not self._under_way:
                shares = (one_of_many or self._under_way) and affordable < longest * PLENTY
                reply = max(min(affordable, fair if shares else longest), 1)
                self._under_way[holder] = prompt + reply * rate
                return Allowance(tokens, reply, reply == affordable)
            await self._released.wait()
        return None

    def release(self, holder: object) -> None:
        if self._under_way.pop(holder, None) is not None:
            self._released.set()
            self._released = asyncio.Event()


def _most_cost(model: Model, prompt: int, reply: int) -> float:
    """The cache may have lapsed, and writing to it can cost more than plain input."""
    return max(price(model, Usage(prompt, reply, 0, written)) or 0.0 for written in (0, prompt))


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
