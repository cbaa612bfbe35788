"""Bringing the log up to date with who the agent is now, changing as little of the request as possible."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from ethos.agent.compose import Composition
from ethos.agent.instructions import deeper_notices
from ethos.agent.machine import branch
from ethos.agent.prompts import BRANCH, NO_BRANCH, NO_MODE, memory_section, switch_notice
from ethos.agent.turn import Turn
from ethos.history.entries import Noted, Notice, Setup, Summary, Told
from ethos.memory.notes import digest
from ethos.providers.models import on_this_machine
from ethos.providers.request import Request


def brief(turn: Turn) -> None:
    _set_up(turn)
    _tell(turn)
    if "read_file" in turn.composed.rights.tools:
        known, room = turn.around.instructions, turn.window.result_chars
        if notices := list(deeper_notices(turn.log.live, known, turn.runtime, turn.mask, room)):
            turn.log.append(*notices)


def request_for(turn: Turn) -> Request:
    composed = turn.composed
    messages = turn.log.view(turn.scope)
    system = turn.mask.hide(composed.system)
    return Request(composed.role.model, system, messages, composed.tools, turn.shared.log.id + turn.who)


def _set_up(turn: Turn) -> None:
    """Keep the logged memory snapshot for as long as the rest of the request's start holds too."""
    memory, scope = turn.memory, turn.scope
    on_disk = digest(memory.read() if memory else "")
    setup = turn.log.newest(Setup, Summary)
    if setup and setup.scope == scope:
        if _after_own_notes(turn, setup) == on_disk:
            _use_snapshot(turn, setup.memory)
            if turn.composed.prefix == setup.prefix:
                return
        else:
            turn.info("Reloaded MEMORY.md.")
    snapshot = turn.mask.hide(memory.for_prompt()) if memory else ""
    _use_snapshot(turn, snapshot)
    turn.log.append(Setup(turn.composed.prefix, scope, snapshot, on_disk, on_this_machine(turn.role.model)))


def _after_own_notes(turn: Turn, setup: Setup) -> str:
    """The digest that the memory has if only this agent has written to it since the snapshot."""
    expected = setup.memory_digest
    for entry in turn.log.of_kind(Noted):
        if entry.id > setup.id and entry.before == expected:
            expected = entry.after
    return expected


def _use_snapshot(turn: Turn, snapshot: str) -> None:
    if (section := memory_section(turn.memory, snapshot)) != turn.memory_section:
        turn.memory_section = section


def _tell(turn: Turn) -> None:
    """Append notices for what differs from what the model was last told. A summary is trusted with none of it."""
    composed = turn.composed
    now = Told(composed.role.personality.id, composed.role.scene.name, composed.notice, *_when_and_where(turn))
    if (told := turn.log.newest(Told, Summary)) and replace(told, id=0) == now:
        return
    before = turn.log.newest(Told)
    same_role = told and replace(told, id=0, date=now.date, branch=now.branch) == now
    notices = [] if same_role else [Notice(text) for text in _role_notices(composed, before, now) if text]
    if now.date != (before.date if before else "") or (now.date and not told):
        notices.append(Notice(f"Today is {time.strftime('%Y-%m-%d')}."))
    if now.branch != (before.branch if before else "") or (now.branch and not told):
        notices.append(Notice(BRANCH, now.branch) if now.branch else Notice(NO_BRANCH))
    turn.log.append(*notices, now)


def _when_and_where(turn: Turn) -> tuple[str, str]:
    if turn.role.personality.skip_default_prompt:
        return "", ""
    today, tools = time.strftime("%Y-%m-%d"), turn.composed.rights.tools
    at_work = "read_file" in tools or "run_shell" in tools
    return "" if today == turn.around.date else today, turn.mask.hide(branch(turn.git_head)) if at_work else ""


def _role_notices(composed: Composition, before: Told | None, now: Told) -> Iterator[str]:
    if before:
        if before.personality != now.personality:
            yield switch_notice(before.personality, composed.role, composed.rights)
        if before.notice and not now.notice:
            yield NO_MODE
        if before.scene != now.scene:
            yield composed.role.scene.interlude.strip()
    yield now.notice
