"""The one gate. Every call of every agent is checked here when it runs, and leaves exactly one truthful result."""

import asyncio

import msgspec

from ethos.agent.context import ToolContext
from ethos.agent.turn import Agent
from ethos.errors import EthosError, suggest
from ethos.events import CallEnded, CallStarted
from ethos.history.entries import Changed, Started
from ethos.history.messages import Call, Result
from ethos.limits import TOOL_RESULT_CHARS
from ethos.personality.rights import Rights
from ethos.providers.models import KEY_MARK
from ethos.text import clip
from ethos.tools.base import Arguments, Output, Review, Tool, ToolError

INTERRUPTED = "Interrupted by the user while it ran. It may have done part of its work."
CROSSED = "a command that ran while a job, a turn or a command of yours was changing files too"


class Admitted(msgspec.Struct, frozen=True):
    tool: Tool
    arguments: Arguments
    review: Review
    under: Rights


async def run_call(agent: Agent, call: Call) -> None:
    """A call that is cancelled before it starts logs nothing: the view then says that it was not started."""
    agent.emit(CallStarted(call.id, call.name, call.arguments, who=agent.who))
    context = ToolContext(agent)
    try:
        admitted = await _admit(agent, context, call)
    except Exception as error:
        return _finish(agent, call, _failure(error))
    agent.log.append(Started(call.id))
    try:
        agent.conversation.log.save()
    except EthosError as error:
        _finish(agent, call, Output(f"Not started. {error}", failed=True))
        raise
    try:
        output = await _run(agent, context, call, admitted)
    except asyncio.CancelledError:
        _finish(agent, call, Output(INTERRUPTED, failed=True))
        raise
    except (Exception, SystemExit) as error:
        output = _failure(error)
    return _finish(agent, call, output)


async def _admit(agent: Agent, context: ToolContext, call: Call, approved: Review | None = None) -> Admitted:
    # The mode or the file may change while the user thinks, so a yes is followed by another look.
    while True:
        turn = agent.turn
        if call.name not in turn.rights.tools:
            why = turn.decided_by.get(call.name)
            hint = f" ({why})." if why else f": there is no such tool.{suggest(call.name, turn.rights.tools)}"
            raise ToolError(f"Refused: {call.name} is not allowed in {turn.role.limits}{hint}")
        if call.problem:
            raise ToolError(f"Not run. {call.problem}")
        tool = agent.around.tools[call.name]
        arguments = tool.parse(call.arguments)
        review = await tool.review(context, arguments)
        if agent.turn.rights != turn.rights:
            continue
        if review.changes and KEY_MARK in review.detail and agent.scrub(review.detail) != review.detail:
            raise ToolError(f"Refused: this would write {KEY_MARK} over a real key. Edit around that line instead.")
        if review == approved or not (review.reason or turn.rights.asks(call.name)):
            return Admitted(tool, arguments, review, turn.rights)
        detail = review.detail or msgspec.json.format(msgspec.json.encode(call.arguments)).decode()
        reason = review.reason or f"{turn.role.limits} asks before {call.name}"
        await context.approve(call.name, msgspec.structs.replace(review, detail=detail, reason=reason))
        approved = review


async def _run(agent: Agent, context: ToolContext, call: Call, admitted: Admitted) -> Output:
    agent.tally.read_outside_content |= admitted.tool.outside
    paths, watched = admitted.review.changes, None
    if paths == ():
        return await admitted.tool.run(context, admitted.arguments)
    slow = asyncio.get_running_loop().call_later(
        2, agent.info, "Taking a snapshot for /undo. The first is the slow one."
    )
    with agent.conversation.writers.writing(agent.tally, paths) as writer:
        try:
            async with agent.runtime.snapshots.watch(paths) as watched:
                slow.cancel()
                if agent.turn.rights != admitted.under:  # A snapshot can take long enough for a change of mode.
                    admitted = await _admit(agent, context, call, admitted.review)
                return await admitted.tool.run(context, admitted.arguments)
        finally:
            slow.cancel()
            if watched:
                others, workspace = writer.others, agent.runtime.places.workspace
                own = [one for one in watched.changes if others is not None and workspace / one.path not in others]
                uncovered = [*watched.uncovered, *([CROSSED] if others is None and watched.changes else [])]
                uncovered += ["what commands on the host did elsewhere"] if admitted.review.on_host else []
                agent.conversation.log.append(Changed(tuple(own), tuple(uncovered), agent.tally.job))


def _failure(error: BaseException) -> Output:
    # A plugin's bug or a full disk is the call's failure, not the conversation's.
    return Output(str(error) if isinstance(error, EthosError) else f"{type(error).__name__}: {error}", failed=True)


def _finish(agent: Agent, call: Call, output: Output) -> None:
    # A window counts tokens and the limit characters, so one result takes at most about a third of a small window.
    limit = min(TOOL_RESULT_CHARS, max(agent.window or TOOL_RESULT_CHARS, 1000))
    text = clip(agent.scrub(output.text), limit) if output.text.strip() else "(no output)"
    agent.log.append(Result(call.id, call.name, text, output.failed, output.images))
    agent.emit(CallEnded(call.id, call.name, text, output.failed, agent.scrub(output.shown), who=agent.who))
