"""The jobs of a conversation: sub-agents that work while the chat goes on."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct

from ethos.errors import EthosError
from ethos.history.log import Log


class Job(Struct, frozen=True):
    number: int
    title: str
    label: str  # Its personality and mode.
    task: str
    log: Log
    inherited: int  # How much of that log it was given to start with.
    work: asyncio.Task[str | EthosError]

    @property
    def state(self) -> str:
        if not self.work.done():
            return "running"
        return "stopped" if self.work.cancelled() else "done" if isinstance(self.work.result(), str) else "failed"


class Jobs(list[Job]):
    @property
    def running(self) -> int:
        return sum(not job.work.done() for job in self)

    @property
    def error(self) -> EthosError | None:
        """That of the first one that failed."""
        results = (job.work.result() for job in self if job.state == "failed")
        return next((result for result in results if isinstance(result, EthosError)), None)

    async def wait(self) -> None:
        if running := [job.work for job in self if not job.work.done()]:
            await asyncio.wait(running)

    async def stop(self, some: Sequence[Job] | None = None) -> None:
        works = [job.work for job in (self if some is None else some)]
        for work in works:
            work.cancel()
        await asyncio.gather(*works, return_exceptions=True)
