"""Putting one question to the user at a time, and knowing how long each agent was held up by that."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import monotonic


class Queue:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._inside: dict[str, int] = defaultdict(int)  # By agent, its calls that are queueing or being answered.
        self._stood: dict[str, float] = defaultdict(float)
        self._since: dict[str, float] = {}

    def clock(self, who: str) -> float:
        """Seconds, on a clock that stands still while this agent waits for the user."""
        return (self._since[who] if self._inside[who] else monotonic()) - self._stood[who]

    @asynccontextmanager
    async def place(self, who: str) -> AsyncIterator[None]:
        if not self._inside[who]:
            self._since[who] = monotonic()
        self._inside[who] += 1
        try:
            async with self._lock:
                yield
        finally:
            self._inside[who] -= 1
            if not self._inside[who]:
                self._stood[who] += monotonic() - self._since[who]
