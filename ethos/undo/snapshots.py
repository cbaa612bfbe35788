"""Recording what each call does to files, and taking a turn's changes back."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from ethos.files import private_folder, stamp
from ethos.history.messages import Change
from ethos.text import encodable
from ethos.threads import in_background
from ethos.undo.shadow import NotCovered, Shadow
from ethos.undo.versions import DAY, FILE_BYTES, FOLDER, HISTORY_BYTES, KEEP_DAYS, Versions


class Watched(Struct, frozen=True):
    """Filled in when the call ends. Each of `uncovered` can follow the words "Undo does not cover"."""

    changes: list[Change] = []
    uncovered: list[str] = []


class Restored(Struct, frozen=True):
    restored: list[str]  # Files, relative to the workspace where they lie in it.
    skipped: list[str]  # "name: reason"


class _Step(Struct, frozen=True, order=True):
    """A Change, decoded. Watches overlap, so only their times tell which of them saw a file first."""

    start: int
    end: int
    before: str
    after: str

    def encode(self, path: Path) -> Change:
        before, after = (version and f"{version}@{self.start}-{self.end}" for version in (self.before, self.after))
        # The log is UTF-8 and a name need not be, so its other bytes are escaped with NUL, which no name holds.
        name = "".join(f"\0{ord(c):x}" if "\ud800" <= c <= "\udfff" else c for c in str(path))
        return Change(name, before, after)

    @classmethod
    def decode(cls, change: Change) -> tuple[Path, "_Step"]:
        start, end = (change.before or change.after).partition("@")[2].split("-")
        first, *rest = change.path.split("\0")
        path = Path(first + "".join(chr(int(part[:4], 16)) + part[4:] for part in rest))
        return path, cls(int(start), int(end), change.before.partition("@")[0], change.after.partition("@")[0])


class Snapshots:
    def __init__(self, store: Path, workspace: Path, exclude: Sequence[Path] = ()) -> None:
        self._store, self._workspace, self._exclude = store, workspace, (store, *exclude)
        self._refusal = ""  # Remembered, so that a huge workspace is measured only once.

    def watch(self, paths: tuple[Path, ...] | None) -> AbstractAsyncContextManager[Watched]:
        """Wrap one call that may change these files, or with None any in the workspace."""
        return self._watch_tree() if paths is None else self._watch_files(paths)

    async def restore(self, changes: Sequence[Change]) -> Restored:
        """Take back one turn's changes, leaving alone each file that is no longer as the turn left it."""
        return await in_background(lambda: self._restore(changes))

    @cached_property
    def _versions(self) -> Versions:
        return Versions(self._store / sha256(os.fsencode(self._workspace)).hexdigest()[:16])

    @cached_property
    def _shadow(self) -> "Shadow":
        return Shadow(self._versions, self._workspace, self._exclude)

    @asynccontextmanager
    async def _watch_files(self, paths: tuple[Path, ...]) -> AsyncIterator[Watched]:
        watched = Watched()
        before: dict[Path, str] = {}
        for path in (Path(os.path.realpath(self._workspace / path)) for path in paths):
            try:
                version = self._versions.look(path, keep=True)
            except OSError as error:
                watched.uncovered.append(f"{self._name(path)}, which could not be stored: {error.strerror}")
                continue
            if version is None:
                watched.uncovered.append(f"{self._name(path)}, which is unreadable or over {FILE_BYTES // 2**20} MB")
            elif version != FOLDER:
                before[path] = version
                before |= {parent: "" for parent in path.parents if not version and not os.path.lexists(parent)}
        start = time.time_ns()
        try:
            yield watched
        finally:
            for path, version in before.items():
                if (after := self._versions.look(path)) is None:
                    watched.uncovered.append(
                        f"{self._name(path)}, which is unreadable or over {FILE_BYTES // 2**20} MB"
                    )
                elif after != version:
                    watched.changes.append(_Step(start, time.time_ns(), version, after).encode(path))
        await self._tidy()  # Not before: nothing may come between preparing an edit and making it.

    @asynccontextmanager
    async def _watch_tree(self) -> AsyncIterator[Watched]:
        watched = Watched()
        baseline, problem = None, self._refusal
        if not problem:
            await self._tidy()
            try:
                baseline = await in_background(self._shadow.baseline)
            except NotCovered as refusal:
                problem = self._refusal = str(refusal)
            except OSError as error:
                problem = str(error)
        if baseline is None:
            watched.uncovered.append(f"changes made by commands, only file-tool edits: {problem}")
            yield watched
            return
        reflog = self._workspace / ".git/logs/HEAD"
        start, old_reflog = time.time_ns(), stamp(reflog)

        def record() -> None:
            try:
                differences, uncovered = self._shadow.compare(baseline)
            except (NotCovered, OSError) as error:
                differences, uncovered = {}, [f"the changes of one command: {error}"]
            finally:
                baseline.index.unlink(missing_ok=True)
            end = time.time_ns()
            for name, versions in sorted(differences.items()):
                watched.changes.append(_Step(start, end, *versions).encode(self._workspace / name))
            watched.uncovered.extend(uncovered)
            if stamp(reflog) != old_reflog:
                watched.uncovered.append("commits and other changes to git's own state")

        try:
            yield watched
        finally:
            recording = in_background(record)
            cancelled = None
            while not recording.done():  # Even a second Ctrl-C must not lose the record.
                try:
                    await asyncio.shield(recording)
                except asyncio.CancelledError as error:
                    cancelled = error
            if cancelled:
                raise cancelled

    async def _tidy(self) -> None:
        """Prune once a day, and sooner after much was stored."""
        mark = self._versions.folder / "tidied"
        with suppress(OSError):  # A store that cannot be written is reported by the snapshot itself.
            if not mark.exists():
                private_folder(mark.parent)
                mark.touch(0o600)
                if any(_age(other) > KEEP_DAYS * DAY for other in self._store.glob("*/tidied")):
                    await in_background(self._prune)
            elif _age(mark) > DAY or self._versions.added > HISTORY_BYTES // 4:
                mark.touch()
                await in_background(self._prune)

    def _prune(self) -> None:
        for mark in list(self._store.glob("*/tidied")):
            if _age(mark) > KEEP_DAYS * DAY:
                shutil.rmtree(mark.parent, ignore_errors=True)
        self._shadow.prune()

    def _restore(self, changes: Sequence[Change]) -> Restored:
        steps: dict[Path, list[_Step]] = {}
        for path, step in map(_Step.decode, changes):
            steps.setdefault(path, []).append(step)
        plans = {path: _plan(sorted(its_steps)) for path, its_steps in steps.items()}
        # What was created goes first, from the inside out, since it may stand where an older file or folder stood.
        order = sorted((path for path in plans if not plans[path][0]), reverse=True)
        order += sorted(path for path in plans if plans[path][0])
        result = Restored([], [])
        for path in order:
            original, left, whole = plans[path]
            name = self._name(path)
            redirected = os.path.realpath(path.parent) != str(path.parent)
            now = "" if redirected else self._versions.look(path)
            if now == original:
                continue
            if redirected or now not in left:
                result.skipped.append(f"{name}: it has changed since")
                continue
            try:
                self._versions.put(path, original)
            except OSError as error:
                if original or now != FOLDER:  # A new folder that holds something else by now simply stays.
                    result.skipped.append(f"{name}: {error.strerror}")
                continue
            if original or now != FOLDER:
                result.restored.append(name)
            if not whole:
                result.skipped.append(f"{name}: restored only as far as an edit from elsewhere during the turn")
        result.restored.sort()
        return result

    def _name(self, path: Path) -> str:
        return encodable(str(path.relative_to(self._workspace) if path.is_relative_to(self._workspace) else path))


def _plan(steps: list[_Step]) -> tuple[str, set[str], bool]:
    """For one file: the version to go back to, those that the turn may have left, and whether that is all the way."""
    original, whole = steps[0].before, True
    seen, busy_until = {steps[0].after}, steps[0].end
    for step in steps[1:]:
        if step.start > busy_until:
            if step.before not in seen:  # It changed while no call ran, so that edit is someone else's.
                original, whole = step.before, False
            seen = set()
        seen.add(step.after)
        busy_until = max(busy_until, step.end)
    return original, {step.after for step in steps if step.end >= steps[-1].start}, whole


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
