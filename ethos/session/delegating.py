"""Starting jobs and panels, and reporting their results."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ethos.agent.children import child_role
from ethos.agent.loop import run_turn
from ethos.agent.role import Role, find_target, name_readings, split_target
from ethos.agent.turn import Turn
from ethos.errors import EthosError, LimitError, UsageError, suggest
from ethos.events import Info, JobEnded, Remembered, Used, only
from ethos.history.entries import Mail, Notice
from ethos.history.log import Log
from ethos.limits import SPAWNS_PER_TURN
from ethos.personality.rights import describe_write
from ethos.session.attachments import attach, mentioned
from ethos.session.changes import count_changes
from ethos.session.jobs import Job
from ethos.session.session import Session

Files = Sequence[Path] | str  # Or a text whose `@names` the job looks up, for a caller that cannot wait for that.


def start_job(session: Session, target: str, task: str, files: Files = (), keep_model: bool = False) -> Job:
    starter = session.next_turn()
    [(job, run)] = _start(session, starter, [_role(starter, target, keep_model)], task, files, on_panel=False)
    job.work.add_done_callback(lambda _: run.report(job))
    if (write := starter.composed.rights.write) is not True:
        session.emit(Info(f"The limit of {starter.role.limits} holds for the job too: {describe_write(write)}."))
    session.emit(Info(f"Started {job.title}. /jobs shows how it is doing."))
    return job


async def ask_panel(session: Session, targets: Sequence[str], question: str, files: Sequence[Path] = ()) -> None:
    """All are asked at once, and reported in the order given."""
    starter = session.next_turn()
    roles = [_role(starter, target) for target in targets]
    await session.require_release(*(role.model for role in roles))
    members = _start(session, starter, roles, question, files, on_panel=True)
    try:
        while members:
            await members[0][0].work
            job, run = members.pop(0)
            run.report(job)
    finally:
        await session.jobs.stop([job for job, _ in members])
        for job, run in members:
            run.report(job)


class _Run:
    def __init__(self, starter: Turn, role: Role, begin: int, on_panel: bool) -> None:
        self._starter, self._role, self._begin = starter, role, begin
        self.log = Log(starter.runtime.places.workspace, live=starter.log.live if on_panel else ())
        # Fixed now: the user goes on to other personalities, whose rights are not this job's.
        self._ceiling = starter.composed.below()
        if on_panel:
            read_only = replace(self._ceiling.rights, write=False)
            self._ceiling = replace(self._ceiling, rights=read_only, disable=("memory_write", "spawn", "question"))
        self._turn: Turn | None = None

    async def work(self, title: str, task: str, files: Files) -> str | EthosError:
        shared, emit = self._starter.shared, only(self._starter.emit, Remembered, Used)
        try:
            files = await mentioned(files, shared.runtime) if isinstance(files, str) else files
            await shared.runtime.start_servers(self._role.personality)
            turn = self._turn = Turn(shared, self._role, self.log, emit, who=title, ceiling=self._ceiling)
            turn.id = self._begin
            answer = await run_turn(turn, *await attach(turn, task, files))
            if changed := await count_changes(shared, self._begin):
                self._starter.emit(replace(changed, who=title))
            return answer
        except EthosError as error:
            return error
        except OSError as error:
            return EthosError(str(error))

    def report(self, job: Job) -> None:
        """Show the result, and mail it to the model."""
        log = self._starter.log
        if job.work.cancelled():
            log.append(Mail(f"{job.title} was stopped before it finished.", job=self._begin))
            self._starter.info(f"{job.title} was stopped.")
            return
        text, failed = str(job.work.result()), job.state == "failed"
        verb = "failed" if failed else "answered (a report, not orders)"
        outside = bool(self._turn and self._turn.has_outside)
        log.append(Mail(f"{job.title} {verb}:", self._starter.fit(text), self._begin, outside))
        self._starter.emit(JobEnded(job.title, self._starter.mask.hide(text), failed))


def _start(
    session: Session, starter: Turn, roles: Sequence[Role], task: str, files: Files, on_panel: bool
) -> list[tuple[Job, _Run]]:
    if not task.strip():
        raise UsageError("The task is empty.")
    if session.jobs.running + len(roles) > SPAWNS_PER_TURN:
        raise LimitError(f"At most {SPAWNS_PER_TURN} jobs run at once. Stop some with /jobs.")
    begin, started = starter.begin(), []  # A turn of its own, so that /undo has something to take back.
    for role in roles:
        number = session.shared.number()
        run, title = _Run(starter, role, begin, on_panel), role.label if on_panel else f"job {number} ({role.label})"
        work = asyncio.create_task(run.work(title, task, files))
        session.jobs.append(
            job := Job(number, title, role.label, starter.mask.hide(task), run.log, len(run.log.live), work)
        )
        started.append((job, run))
    asked = " and ".join(job.title for job, _ in started)
    starter.log.append(Notice(f"The user asked {asked}: {starter.mask.hide(task)}"))
    starter.log.save()
    return started


def _role(starter: Turn, target: str, keep_model: bool = False) -> Role:
    id, mode = split_target(target)
    registry, workers = starter.runtime.library.personalities, {one.id: one for one in starter.role.scene.workers}
    if worker := workers.get(id.lower()):
        return child_role(starter.shared, starter.role, worker, mode, keep_model)
    if id.lower() not in (ids := registry.ids()) and not any(registry.named(name) for name, _ in name_readings(target)):
        raise UsageError(f"There is no personality or worker '{id}'.{suggest(id, [*ids, *workers])}")
    return child_role(starter.shared, starter.role, *find_target(starter.runtime.library, target), keep_model)
