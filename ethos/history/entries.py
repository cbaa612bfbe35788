"""What the log holds besides the messages. docs/conversations.md describes the format."""

from collections.abc import Sequence
from typing import TypeVar

from ethos.history.messages import Change, Record, Reply, Result, Usage, User

FORMAT = 1


class Header(Record, frozen=True):
    format: int
    workspace: str
    date: str


class Active(Record, frozen=True):
    """What the user has chosen, by name. The newest one is what a resumed conversation comes back to."""

    personality: str
    mode: str = ""
    scene: str = ""
    model: str = ""  # What `reference` resolved to.
    reference: str = ""  # The model in force, as it was written. Empty means the base model.
    chosen: str = ""  # The last `/model`.
    base: str = ""  # `--model`.
    budget: float | None = None  # `--budget`.


class Begin(Record, frozen=True):
    """Starts a turn: the unit that undo takes back and that compaction keeps whole."""


class Notice(Record, frozen=True):
    """Words from Ethos to the model."""

    text: str


class Mail(Record, frozen=True):
    """News, such as a job's result, that becomes a notice when the next turn begins."""

    text: str
    outside: bool = False  # Its writer read web or MCP content.


class Told(Record, frozen=True):
    """What the model was last told about who it is and what it may do."""

    personality: str
    scene: str
    notice: str


class Setup(Record, frozen=True):
    """The start of the request changed here. No reasoning from before it can be replayed."""

    prefix: str  # A digest of model, system text and tools.
    scope: str
    memory: str  # The snapshot in the system text.
    memory_digest: str


class Started(Record, frozen=True):
    """Written before a call runs, so that after a crash "never ran" differs from "may have run"."""

    call: str


class Noted(Record, frozen=True):
    """A memory write. `before` and `after` digest the file, and are empty if another agent than the main one wrote."""

    path: str  # Within the home.
    scope: str
    added: str
    removed: str
    before: str = ""
    after: str = ""
    job: int | None = None  # As in Changed.


class Changed(Record, frozen=True):
    changes: tuple[Change, ...]
    uncovered: tuple[str, ...] = ()
    job: int | None = None  # If a job did it: the index of the Begin of that job's turn, to which it belongs.


class Spent(Record, frozen=True):
    personality: str
    model: str
    usage: Usage
    base_url: str = ""
    dollars: float | None = None  # None if unknown, or if nobody has needed the price yet.


class Filled(Record, frozen=True):
    """How many tokens the conversation took at this point, by the server's count where there is one."""

    model: str
    tokens: int
    window: int | None = None


class Summary(Record, frozen=True):
    """Stands in for the live entries before index `start`."""

    text: str
    start: int


class Undo(Record, frozen=True):
    """Takes back all since the last Begin."""


class Fresh(Record, frozen=True):
    """Takes back everything."""


Entry = (
    Header | Active | Begin | User | Reply | Result | Notice | Mail | Told | Setup
    | Started | Noted | Changed | Spent | Filled | Summary | Undo | Fresh
)  # fmt: skip

E = TypeVar("E", bound=Record)


def last_index(entries: Sequence[Entry], *kinds: type[Record], before: int | None = None) -> int:
    """Where the newest entry of these kinds stands, or -1."""
    for index in range((len(entries) if before is None else before) - 1, -1, -1):
        if type(entries[index]) in kinds:
            return index
    return -1


def newest(entries: Sequence[Entry], kind: type[E], *since: type[Record]) -> E | None:
    """The newest entry of a kind, unless one of the `since` kinds is newer."""
    index = last_index(entries, kind, *since)
    found = entries[index] if index >= 0 else None
    return found if isinstance(found, kind) else None


def last_turn(entries: Sequence[Entry], before: int | None = None) -> Sequence[Entry]:
    return entries[last_index(entries, Begin, before=before) + 1 : before]


def waiting_mail(entries: Sequence[Entry], before: int | None = None) -> list[Mail]:
    return [entry for entry in last_turn(entries, before) if isinstance(entry, Mail)]
