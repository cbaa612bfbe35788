"""One request to the model: made to fit the window and the budget, streamed, and logged however it ends."""

import asyncio

import msgspec

from ethos.agent.agent import Agent
from ethos.agent.briefing import brief, request_for
from ethos.agent.events import Retrying, TextDelta
from ethos.agent.summarise import compact
from ethos.history.messages import Reply, Text, Usage
from ethos.history.view import CHARS_PER_TOKEN, NO_REPLY, estimate
from ethos.providers.request import Completion, ContextOverflowError, Request

FULL = 0.8  # The share of the window at which compaction starts. The rest is for the reply.
OVERFLOW_ATTEMPTS = 4


async def next_reply(agent: Agent) -> Completion:
    attempts = OVERFLOW_ATTEMPTS
    while True:
        request, tokens = await _fitted_request(agent)
        try:
            return await _stream(agent, request, tokens)
        except ContextOverflowError as error:
            # The estimate was wrong or the window unknown. Believe the server, and aim below what it refused.
            attempts -= 1
            agent.window = min(error.window or tokens, tokens)
            if not attempts or not await compact(agent, overhead(request)):
                raise
            agent.conversation.learned_windows[request.model.id] = error.window or tokens


def overhead(request: Request) -> int:
    """The tokens of a request that no compaction can shrink."""
    return int(len(msgspec.json.encode([request.system, request.tools])) / CHARS_PER_TOKEN)


async def measure(agent: Agent) -> tuple[Request, int]:
    """The next request and its size in tokens. Also brings the agent's idea of the window up to date."""
    brief(agent)
    request = request_for(agent)
    tokens = overhead(request) + estimate(request.messages)
    stated = await agent.runtime.clients.context_window(request.model, tokens)
    agent.window = agent.conversation.learned_windows.get(request.model.id) or stated
    return request, tokens


async def _fitted_request(agent: Agent) -> tuple[Request, int]:
    request, tokens = await measure(agent)
    window = agent.window
    # A summary costs requests too, so none is made unless the messages are a real part of the trouble.
    crowded = window and tokens > window * FULL and tokens - overhead(request) > window * (1 - FULL)
    if crowded and await compact(agent, overhead(request)):
        return await measure(agent)
    return request, tokens


async def _stream(agent: Agent, request: Request, tokens: int) -> Completion:
    ledger, speaker = agent.conversation.ledger, agent.role.personality.id
    ledger.check(request.model)
    agent.log.save()
    streamed: list[str] = []

    def on_text(text: str) -> None:
        streamed.append(text)
        agent.emit(TextDelta(text, who=agent.who))

    def on_retry(cause: str, seconds: float) -> None:
        streamed.clear()
        agent.emit(Retrying(cause, seconds, who=agent.who))

    try:
        completion = await agent.runtime.clients.complete(request, on_text, on_retry)
    except asyncio.CancelledError:
        if text := "".join(streamed).strip():
            agent.log.append(Reply((Text(agent.scrub(f"{text}\n[interrupted by the user]")),)))
            # The server charges for this too, but only says how much at the end.
            ledger.record(speaker, request.model, Usage(tokens, int(len(text) / CHARS_PER_TOKEN)))
        raise
    reply, usage = completion.reply, completion.usage
    ledger.record(speaker, request.model, usage)
    agent.log.append(reply if reply.text or reply.calls else NO_REPLY)
    if not agent.who:
        agent.conversation.fullness = (usage.input + usage.output or tokens), agent.window
    return completion
