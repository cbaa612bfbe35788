"""Every request to a model goes through here, so each is held to the budget, paid for and reported."""

from ethos.agent.turn import Turn
from ethos.events import Emit, ReasoningDelta, Retrying, TextDelta, Used, only
from ethos.history.messages import Usage, User
from ethos.history.quoting import unfinished_tag, unquote
from ethos.history.view import estimate
from ethos.providers.request import Completion, Request
from ethos.text import Pieces


async def complete(turn: Turn, request: Request, tokens: int, emit: Emit, payer: str = "") -> Completion:
    """`tokens` is the size of the prompt."""
    ledger, model, who = turn.shared.ledger, request.model, turn.who
    said = Pieces(unquote, unfinished_tag, lambda text: emit(TextDelta(text, who=who)))

    def spend(usage: Usage) -> None:
        ledger.record(payer or turn.role.personality.id, model, usage)
        emit(Used(model.id, usage, who=who))

    def on_retry(cause: str, seconds: float) -> None:
        said.flush()
        ledger.check(model, tokens)
        emit(Retrying(cause, seconds, who=who))

    async with ledger.allowance(model, tokens):
        with said as on_text:
            completion = await turn.runtime.clients.complete(
                request, on_text, on_retry, spend, lambda text: emit(ReasoningDelta(text, who=who))
            )
        spend(completion.usage)
    return completion


async def ask_aside(turn: Turn, system: str, text: str, payer: str = "", most: int | None = None) -> Completion:
    """One question that is no part of the conversation, such as for a summary or a verdict."""
    request = Request(turn.role.model, system, [User(text)], max_output=most)
    return await complete(turn, request, estimate([User(system), User(text)]), only(turn.emit, Retrying, Used), payer)
