"""The tool for processes in the background, and how a call follows one for a while."""

import asyncio
from functools import partial
from typing import Literal

from ethos.sandbox.background import Process
from ethos.text import one_line
from ethos.tools.base import Action, Context, Output, ToolError, tool
from ethos.tools.shell_notes import ending_notes, with_notes

WAIT_SECONDS = 30
MAX_SECONDS = 3600
_PORT_SECONDS = 0.2  # Between two looks for a new port.


@tool()
async def process(
    context: Context, action: Literal["list", "read", "wait", "stop"], id: int = 0, timeout: float | None = None
) -> Action:
    """Manage background commands. read gives new output; wait does too, at exit, a new port or timeout (30)."""
    check_timeout(timeout)
    return Action(partial(_act, context, action, id, timeout or WAIT_SECONDS))


def check_timeout(timeout: float | None) -> None:
    if timeout is not None and not 0 < timeout <= MAX_SECONDS:
        raise ToolError(f"The timeout is in seconds: more than 0 and at most {MAX_SECONDS}.")


async def follow(context: Context, one: Process, seconds: float, *notes: str) -> Output:
    """Wait until it ends, opens a port or has had its time, and report. The notes are for one that still runs."""
    clock = asyncio.get_running_loop().time
    deadline, known = clock() + seconds, set(one.addresses())
    with context.output() as one.follower:
        try:
            while one.running and (left := deadline - clock()) > 0 and known.issuperset(one.addresses()):
                await asyncio.wait([one.work], timeout=min(left, _PORT_SECONDS) if one.online else left)
        finally:
            one.follower = None
    output = one.read()
    await context.room(len(output))
    if one.running:
        return Output(with_notes(output, [f"Process {one.number} is {one.state}.", *notes], "(no new output)"))
    context.heard_of(one)
    finished = one.finished
    hints = ending_notes(one.command, finished, context.access, context.mode, background=True) if finished else []
    return Output(with_notes(output, [one.news, *hints], "(no new output)"), failed=not finished or finished.failed)


async def _act(context: Context, action: str, id: int, seconds: float) -> Output | str:
    known = context.processes
    listing = "\n".join(f"{one.number}: {one.state}: {one_line(one.command)}" for one in known)
    if action == "list":
        return listing or "No processes."
    found = [one for one in known if id in (0, one.number)]
    if len(found) != 1:
        problem = f"You have no process {id}." if id else "Give the id of a process."
        raise ToolError(f"{problem} There are:\n{listing}" if known else f"{problem} There are none.")
    [one] = found
    if action != "stop" or not one.running:
        return await follow(context, one, seconds if action == "wait" else 0)
    if not context.may_stop(one):
        raise ToolError(f"Refused: {one.title} was started with more rights than {context.mode} has.")
    await one.stop("`process` was called to stop it")
    return Output((await follow(context, one, 0)).text)
