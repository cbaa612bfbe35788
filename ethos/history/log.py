"""The append-only record of one conversation: in memory, and as a JSON Lines file if it is given a folder."""

import fcntl
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ethos.errors import EthosError, FileError, UsageError
from ethos.files import private_folder, write_atomically
from ethos.history.entries import (
    FORMAT,
    Active,
    Begin,
    Entry,
    Fresh,
    Header,
    Mail,
    Notice,
    Redo,
    Setup,
    Spent,
    Undo,
    Undoing,
    after,
    outlasts,
)
from ethos.history.messages import Message, Record
from ethos.history.migration import migrate
from ethos.history.view import View
from ethos.text import encodable

_encoder = msgspec.json.Encoder()
decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)

# A damaged line may have been a change of memory scope, so what follows it is treated as nobody's.
_GAP = Setup(prefix="", scope="unknown", memory="", memory_digest="")


class Log:
    """`live` is what undo and `--fresh` have left. Choices and spending outlast both, so they stand apart."""

    def __init__(self, workspace: Path, folder: Path | None = None, live: Iterable[Entry] = ()) -> None:
        self.id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(4).hex()}"
        self.path = folder and folder / f"{self.id}.jsonl"
        self.header = Header(FORMAT, encodable(str(workspace)), time.strftime("%Y-%m-%d"))
        self.live = list(live)
        self.spent: list[Spent] = []
        self.active: Active | None = None
        self.remarks: list[str] = []  # What the user should know about how it was opened.
        self.undoing: int | None = None  # The turn that an unfinished `/undo` is to go back to.
        self.undone: list[list[tuple[Undo, list[Entry]]]] = []  # For each `/undo` since the last turn, what it took.
        self._last_id = self.live[-1].id if self.live else 0
        self._inbox: list[Mail] | None = None
        self._file: int | None = None
        self._unstored = False
        # Both follow `live` while it only grows, so that no step has to walk it.
        self._places: defaultdict[type[Record], list[int]] = defaultdict(list)
        self._placed = 0
        self._view: View | None = None
        self._unsaved = bytearray(_encoder.encode_lines([self.header]))

    @classmethod
    def resume(cls, path: Path) -> Log:
        """Continue a stored conversation, or a copy of it if another process has it open."""
        file, content = _open(path)
        header = read_header(path, content[: content.find(b"\n") + 1])
        log = cls(Path(header.workspace), path.parent)
        log.header = header
        whole, gaps = log._load(content)
        log._unsaved = bytearray(b"" if content.endswith(b"\n", 0, whole) else b"\n")
        if file is not None:
            log.id, log.path, log._file = path.stem, path, file
            if whole < len(content):
                os.ftruncate(file, whole)
        else:
            log._unsaved[:0] = content[:whole]
            log.remarks.append(f"Conversation {path.stem} is open in another process. This is a fork of it: {log.id}.")
            with suppress(EthosError):  # Its id has been given out, so it should exist even if nothing is said.
                log.save()
        if gaps:
            log.append(_GAP)  # Reasoning is signed over what came before it, and some of that is gone.
        return log

    @classmethod
    def unstored(cls, workspace: Path, start: Path | None = None) -> Log:
        """A conversation that never reaches the disk. It may `start` as a stored one, which stays as it is."""
        log = cls(workspace)
        log._unstored = True
        if start:
            content = read_stored(start, start.read_bytes())
            log.header = read_header(start, content[: content.find(b"\n") + 1])
            whole, gaps = log._load(content)
            log._unsaved = bytearray(content[:whole].rstrip(b"\n") + b"\n")
            if gaps:
                log.append(_GAP)
        return log

    def fork(self) -> Log:
        """A copy under a new id, which can undo and redo all that this one can."""
        if not self.path:
            raise UsageError("This conversation is not stored, so it cannot be forked.")
        self.save()
        copy = Log.resume(self.path)  # This one holds the lock.
        copy.remarks.clear()
        copy.save()
        return copy

    @property
    def inbox(self) -> list[Mail]:
        """The mail that no notice has delivered. Undoing the turn that read a letter puts it back here."""
        if self._inbox is None:
            delivered = {entry.mail for entry in self.live if type(entry) is Notice}
            self._inbox = [entry for entry in self.live if type(entry) is Mail and entry.id not in delivered]
        return self._inbox

    def places(self, kind: type[Record]) -> Sequence[int]:
        """Where in `live` the records of this kind stand."""
        for at in range(self._placed, len(self.live)):
            self._places[type(self.live[at])].append(at)
        self._placed = len(self.live)
        return self._places[kind]

    def of_kind[E: Record](self, kind: type[E]) -> list[E]:
        return [entry for at in self.places(kind) if isinstance(entry := self.live[at], kind)]

    def newest[E: Record](self, kind: type[E], *since: type[Record]) -> E | None:
        """The newest record of a kind, unless one of the `since` kinds is newer."""
        kinds: tuple[type[Record], ...] = (kind, *since)
        last = max((places[-1] for one in kinds if (places := self.places(one))), default=None)
        return found if last is not None and isinstance(found := self.live[last], kind) else None

    def view(self, scope: str) -> list[Message]:
        if not (self._view and self._view.holds_for(scope)):
            self._view = View(self.live, scope)
        return self._view.until()

    def set_live(self, entries: Iterable[Entry], start: int = 0) -> None:
        """Replace the records from that place on. Every change to `live` but appending goes through here."""
        self.live[start:] = entries
        self._places, self._placed, self._view, self._inbox = defaultdict(list), 0, None, None

    def append(self, *entries: Entry) -> int:
        """Returns the last one's id. Never fails: what the disk does not take is kept for the next `save`."""
        numbered = [replace(entry, id=id) for id, entry in enumerate(entries, self._last_id + 1)]
        self._apply(numbered)
        if self.path or self._unstored:  # `/forget` works on the lines.
            self._unsaved += _encoder.encode_lines(numbered)
            # The file waits for the first `save`, so that a chat in which nothing was said leaves none.
            if self._file is not None:
                with suppress(EthosError):
                    self.save()
        return self._last_id

    def save(self) -> None:
        """Called before each step that the log must be able to account for."""
        if not self.path:
            return
        try:
            if self._file is None:
                private_folder(self.path.parent)
                self._file = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
                _lock(self._file)
            while self._unsaved:
                del self._unsaved[: os.write(self._file, self._unsaved)]
        except OSError as error:
            raise EthosError(
                f"Cannot save the conversation to {self.path}: {error.strerror}. "
                "Fix that and send a message; nothing is lost while Ethos stays open."
            ) from None

    def content(self) -> bytes:
        """All its lines, saved or not."""
        return (self.path.read_bytes() if self.path and self._file is not None else b"") + self._unsaved

    def rewrite(self, change: Callable[[bytes], bytes]) -> None:
        """For forgetting, the one exception to appending. The records must keep their ids."""
        content = change(self.content())
        if self.path and self._file is not None:
            file = _replace_locked(self.path, content)
            os.close(self._file)
            self._file, self._unsaved = file, bytearray()
        else:
            self._unsaved = bytearray(content)
        reread = Log(Path(self.header.workspace))
        reread._load(content)
        self.set_live(reread.live)
        self.undone = reread.undone

    def close(self) -> None:
        if self._file is not None:
            with suppress(EthosError):
                self.save()
            os.close(self._file)
        self._file = self.path = None

    def _load(self, content: bytes) -> tuple[int, bool]:
        """Apply every whole record. Returns the length without a torn last line, and whether others are damaged."""
        with suppress(ValueError):
            self._apply(decoder.decode_lines(content))
            return len(content), False
        lines, damaged = content.split(b"\n"), []
        for number, line in enumerate(lines, 1):
            try:
                self._apply(decoder.decode_lines(line))
            except ValueError:
                damaged.append(number)
                self._apply([replace(_GAP, id=self._last_id)] if number < len(lines) else [])
        where = ", ".join(map(str, damaged[:10]))
        self.remarks.append(f"The log is damaged at line {where}. All whole records were loaded.")
        torn = len(lines) in damaged
        return len(content) - (len(lines[-1]) if torn else 0), len(damaged) > torn

    def _apply(self, entries: Iterable[Entry]) -> None:
        live = self.live
        for entry in entries:
            self._last_id = entry.id
            if type(entry) is Spent:
                self.spent.append(entry)
            elif type(entry) is Active:
                self.active = replace(entry, id=0)  # A choice, which is compared with the next.
            elif isinstance(entry, (Undoing, Undo, Redo, Fresh)):
                self._rewind(entry)
            elif type(entry) is not Header:
                live.append(entry)
                if type(entry) is Begin:
                    self.undoing, self.undone = None, []
                elif type(entry) is Mail or (type(entry) is Notice and entry.mail):
                    self._inbox = None

    def _rewind(self, entry: Undoing | Undo | Redo | Fresh) -> None:
        live = self.live
        if type(entry) is Undoing:
            self.undoing = entry.turn
            self.undone.append([])
        elif type(entry) is Undo:
            later = live[(start := after(live, entry.turn - 1)) :]
            self.set_live([one for one in later if outlasts(one, entry.turn)], start)
            if self.undoing is not None:
                self.undone[-1].append((entry, [one for one in later if not outlasts(one, entry.turn)]))
                self.undoing = None if entry.turn <= self.undoing else self.undoing
        elif type(entry) is Fresh:
            self.undoing, self.undone = None, []
            self.set_live(())
        elif self.undone and self.undone[-1]:
            self.set_live(sorted([*live, *self.undone[-1].pop()[1]], key=attrgetter("id")))
            self.undone = [taken for taken in self.undone if taken]


