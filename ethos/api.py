"""Ethos from Python: the same personalities, limits and memory as the command."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Self

from ethos.agent.plugins import CommandContext, Plugin
from ethos.errors import EthosError, LimitError, UsageError
from ethos.events import (
    Answer,
    Approval,
    Asked,
    CallEnded,
    CallStarted,
    Emit,
    Event,
    FilesChanged,
    Info,
    OutputDelta,
    ReasoningDelta,
    Remembered,
    Replied,
    Retrying,
    Switched,
    TextDelta,
    Used,
)
from ethos.personality.model import Personality
from ethos.places import Places
from ethos.session.opening import embed_session
from ethos.session.session import Options

__all__ = [
    "Agent", "Approval", "CallEnded", "CallStarted", "CommandContext", "EthosError", "Event", "FilesChanged",
    "Info", "LimitError", "OutputDelta", "Personality", "Plugin", "ReasoningDelta", "Remembered", "Replied", "Retrying",
    "Switched", "TextDelta", "UsageError", "Used", "run",
]  # fmt: skip

Approve = Callable[[Approval], bool | Awaitable[bool]]


class Agent:
    """One conversation with a personality, given as `ID[/MODE]`. Use it with `async with`.

    What is left out comes from the settings. Without `approve`, a call that needs a yes is refused.
    """

    def __init__(
        self,
        personality: str = "",
        *,
        model: str = "",
        scene: str = "",
        budget: float | None = None,
        workspace: Path | str = ".",
        approve: Approve | None = None,
    ) -> None:
        if not Path(workspace).expanduser().is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder.")
        if budget is not None and not 0 <= budget < float("inf"):
            raise UsageError("The budget must be a number of dollars, 0 or more.")
        self._approve = approve
        self._turns: set[asyncio.Task[str]] = set()
        self._one_at_a_time = asyncio.Lock()
        self._closed = False
        # What is said between turns waits for the next one.
        self._held: list[Event] = []
        self._listener: Emit = self._held.append
        places, options = Places.find(Path(workspace).expanduser()), Options(personality, scene, model, budget)
        self._session = embed_session(places, options, lambda event: self._listener(event), self._ask)

    @property
    def personality(self) -> Personality:
        return self._session.role.personality

    def switch(self, personality: str, *, fresh: bool = False) -> None:
        """Go on as another personality, as `/personality` does. It is also the yes to a remote model."""
        if self._one_at_a_time.locked():
            raise UsageError("A turn is running. Switch when it has ended.")
        self._session.switch(personality, fresh=fresh)
        self._session.release()

    async def run(self, prompt: str) -> str:
        """Run one turn and return the answer."""
        return await self._start(prompt, lambda _: None)

    async def stream(self, prompt: str) -> AsyncGenerator[Event, None]:
        """Run one turn and yield its events. Closing the generator stops the turn."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        turn = self._start(prompt, events.put_nowait)
        turn.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            turn.result()
        finally:
            turn.cancel()
            await asyncio.gather(turn, return_exceptions=True)

    async def aclose(self) -> None:
        self._closed = True
        for turn in self._turns:
            turn.cancel()
        await asyncio.gather(*self._turns, return_exceptions=True)
        await self._session.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _start(self, prompt: str, listener: Emit) -> asyncio.Task[str]:
        async def take_turn() -> str:
            async with self._one_at_a_time:
                while self._held:
                    listener(self._held.pop(0))
                self._listener = listener
                try:
                    return await self._session.send(prompt)
                finally:
                    self._listener = self._held.append

        if self._closed:
            raise UsageError("This agent is closed. Make a new one.")
        turn = asyncio.create_task(take_turn())
        self._turns.add(turn)
        turn.add_done_callback(self._turns.discard)
        return turn

    async def _ask(self, request: Asked) -> Answer | None:
        if not isinstance(request, Approval) or not self._approve:
            return None
        verdict = self._approve(request)
        # Only True is a yes, so that a callback which returns input() does not approve on "no".
        return Answer((await verdict if inspect.isawaitable(verdict) else verdict) is True)


def run(
    prompt: str,
    personality: str = "",
    *,
    model: str = "",
    scene: str = "",
    budget: float | None = None,
    workspace: Path | str = ".",
    approve: Approve | None = None,
) -> str:
    """Answer one prompt in a conversation of its own, from code that is not async."""

    async def once() -> str:
        agent = Agent(personality, model=model, scene=scene, budget=budget, workspace=workspace, approve=approve)
        async with agent:
            return await agent.run(prompt)

    return asyncio.run(once())
