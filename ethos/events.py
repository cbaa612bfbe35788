"""All that goes up to a front end: what it may draw, and what it is asked. `ethos run --json` prints the events."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from ethos.history.messages import Usage


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    who: str = ""  # Empty for the main agent; else the path to a sub-agent, such as "reviewer#1".


class TextDelta(Event, frozen=True, tag="text"):
    text: str


class ReasoningDelta(Event, frozen=True, tag="reasoning"):
    text: str


class Replied(Event, frozen=True, tag="reply"):
    """A whole reply. Text that streamed before a Retrying event is not part of it."""

    text: str
    final: bool


class Steered(Event, frozen=True, tag="steer"):
    """A message that was sent during the turn goes to the model now."""

    text: str


class CallStarted(Event, frozen=True, tag="call"):
    id: str
    tool: str
    arguments: dict[str, Any]


class OutputDelta(Event, frozen=True, tag="output"):
    """What a command prints, as it arrives."""

    id: str  # The call's. Empty for the user's own `!command`.
    text: str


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


class Used(Event, frozen=True, tag="usage"):
    """The tokens of one request."""

    model: str
    usage: Usage


class Switched(Event, frozen=True, tag="switch"):
    """Who is active now, after any of these changed."""

    personality: str
    mode: str
    scene: str
    model: str


class Retrying(Event, frozen=True, tag="retry"):
    cause: str
    seconds: float


class Info(Event, frozen=True, tag="info"):
    text: str
    warning: bool = False


class Progress(Event, frozen=True, tag="progress"):
    """How a slow job is getting on. Any later event replaces it."""

    text: str


class Shown(Event, frozen=True, tag="show"):
    """What a command was asked for, such as a list."""

    text: str
    failed: bool = False
    diff: bool = False
    table: bool = False  # Its last column may be wrapped.


class Resumed(Event, frozen=True, tag="resumed"):
    id: str
    said: tuple[tuple[bool, str], ...]  # The last messages, each after whether it is the user's.


class Drafted(Event, frozen=True, tag="draft"):
    """A message for the user to change and send again."""

    text: str


class Forgotten(Event, frozen=True, tag="forgotten"):
    """After `/forget`. A front end drops the copies that it keeps of earlier input."""


class FilesChanged(Event, frozen=True, tag="files"):
    """What a turn did to files, when it ends. The lines are None if there was too much to count."""

    files: int
    added: int | None
    removed: int | None


class JobEnded(Event, frozen=True, tag="job"):
    title: str
    text: str
    failed: bool


class Approval(Struct, frozen=True):
    """A call that needs a yes."""

    who: str
    tool: str
    detail: str
    reason: str
    scope: str | None  # What "always" would cover. None if there is no such answer.


class Question(Struct, frozen=True):
    """The `question` tool's. Any text is an answer."""

    who: str
    text: str
    options: tuple[str, ...] = ()


class Confirmation(Struct, frozen=True):
    text: str
    detail: str = ""


class Choice(Struct, frozen=True):
    value: str
    label: str
    dimmed: bool = False
    name: str = ""  # A display name. In a search it counts for less than the value, and for more than the label.


class Pick(Struct, frozen=True):
    """The answer's text is the value of one of the choices."""

    title: str
    choices: tuple[Choice, ...]
    current: str = ""
    detail: str = ""  # Why it is asked.


class Secret(Struct, frozen=True):
    """Text that must not be echoed."""

    prompt: str


class Editing(Struct, frozen=True):
    """A file for the user to edit. The answer comes when they are done."""

    path: Path


class Copying(Struct, frozen=True):
    """Text for the clipboard. The answer is a yes if it is known to be there."""

    text: str


class Answer(Struct, frozen=True):
    yes: bool
    text: str = ""  # The answer to a question, or the reason for a no.
    always: bool = False
    stop: bool = False  # Also stop the turn or the job that asked, as Ctrl-C does.


Asked = Approval | Question | Confirmation | Pick | Secret | Editing | Copying
Emit = Callable[[Event], None]
Ask = Callable[[Asked], Awaitable[Answer | None]]  # None if there is nobody to whom this can be put.


async def nobody(_: Asked) -> None:
    return None


def only(emit: Emit, *kinds: type[Event]) -> Emit:
    return lambda event: emit(event) if isinstance(event, kinds) else None
