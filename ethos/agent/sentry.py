"""Guarded files, while a process that may write runs in the background.

A command is reviewed when it ends, but a process runs for hours, in which the user edits those files too. So one that
is seen to write them is stopped, and about any other change to them the user is asked whose it is.
"""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine
from threading import Event

from ethos.agent.approvals import for_approval
from ethos.agent.recording import guarded_in, name_of, repository
from ethos.agent.turn import Turn
from ethos.events import Approval
from ethos.files import stamp
from ethos.history.messages import Change
from ethos.sandbox.background import Process
from ethos.sandbox.putback import disturbed
from ethos.sandbox.written import Written
from ethos.text import some
from ethos.threads import in_background
from ethos.undo import rebuildable
from ethos.undo.planted import planted
from ethos.undo.runs import BACKGROUND
from ethos.undo.showing import show_change

ROUND_SECONDS = 0.25
_REST = 100  # Between two walks of the workspace, as a multiple of the time that one takes.


class Sentry:
    def __init__(self, turn: Turn, process: Process) -> None:
        self._turn, self._process, self._snapshots = turn, process, turn.runtime.snapshots
        self._owner, self._repository = f"{BACKGROUND}{os.urandom(8).hex()}", repository(turn.shared)
        workspace = turn.runtime.places.workspace
        self._git = self._repository.common if self._repository else workspace / ".git"
        self._written = Written(process.shell, (workspace, self._git))
        self._its: dict[str, float] = {}  # When it was seen to write a guarded file or, with a slash, to move a folder.
        self._named: dict[str, object] = {}
        self._walk_due = 0.0
        self._users: set[str] = set()  # Those that the user said they are editing.
        self._unsettled: dict[str, Change] = {}
        self._stamps: object = None
        self._read = self._settled = 0  # Serial numbers of records.
        self._question: asyncio.Task[None] | None = None
        self._refused = False

    async def watch(self, execute: Callable[[bool], Coroutine[None, None, None]]) -> str:
        """Run the process, which is told whether it is reviewed. Returns what was taken back, in sentences."""
        process = self._process
        async with self._snapshots.watch(self._owner, self._repository, process.online, self._written.take) as watch:
            command = asyncio.create_task(execute(not watch.blind))
            try:
                while not (await asyncio.wait([command], timeout=ROUND_SECONDS))[0]:
                    if disturbed(process.shell.launch.unguarded):
                        kept = self._turn.runtime.places.home / "blocked"
                        self._refused = True
                        process.halt(f"a protected file changed, which was taken back and is kept in {kept}")
                    elif not watch.blind and not process.halted.done():
                        await self._go_round()
            finally:
                command.cancel()
                await asyncio.wait([command])
        await self._review()
        while self._question:
            await self._question
            self._ask_if_due()
        trouble = await self._take_back() if self._unsettled else ""
        command.result()
        return trouble or ("Its other changes stay." if self._refused else "")

    async def _go_round(self) -> None:
        # A look stores every file that has changed, such as a growing log, so there is none without a cause.
        news, over = await in_background(lambda: (self._has_news(), self._written.over(self._its)))
        times = {path: self._its[path] for path in over}
        if news or over:
            await self._snapshots.look(self._owner, self._process.online)
        await self._review()
        # Those writes are judged now, and must not be held against it when the user edits the file later.
        self._its = {path: when for path, when in self._its.items() if times.get(path) != when}
        if not self._unsettled and self._settled < self._read:
            self._settled = self._read
            await self._snapshots.settle_until(self._owner, self._read)

    def _has_news(self) -> bool:
        self._take_in_writes()
        guarded = guarded_in(self._turn)
        paths = [*map(str, (*guarded.existing(), self._git / "config", self._git / "hooks"))]
        paths += (path for path in self._its if not path.endswith("/"))
        # What is noticed only when Ethos ends is taken back with no chance to answer.
        if (began := time.monotonic()) >= self._walk_due:
            self._named = {path: stamp(path) for path in guarded.named_anywhere(rebuildable.has_its_name)}
            self._walk_due = began + (time.monotonic() - began) * _REST
        old, self._stamps = self._stamps, (len(self._its), self._named, {path: stamp(path) for path in paths})
        return old != self._stamps

    def _take_in_writes(self) -> None:
        guarded = guarded_in(self._turn)
        for path in set(self._written.fresh()):
            if os.path.isdir(path) if path.endswith("/") else guarded.kind(path):
                self._its[path] = time.monotonic()

    async def _review(self) -> None:
        def judge() -> tuple[list[Change], dict[Change, str]]:
            changes: list[Change] = []
            for self._read, record in self._snapshots.records(self._owner, self._read):  # noqa: B020
                changes += (*record.changes, *record.doubtful)
            if not changes:
                return [], {}
            self._take_in_writes()
            with self._snapshots.reading() as store:
                return changes, planted(store, guarded_in(self._turn), changes, self._turn.shared.allowed)

        changes, found = await in_background(judge)
        for change in changes:
            if first := self._unsettled.get(change.file):
                self._unsettled[change.file] = Change(first.path, first.before, change.after)
        for change in found:
            if its := self._wrote(change.file):
                self._refuse()
            if its or change.file not in self._users:
                self._unsettled.setdefault(change.file, change)
        self._ask_if_due()

    def _wrote(self, path: str) -> bool:
        return path in self._its or path.startswith(tuple(one for one in self._its if one.endswith("/")))

    def _refuse(self) -> None:
        self._refused = True
        self._process.halt("guarded files changed without a yes")
        if self._question and self._question is not asyncio.current_task():
            self._question.cancel()
        self._question = None

    def _ask_if_due(self) -> None:
        if self._unsettled and not self._question and not self._refused:
            self._question = asyncio.create_task(self._ask(list(self._unsettled.values())))

    async def _ask(self, changes: list[Change]) -> None:
        """The files stay in place meanwhile, as they are most likely open in the user's editor."""
        turn, process, processes = self._turn, self._process, self._turn.runtime.processes

        def show() -> str:
            with self._snapshots.reading() as store:
                store.fetch([one.before for one in changes])
                names = ((name_of(turn.shared, one.file), (one.before, one.after)) for one in changes)
                return "\n".join(show_change(store, name, span, turn.mask) for name, span in names)

        async def put() -> bool:
            async with processes.asking:
                if not all(one in process.answers for one in changes):
                    reason = f"{self._names(changes)} changed while it ran. Say yes if that was you; a no takes it back"
                    detail = for_approval(await in_background(show), turn.mask)
                    approval = Approval(process.title, "run_shell", detail, reason, None)
                    answer = await turn.shared.approvals.approve(approval, ("run_shell", None, False, ""))
                    for other in processes.running:
                        other.answers |= dict.fromkeys(changes, answer.yes)
            return all(process.answers[one] for one in changes)

        asking, closing = asyncio.create_task(put()), asyncio.create_task(processes.closing.wait())
        try:
            await asyncio.wait([asking, closing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            asking.cancel()
            closing.cancel()
        if asking.done() and not asking.cancelled() and not asking.exception() and asking.result():
            self._question = None
            for change in changes:
                self._users.add(self._unsettled.pop(change.file).file)
        else:
            self._refuse()

    async def _take_back(self) -> str:
        changes, snapshots = list(self._unsettled.values()), self._snapshots
        # It is watched so that no other process is blamed.
        async with self._turn.runtime.processes.taking_back, snapshots.watch(f"after {self._owner}", self._repository):
            files = await in_background(lambda: snapshots.restore(lambda files: files.back(changes, []), Event()))
        if stays := [one for one in changes if one.file in files.failed or one.file in files.left_alone]:
            return f"The change to {self._names(stays)} needs a yes, and could not be taken back. Check it."
        kept = f", and is kept in {files.kept_in}" if files.kept_in else ""
        return (
            f"The change to {self._names(changes)} needs a yes. It was taken back{kept}. "
            "A command that is not in the background can ask for one."
        )

    def _names(self, changes: list[Change]) -> str:
        return some([name_of(self._turn.shared, one.file) for one in changes])
