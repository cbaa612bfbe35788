"""The one gate. Every call of every agent is checked here when it runs, and leaves exactly one truthful result."""

import asyncio

import msgspec

from ethos.agent.agent import Agent
from ethos.agent.context import ToolContext
from ethos.agent.events import CallEnded, CallStarted
from ethos.errors import EthosError, suggest
from ethos.history.entries import Changed, Started
from ethos.history.messages import Call, Result
from ethos.limits import TOOL_RESULT_CHARS
from ethos.text import clip
from ethos.tools.base import Arguments, Output, Review, Tool, ToolError

INTERRUPTED = "Interrupted by the user while it ran. It may have done part of its work."


async def run_call(agent: Agent, call: Call) -> None:
    """A call that is cancelled before it starts logs nothing: the view then says that it was not started."""
    agent.emit(CallStarted(call.id, call.name, call.arguments, who=agent.who))
    context = ToolContext(agent)
    try:
        tool, arguments, review = await _admit(agent, context, call)
    except Exception as error:
        return _finish(agent, call, _failure(error))
    agent.log.append(Started(call.id))
    try:
        agent.conversation.log.save()
    except EthosError as error:
        _finish(agent, call, Output(f"Not started. {error}", failed=True))
        raise
    try:
        output = await _run(agent, context, tool, arguments, review)
    except asyncio.CancelledError:
        _finish(agent, call, Output(INTERRUPTED, failed=True))
        raise
    except (Exception, SystemExit) as error:
        output = _failure(error)
    return _finish(agent, call, output)


async def _admit(agent: Agent, context: ToolContext, call: Call) -> tuple[Tool, Arguments, Review]:
    approved = None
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
        if review == approved or not (review.reason or turn.rights.asks(call.name)):
            return tool, arguments, review
        detail = review.detail or msgspec.json.format(msgspec.json.encode(call.arguments)).decode()
        reason = review.reason or f"{turn.role.limits} asks before {call.name}"
        await context.approve(call.name, msgspec.structs.replace(review, detail=detail, reason=reason))
        approved = review


async def _run(agent: Agent, context: ToolContext, tool: Tool, arguments: Arguments, review: Review) -> Output:
    agent.tally.read_outside_content |= tool.outside
    if review.changes == ():
        return await tool.run(context, arguments)
    watched = None
    try:
        async with agent.runtime.snapshots.watch(review.changes) as watched:
            return await tool.run(context, arguments)
    finally:
        if watched:
            uncovered = [*watched.uncovered, *(["what commands on the host did elsewhere"] if review.on_host else [])]
            agent.conversation.log.append(Changed(tuple(watched.changes), tuple(uncovered)))


def _failure(error: BaseException) -> Output:
    # A plugin's bug or a full disk is the call's failure, not the conversation's.
    return Output(str(error) if isinstance(error, EthosError) else f"{type(error).__name__}: {error}", failed=True)


def _finish(agent: Agent, call: Call, output: Output) -> None:
    # A window counts tokens and the limit characters, so one result takes at most about a third of a small window.
    limit = min(TOOL_RESULT_CHARS, max(agent.window or TOOL_RESULT_CHARS, 1000))
    text = clip(agent.scrub(output.text), limit) if output.text.strip() else "(no output)"
    agent.log.append(Result(call.id, call.name, text, output.failed, output.images))
    agent.emit(CallEnded(call.id, call.name, text, output.failed, agent.scrub(output.shown), who=agent.who))
