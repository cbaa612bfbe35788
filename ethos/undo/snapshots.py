"""Recording what each call does to files.

There is a look when any call starts or ends, so each difference falls between two moments at which the same calls
were running. It is put down to their turn in the store, where it outlasts a process that is killed.
"""

import asyncio
import os
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.guarded import Guarded
from ethos.history.messages import Change
from ethos.text import some
from ethos.threads import in_background
from ethos.undo.authorship import note_commits
from ethos.undo.baseline import Baseline, Difference
from ethos.undo.looking import TREE_FILES, Look, TooMany, Tree
from ethos.undo.planted import planted
from ethos.undo.pruning import is_due, prune
from ethos.undo.repositories import Repository, witnesses
from ethos.undo.restoring import Restoration
from ethos.undo.runs import HEARTBEAT_SECONDS, Run, Runs, dead_processes, suspects
from ethos.undo.store import Stopped, Store
from ethos.undo.versions import digest_of

T = TypeVar("T")

STOPPING_SECONDS = 0.25  # How long Ctrl-C waits for the record of a call. It is then finished in the background.
FAILURES = OSError, sqlite3.Error
_EVERYWHERE = ("",)


class Record(Struct, frozen=True):
    """What one look put down to one turn."""

    changes: list[Change] = []
    doubtful: list[Change] = []  # Someone else may have made these.


class Watch(Struct):
    gaps: list[str] = []  # What undo cannot cover.
    blind: bool = False  # It sees no change at all.


