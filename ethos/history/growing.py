"""Requests only grow, so what was worked out for the messages of one holds for the start of the next."""

from collections.abc import Callable, Sequence

from ethos.history.entries import last_index
from ethos.history.messages import Message, Reply


def growing[T](convert: Callable[[Sequence[Message]], list[T]]) -> Callable[[Sequence[Message]], list[T]]:
    """Converts only what is new since the last call. Nobody may change the items that it returns.

    `convert` must be pure, and give for the whole what it gives for the two halves of a cut before any reply.
    """
    kept: tuple[list[Message], list[T]] = [], []  # The messages up to the last reply, and what the others came to.

    def convert_new(messages: Sequence[Message]) -> list[T]:
        nonlocal kept
        messages, (start, done) = list(messages), kept
        if messages[: len(start)] != start:
            start, done = [], []
        cut = max(last_index(messages, Reply), 0)
        kept = _, done = messages[: cut + 1], done + convert(messages[max(len(start) - 1, 0) : cut])
        return done + convert(messages[cut:])

    return convert_new
