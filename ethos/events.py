"""What an agent reports while it works, and what it asks. `ethos run --json` prints the events as they stand."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    who: str = ""  # Empty for the main agent; else the path to a sub-agent, such as "reviewer#1".


class TextDelta(Event, frozen=True, tag="text"):
    text: str


class Replied(Event, frozen=True, tag="reply"):
    """A whole reply. Text that streamed before a Retrying event is not part of it."""

    text: str
    final: bool


class CallStarted(Event, frozen=True, tag="call"):
    id: str
    tool: str
    arguments: dict[str, Any]


class CallEnded(Event, frozen=True, tag="result"):
    id: str
    tool: str
    text: str
    failed: bool
    shown: str = ""


class Remembered(Event, frozen=True, tag="memory"):
    scope: str
    added: str
    removed: str


class Retrying(Event, frozen=True, tag="retry"):
    cause: str
    seconds: float


class Info(Event, frozen=True, tag="info"):
    text: str
    warning: bool = False


class JobEnded(Event, frozen=True, tag="job"):
    title: str
    text: str
    failed: bool


class Approval(Struct, frozen=True):
    who: str
    tool: str
    detail: str
    reason: str
    scope: str


class Question(Struct, frozen=True):
    who: str
    text: str
    options: tuple[str, ...] = ()


class Answer(Struct, frozen=True):
    yes: bool
    text: str = ""  # The answer to a question, or the reason for a no.
    always: bool = False
    stop: bool = False  # Also stop the turn or the job that asked, as Ctrl-C does.


Emit = Callable[[Event], None]
Ask = Callable[[Approval | Question], Awaitable[Answer]]
