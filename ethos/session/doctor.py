"""What `ethos doctor` checks."""

import asyncio
import time

from ethos import __version__
from ethos.agent.requests import ask_aside
from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, UsageError, attempt
from ethos.events import Emit, Event, Info, Retrying, Shown
from ethos.history.log import Log
from ethos.personality.model import Personality
from ethos.providers.request import ModelError
from ethos.sandbox import backend
from ethos.session.session import Options, Session
from ethos.session.setup import NO_MODEL

ANSWER_SECONDS = 60


async def examine(runtime: Runtime, model: str, emit: Emit) -> bool:
    """Report the findings. Returns whether all is well."""
    library, places = runtime.library, runtime.places
    emit(Shown(f"Ethos {__version__}. Home: {places.home}. Workspace: {places.workspace}."))
    healthy = True
    try:
        await _try_model(runtime, model, emit)
    except EthosError as error:
        healthy = False
        emit(Shown(f"  No answer. {error}", failed=True))

    if sandbox := backend(places.workspace):
        emit(Shown("\n  Not enforced: ".join([f"Sandbox: {sandbox.name}", *sandbox.gaps])))
    else:
        effect = "Read-only modes have no shell, and other modes ask for each command."
        emit(Info(f"Sandbox: none works here. {effect}\n  On Linux, install bubblewrap.", warning=True))

    if attempt(library.trust.pending):
        emit(Info(f"Project: {library.trust.reminder}", warning=True))
    problems = [*library.problems(), *runtime.plugins.problems]
    if isinstance(found := attempt(library.personalities.all), dict):
        loaded = [one for one in found.values() if isinstance(one, Personality)]
        problems += filter(None, map(runtime.model_problem, loaded))
    emit(Shown(f"Files: {len(problems)} broken" if problems else "Files: none broken"))
    for problem in problems:
        emit(Shown(f"  {problem}", failed=True))
    return healthy and not problems


async def _try_model(runtime: Runtime, reference: str, emit: Emit) -> None:
    def give_up(event: Event) -> None:
        if isinstance(event, Retrying) and event.seconds:
            raise ModelError(event.cause)
        if isinstance(event, Info) and event.text in runtime.remarks:
            emit(event)

    try:
        if not runtime.has_model(reference):
            raise UsageError(NO_MODEL)
        turn = Session(runtime, Options(model=reference), give_up, log=Log(runtime.places.workspace)).next_turn()
    except EthosError:
        emit(Shown("Model:"))
        raise
    emit(Shown(f"Model: {turn.role.model}, for {turn.role.label}, on the {turn.role.model.api} API"))
    began = time.monotonic()
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await ask_aside(turn, "Answer in one word.", "Say ok.", most=64)
    except TimeoutError:
        raise ModelError(f"It said nothing in {ANSWER_SECONDS} s.") from None
    emit(Shown(f"  It answers ({time.monotonic() - began:.1f} s)."))
