"""Compaction: having the model summarise the older part of the conversation."""

from ethos.agent.agent import Agent
from ethos.agent.events import Retrying
from ethos.agent.prompts import SUMMARISE
from ethos.history.compaction import cut_point
from ethos.history.entries import Begin, Summary, last_index, last_turn, newest
from ethos.history.messages import User
from ethos.history.view import CHARS_PER_TOKEN, transcript, view
from ethos.providers.request import ContextOverflowError, ModelError, Request
from ethos.text import clip

ASSUMED_WINDOW = 128_000
SMALLEST_PIECE = 1000


async def compact(agent: Agent, overhead: int, focus: str = "") -> str:
    """Log a summary and return it. Returns "" if there is nothing to summarise."""
    live, window = agent.log.live, agent.window or ASSUMED_WINDOW
    room = max(window - overhead, window // 4)
    start = cut_point(live, room)
    if start is None:
        return ""
    agent.info("Compacting the conversation.")
    # The view with no scope has no memory and no reasoning in it, so any personality may read the summary later.
    text = transcript(view(live, None, start))
    summary = await _summarise(agent, text, window, room, focus)
    if start > last_index(live, Begin) and (task := newest(last_turn(live), User)):
        summary += f"\n\nThe user's latest message, which you are working on:\n{clip(task.text, max(room // 2, 200))}"
    agent.log.append(Summary(summary, start))
    return summary


async def _summarise(agent: Agent, text: str, window: int, room: int, focus: str) -> str:
    """Read the text in pieces that fit the window, each with the summary of those before it."""
    longest = int(min(room * 0.2, 6000) * CHARS_PER_TOKEN)
    system = SUMMARISE.format(words=longest // 8) + (f"\nThe user wants it to focus on: {focus}" if focus else "")
    summary, done, size = "", 0, int(window * 0.5 * CHARS_PER_TOKEN)
    while done < len(text):
        so_far = f"The summary so far, to be carried on:\n{summary}\n\n" if summary else ""
        piece = text[done : done + size]
        try:
            summary = clip(await _ask(agent, system, f"{so_far}The conversation:\n{piece}"), max(longest, 200))
        except ContextOverflowError:
            if (size := len(piece) // 2) < SMALLEST_PIECE:
                raise
        else:
            done += len(piece)
    return summary


async def _ask(agent: Agent, system: str, text: str) -> str:
    model, ledger = agent.role.model, agent.conversation.ledger
    ledger.check(model)
    completion = await agent.runtime.clients.complete(
        Request(model, system, [User(text)]),
        lambda _: None,
        lambda cause, seconds: agent.emit(Retrying(cause, seconds, who=agent.who)),
    )
    ledger.record(agent.role.personality.id, model, completion.usage)
    if not completion.reply.text.strip() or completion.stop == "refusal":
        raise ModelError("The model gave no summary, so nothing was compacted. Try again, or try another /model.")
    return completion.reply.text.strip()
