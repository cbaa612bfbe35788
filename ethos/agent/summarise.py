"""Compaction: having the model summarise the older part of the conversation."""

from functools import partial

from ethos.agent.prompts import SUMMARISE
from ethos.agent.turn import Agent
from ethos.events import Retrying
from ethos.history.compaction import cut_point
from ethos.history.entries import Summary, last_index, last_turn, newest
from ethos.history.messages import User
from ethos.history.view import CHARS_PER_TOKEN, estimate, transcript, view
from ethos.providers.request import ContextOverflowError, ModelError, Request
from ethos.text import clip

ASSUMED_WINDOW = 128_000
PIECE_SHARE = 0.5  # Of the window, for the text that one request reads.
SMALLEST_PIECE = 1000  # Characters.
SUMMARY_SHARE = 0.2  # Of the room.
LONGEST_SUMMARY = 6000  # Tokens.


async def compact(agent: Agent, overhead: int, focus: str = "") -> str:
    """Log a summary and return it. Returns "" if there is nothing to summarise."""
    live = agent.log.live
    start = cut_point(live, _room(agent, overhead))
    if start is None:
        return ""
    agent.info("Compacting the conversation.")
    # The view with no scope has no memory and no reasoning in it, so any personality may read the summary later.
    summary = await _summarise(agent, transcript(view(live, None, start)), overhead, agent.scrub(focus))
    if start > last_index(live, User) and (task := newest(last_turn(live), User)):
        words = clip(task.text, max(_room(agent, overhead) // 2, 200))
        summary += f"\n\nThe user's latest message, which you are working on:\n{words}"
    agent.log.append(Summary(summary, start))
    return summary


def learn_window(agent: Agent, error: ContextOverflowError, tokens: int) -> None:
    """The estimate was wrong or the window unknown. Believe the server, and aim below what it refused."""
    learned, model = agent.conversation.learned_windows, agent.role.model.id
    learned[model] = error.window or min(tokens, learned.get(model, tokens))
    agent.window = min(learned[model], agent.window or tokens, tokens)


def _room(agent: Agent, overhead: int) -> int:
    """The tokens that messages may take."""
    window = agent.window or ASSUMED_WINDOW
    return max(window - overhead, window // 4)


async def _summarise(agent: Agent, text: str, overhead: int, focus: str) -> str:
    """Read the text in pieces that fit the window, each with the summary of those before it."""
    summary, done, size = "", 0, len(text)
    while done < len(text):
        size = min(size, int((agent.window or ASSUMED_WINDOW) * PIECE_SHARE * CHARS_PER_TOKEN))
        longest = max(int(min(_room(agent, overhead) * SUMMARY_SHARE, LONGEST_SUMMARY) * CHARS_PER_TOKEN), 200)
        system = SUMMARISE.format(words=longest // 8) + (f"\nThe user wants it to focus on: {focus}" if focus else "")
        so_far = f"The summary so far, to be carried on:\n{clip(summary, longest)}\n\n" if summary else ""
        piece = text[done : done + size]
        message = User(f"{so_far}The conversation:\n{piece}")
        tokens = estimate([User(system), message])
        try:
            summary = clip(await _ask(agent, Request(agent.role.model, system, [message]), tokens), longest)
        except ContextOverflowError as error:
            if (size := len(piece) // 2) < SMALLEST_PIECE:
                raise
            learn_window(agent, error, tokens)
        else:
            done += len(piece)
    return summary


async def _ask(agent: Agent, request: Request, tokens: int) -> str:
    ledger = agent.conversation.ledger
    spend = partial(ledger.record, agent.role.personality.id, request.model)
    async with ledger.allowance(request.model, tokens):
        completion = await agent.runtime.clients.complete(
            request, lambda _: None, lambda cause, seconds: agent.emit(Retrying(cause, seconds, who=agent.who)), spend
        )
        spend(completion.usage)
    if not completion.reply.text.strip() or completion.stop != "done":
        raise ModelError(
            "The model gave no summary, or half of one, so nothing was compacted. Try again or change /model."
        )
    return agent.scrub(completion.reply.text.strip())
