"""Asking the model for a draft as JSON. The answer is outside text, whatever the schema told the server."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from ethos.agent.requests import ask_aside
from ethos.agent.turn import Turn
from ethos.errors import EthosError, UsageError
from ethos.events import Progress
from ethos.history.quoting import quote, unquote
from ethos.text import clip, one_line, printable

ATTEMPTS = 3
DRAFT_CHARS = 50_000
TEXT = {"type": "string"}


def object_of(**properties: object) -> dict[str, Any]:
    """A schema in the strict form that every API takes."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


async def ask_for_draft[D, T](
    turn: Turn, system: str, question: str, schema: dict[str, Any], kind: type[D], accept: Callable[[D], T]
) -> T:
    """`accept` raises a UsageError for what is wrong with a draft. Both the user and the model are told."""
    again = ""
    for number in range(1, ATTEMPTS + 1):
        turn.emit(Progress("Drafting"))
        completion = await ask_aside(turn, system, turn.mask.hide(question + again), schema=schema)
        try:
            if completion.stop == "length":
                raise UsageError("It was cut off. Keep it short.")
            draft = _read(completion.reply.text, kind)
            for text in _texts(msgspec.to_builtins(draft)):
                if printable(text) != text.replace("\r\n", "\n"):
                    raise UsageError("It holds control characters.")
                if turn.mask.finds(text) or turn.mask.marks_in(text):
                    raise UsageError("It holds a secret, or the mark that stands for one.")
            return accept(draft)
        except UsageError as error:
            problem = turn.mask.hide(one_line(str(error), 400))
        turn.info(f"Draft {number} of {ATTEMPTS} cannot be used. {problem}", warning=True)
        last = quote(clip(completion.reply.text, 4000))
        again = f"\n\nYour last answer was:\n{last}\n\nIt cannot be used. {problem} Answer again, with the JSON alone."
    raise EthosError(f"{turn.role.model.id} gave no usable draft, so nothing was written. Try again, or another model.")


def _read[D](answer: str, kind: type[D]) -> D:
    """The first object of the right shape, whatever fence or chatter is around it."""
    answer, problem = answer[:DRAFT_CHARS], ""
    for start in list(re.finditer(r'\{\s*"', answer))[:20]:
        with suppress(json.JSONDecodeError, RecursionError):
            value, _ = json.JSONDecoder(strict=False).raw_decode(answer, start.start())
            try:
                return msgspec.convert(unquote(value), kind)
            except (msgspec.ValidationError, UnicodeError) as error:
                problem = problem or f"{error}."
    raise UsageError(problem or "It is not a valid JSON object.")


def _texts(value: object) -> list[str]:
    if isinstance(value, dict | list | tuple):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item)]
    return [value] if isinstance(value, str) else []
