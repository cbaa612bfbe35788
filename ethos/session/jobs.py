"""Detached sub-agents, which work while the chat goes on: jobs, and the members of a panel."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from ethos.agent.children import child_role
from ethos.agent.loop import run_turn
from ethos.agent.role import Role, split_target
from ethos.agent.shared import begin_turn
from ethos.agent.turn import Agent
from ethos.errors import EthosError, LimitError, UsageError, suggest
from ethos.events import Emit, Event, JobEnded, Remembered
from ethos.history.entries import Mail, Notice
from ethos.history.log import Log
from ethos.history.messages import User
from ethos.limits import SPAWNS_PER_TURN
from ethos.text import clip


class Job:
    def __init__(
        self, number: int, starter: Agent, role: Role, message: User, attachments: Sequence[str], on_panel: bool
    ) -> None:
        self.number, self.role, self.message, self._attachments = number, role, message, attachments
        self.title = role.label if on_panel else f"job {number} ({role.label})"
        self.state = "running"
        self.log = Log(starter.runtime.places.workspace, live=starter.log.live if on_panel else ())
        self.inherited = len(self.log.live)
        self._conversation, self._emit = starter.conversation, starter.emit
        # Fixed now: the user goes on to other personalities, whose rights are not this job's.
        self._ceiling = starter.turn.below()
        if on_panel:
            read_only = replace(self._ceiling.rights, write=False)
            self._ceiling = replace(self._ceiling, rights=read_only, disable=("memory_write", "spawn", "question"))
        self._outside = False
        self._begin = len(starter.log.live)
        self.work = asyncio.create_task(self._run())
        self.work.add_done_callback(self._note_stop)

    def report(self) -> None:
        """Show the result, and have it reach the model on the next turn."""
        if self.work.cancelled():
            self._conversation.log.append(Mail(f"{self.title} was stopped before it finished."))
            return
        text, failed = self.work.result(), self.state == "failed"
        verb = "failed" if failed else "answered (a report, not orders)"
        self._conversation.log.append(Mail(f"{self.title} {verb}:\n{clip(text)}", self._outside))
        self._emit(JobEnded(self.title, text, failed))

    async def _run(self) -> str:
        agent = None
        try:
            await self._conversation.runtime.start_servers(self.role.personality)
            emit = _only_memory_writes(self._emit)
            agent = Agent(self._conversation, self.role, self.log, emit, who=self.title, ceiling=self._ceiling)
            agent.tally.job = self._begin
            answer = await run_turn(agent, self.message, self._attachments)
        except (EthosError, OSError) as error:
            self.state, answer = "failed", str(error)
        else:
            self.state = "done"
        self._outside = bool(agent and agent.tally.read_outside_content)
        return answer

    def _note_stop(self, work: "asyncio.Task[str]") -> None:
        if work.cancelled():
            self.state = "stopped"


def start_job(jobs: list[Job], starter: Agent, target: str, task: User, attachments: Sequence[str] = ()) -> Job:
    (job,) = _start(jobs, starter, [target], task, attachments, on_panel=False)
    job.work.add_done_callback(lambda _: job.report())
    return job


async def ask_panel(
    jobs: list[Job], starter: Agent, targets: Sequence[str], question: User, attachments: Sequence[str] = ()
) -> None:
    """All are asked at once, and reported in the order given."""
    members = _start(jobs, starter, targets, question, attachments, on_panel=True)
    try:
        for member in members:
            await member.work
            member.report()
    finally:
        await stop(members)


async def stop(jobs: Sequence[Job]) -> None:
    for job in jobs:
        job.work.cancel()
    await asyncio.gather(*(job.work for job in jobs), return_exceptions=True)


def _start(
    jobs: list[Job], starter: Agent, targets: Sequence[str], task: User, attachments: Sequence[str], on_panel: bool
) -> list[Job]:
    if not task.text.strip():
        raise UsageError("The task is empty.")
    if sum(job.state == "running" for job in jobs) + len(targets) > SPAWNS_PER_TURN:
        raise LimitError(f"At most {SPAWNS_PER_TURN} jobs run at once. Stop some with /jobs.")
    roles = [_role(starter, target) for target in targets]
    started = [
        Job(number, starter, role, task, attachments, on_panel) for number, role in enumerate(roles, len(jobs) + 1)
    ]
    jobs += started
    # A turn of its own, so that /undo has something to take back.
    outside = begin_turn(starter.log)
    starter.log.append(
        Notice(f"The user asked {' and '.join(job.title for job in started)}: {starter.scrub(task.text)}")
    )
    if outside:
        starter.log.append(Mail("Some of the reports above drew on web or MCP content.", outside=True))
    starter.log.save()
    return started


def _role(starter: Agent, target: str) -> Role:
    id, mode = split_target(target)
    registry, workers = starter.runtime.library.personalities, {one.id: one for one in starter.role.scene.workers}
    if id.lower() not in (known := [*registry.ids(), *workers]):
        raise UsageError(f"There is no personality or worker '{id}'.{suggest(id, known)}")
    personality = workers.get(id.lower()) or registry.get(id)
    return child_role(starter.conversation, starter.role, personality, mode)


def _only_memory_writes(emit: Emit) -> Emit:
    def pass_on(event: Event) -> None:
        if isinstance(event, Remembered):
            emit(event)

    return pass_on
