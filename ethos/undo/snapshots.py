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

from ethos.errors import EthosError
from ethos.history.messages import Change
from ethos.threads import in_background
from ethos.undo.baseline import Baseline, Difference
from ethos.undo.looking import TREE_FILES, Look, TooMany, Tree
from ethos.undo.pruning import is_due, prune
from ethos.undo.repositories import Repository, witnesses
from ethos.undo.runs import HEARTBEAT_SECONDS, Run, Runs, suspects
from ethos.undo.store import Stopped, Store
from ethos.undo.versions import digest_of

T = TypeVar("T")

STOPPING_SECONDS = 0.25  # How long Ctrl-C waits for the record of a call. It is then finished in the background.
FAILURES = OSError, sqlite3.Error
UNRECORDED = "What that call changed could not be stored. /undo tries again."
_EVERYWHERE = ("",)


class Record(Struct, frozen=True):
    """What one look put down to one turn."""

    changes: list[Change] = []
    doubtful: list[Change] = []  # Someone else may have made these.


class Snapshots:
    def __init__(self, home: Path, workspace: Path, exclude: Sequence[Path] = ()) -> None:
        self.folder, self.undone, self.workspace = home / "snapshots", home / "undone", workspace
        self._exclude = frozenset(map(str, (home, *exclude)))
        self._lock = threading.Lock()
        self._open: tuple[Store, Baseline, Runs] | None = None
        self._trees: dict[tuple[str, ...], Tree] = {}
        self._started: set[str] = set()
        self._too_many = workspace == workspace.parent  # Remembered, so that a huge workspace is counted once.

    @asynccontextmanager
    async def watch(self, owner: str, paths: Sequence[Path] | Repository | None) -> AsyncIterator[list[str]]:
        """Wrap a call that may change these files, or else any in the workspace and its repository.

        `owner` names the turn, and is empty for what the user does. Yields what undo cannot cover, to which
        UNRECORDED may be added at the end.
        """
        if isinstance(paths, Sequence):
            new_folders = (folder for path in paths for folder in path.parents if not os.path.lexists(folder))
            run, tops = Run(os.urandom(8).hex(), owner, tuple(map(str, {*paths, *new_folders})), deep=False), []
        else:
            outside = [paths.common] if paths and not paths.common.is_relative_to(self.workspace) else []
            run = Run(os.urandom(8).hex(), owner, tuple(map(str, (self.workspace, *outside))), deep=True)
            tops = [str(paths.top)] if paths else []
        heart, patience, gaps = asyncio.create_task(self._beat()), None, list[str]()
        try:
            gaps += await stoppable(lambda stop: self._start(run, tops, stop))
            yield gaps
        except asyncio.CancelledError:
            patience = STOPPING_SECONDS
            raise
        finally:
            heart.cancel()
            if run.id in self._started or patience:
                done, _ = await asyncio.wait([in_background(lambda: self._finish(run))], timeout=patience)
                gaps += [UNRECORDED] if done and not done.pop().result() else []

    def records(self, owner: str, after: int) -> list[tuple[int, Record]]:
        """Those of a turn, by their serial numbers. It does not wait for a look that is under way."""
        if not (self.folder / "store.db").exists():
            return []
        with suppress(*FAILURES), self.reading() as store:
            query = "select serial, record from changes where owner = ? and serial > ? order by serial"
            rows = store.db.execute(query, (owner, after)).fetchall()
            return [(serial, msgspec.json.decode(record, type=Record)) for serial, record in rows]
        return []

    async def settle(self) -> None:
        """Finish the records of calls that were cut short."""

        def work(stop: threading.Event) -> None:
            with self._writing(stop):
                self._running(stop, _EVERYWHERE)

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

    def _finish(self, run: Run) -> bool:
        """If that fails, the run stays behind as one that died, and a later look finishes it."""
        stop = threading.Event()
        with suppress(*FAILURES), self._writing(stop) as (_, _, runs):
            running = self._running(stop, run.paths)
            if any(other.id == run.id for other in running):
                with suppress(TooMany):
                    if run.owner or len(running) > 1:
                        self._look(run, running, stop)
                runs.remove(run)
            self._started.discard(run.id)
        return run.id not in self._started

    def _running(self, stop: threading.Event, paths: Sequence[str]) -> list[Run]:
        """The calls at work on these paths. Those that died there get their last look."""
        assert self._open
        runs = self._open[2]
        running = runs.all()
        for run in [run for run in running if run.died is not None and run.overlaps(paths)]:
            with suppress(TooMany):
                if run.owner:
                    self._look(run, running, stop)
            runs.remove(run)
            running.remove(run)
        return [run for run in running if run.overlaps(paths)]

    def _look(self, run: Run, running: Sequence[Run], stop: threading.Event, tops: Sequence[str] = ()) -> list[str]:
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
        return look.gaps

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


async def stoppable(work: Callable[[threading.Event], T]) -> T:
    """Run it in a thread, and tell it when nobody waits for it any more."""
    stop = threading.Event()
    try:
        return await in_background(lambda: work(stop))
    finally:
        stop.set()
