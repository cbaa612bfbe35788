"""A conversation in progress: who is active, how that changes, and running a turn."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.approvals import Approvals
from ethos.agent.role import Role, choose, differences, find_target, load_role
from ethos.agent.runtime import Runtime
from ethos.agent.shared import Shared
from ethos.agent.spending import Total, require_price
from ethos.agent.terms import Terms
from ethos.agent.window import Window
from ethos.errors import EthosError, FileError, UsageError, attempt
from ethos.events import Ask, Confirmation, Emit, Info, Resumed, Switched, nobody
from ethos.history.entries import Active, Begin, Fresh, HandedOver, Undo, newest
from ethos.history.log import Log
from ethos.history.messages import Reply, Result, User
from ethos.history.quoting import unquote
from ethos.masking import Mask
from ethos.personality.definition import find_mode
from ethos.personality.model import BUILTIN_TOOLS, DEFAULT_SCENE, Scene
from ethos.personality.rights import excess, grant, narrow
from ethos.providers.keys import key_mask, require_key
from ethos.providers.request import Model, RejectedError
from ethos.session.jobs import Jobs
from ethos.session.options import Options, first_choice
from ethos.session.waiting import Waiting

# A seam for start-up: the modules that run a turn are imported on first use, after the prompt is on the screen.
if TYPE_CHECKING:
    from ethos.agent.turn import Turn
    from ethos.session.attachments import Attachment

RECAP_MESSAGES = 6


class Status(Struct, frozen=True):
    who: tuple[str, ...]  # Personality and mode, scene, model and memory.
    tokens: int
    window: int | None
    cost: str  # Empty until there is one.
    jobs: int  # With the background processes.


class Session:
    def __init__(
        self, runtime: Runtime, options: Options, emit: Emit, ask: Ask = nobody, log: Log | None = None
    ) -> None:
        self.runtime, self.library, self.places = runtime, runtime.library, runtime.places
        self.options, self.emit, self.ask = options, emit, ask
        runtime.on_remark = self.warn
        self.jobs = Jobs()
        self.waiting = Waiting()
        self.ended = False  # By /exit.
        self.keys = ""  # What /help says of the front end's own keys.
        self.draws_frames = False  # Whether the front end needs the event loop to stay alive on the screen.
        self.earlier_versions: Path | None = None  # Once closed, if it is not saved and has changed files.
        self._unsaved: list[Shared] = []  # Each conversation that it has held, if they are not saved.
        self._running: Turn | None = None
        self._borrowing = False
        self._files = self.library.settings(), self.library.instructions()
        active = first_choice(runtime, options, log.active if log else None)
        self.role = load_role(self.library, active, runtime.found_model)
        self.shared = self._share(active, log)
        if log and log.active and self.role.scene.name != log.active.scene:
            self._require_entry(self.role.scene)
        self._adopt(active, self.role)
        self.warn(*self.role.personality.warnings, *self.role.scene.warnings)

    @property
    def log(self) -> Log:
        return self.shared.log

    @property
    def last_turn(self) -> int:
        """Its id, or 0 if there is none."""
        return begin.id if (begin := self.log.newest(Begin)) else 0

    @property
    def running(self) -> bool:
        return self._running is not None

    @property
    def mask(self) -> Mask:
        return key_mask(self.library.settings(), self.places.workspace)

    @property
    def spent(self) -> Total:
        return self.shared.ledger.total

    def status(self) -> Status:
        window, ledger = Window(self.shared, self.role.model, self.log), self.shared.ledger
        cost = str(ledger.total) if ledger.at_hand and ledger.total.usage.input else ""
        running = self.jobs.running + self.runtime.running_processes
        return Status(self.role.facts, window.used, window.tokens, cost, running)

    def recap(self) -> None:
        """Show where a resumed conversation stood."""
        said = (entry for entry in reversed(self.log.live) if isinstance(entry, (User, Reply)) and entry.text)
        last = [(isinstance(entry, User), unquote(entry.text)) for entry in islice(said, RECAP_MESSAGES)]
        self.emit(Resumed(self.log.id, tuple(reversed(last))))

    @property
    def results(self) -> list[Result]:
        """`/output` numbers them from 1."""
        return self.log.of_kind(Result)

    def call_number(self, id: str) -> int:
        return next((number for number, result in enumerate(self.results, 1) if result.call == id), 0)

    def switch(self, target: str, *, fresh: bool = False, keep_model: bool = False) -> None:
        """Change identity, tools, memory and model together, or raise and change nothing."""
        personality, mode = find_target(self.library, target)
        active = choose(self.shared.active, personality, mode, keep_model)
        self._choose(replace(active, released=active.released and not fresh))
        if fresh:
            self.log.append(Fresh())
        self.warn(*personality.warnings)

    def set_mode(self, name: str) -> None:
        if self._running:
            # The turn goes on with the files that it began with.
            mode = next(mode for mode in self.role.personality.modes if mode.name == name)
            self._adopt(self.shared.active, replace(self.role, mode=mode))
            if self._running.next_role:
                self._running.next_role = self.role
            else:
                self._running.role = self.role
        else:
            self.refresh(replace(self.shared.active, mode=name))

    def next_mode(self) -> None:
        if not self._running:
            self.refresh()
        if names := [mode.name for mode in self.role.personality.modes]:
            self.set_mode(names[(names.index(self.role.mode.name) + 1) % len(names)])

    def set_scene(self, name: str) -> None:
        scene = self.library.scene(name)
        if scene.name != self.role.scene.name:
            self._require_entry(scene)
        self.refresh(replace(self.shared.active, scene=name))
        self.warn(*scene.warnings)
        rights = grant(self.role.personality.toolset, [*BUILTIN_TOOLS, *self.runtime.plugins.tools])
        if missing := excess(narrow(rights, self.role.mode), scene.mode):
            self.warn(f"Scene {scene.name} asks for more than {self.role.label} gives: {', '.join(missing.values())}.")

    def set_model(self, reference: str) -> None:
        self._choose(replace(self.shared.active, reference=reference, chosen=reference))

    @contextmanager
    def borrow(self, target: str, keep_model: bool = False) -> Iterator[None]:
        """Switch for a while. It is not logged as the user's choice, so a crash cannot leave it active."""
        active, role = self.shared.active, self.role
        self._borrowing = True
        try:
            self.switch(target, keep_model=keep_model)
            yield
        finally:
            self._borrowing = False
            self._adopt(replace(active, released=self.shared.active.released), role)

    def can_enter(self, scene: Scene) -> bool:
        return bool(scene.interlude.strip()) or scene.name == DEFAULT_SCENE or not self.last_turn

    def refresh(self, active: Active | None = None) -> None:
        """Apply edits to the files, and say what changed. Raises if what is active is broken."""
        self.runtime.drop_lapsed_plugins()
        active, old = active or self.shared.active, self.role
        personality = self.library.personalities.get(active.personality)
        if personality.model != old.personality.model:
            active = choose(active, personality, active.mode)
        if active.mode == old.mode.name and isinstance(
            gone := attempt(find_mode, personality, active.mode), EthosError
        ):
            raise FileError(old.mode.source, None, f"{gone} Choose again with /personality {personality.id}.")
        role = load_role(self.library, active, self.runtime.found_model, old.model.effort)
        files = self.library.settings(), self.library.instructions()
        changed = differences(old, role)
        changed += ["config.yaml"] * (files[0] != self._files[0])
        changed += sorted({one.path.name for one in {*files[1]} ^ {*self._files[1]}})
        self._files = files
        self._adopt(active, role)
        if changed:
            self.emit(Info(f"Reloaded {', '.join(changed)}."))
            self.warn(*(warning for warning in personality.warnings if warning not in old.personality.warnings))

    def next_turn(self) -> Turn:
        """The turn that would begin now, with the files as they are."""
        from ethos.agent.turn import Turn  # noqa: PLC0415

        self.refresh()
        self.runtime.remark_on_links(self.role.personality)
        return Turn(self.shared, self.role, self.log, self.emit)

    async def start_servers(self) -> None:
        self.warn(*await self.runtime.start_servers(self.role.personality))

    def require_model(self) -> None:
        """Raise what would stop any request: a missing key, or the budget."""
        require_key(self.role.model, self.library.settings())
        self.shared.ledger.check(self.role.model)

    async def require_release(self, *models: Model) -> None:
        """Call it before the history goes to these models. What was said on this machine leaves it only with a yes."""
        if not (remote := self.shared.leaving_for(*models)):
            return
        question = f"This conversation was held with a model on this machine. Send it to {remote}?"
        if not self.options.yes and not ((answer := await self.ask(Confirmation(question))) and answer.yes):
            ways = "" if answer else " Nobody is there to ask: --yes, or naming it with -p or --model, is the yes."
            raise UsageError(
                f"Nothing was sent to {remote}, as this conversation was held on this machine.{ways} "
                "Stay on a local model, or start afresh with /new."
            )
        self._adopt(replace(self.shared.active, released=True), self.role)

    def release(self) -> None:
        """A flag or an API call has named who is active now, which is the yes."""
        if self.shared.leaving_for(self.role.model):
            self._adopt(replace(self.shared.active, released=True), self.role)

    def constrain(self, schema: Mapping[str, Any] | Path | str | None, max_steps: int | None) -> None:
        """Hold what follows to a script's terms. The steps count from now."""
        self.shared.terms = Terms(schema, max_steps)

    async def send(self, text: str, files: Sequence[Attachment] = (), typed: str | None = None) -> str:
        """Run one turn on plain text, and return the answer. Cancel it to stop it; the conversation stays valid.

        `typed` is the user's own part of a text that holds piped input.
        """
        from ethos.agent.loop import run_turn  # noqa: PLC0415
        from ethos.agent.recording import after_a_crash  # noqa: PLC0415
        from ethos.session.attachments import attach, steering  # noqa: PLC0415

        if not text.strip():
            raise UsageError("The message is empty.")
        if self.library.settings().mcp_servers or self._files[0].mcp_servers:  # The last one may have to stop.
            self.refresh()
            await self.start_servers()
        turn, before = self.next_turn(), self.last_turn
        await after_a_crash(turn)
        self.require_model()
        await self.require_release(turn.role.model)
        turn.steering, turn.on_switch = partial(steering, turn, self.waiting), self._hand_over
        turn.answering = self.shared.terms.answering()
        self._running = turn
        try:
            message, attachments = await attach(turn, text, files)
            typed = self._typed_before(text) if typed is None else typed
            answer = await run_turn(turn, replace(message, typed=typed), attachments)
        except RejectedError:
            self.withdraw(before)  # Or it would be refused again with every later message.
            raise
        finally:
            self._running = None
            if turn.id and self.runtime.has_snapshots:
                from ethos.session.changes import count_changes  # noqa: PLC0415

                if changed := await count_changes(self.shared, turn.id):
                    self.emit(changed)
        if problem := attempt(self.log.save):  # The answer is still good, but the user must know that it is not stored.
            self.warn(str(problem))
        return answer

    def withdraw(self, since: int) -> bool:
        """Take back the message that was sent after that turn, if nothing came of it. Returns whether it did."""
        live = self.log.live
        if unanswered := self.last_turn > since and bool(newest(live, User, Begin)) and not newest(live, Reply, Begin):
            self.log.append(Undo(self.last_turn))
        return unanswered

    def start_over(self, log: Log | None = None) -> None:
        """Go on with the same personality, mode, scene and model in a new conversation, or in a copy of this one."""
        self._enter(self.shared.active if log else replace(self.shared.active, released=False), self.role, log)

    def take_up(self, log: Log, options: Options) -> None:
        """Go on with a stored conversation as it was left, or raise and change nothing."""
        active = first_choice(self.runtime, options, log.active)
        self._enter(active, load_role(self.library, active, self.runtime.found_model), log)
        self.warn(*log.remarks)

    async def aclose(self) -> None:
        try:
            await self.jobs.stop()
            if held := [shared for shared in self._unsaved if shared.turns]:
                from ethos.session.unsaved import keep_earlier_versions  # noqa: PLC0415

                self._unsaved = []
                self.earlier_versions = await keep_earlier_versions(held, self.emit)
        finally:
            self.log.close()
            await self.runtime.aclose()

    def announce(self, more: str = "") -> None:
        self.emit(Info(f"Now {' · '.join(self.role.facts)}.{more}"))

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            self.emit(Info(warning, warning=True))

    def _typed_before(self, text: str) -> str | None:
        """Piped input that is sent again after an undo, as by `/retry`, has not become the user's words."""
        undone = (entry for undo in self.log.undone for _, entries in undo for entry in entries)
        return next((one.typed for one in undone if type(one) is User and text.startswith(one.text)), None)

    def _share(self, active: Active, log: Log | None) -> Shared:
        approvals = Approvals(self.ask, yes=self.options.yes, yes_on_host=self.runtime.no_sandbox)
        if not self.options.save:
            self._unsaved.append(Shared(self.runtime, log or Log.unstored(self.places.workspace), approvals, active))
            return self._unsaved[-1]
        return Shared(self.runtime, log or Log(self.places.workspace, self.places.home / "sessions"), approvals, active)

    def _hand_over(self, active: Active, role: Role) -> None:
        if not self._borrowing:
            self.log.append(HandedOver(self.shared.active, role.label))
        self._adopt(active, role)
        self.announce()

    def _enter(self, active: Active, role: Role, log: Log | None) -> None:
        self.log.close()
        self.shared, self.jobs = self._share(active, log), Jobs()
        self._adopt(active, role)

    def _choose(self, active: Active) -> None:
        role = load_role(self.library, active, self.runtime.found_model, self.role.model.effort)
        require_key(role.model, self.library.settings())
        if self.shared.ledger.budget is not None:
            require_price(role.model)
        self._adopt(active, role)

    def _adopt(self, active: Active, role: Role) -> None:
        """The only place where who is active changes. All that can fail has happened before."""
        old, now = _switched(self.role), _switched(role)
        active = replace(active, personality=now.personality, mode=now.mode, scene=now.scene, model=now.model)
        self.role, self.shared.active = role, active
        self.shared.ledger.budget = self._files[0].budget if active.budget is None else active.budget
        if active != self.log.active and not self._borrowing:
            self.log.append(active)
        if now != old:
            self.emit(now)

    def _require_entry(self, scene: Scene) -> None:
        if not self.can_enter(scene):
            raise UsageError(
                f"Scene {scene.name} has no interlude, so it can only start a conversation. Try /new first."
            )


def _switched(role: Role) -> Switched:
    return Switched(role.personality.id, role.mode.name, role.scene.name, str(role.model))
