"""One agent's work on one message. The main agent, a sub-agent, a worker and a job differ in role, log and ceiling."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ethos.agent.compose import Ceiling, Composition, Surroundings, compose
from ethos.agent.instructions import showable
from ethos.agent.machine import head_file
from ethos.agent.prompts import Section
from ethos.agent.role import Role
from ethos.agent.shared import Shared
from ethos.agent.window import Window
from ethos.errors import LimitError, attempt
from ethos.events import Emit, Info
from ethos.history.entries import Active, Begin, Entry, Outside
from ethos.history.log import Log
from ethos.personality.model import Personality
from ethos.personality.rights import matches
from ethos.providers.keys import key_mask
from ethos.providers.models import on_this_machine
from ethos.sandbox import backend
from ethos.sandbox.output import cut_and_save
from ethos.sandbox.spare import Spare
from ethos.text import encodable
from ethos.tools.builtin import TOOLS

if TYPE_CHECKING:
    from ethos.agent.answering import Answering


class Turn:
    """Made from the files as they are when it begins. What lasts is in the log."""

    def __init__(
        self,
        shared: Shared,
        role: Role,
        log: Log,
        emit: Emit,
        *,
        who: str = "",
        parent: Turn | None = None,
        ceiling: Ceiling | None = None,
    ) -> None:
        self.shared, self.runtime = shared, shared.runtime
        self.log, self.emit, self.who, self.parent = log, emit, who, parent
        self.settings = self.runtime.library.settings()
        self.mask = key_mask(self.settings, self.runtime.places.workspace)
        self.mask.search()
        self.git_head = head_file(self.runtime.places.workspace)
        self.become(role)
        # The session sets these three for the main agent.
        self.answering: Answering | None = None
        self.steering: Callable[[], Awaitable[Sequence[Entry]]] | None = None  # What the user has sent meanwhile.
        self.on_switch: Callable[[Active, Role], None] = lambda *_: None
        self.editing = asyncio.Lock()  # Edits in one reply may build on each other.
        self.spare = Spare()
        self.waited_below = 0.0  # In this step, the longest that a step of one of its sub-agents waited.
        self._ceiling = ceiling
        self._composed: Composition | None = None
        self._composed_from: tuple[object, ...] = ()

        # The top turn, which the user or a job began, keeps these for all the sub-agents below it.
        self.top: Turn = parent.top if parent else self
        self.stopped: LimitError | None = None  # Met by any of them, it ends them all.
        self.task: asyncio.Task[object] | None = None
        self.id = 0  # That of its Begin in the conversation's log.
        self.spawns = self.steps = 0
        self.rule_paths: tuple[tuple[Path, ...], tuple[Path, ...]] | None = None

    def become(self, role: Role) -> None:
        self.role = role  # Also replaced by itself, when the user changes mode in mid-turn.
        self.next_role: Role | None = None  # After a hand-over. The reply's other calls are still this role's.
        self.around = self._surroundings()
        self.window = Window(self.shared, role.model, self.log)
        self.memory = self.runtime.memories.of(role.personality)
        self.scope = self.memory.scope if self.memory else ""
        self.memory_section: Section | None = None

    @property
    def composed(self) -> Composition:
        """Always current: narrowing this agent, or any above it, holds from the next look."""
        above = self.parent.composed if self.parent else None
        inputs = (self.role, self.memory_section, above)
        if not self._composed or any(new is not old for new, old in zip(inputs, self._composed_from, strict=True)):
            ceiling = above.below() if above else self._ceiling
            self._composed, self._composed_from = compose(self.role, self.memory_section, self.around, ceiling), inputs
        return self._composed

    def begin(self) -> int:
        borrowed = self.role.label if not self.who and self.shared.active != self.shared.log.active else ""
        here = encodable(str(self.runtime.places.workspace))
        moved = "" if here == self.log.header.workspace else here
        id = self.log.append(Begin(int(time.time()), self.scope, on_this_machine(self.role.model), borrowed, moved))
        self.id = self.id or id  # A job has had its own since the user started it.
        if self.log is self.shared.log:
            self.shared.turns.append(id)
        return id

    def info(self, text: str, warning: bool = False) -> None:
        self.emit(Info(text, warning, who=self.who))

    def fit(self, text: str) -> str:
        """A result or mail, masked and no longer than one result may be. What is cut is saved in the memory scope."""
        return cut_and_save(self.mask.hide(text), self.window.result_chars, self.scope, self.runtime.places.workspace)

    def lineage(self) -> Iterator[Turn]:
        """Itself and those above it. Their tasks come down to it, and what it finds goes up in its report."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    @property
    def has_outside(self) -> bool:
        """Whether web or MCP content is in its view. A summary of it counts."""
        return any(turn.log.places(Outside) for turn in self.lineage())

    def note_outside(self) -> None:
        for turn in self.lineage():
            if not turn.log.places(Outside):
                turn.log.append(Outside())

    def _surroundings(self) -> Surroundings:
        runtime, personality = self.runtime, self.role.personality
        library, workspace = runtime.library, runtime.places.workspace
        # A worker is the scene's to know, and `spawn` reports a broken personality if it is asked for.
        named = {name for level in (personality.toolset, *personality.modes) for name in level.spawn or ()}
        peers = {name: attempt(library.personalities.get, name) for name in named}
        return Surroundings(
            workspace,
            self.shared.log.header.date,
            showable(library.standing_instructions(), runtime, self.mask),
            TOOLS | runtime.added_tools(self.settings),
            library.skills(personality) if matches("skill", personality.toolset.tools or ()) else (),
            {name: peer for name, peer in peers.items() if isinstance(peer, Personality)},
            has_sandbox=lambda: backend(workspace) is not None,
            no_sandbox=runtime.no_sandbox,
        )


def rehearsal(shared: Shared, role: Role) -> Turn:
    """A turn on a copy of the log, so that nothing counts as said to the model or shown to the user."""
    return Turn(shared, role, Log(shared.runtime.places.workspace, live=shared.log.live), lambda _: None)
