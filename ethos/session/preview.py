"""What `ethos personality show` prints: the first request of a conversation, made by the code that makes real ones."""

from typing import Any

import msgspec

from ethos.agent.briefing import brief
from ethos.agent.runtime import Runtime
from ethos.agent.turn import Turn
from ethos.providers.models import DEFAULT_MODELS
from ethos.session import listings
from ethos.session.options import Options
from ethos.session.session import Session


async def preview(runtime: Runtime, target: str, scene: str) -> Turn:
    if not runtime.has_model(target=target):
        runtime.found_model = DEFAULT_MODELS["anthropic"]
    session = Session(runtime, Options(personality=target, scene=scene), lambda _: None)
    await session.start_servers()
    turn = session.next_turn()
    brief(turn)
    return turn


def _warnings(turn: Turn) -> tuple[str, ...]:
    return *turn.role.personality.warnings, *turn.role.scene.warnings, *turn.runtime.remarks


def as_data(turn: Turn) -> dict[str, Any]:
    composed, personality = turn.composed, turn.role.personality
    return {
        "id": personality.id,
        "name": personality.name,
        "description": personality.description,
        "author": personality.author or None,
        "version": personality.version or None,
        "mode": composed.role.mode.name or None,
        "scene": composed.role.scene.name,
        "model": str(composed.role.model),
        "memoryScope": personality.memory_scope,
        "memoryFile": str(turn.memory.path) if turn.memory else None,
        "system": composed.system,
        "notice": composed.notice,
        "tools": composed.rights.tools,
        "ask": [name for name in composed.rights.tools if composed.rights.asks(name)],
        "write": composed.rights.write,
        "read": composed.rights.read,
        "env": composed.rights.env,
        "network": composed.rights.network,
        "sandbox": composed.rights.sandbox,
        "spawn": list(composed.roster),
        "toolSpecs": msgspec.to_builtins(composed.tools),
        "sections": msgspec.to_builtins(composed.sections),
        "decidedBy": composed.decided_by,
        "files": [str(file) for file in personality.files],
        "warnings": _warnings(turn),
    }


def as_lines(turn: Turn) -> list[str]:
    composed, personality = turn.composed, turn.role.personality
    configs = ", ".join(str(file) for file in personality.files if file.stem.lower() == "config")
    origin = f"{personality.model} in {configs}" if personality.model else "the base model"
    lines = [
        f"{composed.role.label}: {personality.name} ({personality.origin})",
        *([personality.description] if personality.description else []),
        *([f"Author: {personality.author}"] if personality.author else []),
        *([f"Version: {personality.version}"] if personality.version else []),
        *(f"Warning: {warning}" for warning in _warnings(turn)),
        f"Model: {composed.role.model} ({origin})",
        f"Memory: {turn.memory.path if turn.memory else 'none'} ({personality.memory_scope})",
        "",
        "Tools:" if composed.tools else "Tools: none",
        *(f"  {line}" for line in listings.tools(composed, with_off=False).split("\n")),
    ]
    for section in composed.sections:
        lines += ["", f"── system text, from {section.source} ──", section.text]
    if composed.notice:
        lines += ["", f"── notice, from {composed.role.mode.source or personality.toolset.source} ──", composed.notice]
    return lines
