"""What Ethos asks, as permission requests. The protocol has no other way to ask that every editor knows."""

import os
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from acp import RequestError, schema
from pydantic import ValidationError

from ethos.editor import calls
from ethos.events import Answer, Approval, Asked, CallStarted, Confirmation, Question
from ethos.personality.model import HAND_OVER
from ethos.text import printable

Request = Callable[[schema.ToolCallUpdate, list[schema.PermissionOption]], Awaitable[schema.RequestPermissionResponse]]
Offer = tuple[schema.PermissionOptionKind, str, Answer]  # With its label, and what choosing it means.

_NO = Answer(False)
_IN_WORDS = Answer(False, "The editor cannot take an answer here. Ask in your reply, and end your turn.")
_YES_OR_NO: dict[str, Offer] = {"allow": ("allow_once", "Yes", Answer(True)), "reject": ("reject_once", "No", _NO)}


async def ask(asked: Asked, request: Request, running: Mapping[str, CallStarted], workspace: Path) -> Answer | None:
    """Pickers get no answer, so their commands list the choices: a client that allows all would take the first."""
    shown = schema.ToolCallUpdate(tool_call_id=f"ask-{os.urandom(4).hex()}", kind="other")
    offers = dict(_YES_OR_NO)
    match asked:
        case Approval():
            _describe(asked, shown, running, workspace)
            if asked.scope is not None:
                label = f"Always allow {asked.tool} {asked.scope}".strip()
                offers["always"] = ("allow_always", label, Answer(True, always=True))
        case Confirmation(text=text, detail=detail):
            shown.title, shown.content = printable(text), [calls.prose(calls.fenced(detail))] if detail else None
        case Question(who=who, text=text, options=options) if options:
            shown.title = printable(calls.labelled(who, text))
            offers = {str(at): ("allow_once", option, Answer(True, option)) for at, option in enumerate(options)}
            offers["reject"] = ("reject_once", "Something else", _IN_WORDS)
        case Question():
            return _IN_WORDS
        case _:
            return None
    return await _choose(request, shown, offers)


def _describe(
    approval: Approval, shown: schema.ToolCallUpdate, running: Mapping[str, CallStarted], workspace: Path
) -> None:
    shown.title = printable(calls.labelled(approval.who, f"{approval.tool}: {approval.reason}"))
    shown.kind = calls.KINDS.get(approval.tool, "other")
    shown.content = [calls.prose(approval.detail if approval.tool == HAND_OVER else calls.fenced(approval.detail))]
    # An approval does not name its call. Among several it stands alone, rather than beside the wrong one.
    found = [id for id, call in running.items() if (call.who, call.tool) == (approval.who, approval.tool)]
    if len(found) == 1:
        call = running[found[0]]
        shown.tool_call_id, shown.raw_input = found[0], call.arguments
        shown.title = f"{calls.title(call)} ({printable(approval.reason)})"
        shown.content = calls.changes(call, workspace, approval.detail) or shown.content


async def _choose(request: Request, shown: schema.ToolCallUpdate, offers: Mapping[str, Offer]) -> Answer:
    options = [
        schema.PermissionOption(option_id=id, kind=kind, name=printable(label))
        for id, (kind, label, _) in offers.items()
    ]
    try:
        outcome = (await request(shown, options)).outcome
    except RequestError, ValidationError, ConnectionError:
        return _NO
    chosen = offers.get(outcome.option_id) if isinstance(outcome, schema.AllowedOutcome) else None
    return chosen[2] if chosen else _NO
