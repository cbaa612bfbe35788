"""One request to the model: made to fit the window and the budget, streamed, and logged however it ends."""

import asyncio
import sys
from functools import partial

import msgspec

from ethos.agent.briefing import brief, request_for
from ethos.agent.summarise import compact, learn_window
from ethos.agent.turn import Agent
from ethos.errors import UsageError
from ethos.events import Retrying, TextDelta
from ethos.history.compaction import message_start
from ethos.history.entries import Begin, Filled, Setup, last_index, newest, waiting_mail
from ethos.history.messages import Reply, Text
from ethos.history.view import CHARS_PER_TOKEN, NO_REPLY, estimate
from ethos.providers.request import Completion, ContextOverflowError, Request
from ethos.session.undo import abandon
from ethos.text import encodable

FULL = 0.8  # The share of the window at which compaction starts. The rest is for the reply.
OVERFLOW_ATTEMPTS = 4


async def next_reply(agent: Agent) -> Completion:
    attempts = OVERFLOW_ATTEMPTS
    while True:
        request, tokens = await _fitted_request(agent)
        try:
            async with agent.conversation.ledger.allowance(request.model, tokens):
                completion = await _stream(agent, request, tokens)
        except ContextOverflowError as error:
            attempts -= 1
            window = error.window or agent.window
            learn_window(agent, error, tokens)
            if attempts and not _cannot_fit(agent, request, window) and await compact(agent, _overhead(request)):
                continue
            raise _too_long(agent, request, window) or error from None
        await _note_fullness(agent, completion.usage.input + completion.usage.output)
        return completion


async def compact_now(agent: Agent, focus: str) -> str:
    """`/compact`. It is a turn of its own, so that undo takes back this alone. Mail waits on for a message."""
    log, summary = agent.log, ""
    log.append(Begin(), *waiting_mail(log.live))
    try:
        request, _ = await _measure(agent)
        summary = await compact(agent, _overhead(request), focus)
    finally:
        if not summary:
            abandon(log)
    if not summary:
        raise UsageError("There is nothing to compact yet.")
    await _note_fullness(agent, (await _measure(agent))[1])
    return summary


def _overhead(request: Request) -> int:
    """The tokens of a request that no compaction can shrink."""
    return int(len(msgspec.json.encode([encodable(request.system), request.tools])) / CHARS_PER_TOKEN)


async def _measure(agent: Agent) -> tuple[Request, int]:
    """The next request and its size in tokens. Also brings the agent's idea of the window up to date."""
    agent.conversation.ledger.check(agent.role.model)  # Even asking for the window may connect.
    brief(agent)
    request, live = request_for(agent), agent.log.live
    tokens = counted = _overhead(request) + estimate(request.messages)
    # The estimate runs low on dense text and leaves out reasoning. The server's last count has neither fault.
    if filled := newest(live, Filled, Setup):
        counted = max(tokens, filled.tokens + estimate(live[last_index(live, Filled) :]))
    await _find_window(agent, counted)
    return request, counted if filled and filled.tokens <= (agent.window or 0) else tokens


async def _find_window(agent: Agent, tokens: int) -> None:
    model = agent.role.model
    stated = await agent.runtime.clients.context_window(model, tokens)
    agent.window = min(filter(None, (stated, agent.conversation.learned_windows.get(model.id))), default=None)


async def _note_fullness(agent: Agent, tokens: int) -> None:
    # A small request does not need the window, but a status line does, and the look-up delays no first word now.
    if not agent.window and not agent.who and agent.conversation.ledger.watched:
        await _find_window(agent, sys.maxsize)
    agent.log.append(Filled(agent.role.model.id, tokens, agent.window))


async def _fitted_request(agent: Agent) -> tuple[Request, int]:
    request, tokens = await _measure(agent)
    window, overhead = agent.window, _overhead(request)
    # A summary costs requests too, so none is made unless the older messages are a real part of the trouble.
    crowded = window and tokens > window * FULL and tokens - overhead > window * (1 - FULL)
    if crowded and not _cannot_fit(agent, request, window) and await compact(agent, overhead):
        return await _measure(agent)
    return request, tokens


def _unread_tokens(agent: Agent) -> int:
    """The size of the user's message, if the model has yet to answer it. No summary may stand in for that."""
    live = agent.log.live
    return 0 if newest(live, Reply, Begin) else estimate(live[message_start(live) :])


def _cannot_fit(agent: Agent, request: Request, window: int | None) -> bool:
    return bool(
        window and (unread := _unread_tokens(agent)) > window * (1 - FULL) and unread + _overhead(request) > window
    )


def _too_long(agent: Agent, request: Request, window: int | None) -> ContextOverflowError | None:
    """The error for a request that compaction could not save, if the user's message is the cause."""
    if (unread := _unread_tokens(agent)) < _overhead(request) and not _cannot_fit(agent, request, window):
        return None
    size = f" of {window:,} tokens" if window else ""
    return ContextOverflowError(
        f"This message, of about {unread:,} tokens, is too long for the context window{size} of {request.model.id}. "
        "Shorten it, or choose a larger model with /model.",
        window,
    )


async def _stream(agent: Agent, request: Request, tokens: int) -> Completion:
    ledger = agent.conversation.ledger
    spend = partial(ledger.record, agent.role.personality.id, request.model)
    agent.log.save()
    streamed: list[str] = []

    def on_text(text: str) -> None:
        streamed.append(text)
        agent.emit(TextDelta(text, who=agent.who))

    def on_retry(cause: str, seconds: float) -> None:
        streamed.clear()
        ledger.check(request.model, tokens)
        agent.emit(Retrying(cause, seconds, who=agent.who))

    try:
        completion = await agent.runtime.clients.complete(request, on_text, on_retry, spend)
    except asyncio.CancelledError:
        if text := "".join(streamed).strip():
            agent.log.append(Reply((Text(agent.scrub(f"{text}\n[interrupted by the user]")),)))
        raise
    reply = completion.reply
    spend(completion.usage)
    agent.log.append(reply if reply.text or reply.calls else NO_REPLY)
    return completion
