"""Sub-agents and workers: the same loop on another personality, with an empty history."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from ethos.agent.role import Role, choose, load_role, split_target
from ethos.agent.shared import Shared
from ethos.agent.turn import Turn
from ethos.errors import EthosError, suggest
from ethos.history.log import Log
from ethos.history.messages import User
from ethos.limits import SPAWNS_PER_TURN
from ethos.personality.definition import find_mode
from ethos.personality.model import Personality
from ethos.providers.keys import require_key
from ethos.text import one_line
from ethos.tools.base import ToolError


def child_role(shared: Shared, parent: Role, personality: Personality, mode: str, keep_model: bool = False) -> Role:
    if personality.worker:
        return Role(personality, find_mode(personality, mode), parent.scene, parent.model)
    runtime, active = shared.runtime, shared.active
    role = load_role(
        runtime.library, choose(active, personality, mode, keep_model), runtime.found_model, parent.model.effort
    )
    require_key(role.model, runtime.library.settings())
    runtime.remark_on_links(personality)
    return replace(role, scene=parent.scene)


async def spawn(run_turn: Callable[[Turn, User], Awaitable[str]], parent: Turn, target: str, task: str) -> str:
    id, mode = split_target(target)
    roster = parent.composed.roster
    personality = next((child for name, child in roster.items() if name.lower() == id.lower()), None)
    if not personality:
        if id in (parent.composed.rights.spawn or ()) and id in parent.runtime.library.personalities.ids():
            parent.runtime.library.personalities.get(id)  # Says how it is broken.
        raise ToolError(f"Refused: {parent.role.limits} may not start {id}.{suggest(id, roster)}")
    role = child_role(parent.shared, parent.role, personality, mode)
    if parent.top.spawns >= SPAWNS_PER_TURN:
        raise ToolError(f"Refused: this turn has used its {SPAWNS_PER_TURN} sub-agents. Do the rest yourself.")
    parent.top.spawns += 1
    who = " > ".join(filter(None, (parent.who, f"{personality.id}#{parent.top.spawns}")))
    for problem in await parent.runtime.start_servers(personality):
        parent.info(problem, warning=True)
    child = Turn(parent.shared, role, Log(parent.runtime.places.workspace), parent.emit, who=who, parent=parent)
    child.info(f"started on {role.model.id}")
    try:
        answer = await run_turn(child, User(task))
    except EthosError as error:
        raise ToolError(f"{who} failed: {error}") from None
    child.info(f"done: {one_line(answer, 80)}")
    return answer
