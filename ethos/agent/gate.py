"""The one gate. Every call of every agent is checked here when it runs, and leaves exactly one truthful result."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from ethos.agent.context import ToolContext
from ethos.agent.recording import collect, guarded_in, owner, report_remarks, repository
from ethos.agent.review import review
from ethos.agent.seen import BLIND_TOOLS, note_peek
from ethos.agent.turn import Turn
from ethos.errors import EthosError, suggest
from ethos.events import CallEnded, CallStarted
from ethos.history.entries import Changed, Started
from ethos.history.messages import Call, Result
from ethos.history.quoting import unquote
from ethos.threads import in_background
from ethos.tools.arguments import as_meant
from ethos.tools.base import Action, Output, ToolError
from ethos.tools.misses import MissError

INTERRUPTED = "Interrupted by the user while it ran. It may have done part of its work."
ON_THE_HOST = "what commands on the host did outside the workspace"
SLOW_SECONDS = 1


async def run_call(turn: Turn, call: Call, spawn: Callable[[str, str], Awaitable[str]]) -> None:
    """A call that is cancelled before it starts logs nothing: the view then says that it was not started."""
    schema = tool.spec.parameters if (tool := turn.around.tools.get(call.name)) else {}
    call = replace(call, arguments=unquote(as_meant(call.arguments, schema)))
    context = ToolContext(turn, call, spawn)
    turn.emit(CallStarted(call.id, call.name, call.arguments, who=turn.who))
    try:
        action = await _admit(turn, context, call)
    except Exception as error:
        return _finish(turn, call, _failure(error))
    turn.log.append(Started(call.id))
    try:
        turn.shared.log.save()
    except EthosError as error:
        _finish(turn, call, Output(f"Not started. {error}", failed=True))
        raise
    try:
        output = await _run(turn, context, call, action)
    except asyncio.CancelledError:
        so_far = f" Its output so far:\n{printed}" if (printed := context.printed().rstrip()) else ""
        _finish(turn, call, Output(INTERRUPTED + so_far, failed=True))
        raise
    except (Exception, SystemExit) as error:
        output = _failure(error)
    return _finish(turn, call, output)


async def _admit(turn: Turn, context: ToolContext, call: Call, approved: Action | None = None) -> Action:
    # The mode or the file may change while the user thinks, so a yes is followed by another look.
    while True:
        rights, limits = turn.composed.rights, turn.role.limits
        if call.name not in rights.tools:
            why = turn.composed.decided_by.get(call.name)
            hint = f" ({why})." if why else f": there is no such tool.{suggest(call.name, rights.tools)}"
            raise ToolError(f"Refused: {call.name} is not allowed in {limits}{hint}")
        if call.problem:
            raise ToolError(f"Not run. {call.problem}")
        action = _guard(turn, await _with_hint(turn, turn.around.tools[call.name].prepare(context, call.arguments)))
        if turn.composed.rights != rights:
            continue
        if not (action.reason or rights.asks(call.name)) or (approved and action.says_the_same(approved)):
            return action
        await context.approve(
            _detail(call, action), action.reason or f"{limits} asks before {call.name}", action.scope, action.on_host
        )
        approved = action


async def _run(turn: Turn, context: ToolContext, call: Call, action: Action) -> Output | str:
    if turn.around.tools[call.name].outside:
        turn.note_outside()
    if call.name not in BLIND_TOOLS:
        note_peek(turn.log)
    shared, id, waived = turn.shared, turn.top.id, False
    while action.changes != ():
        rights, paths, output = turn.composed.rights, action.changes, None
        started = shared.log.append()
        slow = asyncio.get_running_loop().call_later(SLOW_SECONDS, turn.info, "Saving the workspace for /undo.")
        try:
            online = action.online or action.on_host
            async with turn.runtime.snapshots.watch(owner(shared, id), paths or repository(shared), online) as watch:
                slow.cancel()
                if turn.composed.rights == rights and (waived or not watch.gaps) and watch.blind != context.reviewed:
                    if uncovered := (*watch.gaps, *[ON_THE_HOST] * action.on_host):
                        shared.log.append(Changed((), uncovered, id))
                    output = await _outcome(turn, action)
        finally:
            slow.cancel()
            collect(shared, id)
            report_remarks(turn)
        if output is not None:
            if paths is None:
                await review(turn, context, started, _detail(call, action), online)
            if action.on_host:
                await context.ran_on_host(action.scope)
            return output
        # No question is put while a call is watched: what the user does meanwhile would be taken for its doing.
        if watch.gaps and not waived:
            await context.waive_undo(_detail(call, action), watch.gaps)
            waived = True
        context.reviewed = not watch.blind
        action = await _admit(turn, context, call, action)
    return await _outcome(turn, action)


async def _outcome(turn: Turn, action: Action) -> Output | str:
    """A call that fails may have changed files all the same."""
    try:
        return await _with_hint(turn, action.run())
    except (Exception, SystemExit) as error:
        return _failure(error)


async def _with_hint[T](turn: Turn, work: Awaitable[T]) -> T:
    """A failure says what the call nearly hit, as far as the agent could have looked that up unasked."""
    try:
        return await work
    except MissError as miss:
        rights = turn.composed.rights
        unasked = [name for name in rights.tools if not rights.asks(name)]
        raise ToolError(f"{miss}{await in_background(partial(miss.hint, unasked))}") from None


def _guard(turn: Turn, action: Action) -> Action:
    for path in action.changes or ():
        if kind := guarded_in(turn).kind(str(path)):
            return replace(action, reason=f"{path.name} is {kind}", scope=f"on {path}")
    return action


def _detail(call: Call, action: Action) -> str:
    return action.detail or msgspec.json.format(msgspec.json.encode(call.arguments)).decode()


def _failure(error: BaseException) -> Output:
    # A plugin's bug or a full disk is the call's failure, not the conversation's.
    return Output(str(error) if isinstance(error, EthosError) else f"{type(error).__name__}: {error}", failed=True)


def _finish(turn: Turn, call: Call, output: Output | str) -> None:
    output = Output(output) if isinstance(output, str) else output
    text = turn.fit(output.text) if output.text.strip() else "(no output)"
    turn.log.append(Result(call.id, call.name, text, output.failed, output.images))
    turn.emit(CallEnded(call.id, call.name, text, output.failed, turn.mask.hide(output.shown), who=turn.who))
