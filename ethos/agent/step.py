"""One request to the model: made to fit the window and the budget, streamed, and logged however it ends."""

import asyncio
from collections.abc import Iterator

from ethos.agent.briefing import brief, request_for
from ethos.agent.requests import complete
from ethos.agent.summarise import compact
from ethos.agent.turn import Turn
from ethos.agent.window import cannot_hold
from ethos.errors import UsageError
from ethos.events import Event, Retrying, TextDelta
from ethos.history.compaction import message_start
from ethos.history.entries import Begin, Filled, LeftOut, Setup, Undo, last_index, newest
from ethos.history.images import ways_to_leave_out
from ethos.history.messages import Reply, Text
from ethos.history.view import NO_REPLY, estimate, estimate_request
from ethos.providers.request import Completion, ContextOverflowError, ImageError, Request, TooLargeError

OVERFLOW_ATTEMPTS = 4


async def next_reply(turn: Turn) -> Completion:
    attempts = OVERFLOW_ATTEMPTS
    while True:
        request, tokens = await _fitted_request(turn)
        try:
            completion = await _with_fewer_images(turn, request)
        except TooLargeError:
            attempts -= 1
            if attempts and await compact(turn, turn.composed.overhead):
                continue
            raise
        except ContextOverflowError as error:
            attempts -= 1
            window = error.window or turn.window.tokens
            turn.window.learn(error.window, tokens)
            if attempts and not _cannot_fit(turn, window) and await compact(turn, turn.composed.overhead):
                continue
            raise _too_long(turn, window) or error from None
        await _note_fullness(turn, completion.usage.input + completion.usage.output)
        return completion


async def compact_now(turn: Turn, focus: str) -> str:
    """`/compact`. It is a turn of its own, so that undo takes back this alone. Mail waits on for a message."""
    begin, summary = turn.begin(), ""
    try:
        await _measure(turn)
        summary = await compact(turn, turn.composed.overhead, focus)
    finally:
        if not summary:
            turn.log.append(Undo(begin))
    if not summary:
        raise UsageError("There is nothing to compact yet.")
    await _note_fullness(turn, (await _measure(turn))[1])
    return summary


async def _measure(turn: Turn) -> tuple[Request, int]:
    """The next request and its size in tokens. Also brings the agent's idea of the window up to date."""
    turn.shared.ledger.check(turn.role.model)  # Even asking for the window may connect.
    brief(turn)
    request, live = request_for(turn), turn.log.live
    tokens = counted = turn.composed.overhead + estimate_request(request.messages)
    # The estimate runs low on dense text and leaves out reasoning. The server's last count has neither fault.
    if filled := newest(live, Filled, Setup):
        counted = max(tokens, filled.tokens + estimate(live[last_index(live, Filled) :]))
    await turn.window.find(counted)
    return request, counted if filled and filled.tokens <= (turn.window.tokens or 0) else tokens


async def _note_fullness(turn: Turn, tokens: int) -> None:
    # A small request does not need the window, but a status line does, and the look-up delays no first word now.
    if not turn.who and turn.shared.ledger.watched:
        await turn.window.insist()
    turn.window.used = tokens
    turn.log.append(Filled(turn.role.model.id, tokens, turn.window.tokens))


async def _fitted_request(turn: Turn) -> tuple[Request, int]:
    request, tokens = await _measure(turn)
    overhead = turn.composed.overhead
    crowded = turn.window.is_crowded(tokens - overhead, overhead)
    if crowded and not _cannot_fit(turn, turn.window.tokens) and await compact(turn, overhead):
        return await _measure(turn)
    return request, tokens


def _unread_tokens(turn: Turn) -> int:
    """The size of the user's message, if the model has yet to answer it. No summary may stand in for that."""
    live = turn.log.live
    return 0 if newest(live, Reply, Begin) else estimate(live[message_start(live) :])


def _cannot_fit(turn: Turn, window: int | None) -> bool:
    return cannot_hold(window, _unread_tokens(turn), turn.composed.overhead)


def _too_long(turn: Turn, window: int | None) -> ContextOverflowError | None:
    """The error for a request that compaction could not save, if the user's message is the cause."""
    if (unread := _unread_tokens(turn)) < turn.composed.overhead and not _cannot_fit(turn, window):
        return None
    size = f" of {window:,} tokens" if window else ""
    return ContextOverflowError(
        f"This message, of about {unread:,} tokens, is too long for the context window{size} of {turn.role.model.id}. "
        "Shorten it, or choose a larger model with /model.",
        window,
    )


async def _with_fewer_images(turn: Turn, request: Request) -> Completion:
    """Send the request, and again without some images for as long as the server refuses them."""
    ways: Iterator[LeftOut] | None = None
    before = LeftOut((), 0)
    tried = None
    while True:
        try:
            return await _stream(turn, request)
        except (ImageError, TooLargeError) as error:
            too_many = not isinstance(error, ImageError) or error.too_many
            if not ways:
                before, ways = newest(turn.log.live, LeftOut) or before, ways_to_leave_out(turn.log.live, too_many)
            if not (way := next(ways, None)):
                if tried:  # So the images were not the trouble.
                    turn.log.append(LeftOut(before.images, tried.since))
                raise
            turn.log.append(tried := way)
            count = len(way.images) - len(before.images)
            some = "the oldest image" if too_many else "one image"
            some = some if count == 1 else f"the {count} oldest images" if too_many else f"{count} images"
            cause = f"{request.model.id} refused the request ({error.said}), so {some} will be left out."
            turn.emit(Retrying(cause, 0.0, who=turn.who))
            request = request_for(turn)


async def _stream(turn: Turn, request: Request) -> Completion:
    turn.log.save()
    request = turn.answering.hold(request) if turn.answering else request
    streamed: list[str] = []

    def emit(event: Event) -> None:
        if type(event) is TextDelta:
            streamed.append(event.text)
        elif type(event) is Retrying:
            streamed.clear()
        turn.emit(event)

    try:
        completion = await complete(turn, request, turn.log.live, emit)
    except asyncio.CancelledError:
        if text := "".join(streamed).strip():
            turn.log.append(Reply((Text(turn.mask.hide(f"{text}\n[interrupted by the user]")),)))
        raise
    reply = completion.reply
    turn.log.append(reply if reply.text or reply.calls else NO_REPLY)
    return completion
