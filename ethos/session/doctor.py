"""What `ethos doctor` checks."""

import asyncio
import time

from ethos import __version__
from ethos.agent.briefing import brief, request_for
from ethos.agent.requests import complete
from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, UsageError, attempt
from ethos.events import Emit, Event, Info, Retrying, Shown
from ethos.history.log import Log
from ethos.history.messages import User
from ethos.personality.model import Personality
from ethos.providers.models import on_this_machine
from ethos.providers.request import ModelError
from ethos.sandbox import backend
from ethos.session.options import Options
from ethos.session.session import Session
from ethos.session.setup import NO_MODEL

ANSWER_SECONDS = 60
LOCAL_FACTOR = 5  # A CPU may need minutes to read the tools.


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

    if attempt(library.trust.pending, True):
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
        if isinstance(event, Retrying):
            emit(Shown(f"  {event.cause}"))
        if isinstance(event, Info) and event.warning:
            emit(event)

    try:
        if not runtime.has_model(reference):
            raise UsageError(NO_MODEL)
        session = Session(runtime, Options(model=reference), give_up, log=Log(runtime.places.workspace))
        await session.start_servers()
        turn = session.next_turn()
    except EthosError:
        emit(Shown("Model:"))
        raise
    emit(Shown(f"Model: {turn.role.model}, for {turn.role.label}, on the {turn.role.model.api} API"))
    turn.begin()
    brief(turn)
    turn.log.append(User("Say ok."))
    request, began = request_for(turn), time.monotonic()
    seconds = ANSWER_SECONDS * (LOCAL_FACTOR if on_this_machine(request.model) else 1)
    try:
        async with asyncio.timeout(seconds):
            await complete(turn, request, (), give_up)  # A call that it makes is not run.
    except TimeoutError:
        raise ModelError(f"It said nothing in {seconds} s.") from None
    emit(Shown(f"  It answers ({time.monotonic() - began:.1f} s)."))
    if request.tools:
        lacks = await runtime.clients.lacks(request)
        how = "none, as it takes no JSON schema either" if "schema" in lacks else "described in its prompt"
        emit(Shown(f"  Tools: {how if 'tools' in lacks else 'its own'}."))
