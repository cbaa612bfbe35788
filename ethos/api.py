"""Ethos from Python: the same personalities, limits and memory as the command."""

import asyncio
import inspect
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Self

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
    JobEnded,
    OutputDelta,
    Progress,
    ReasoningDelta,
    Remembered,
    Replied,
    Retrying,
    Shown,
    Switched,
    TextDelta,
    Used,
)
from ethos.personality.model import Personality
from ethos.places import Places
from ethos.session.opening import embed_session
from ethos.session.options import Options

__all__ = [
    "Agent", "Approval", "CallEnded", "CallStarted", "CommandContext", "EthosError", "Event", "FilesChanged",
    "Info", "JobEnded", "LimitError", "OutputDelta", "Personality", "Plugin", "Progress", "ReasoningDelta",
    "Remembered", "Replied", "Retrying", "Shown", "Switched", "TextDelta", "UsageError", "Used", "run",
]  # fmt: skip

Approve = Callable[[Approval], bool | Awaitable[bool]]
Schema = Mapping[str, Any] | Path | str  # A JSON Schema, or the path of its file.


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
        resume: str = "",
        max_steps: int | None = None,
        save: bool = True,
    ) -> None:
        if not Path(workspace).expanduser().is_dir():
            raise UsageError(f"The workspace {workspace} is not a folder.")
        if budget is not None and not 0 <= budget < float("inf"):
            raise UsageError("The budget must be a number of dollars, 0 or more.")
        if max_steps is not None and max_steps < 1:
            raise UsageError("max_steps must be 1 or more.")
        self._approve, self._max_steps = approve, max_steps
        self._turns: set[asyncio.Task[str]] = set()
        self._one_at_a_time = asyncio.Lock()
        self._closed = False
        # What is said between turns waits for the next one.
        self._held: list[Event] = []
        self._listener: Emit = self._held.append
        places = Places.find(Path(workspace).expanduser())
        options = Options(personality, scene, model, budget, save=save)
        self._session = embed_session(places, options, lambda event: self._listener(event), self._ask, resume)

    @property
    def id(self) -> str:
        """The conversation's, for `resume`."""
        return self._session.log.id

    @property
    def earlier_versions(self) -> Path | None:
        """Once an agent with `save=False` is closed, the folder with what its changed files held before."""
        return self._session.earlier_versions

    @property
    def personality(self) -> Personality:
        return self._session.role.personality

    def switch(self, personality: str, *, fresh: bool = False) -> None:
        """Go on as another personality, as `/personality` does. It is also the yes to a remote model."""
        if self._one_at_a_time.locked():
            raise UsageError("A turn is running. Switch when it has ended.")
        self._session.switch(personality, fresh=fresh)
        self._session.release()

    async def run(self, prompt: str, *, schema: Schema | None = None) -> str:
        """Run one turn and return the answer. With a schema, that is JSON text which is valid under it."""
        return await self._start(lambda: self._session.send(prompt), lambda _: None, schema)

    async def submit(self, line: str, on_event: Emit = lambda _: None) -> str:
        """Take a line as the chat would, and return the answer or what the command showed.

        `/`, `!` and `@` act with the user's own rights, so this is not for other people's text.
        """
        from ethos.session.typed import submit  # noqa: PLC0415 - With it come the commands, which few programs need.

        shown: list[str] = []

        def listen(event: Event) -> None:
            match event:
                case Shown(text=text) | JobEnded(text=text) | Replied(text=text, final=True, who=""):
                    shown.append(f"{text}\n")
                case OutputDelta(id="", text=text):
                    shown.append(text)
            on_event(event)

        async def work() -> str:
            await submit(self._session, line)
            await self._session.jobs.wait()
            return "".join(shown).removesuffix("\n")

        return await self._start(work, listen)

    async def stream(self, prompt: str, *, schema: Schema | None = None) -> AsyncGenerator[Event]:
        """Run one turn and yield its events. Closing the generator stops the turn."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        turn = self._start(lambda: self._session.send(prompt), events.put_nowait, schema)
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
        if not self._session.options.save:
            self._listener = _log
        await self._session.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _start(
        self, work: Callable[[], Awaitable[str]], listener: Emit, schema: Schema | None = None
    ) -> asyncio.Task[str]:
        async def take_turn() -> str:
            async with self._one_at_a_time:
                self._session.constrain(schema, self._max_steps)
                while self._held:
                    listener(self._held.pop(0))
                self._listener = listener
                try:
                    return await work()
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


def _log(event: Event) -> None:
    """No turn is left to carry what is said on closing, such as where the earlier versions are."""
    if isinstance(event, Info):
        logging.getLogger("ethos").warning(event.text)


def run(
    prompt: str,
    personality: str = "",
    *,
    model: str = "",
    scene: str = "",
    budget: float | None = None,
    workspace: Path | str = ".",
    approve: Approve | None = None,
    resume: str = "",
    max_steps: int | None = None,
    save: bool = True,
    schema: Schema | None = None,
) -> str:
    """Answer one prompt, from code that is not async."""

    async def once() -> str:
        agent = Agent(
            personality,
            model=model,
            scene=scene,
            budget=budget,
            workspace=workspace,
            approve=approve,
            resume=resume,
            max_steps=max_steps,
            save=save,
        )
        async with agent:
            return await agent.run(prompt, schema=schema)

    return asyncio.run(once())
