"""The slash commands that hand work to others: /spawn, /jobs and /panel."""

import asyncio
import re

from ethos.errors import UsageError
from ethos.history.view import transcript
from ethos.personality.rights import describe_write
from ethos.session import listings
from ethos.session.attachments import attach
from ethos.session.jobs import ask_panel, start_job, stop
from ethos.session.typed import Chat
from ethos.text import one_line


async def spawn(chat: Chat, arguments: str) -> None:
    if len(words := arguments.split(maxsplit=1)) < 2:
        raise UsageError("Say who and what: /spawn ID TASK")
    start(chat, *words)


def start(chat: Chat, target: str, task: str) -> None:
    session = chat.session
    starter = session.agent()
    job = start_job(session.jobs, starter, target, *attach(task, session.runtime))
    if (write := starter.turn.rights.write) is not True:
        chat.screen.line(f"The limit of {starter.role.limits} holds for the job too: {describe_write(write)}.", "dim")
    chat.screen.line(f"Started {job.title}. /jobs shows how it is doing.", "dim")


async def panel(chat: Chat, arguments: str) -> None:
    if not (parts := re.fullmatch(r"([^\s,]+(?:\s*,\s*[^\s,]+)*)\s+([^\s,].*)", arguments, re.DOTALL)):
        raise UsageError("Say who and what: /panel ID,ID QUESTION")
    session, members = chat.session, list(dict.fromkeys(name.strip() for name in parts[1].split(",")))
    await ask_panel(session.jobs, session.agent(), members, *attach(parts[2], session.runtime))


async def jobs(chat: Chat, arguments: str) -> None:
    known = chat.session.jobs
    words = arguments.lower().split()
    if not words:
        rows = [(str(job.number), job.role.label, job.state, one_line(job.message.text, 60)) for job in known]
        return chat.show(listings.table(rows) or ["No jobs. /spawn ID TASK starts one."])
    if words == ["wait"]:
        return await wait(chat)
    job = next((job for job in known if str(job.number) == words[-1]), None)
    if not job or words[:-1] not in ([], ["show"], ["stop"]):
        raise UsageError("That names no job. /jobs lists them, /jobs N shows one and /jobs stop N stops it.")
    if words[0] == "stop":
        await stop([job])
        return chat.show([f"{job.title}: {job.state}."])
    return chat.show([f"{job.title}: {job.state}.", transcript(job.log.live[job.inherited :])])


async def wait(chat: Chat) -> None:
    if running := [job.work for job in chat.session.jobs if not job.work.done()]:
        await asyncio.wait(running)