def read_header(path: Path, line: bytes) -> Header:
    try:
        header = msgspec.json.decode(line, type=Header)
    except ValueError:
        raise FileError(path, 1, "This is not an Ethos conversation.") from None
    return header


def read_entry(line: bytes) -> Entry | None:
    """None for a damaged line."""
    try:
        return decoder.decode(line)
    except ValueError:
        return None


def read_stored(path: Path, content: bytes) -> bytes:
    """A file's content in today's format."""
    format = read_header(path, content[: content.find(b"\n") + 1]).format
    if format > FORMAT:
        raise FileError(path, 1, f"This conversation has format {format}. Upgrade Ethos to open it.")
    return content if format == FORMAT else migrate(content, path.stem)


def require_closed(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            if not _lock(file.fileno()):
                raise _in_use(path)


def rewrite_stored(path: Path, change: Callable[[bytes], bytes]) -> None:
    """As `Log.rewrite`, for a conversation that nobody has open. It keeps its place among the latest."""
    before = path.stat()
    file, content = _open(path)
    if file is None:
        raise _in_use(path)
    try:
        os.close(_replace_locked(path, change(content)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    finally:
        os.close(file)


def _in_use(path: Path) -> EthosError:
    return EthosError(f"Conversation {path.stem} is open in another process. Close it there, and try again.")


def _replace_locked(path: Path, content: bytes) -> int:
    """The new file is locked before it gets the name, so that no other process can take the conversation between."""
    path = path.resolve()
    draft = path.with_suffix(".draft")  # Only the holder of the log's lock writes it.
    with ExitStack() as unless_kept:
        file = os.open(draft, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
        unless_kept.callback(os.close, file)
        unless_kept.callback(draft.unlink, missing_ok=True)
        _lock(file)
        with open(file, "ab", closefd=False) as writer:
            writer.write(content)
        os.fsync(file)
        draft.replace(path)
        unless_kept.pop_all()
    return file


def _open(path: Path) -> tuple[int | None, bytes]:
    """The locked file, or None if another process has it, and its content in today's format."""
    with ExitStack() as unless_kept:
        file = os.open(path, os.O_RDWR | os.O_APPEND)
        unless_kept.callback(os.close, file)
        # Another process may have migrated it, and so replaced the file, between the opening and the lock.
        ours = _lock(file) and os.path.samestat(os.fstat(file), path.stat())
        stored = path.read_bytes()
        content = read_stored(path, stored)
        if not ours:
            return None, content
        if content is stored:
            unless_kept.pop_all()
            return file, content
        try:
            write_atomically(path, content, sync=True)
        except OSError as error:
            raise FileError(path, None, f"It cannot be brought up to format {FORMAT}: {error.strerror}.") from None
    return _open(path)


def _lock(file: int) -> bool:
    """The kernel drops the lock with the process, so a crash leaves none behind."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
