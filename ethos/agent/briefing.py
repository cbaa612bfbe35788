"""Bringing the log up to date with who the agent is now, changing as little of the request as possible."""

from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from ethos.agent.compose import Composition
from ethos.agent.prompts import NO_MODE, memory_section, switch_notice
from ethos.agent.turn import Turn
from ethos.history.entries import Noted, Notice, Setup, Summary, Told, last_index, newest
from ethos.history.view import view
from ethos.memory.notes import digest
from ethos.providers.models import on_this_machine
from ethos.providers.request import Request
from ethos.text import encodable


def brief(turn: Turn) -> None:
    _set_up(turn)
    _tell(turn)


def request_for(turn: Turn) -> Request:
    composed = turn.composed
    messages = view(turn.log.live, turn.scope)
    system = turn.mask.hide(composed.system)
    return Request(composed.role.model, system, messages, composed.tools, turn.shared.log.id + turn.who)


def _set_up(turn: Turn) -> None:
    """Keep the logged memory snapshot for as long as the rest of the request's start holds too."""
    memory, scope = turn.memory, turn.scope
    on_disk = digest(memory.read() if memory else "")
    setup = newest(turn.log.live, Setup, Summary)
    if setup and setup.scope == scope:
        if _after_own_notes(turn, setup) == on_disk:
            _use_snapshot(turn, setup.memory)
            if _prefix(turn.composed) == setup.prefix:
                return
        else:
            turn.info("Reloaded MEMORY.md.")
    snapshot = turn.mask.hide(memory.for_prompt()) if memory else ""
    _use_snapshot(turn, snapshot)
    turn.log.append(Setup(_prefix(turn.composed), scope, snapshot, on_disk, on_this_machine(turn.role.model)))


def _after_own_notes(turn: Turn, setup: Setup) -> str:
    """The digest that the memory has if only this agent has written to it since the snapshot."""
    expected = setup.memory_digest
    for entry in turn.log.live[last_index(turn.log.live, Setup) :]:
        if type(entry) is Noted and entry.before == expected:
            expected = entry.after
    return expected


def _use_snapshot(turn: Turn, snapshot: str) -> None:
    if (section := memory_section(turn.memory, snapshot)) != turn.memory_section:
        turn.memory_section = section


def _tell(turn: Turn) -> None:
    """Append notices for what differs from what the model was last told. A summary is trusted with none of it."""
    live, composed = turn.log.live, turn.composed
    now = Told(composed.role.personality.id, composed.role.scene.name, composed.notice)
    if (told := newest(live, Told, Summary)) and replace(told, id=0) == now:
        return
    notices = []
    if before := newest(live, Told):
        if before.personality != now.personality:
            notices.append(switch_notice(before.personality, composed.role, composed.rights))
        if before.notice and not now.notice:
            notices.append(NO_MODE)
        if before.scene != now.scene:
            notices.append(composed.role.scene.interlude.strip())
    turn.log.append(*(Notice(text) for text in (*notices, now.notice) if text), now)


def _prefix(composed: Composition) -> str:
    model = composed.role.model
    start = msgspec.json.encode([model.id, model.api, model.base_url, encodable(composed.system), composed.tools])
    return blake2b(start, digest_size=12).hexdigest()
