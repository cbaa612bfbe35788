"""From the command line's flags to a session: trust, a model, and the conversation to resume."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, UsageError, attempt
from ethos.events import Ask, Choice, Emit, Info, Pick, nobody
from ethos.history.archive import Stored, locate, stored
from ethos.history.log import Log
from ethos.library.mcp_settings import McpServer
from ethos.personality.definition import find_mode
from ethos.personality.model import Personality, Scene
from ethos.places import Places
from ethos.session import listings
from ethos.session.options import Options
from ethos.session.session import Session
from ethos.session.setup import choose_first_model, offer_trust, report_plugins

OFFERED = 500  # Conversations, in the picker.


class Launch(Struct, frozen=True):
    places: Places
    options: Options
    no_sandbox: bool = False
    latest: bool = False
    resume: str | None = None  # An id, or "" for the picker.
    servers: dict[str, McpServer] = {}  # An editor's, beside those of the settings.


@asynccontextmanager
async def open_session(launch: Launch, emit: Emit, ask: Ask = nobody) -> AsyncIterator[Session]:
    """For the `ethos` command."""
    runtime = Runtime.for_command(launch.places, launch.no_sandbox, launch.servers)
    if not await offer_trust(runtime, emit, ask):
        report_plugins(runtime, emit)
    options, log = launch.options, await _stored_log(launch, ask)
    if log:
        options = await _replace_missing(runtime, options, log, ask)
    if not runtime.has_model(options.model, options.personality, log.active if log else None):
        await choose_first_model(runtime, emit, ask)
    async with aclosing(Session(runtime, options, emit, ask, log)) as session:
        session.warn(*log.remarks if log else ())
        if launch.options.model or launch.options.personality:
            session.release()
        yield session


def embed_session(places: Places, options: Options, emit: Emit, ask: Ask, resume: str = "") -> Session:
    """For another program. It asks nothing on the way."""
    runtime = Runtime(places)
    log = _open_log(places, locate(places.home / "sessions", resume), options.save) if resume else None
    try:
        runtime.has_model(options.model, options.personality, log.active if log else None)
        for problem in [*runtime.loading_problems(), *(log.remarks if log else ())]:
            emit(Info(problem, warning=True))
        session = Session(runtime, options, emit, ask, log)
    except BaseException:
        if log:  # The program goes on, and would keep the lock.
            log.close()
        raise
    if options.model or options.personality:
        session.release()
    return session


async def _stored_log(launch: Launch, ask: Ask) -> Log | None:
    folder, workspace = launch.places.home / "sessions", launch.places.workspace
    if launch.latest:
        return _open_log(launch.places, _held_in(folder, workspace, 1)[0].path, launch.options.save)
    if launch.resume is None:
        return None
    if log := await _find_log(launch.places, launch.resume, ask, save=launch.options.save):
        return log
    raise UsageError("Name the conversation: --resume ID. `ethos sessions` lists them.")


async def resume_within(session: Session, id: str) -> bool:
    """`/resume`. Returns False if the user backed out."""
    if not (log := await _find_log(session.places, id, session.ask, session.log, session.options.save)):
        return False
    try:
        flags = Options(budget=session.options.budget)
        session.take_up(log, await _replace_missing(session.runtime, flags, log, session.ask))
    except BaseException:
        log.close()
        raise
    return True


async def _find_log(places: Places, id: str, ask: Ask, current: Log | None = None, save: bool = True) -> Log | None:
    folder, workspace = places.home / "sessions", places.workspace
    if not id:
        found = _held_in(folder, workspace, OFFERED, current.path if current else None)
        labels = listings.conversations(found, with_workspace=False, with_id=False).split("\n")
        choices = tuple(Choice(one.path.stem, label) for one, label in zip(found, labels, strict=True))
        if not (picked := await ask(Pick("Resume", choices))) and current:
            raise UsageError("Name the conversation: /resume ID. `ethos sessions` lists them.")
        if not (id := picked.text if picked else ""):
            return None
    if (path := locate(folder, id)) == (current and current.path):
        raise UsageError("That is this conversation. /fork goes on in a copy.")
    return _open_log(places, path, save)


def _open_log(places: Places, path: Path, save: bool) -> Log:
    workspace = places.workspace
    log = Log.resume(path) if save else Log.unstored(workspace, path)
    if log.header.workspace != str(workspace):
        log.remarks.append(f"This conversation began in {log.header.workspace}. The workspace is now {workspace}.")
    return log


def _held_in(folder: Path, workspace: Path, most: int, but: Path | None = None) -> list[Stored]:
    if found := list(islice((one for one in stored(folder, workspace=workspace) if one.path != but), most)):
        return found
    which = "other conversation" if but else "conversation"
    raise UsageError(f"No {which} was held in {workspace}. `ethos sessions` lists those held elsewhere.")


async def _replace_missing(runtime: Runtime, options: Options, log: Log, ask: Ask) -> Options:
    """If the conversation's personality, mode or scene is gone, only the user can say what takes its place."""
    library, stored = runtime.library, log.active

    async def choose(kind: str, problem: EthosError, names: list[str]) -> str:
        choices = tuple(Choice(name, name) for name in names)
        if (picked := await ask(Pick(f"Go on with which {kind}?", choices, detail=str(problem)))) and picked.yes:
            return picked.text
        raise UsageError(f"{problem} To resume this conversation, choose with --{kind}.")

    if not stored:
        return options
    problem: object = attempt(lambda: find_mode(library.personalities.get(stored.personality), stored.mode))
    if isinstance(problem, EthosError) and not options.personality:
        usable = [found for found in library.personalities.all().values() if isinstance(found, Personality)]
        names = [name for one in usable for name in [f"{one.id}/{mode.name}" for mode in one.modes] or [one.id]]
        options = replace(options, personality=await choose("personality", problem, names))
    if isinstance(problem := attempt(library.scene, stored.scene), EthosError) and not options.scene:
        names = [name for name, scene in library.scenes().items() if isinstance(scene, Scene) and scene.interlude]
        options = replace(options, scene=await choose("scene", problem, names))
    return options
