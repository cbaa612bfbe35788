"""Compaction: having the model summarise the older part of the conversation."""

from ethos.agent.prompts import SUMMARISE
from ethos.agent.requests import ask_aside
from ethos.agent.turn import Turn
from ethos.history.compaction import cut_point
from ethos.history.entries import Begin, Summary, last_index
from ethos.history.messages import User
from ethos.history.quoting import unquote
from ethos.history.view import estimate, transcript, view
from ethos.limits import CHARS_PER_TOKEN
from ethos.providers.request import ContextOverflowError, ModelError
from ethos.text import clip

SMALLEST_PIECE = 1000  # Characters.
SUMMARY_SHARE = 0.2  # Of the room.
LONGEST_SUMMARY = 6000  # Tokens.


async def compact(turn: Turn, overhead: int, focus: str = "") -> str:
    """Log a summary and return it. Returns "" if there is nothing to summarise."""
    live = turn.log.live
    start = cut_point(live, turn.window.room(overhead))
    if start is None:
        return ""
    turn.info("Compacting the conversation.")
    # The view with no scope has no memory and no reasoning in it, so any personality may read the summary later.
    written = await _summarise(turn, transcript(view(live, None, start)), overhead, turn.mask.hide(focus))
    summary: str = unquote(written)
    # The turn's message, with what the user added while it ran.
    if task := [entry.text for entry in live[last_index(live, Begin) + 1 : start] if type(entry) is User]:
        words = clip("\n\n".join(task), max(turn.window.room(overhead) // 2, 200))
        summary += f"\n\nThe user's latest message, which you are working on:\n{words}"
    turn.log.append(Summary(summary, live[start - 1].id))
    return summary


async def _summarise(turn: Turn, text: str, overhead: int, focus: str) -> str:
    """Read the text in pieces that fit the window, each with the summary of those before it."""
    summary, done, size = "", 0, len(text)
    while done < len(text):
        size = min(size, turn.window.piece_chars)
        longest = max(int(min(turn.window.room(overhead) * SUMMARY_SHARE, LONGEST_SUMMARY) * CHARS_PER_TOKEN), 200)
        system = SUMMARISE.format(words=longest // 8) + (f"\nThe user wants it to focus on: {focus}" if focus else "")
        so_far = f"The summary so far, to be carried on:\n{clip(summary, longest)}\n\n" if summary else ""
        piece = text[done : done + size]
        question = f"{so_far}The conversation:\n{piece}"
        try:
            completion = await ask_aside(turn, system, question)
        except ContextOverflowError as error:
            if (size := len(piece) // 2) < SMALLEST_PIECE:
                raise
            turn.window.learn(error.window, estimate([User(system), User(question)]))
            continue
        if not completion.reply.text.strip() or completion.stop != "done":
            raise ModelError(
                "The model gave no summary, or half of one, so nothing was compacted. Try again or change /model."
            )
        summary, done = clip(turn.mask.hide(completion.reply.text.strip()), longest), done + len(piece)
    return summary
