"""Deciding what a summary replaces."""

from collections.abc import Sequence

from ethos.history.entries import Begin, Entry, Notice, Summary, after, last_index, newest
from ethos.history.messages import Reply, User
from ethos.history.view import estimate
from ethos.limits import KEPT_TURNS

KEPT_SHARE = 0.3  # Of the room, for the latest turns.
LAST_TURN_SHARE = 0.6  # Of the room, for the last turn if it is all that stays.


def cut_point(entries: Sequence[Entry], room: int) -> int | None:
    """The index from which entries stay whole, given the tokens that messages may take. None if nothing can go.

    It is never between a call and its result, and falls within a turn only if that turn is too big to keep.
    """
    summary = newest(entries, Summary)
    start = after(entries, summary.through) if summary else 0
    turns, replies, begin = list[int](), [], start
    for index, entry in enumerate(entries[start:], start):
        if type(entry) is Begin:
            begin = index
        elif type(entry) is Reply:
            replies.append(index)
        elif type(entry) is User and turns[-1:] != [begin]:
            turns.append(begin)
    if turns and turns[-1] > max(replies, default=-1):
        # Mail comes again with every message until it is delivered, so too much of it would end the conversation.
        message = message_start(entries)
        if message > max(start, turns[-1] + 1) and estimate(entries[turns[-1] :]) > room * LAST_TURN_SHARE:
            return message
    # Only what has been answered can go: a message is never summarised before the model has read it.
    if not replies:
        return turns[-1] if len(turns) > 1 else None
    later = [index for index in turns[-KEPT_TURNS:] if index > replies[0]]
    for index in later:
        if estimate(entries[index:]) <= room * KEPT_SHARE:
            return index
    if later and (later[-1] > replies[-1] or estimate(entries[later[-1] :]) <= room * LAST_TURN_SHARE):
        return later[-1]
    for index in replies[1:][-KEPT_TURNS:]:
        if estimate(entries[index:]) <= room * KEPT_SHARE:
            return index
    unread = (index for index in range(replies[-1], len(entries)) if type(entries[index]) is User)
    return next(unread, len(entries))  # What the user sent while the turn ran.


def message_start(entries: Sequence[Entry]) -> int:
    """Where the last turn's message and its attachments start: after the mail that was delivered with it."""
    start = max(last_index(entries, Begin), 0) + 1
    while start < len(entries) and isinstance(entry := entries[start], Notice) and entry.mail:
        start += 1
    return start
