"""What `ethos personality show` prints: the first request of a conversation, made by the code that makes real ones."""

from typing import Any

import msgspec

from ethos.agent.briefing import brief
from ethos.agent.runtime import Runtime
from ethos.agent.turn import Agent
from ethos.providers.models import DEFAULT_MODELS
from ethos.session import listings
from ethos.session.session import Options, Session


async def preview(runtime: Runtime, target: str, scene: str) -> Agent:
    if not runtime.find_model(personality=target):
        runtime.found_model = DEFAULT_MODELS["anthropic"]
    session = Session(runtime, Options(personality=target, scene=scene), lambda _: None)
    await session.start_servers()
    agent = session.agent()
    brief(agent)
    return agent


def as_data(agent: Agent) -> dict[str, Any]:
    turn, personality = agent.turn, agent.role.personality
    return {
        "id": personality.id,
        "name": personality.name,
        "description": personality.description,
        "mode": turn.role.mode.name or None,
        "scene": turn.role.scene.name,
        "model": str(turn.role.model),
        "memoryScope": personality.memory_scope,
        "memoryFile": str(agent.memory.path) if agent.memory else None,
        "system": turn.system,
        "notice": turn.notice,
        "tools": turn.rights.tools,
        "ask": [name for name in turn.rights.tools if turn.rights.asks(name)],
        "write": turn.rights.write,
        "network": turn.rights.network,
        "sandbox": turn.rights.sandbox,
        "spawn": list(turn.roster),
        "toolSpecs": msgspec.to_builtins(turn.tools),
        "sections": msgspec.to_builtins(turn.sections),
        "decidedBy": turn.decided_by,
        "files": [str(file) for file in personality.files],
        "warnings": personality.warnings,
    }


def as_lines(agent: Agent) -> list[str]:
    turn, personality = agent.turn, agent.role.personality
    configs = ", ".join(str(file) for file in personality.files if file.stem.lower() == "config")
    origin = f"{personality.model} in {configs}" if personality.model else "the base model"
    lines = [
        f"{turn.role.label}: {personality.name} ({personality.origin})",
        *([personality.description] if personality.description else []),
        *(f"Warning: {warning}" for warning in personality.warnings),
        f"Model: {turn.role.model} ({origin})",
        f"Memory: {agent.memory.path if agent.memory else 'none'} ({personality.memory_scope})",
        "",
        "Tools:" if turn.tools else "Tools: none",
        *(f"  {line}" for line in listings.tools(turn, with_off=False)),
    ]
    for section in turn.sections:
        lines += ["", f"── system text, from {section.source} ──", section.text]
    if turn.notice:
        lines += ["", f"── notice, from {turn.role.mode.source or personality.toolset.source} ──", turn.notice]
    return lines