class Snapshots:
    def __init__(self, home: Path, workspace: Path, exclude: Sequence[Path] = ()) -> None:
        self.folder, self.undone, self.workspace = home / "snapshots", home / "undone", workspace
        self._exclude = frozenset(map(str, (home, *exclude)))
        self._lock = threading.Lock()
        self._open: tuple[Store, Baseline, Runs] | None = None
        self._trees: dict[tuple[str, ...], Tree] = {}
        self.remarks: list[str] = []  # For the user, until someone takes them.
        self._started: set[str] = set()
        self._too_many = workspace == workspace.parent  # Remembered, so that a huge workspace is counted once.

    @asynccontextmanager
    async def watch(
        self, owner: str, paths: Sequence[Path] | Repository | None, online: bool = False
    ) -> AsyncIterator[Watch]:
        """Wrap a call that may change these files, or else any in the workspace and its repository.

        `owner` names the turn, and is empty for what the user does. An `online` call can fetch commits.
        """
        if isinstance(paths, Sequence):
            new_folders = (folder for path in paths for folder in path.parents if not os.path.lexists(folder))
            run, tops = Run(os.urandom(8).hex(), owner, tuple(map(str, {*paths, *new_folders})), deep=False), []
        else:
            outside = [paths.common] if paths and not paths.common.is_relative_to(self.workspace) else []
            run = Run(os.urandom(8).hex(), owner, tuple(map(str, (self.workspace, *outside))), deep=True)
            tops = [str(paths.top)] if paths else []
        heart, patience, watch = asyncio.create_task(self._beat()), None, Watch()
        try:
            watch.gaps = await stoppable(lambda stop: self._start(run, tops, stop))
            watch.blind = run.id not in self._started
            yield watch
        except asyncio.CancelledError:
            patience = STOPPING_SECONDS
            raise
        finally:
            heart.cancel()
            if run.id in self._started or patience:
                await self._wait_for_finish(run, patience, online)

    def records(self, owner: str, after: int) -> list[tuple[int, Record]]:
        """Those of a turn, by their serial numbers. It does not wait for a look that is under way."""
        if not (self.folder / "store.db").exists():
            return []
        with suppress(*FAILURES), self.reading() as store:
            return _records(store, owner, after)
        return []

    def has_dead(self) -> bool:
        """Whether a process that used the store ended without leaving it. It does not open the database."""
        return bool(dead_processes(self.folder / "alive"))

    async def settle(self) -> None:
        """Finish the records of calls that were cut short."""

        def work(stop: threading.Event) -> None:
            with self._writing(stop):
                dead = dead_processes(self.folder / "alive")
                self._running(stop, _EVERYWHERE)
            for file in dead:
                file.unlink(missing_ok=True)

        try:
            if (self.folder / "store.db").exists():
                await stoppable(work)
        except FAILURES as error:
            raise EthosError(
                f"The store in {self.folder} cannot be written: {error}. Mend that, and try again."
            ) from None

    @contextmanager
    def reading(self) -> Iterator[Store]:
        """The store, without waiting for a look."""
        if self._open and self._lock.acquire(blocking=False):
            try:
                yield self._open[0]
            finally:
                self._lock.release()
        else:
            with closing((store := Store(self.folder, self.workspace)).db):
                yield store

    def close(self) -> None:
        if self._lock.acquire(blocking=False):  # Else the next process finishes the record.
            with suppress(*FAILURES):
                self._close(tidy=True)
            self._lock.release()

    async def _wait_for_finish(self, run: Run, patience: float | None, online: bool) -> None:
        stopped = threading.Event()
        if patience:
            stopped.set()
        try:
            await asyncio.wait([in_background(lambda: self._finish(run, stopped, online))], timeout=patience)
        except asyncio.CancelledError:
            stopped.set()
            raise

    def _start(self, run: Run, tops: Sequence[str], stop: threading.Event) -> list[str]:
        try:
            if run.deep and self._too_many:
                raise TooMany
            with self._writing(stop) as (store, _, runs):
                if is_due(store) and not self._running(stop, _EVERYWHERE):
                    prune(store, self.undone)
                    self._catch_up()
                others = self._running(stop, run.paths)
                gaps = self._look(run, others, stop, tops) if run.owner or others else []
                if stop.is_set():
                    raise Stopped
                runs.add(run)
                self._started.add(run.id)
                if run.deep and run.owner:
                    used = ((os.fsencode(root), int(time.time())) for root in run.paths)
                    store.db.executemany("insert or replace into roots values (?, ?)", used)
                return gaps
        except TooMany:
            self._too_many = True
            return [f"what commands do in this workspace, which has over {TREE_FILES:,} files"]
        except FAILURES as error:
            return [f"anything, as {self.folder} cannot be written: {getattr(error, 'strerror', None) or error}"]

    def _finish(self, run: Run, stopped: threading.Event, online: bool) -> None:
        """If that fails, the run stays behind as one that died, and a later look finishes it."""
        stop = threading.Event()
        with suppress(*FAILURES), self._writing(stop) as (_, _, runs):
            running = self._running(stop, run.paths)
            if stored := next((other for other in running if other.id == run.id), None):
                with suppress(TooMany):
                    if run.owner or len(running) > 1:
                        self._look(run, running, stop, online=online)
                    if stopped.is_set():
                        self._disarm(stored, running, stop)
                runs.remove(run)
            self._started.discard(run.id)
        if run.id in self._started:
            self.remarks.append("What a call changed could not be stored. /undo tries again.")

    def _running(self, stop: threading.Event, paths: Sequence[str]) -> list[Run]:
        """The calls at work on these paths. Those that died there get their last look."""
        assert self._open
        runs = self._open[2]
        running = runs.all()
        for run in [run for run in running if run.died is not None and run.overlaps(paths)]:
            with suppress(TooMany):
                if run.owner:
                    self._look(run, running, stop)
                    self._disarm(run, running, stop)
            runs.remove(run)
            running.remove(run)
        return [run for run in running if run.overlaps(paths)]

    def _look(
        self, run: Run, running: Sequence[Run], stop: threading.Event, tops: Sequence[str] = (), online: bool = False
    ) -> list[str]:
        assert self._open
        store, baseline, _ = self._open
        look = Look(store, baseline, self._exclude, stop)
        if run.deep:
            differences = look.at_tree(self._trees.setdefault(run.paths, Tree(run.paths)), tops)
        else:
            differences = look.at_files(run.paths)
        sure: dict[str, list[Difference]] = {}
        doubtful: dict[str, list[Difference]] = {}
        for difference in differences if running else ():
            path = difference[0]
            for owner, surely in suspects(running, baseline, path, look.changed_at.get(path, 0)).items():
                (sure if surely else doubtful).setdefault(owner, []).append(difference)
        for owner in sure.keys() | doubtful.keys():
            own, shared = sure.get(owner, []), doubtful.get(owner, [])
            own += witnesses(store, baseline, own)
            store.touch({digest_of(before) for _, before, _ in (*own, *shared)})
            record = Record([Change.of(*one) for one in own], [Change.of(*one) for one in shared])
            row = owner, int(time.time()), msgspec.json.encode(record)
            store.db.execute("insert into changes values (null, ?, ?, ?)", row)
            marked = witnesses(store, baseline, [*own, *shared]) if shared else []
            every = [*record.changes, *record.doubtful, *(Change.of(*one) for one in marked)]
            note_commits(store, every, run.paths[0], online)
        return look.gaps

    def _disarm(self, run: Run, running: Sequence[Run], stop: threading.Event) -> None:
        """A command that was stopped or killed had nobody to give a yes for the guarded files that it changed."""
        assert self._open
        store, workspace = self._open[0], Path(run.paths[0])
        if not (run.owner and run.deep):
            return
        records = [record for _, record in _records(store, run.owner, run.since)]
        changes = [one for record in records for one in (*record.changes, *(() if run.died else record.doubtful))]
        if found := planted(store, Guarded(workspace), changes):
            (files := Restoration(store, workspace, self.undone, stop)).back(list(found), [])
            self._look(run, [replace(one, died=None) if one is run else one for one in running], stop)
            if files.done:
                self.remarks.append(
                    f"A command that was cut short had changed {some(list(files.done))}, which needs a yes. "
                    f"That was taken back, and is kept in {files.kept_in}."
                )

    @contextmanager
    def _writing(self, stop: threading.Event) -> Iterator[tuple[Store, Baseline, Runs]]:
        with self._lock:
            if self._open and not (self.folder / "store.db").exists():  # The user may delete it to free the disk.
                self._close(tidy=False)
            if not self._open:
                store = Store(self.folder, self.workspace)
                self._open = store, Baseline(store.db), Runs(store.db, self.folder / "alive")
            try:
                with self._open[0].writing(stop):
                    self._catch_up()
                    yield self._open
            except FAILURES as error:
                if type(error) is sqlite3.DatabaseError:
                    self._open[0].discard()
                self._close(tidy=False)
                raise
            except BaseException:
                self._open[1].forget()
                raise

    def _catch_up(self) -> None:
        if self._open and not self._open[1].catch_up():
            for tree in self._trees.values():
                tree.trusted_until = 0

    def _close(self, tidy: bool) -> None:
        opened, self._open = self._open, None
        while self._trees:
            self._trees.popitem()[1].close()
        if opened:
            with closing(opened[0].db):
                opened[2].close(tidy)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(OSError):
                if opened := self._open:
                    opened[2].beat()


def _records(store: Store, owner: str, after: int) -> list[tuple[int, Record]]:
    query = "select serial, record from changes where owner = ? and serial > ? order by serial"
    rows = store.db.execute(query, (owner, after)).fetchall()
    return [(serial, msgspec.json.decode(record, type=Record)) for serial, record in rows]


async def stoppable(work: Callable[[threading.Event], T]) -> T:
    """Run it in a thread, and tell it when nobody waits for it any more."""
    stop = threading.Event()
    try:
        return await in_background(lambda: work(stop))
    finally:
        stop.set()
