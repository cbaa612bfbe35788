"""The slash commands that hand work to others."""

from ethos.errors import UsageError
from ethos.events import Shown
from ethos.history.view import transcript
from ethos.session import listings
from ethos.session.attachments import mentioned
from ethos.session.commands.forms import command
from ethos.session.commands.switching import targets
from ethos.session.delegating import ask_panel, start_job
from ethos.session.jobs import Job
from ethos.session.session import Session
from ethos.text import one_line


def _numbers(session: Session) -> dict[str, str]:
    return {str(job.number): job.task for job in session.jobs}


@command("/spawn ID TASK...", "Start a job in the background", targets)
async def spawn(session: Session, id: str, task: str) -> None:
    start_job(session, id, task, mentioned(task, session.runtime))


@command("/panel ID,ID QUESTION...", "Ask several personalities at once", targets)
async def panel(session: Session, id_id: str, question: str) -> None:
    members = list(dict.fromkeys(name.strip() for name in id_id.split(",")))
    await ask_panel(session, members, question, mentioned(question, session.runtime))


@command("/jobs [N]", "List the jobs, or show one", _numbers)
async def jobs(session: Session, n: str) -> None:
    if n:
        await show.run(session, n)
    else:
        rows = [(str(job.number), job.label, job.state, one_line(job.task, 60)) for job in session.jobs]
        session.emit(Shown(listings.table(rows) or "No jobs. /spawn ID TASK starts one."))


@command("/jobs show N", "Show what one has done", _numbers)
async def show(session: Session, n: str) -> None:
    job = _job(session, n)
    session.emit(Shown(f"{job.title}: {job.state}.\n{transcript(job.log.live[job.inherited :])}"))


@command("/jobs stop N", "Stop one", _numbers)
async def stop(session: Session, n: str) -> None:
    await session.jobs.stop([job := _job(session, n)])
    session.emit(Shown(f"{job.title}: {job.state}."))


@command("/jobs wait", "Wait for all")
async def wait(session: Session) -> None:
    await session.jobs.wait()


def _job(session: Session, number: str) -> Job:
    if job := next((job for job in session.jobs if str(job.number) == number), None):
        return job
    raise UsageError(f"'{one_line(number, 40)}' names no job. /jobs lists them.")
