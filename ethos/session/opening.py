"""From the command line's flags to a session: trust, a model, and the conversation to resume."""

from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, UsageError, attempt
from ethos.events import Emit
from ethos.history.log import Log
from ethos.history.messages import Reply, User
from ethos.library.registry import find_mode
from ethos.personality.model import Personality, Scene
from ethos.providers.models import DEFAULT_MODELS, LOCAL_DEFAULT
from ethos.providers.request import Model
from ethos.session import listings
from ethos.session.listings import Choice
from ethos.session.session import Options, Session
from ethos.terminal.screen import Screen
from ethos.text import clip
from ethos.threads import in_background

if TYPE_CHECKING:
    from ethos.terminal.dialogs import Dialogs

NO_MODEL = f"""\
No model is set up. Do one of these, or run `ethos` in a terminal to be guided:
  set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY
  start Ollama
  run a model inside Ethos: --model {LOCAL_DEFAULT}"""


class Launch(Struct, frozen=True):
    options: Options
    no_sandbox: bool = False
    latest: bool = False
    resume: str | None = None  # An id, or "" for the picker.


async def open_session(
    runtime: Runtime, launch: Launch, emit: Emit, screen: Screen, dialogs: "Dialogs | None"
) -> Session:
    if not await offer_trust(runtime, screen, dialogs):
        report_plugins(runtime, screen)
    options, log = launch.options, await _stored_log(runtime, launch, dialogs)
    if log:
        options = await _replace_missing(runtime, options, log, screen, dialogs)
    if not runtime.find_model(options.model, options.personality, log.active if log else None):
        await _first_run(runtime, screen, dialogs)
    session = Session(runtime, options, emit, dialogs.ask if dialogs else None, log)
    for remark in log.remarks if log else ():
        screen.line(remark, "warning")
    return session


def recap(log: Log, screen: Screen) -> None:
    """The last exchanges of a resumed conversation."""
    said = (entry for entry in reversed(log.live) if isinstance(entry, (User, Reply)) and entry.text)
    screen.line(f"Resumed {log.id}.", "dim")
    for entry in reversed(list(islice(said, 6))):
        screen.line(f"> {clip(entry.text, 600)}" if isinstance(entry, User) else clip(entry.text, 1500), "dim")


async def offer_trust(runtime: Runtime, screen: Screen, dialogs: "Dialogs | None") -> bool:
    """Show what an untrusted project would add, once for each state of it. Returns whether it was trusted now."""
    trust = runtime.library.trust
    account = trust.pending()
    if not account or account == runtime.offered_trust:
        return False
    runtime.offered_trust = account
    if dialogs:
        screen.line(account)
    if not (dialogs and await dialogs.confirm("Trust this project's files?")):
        screen.line(f"{runtime.places.project} is not trusted, so it does not apply. See `ethos trust`.", "warning")
        return False
    trust.grant()
    runtime.load_plugins()
    report_plugins(runtime, screen)
    return True


def report_plugins(runtime: Runtime, screen: Screen) -> None:
    for problem in runtime.plugins.problems:
        screen.line(str(problem), "warning")


async def fetch_model(model: Model, screen: Screen, dialogs: "Dialogs | None", yes: bool) -> None:
    if model.provider != "local":
        return
    from ethos.providers import local

    if wanted := local.needs_download(model):
        if not (yes or (dialogs and await dialogs.confirm(f"Download {wanted}?"))):
            raise EthosError(f"{model.id} is not on this machine. Say yes to the download, pass --yes, or use /model.")
        screen.line(f"Downloading {wanted}.", "dim")
        with screen.lent():
            await in_background(lambda: local.download(model))


async def _first_run(runtime: Runtime, screen: Screen, dialogs: "Dialogs | None") -> None:
    if not dialogs:
        raise UsageError(NO_MODEL)
    screen.line("Ethos needs a model. It found no provider key and no running Ollama.")
    choices = [
        Choice("local", "Run Qwen3.5 4B on this machine (no key; a 2.7 GB download)"),
        *(Choice(provider, f"Enter a key for {provider}") for provider in DEFAULT_MODELS),
    ]
    library, provider = runtime.library, await dialogs.pick("Model", choices)
    if provider == "local":
        await fetch_model(Model("local", LOCAL_DEFAULT.removeprefix("local/"), "chat"), screen, dialogs, yes=False)
        library.save_model(LOCAL_DEFAULT)
    elif provider and (key := await dialogs.text(f"Key for {provider}: ", secret=True)):
        library.save_provider(provider, key)
        library.save_model(DEFAULT_MODELS[provider])
    else:
        raise UsageError(NO_MODEL)
    screen.line(f"Saved in {runtime.places.home / 'config.yaml'}.", "dim")


async def _stored_log(runtime: Runtime, launch: Launch, dialogs: "Dialogs | None") -> Log | None:
    if not launch.latest and launch.resume is None:
        return None
    from ethos.history.archive import locate, stored

    folder, workspace = runtime.places.home / "sessions", runtime.places.workspace
    if launch.resume:
        log = Log.resume(locate(folder, launch.resume))
        if log.header.workspace != str(workspace):
            log.remarks.append(f"This conversation began in {log.header.workspace}. The workspace is now {workspace}.")
        return log
    found = list(islice(stored(folder, workspace=workspace), 1 if launch.latest else 500))
    if not found:
        raise UsageError(f"No conversation was held in {workspace}. `ethos sessions` lists those held elsewhere.")
    if launch.latest:
        return Log.resume(found[0].path)
    choices = [
        Choice(one.path.stem, label) for one, label in zip(found, listings.conversations(found, False), strict=True)
    ]
    if not (id := dialogs and await dialogs.pick("Resume", choices)):
        raise UsageError("Name the conversation: --resume ID. `ethos sessions` lists them.")
    return Log.resume(locate(folder, id))


async def _replace_missing(
    runtime: Runtime, options: Options, log: Log, screen: Screen, dialogs: "Dialogs | None"
) -> Options:
    """If the conversation's personality, mode or scene is gone, only the user can say what takes its place."""
    library, stored = runtime.library, log.active

    async def choose(kind: str, problem: EthosError, names: list[str]) -> str:
        if dialogs:
            screen.line(str(problem), "warning")
            if name := await dialogs.pick(f"Go on with which {kind}?", [Choice(name, name) for name in names]):
                return name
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
