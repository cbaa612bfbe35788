"""One agent: the main one, a sub-agent, a worker or a job. They differ only in role, log and ceiling."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from ethos.agent.compose import Ceiling, Turn, compose
from ethos.agent.prompts import Section
from ethos.agent.role import Role
from ethos.agent.shared import Conversation
from ethos.events import Emit, Info
from ethos.files import Stamp
from ethos.history.log import Log
from ethos.providers.models import scrub, secrets


class Tally:
    """What one turn of the user's has done so far, shared by all the agents that work on it."""

    def __init__(self) -> None:
        self.task: asyncio.Task[object] | None = None
        self.job: int | None = None  # For a job, where its turn begins in the conversation's log.
        self.spawns = 0
        self.read_outside_content = False
        self.rule_paths: tuple[tuple[Path, ...], tuple[Path, ...]] | None = None


class Agent:
    """Made anew for each turn, from the files as they are then. What lasts is in the log."""

    def __init__(
        self,
        conversation: Conversation,
        role: Role,
        log: Log,
        emit: Emit,
        *,
        who: str = "",
        parent: "Agent | None" = None,
        ceiling: Ceiling | None = None,
    ) -> None:
        self.conversation = conversation
        self.runtime = conversation.runtime
        self.role = role  # Replaced when the user changes mode in mid-turn.
        self.log = log
        self.emit = emit
        self.who = who
        self.parent = parent
        self.tally: Tally = parent.tally if parent else Tally()
        self.settings = self.runtime.library.settings()
        self._secrets = secrets(self.settings)
        around = self.runtime.surroundings(role.personality, conversation.log.header.date)
        self.around = replace(around, instructions=self.scrub(around.instructions))
        self.memory = self.runtime.memories.of(role.personality)
        self.seen: dict[Path, Stamp] = conversation.seen if log is conversation.log else {}
        self.memory_section: Section | None = None
        self.window: int | None = None
        self._ceiling = ceiling
        self._turn: Turn | None = None
        self._composed_from: tuple[object, ...] = ()

    @property
    def turn(self) -> Turn:
        """Always current: narrowing this agent, or any above it, holds from the next look."""
        above = self.parent.turn if self.parent else None
        inputs = (self.role, self.memory_section, above)
        if self._turn is None or any(new is not old for new, old in zip(inputs, self._composed_from, strict=True)):
            ceiling = above.below() if above else self._ceiling
            self._turn, self._composed_from = compose(self.role, self.memory_section, self.around, ceiling), inputs
        return self._turn

    def info(self, text: str, warning: bool = False) -> None:
        self.emit(Info(text, warning, who=self.who))

    def scrub(self, text: str) -> str:
        """All outside text passes here on its way to a log, a model or the screen."""
        return scrub(text, self._secrets)
