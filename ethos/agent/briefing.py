"""Bringing the log up to date with who the agent is now, changing as little of the request as possible."""

from hashlib import blake2b

import msgspec

from ethos.agent.compose import Turn
from ethos.agent.prompts import NO_MODE, memory_section, switch_notice
from ethos.agent.turn import Agent
from ethos.history.entries import Noted, Notice, Setup, Summary, Told, last_index, newest
from ethos.history.view import view
from ethos.memory.notes import digest
from ethos.providers.request import Request
from ethos.text import encodable


def brief(agent: Agent) -> None:
    _set_up(agent)
    _tell(agent)


def request_for(agent: Agent) -> Request:
    turn = agent.turn
    messages = view(agent.log.live, _scope(agent))
    return Request(turn.role.model, turn.system, messages, turn.tools, agent.conversation.log.id + agent.who)


def _set_up(agent: Agent) -> None:
    """Keep the logged memory snapshot for as long as the rest of the request's start holds too."""
    memory, scope = agent.memory, _scope(agent)
    on_disk = digest(memory.read() if memory else "")
    setup = newest(agent.log.live, Setup, Summary)
    if setup and setup.scope == scope:
        if _after_own_notes(agent, setup) == on_disk:
            _use_snapshot(agent, setup.memory)
            if _prefix(agent.turn) == setup.prefix:
                return
        else:
            agent.info("Reloaded MEMORY.md.")
    snapshot = agent.scrub(memory.for_prompt()) if memory else ""
    _use_snapshot(agent, snapshot)
    agent.log.append(Setup(_prefix(agent.turn), scope, snapshot, on_disk))


def _after_own_notes(agent: Agent, setup: Setup) -> str:
    """The digest that the memory has if only this agent has written to it since the snapshot."""
    expected = setup.memory_digest
    for entry in agent.log.live[last_index(agent.log.live, Setup) :]:
        if type(entry) is Noted and entry.before == expected:
            expected = entry.after
    return expected


def _use_snapshot(agent: Agent, snapshot: str) -> None:
    if (section := memory_section(agent.memory, snapshot)) != agent.memory_section:
        agent.memory_section = section


def _tell(agent: Agent) -> None:
    """Append notices for what differs from what the model was last told. A summary is trusted with none of it."""
    live, turn = agent.log.live, agent.turn
    now = Told(turn.role.personality.id, turn.role.scene.name, turn.notice)
    if newest(live, Told, Summary) == now:
        return
    notices = []
    if before := newest(live, Told):
        if before.personality != now.personality:
            notices.append(switch_notice(before.personality, turn.role, turn.rights))
        if before.notice and not now.notice:
            notices.append(NO_MODE)
        if before.scene != now.scene:
            notices.append(turn.role.scene.interlude.strip())
    agent.log.append(*(Notice(text) for text in (*notices, now.notice) if text), now)


def _scope(agent: Agent) -> str:
    return agent.memory.scope if agent.memory else ""


def _prefix(turn: Turn) -> str:
    model = turn.role.model
    start = msgspec.json.encode([model.id, model.api, model.base_url, encodable(turn.system), turn.tools])
    return blake2b(start, digest_size=12).hexdigest()
