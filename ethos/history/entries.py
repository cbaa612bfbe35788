"""What the log holds besides the messages. docs/conversations.md describes the format."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from ethos.history.messages import Change, Record, Reply, Result, Usage, User

FORMAT = 2
NO_TURN = -1  # As a `job`: it belongs to no turn that can be undone.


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
    released: bool = False  # The user let turns that were held on this machine go to a remote model.


class HandedOver(Record, frozen=True):
    """The user agreed to a plan. Undoing this turn goes back to the choice that made the plan."""

    before: Active
    to: str  # As ID/MODE.


class Begin(Record, frozen=True):
    """Starts a turn: the unit that undo takes back and that compaction keeps whole."""

    time: int = 0  # Seconds since 1970.
    scope: str = ""  # That of the memory in force.
    local: bool = False  # Its model ran on this machine.
    borrowed: str = ""  # The ID/MODE that a slash command chose for this one turn.
    workspace: str = ""  # Where it ran, if that is not the header's.


class Notice(Record, frozen=True):
    """Words from Ethos to the model."""

    text: str
    quoted: str = ""  # What they introduce and Ethos does not vouch for: a file, a job's result, a command's output.
    mail: int = 0  # The mail that this delivers.


class Mail(Record, frozen=True):
    """News, such as a job's result, that becomes a notice before the model's next step."""

    text: str
    quoted: str = ""
    job: int = NO_TURN  # As in Changed.
    outside: bool = False  # Its writer read web or MCP content.


class Told(Record, frozen=True):
    """What the model was last told about who it is, what it may do, and when and where."""

    personality: str
    scene: str
    notice: str
    date: str = ""  # Empty while it is the one in the system text.
    branch: str = ""


class Setup(Record, frozen=True):
    """The start of the request changed here. No reasoning from before it can be replayed."""

    prefix: str  # A digest of model, system text and tools.
    scope: str
    memory: str  # The snapshot in the system text.
    memory_digest: str
    local: bool = False  # As in Begin. A hand-over changes the model within a turn.


class LeftOut(Record, frozen=True):
    """A server refused these images, or so many. The newest of these records names all that are left out."""

    images: tuple[tuple[int, int], ...]  # The id of a message, and the position of an image in it.
    since: int  # The first message that this changes. Reasoning between it and here cannot be replayed.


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
    job: int | None = None  # The id of the Begin of the turn to which it belongs, if later turns may have begun.
    doubtful: tuple[Change, ...] = ()  # Someone else may have made these.
    serial: int = 0  # Its number in the snapshot store, which is the first to learn of it.


class Seen(Record, frozen=True):
    """The model has read or written this version of a file."""

    path: str
    digest: str
    partly: bool = False  # It edited the file, and may know the rest from an older version.


class Outside(Record, frozen=True):
    """From here on, web or MCP content is in view."""


class Peeked(Record, frozen=True):
    """From this time on, the model may have seen any file, by a command or a search."""

    time: float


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
    """Stands in for the records up to the id `through`."""

    text: str
    through: int


class Undoing(Record, frozen=True):
    """Written before `/undo` touches a file, so that the next one can finish. It is to go back to this turn."""

    turn: int


class Undo(Record, frozen=True):
    """Takes back the turn whose Begin has this id, and all later ones."""

    turn: int
    untouched: tuple[str, ...] = ()  # The paths that were left alone, and that a redo therefore leaves too.
    notes: tuple[int, ...] = ()  # The notes that were taken back.


class Redo(Record, frozen=True):
    """Takes back the last Undo."""


class Fresh(Record, frozen=True):
    """Takes back everything."""


Entry = (
    Header | Active | HandedOver | Begin | User | Reply | Result | Notice | Mail | Told | Setup
    | LeftOut | Started | Noted | Changed | Seen | Peeked | Outside
    | Spent | Filled | Summary | Undoing | Undo | Redo | Fresh
)  # fmt: skip


def private_scope(id: str) -> str:
    return f"personality:{id}"


def last_index(entries: Sequence[Entry], *kinds: type[Record], before: int | None = None) -> int:
    """Where the newest entry of these kinds stands, or -1."""
    for index in range((len(entries) if before is None else before) - 1, -1, -1):
        if type(entries[index]) in kinds:
            return index
    return -1


def newest[E: Record](entries: Sequence[Entry], kind: type[E], *since: type[Record]) -> E | None:
    """The newest entry of a kind, unless one of the `since` kinds is newer."""
    index = last_index(entries, kind, *since)
    found = entries[index] if index >= 0 else None
    return found if isinstance(found, kind) else None


def after(entries: Sequence[Entry], id: int) -> int:
    """Where the records that are newer than this id start. The record itself may be gone."""
    return bisect_right(entries, id, key=attrgetter("id"))


def last_turn(entries: Sequence[Entry]) -> Sequence[Entry]:
    return entries[last_index(entries, Begin) + 1 :]


def of_turn(entries: Sequence[Entry], begin: int) -> list[Entry]:
    """The records of one turn, with those that it logged after later turns had begun."""
    found, current = [], begin
    for entry in entries[after(entries, begin) :]:
        current = entry.id if type(entry) is Begin else current
        job = entry.job if isinstance(entry, (Changed, Noted, Mail)) else None
        found += [entry] if (current if job is None else job) == begin else []
    return found


def outlasts(entry: Entry, turn: int) -> bool:
    """Whether it stays when this turn is undone. An earlier job goes on logging while later turns run."""
    job = entry.job if isinstance(entry, (Changed, Noted, Mail)) else None
    return entry.id < turn or (job is not None and job < turn)


def changes_in(entries: Sequence[Entry], doubtful: bool = False) -> list[Change]:
    records = (entry for entry in entries if type(entry) is Changed)
    return [change for record in records for change in (record.doubtful if doubtful else record.changes)]
