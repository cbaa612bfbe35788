"""The slash commands that hand work to others."""

from ethos.errors import UsageError
from ethos.events import Shown
from ethos.history.view import transcript
from ethos.sandbox.background import Process
from ethos.session import listings
from ethos.session.attachments import mentioned
from ethos.session.commands.forms import command
from ethos.session.commands.switching import targets
from ethos.session.delegating import ask_panel, start_job
from ethos.session.jobs import Job
from ethos.session.long_text import show_long
from ethos.session.session import Session
from ethos.text import one_line


def _all(session: Session) -> dict[str, Job | Process]:
    every: list[Job | Process] = [*session.jobs, *session.runtime.started]
    return {str(one.number): one for one in sorted(every, key=lambda one: one.number)}


def _numbers(session: Session) -> dict[str, str]:
    return {number: one.task if isinstance(one, Job) else f"$ {one.command}" for number, one in _all(session).items()}


@command("/spawn ID TASK...", "Start a job in the background", targets)
async def spawn(session: Session, id: str, task: str) -> None:
    start_job(session, id, task, await mentioned(task, session.runtime))


@command("/panel ID,ID QUESTION...", "Ask several personalities at once", targets)
async def panel(session: Session, id_id: str, question: str) -> None:
    members = list(dict.fromkeys(name.strip() for name in id_id.split(",")))
    await ask_panel(session, members, question, await mentioned(question, session.runtime))


@command("/jobs [N]", "List the jobs and processes, or show one", _numbers)
async def jobs(session: Session, n: str) -> None:
    if n:
        await show.run(session, n)
    else:
        tasks = _numbers(session)
        rows = [(number, one.label, one.state, one_line(tasks[number], 60)) for number, one in _all(session).items()]
        session.emit(Shown(listings.table(rows) or "No jobs. /spawn ID TASK starts one."))


@command("/jobs show N", "Show what one has done", _numbers)
async def show(session: Session, n: str) -> None:
    job = _job(session, n)
    done = (
        transcript(job.log.live[job.inherited :]) if isinstance(job, Job) else f"$ {job.command}\n{job.output.text()}"
    )
    await show_long(session, f"{job.title}: {job.state}.\n{done.rstrip()}")


@command("/jobs stop N", "Stop one", _numbers)
async def stop(session: Session, n: str) -> None:
    job = _job(session, n)
    await (session.jobs.stop([job]) if isinstance(job, Job) else job.stop("the user stopped it"))
    session.emit(Shown(f"{job.title}: {job.state}."))


@command("/jobs wait", "Wait for all jobs")
async def wait(session: Session) -> None:
    await session.jobs.wait()


def _job(session: Session, number: str) -> Job | Process:
    if job := _all(session).get(number):
        return job
    raise UsageError(f"'{one_line(number, 40)}' names no job. /jobs lists them.")
