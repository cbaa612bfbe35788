"""What `ethos doctor` checks."""

import asyncio
import sys
import time

from ethos import __version__
from ethos.agent.role import load_role
from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, UsageError, attempt
from ethos.history.messages import User
from ethos.personality.model import Personality
from ethos.providers.request import ModelError, Request
from ethos.sandbox import backend
from ethos.session.opening import NO_MODEL
from ethos.session.session import Options, first_choice
from ethos.terminal.screen import Screen

ANSWER_SECONDS = 60


async def examine(runtime: Runtime, model: str) -> bool:
    """Print the findings. Returns whether all is well."""
    screen, library = Screen(sys.stdout), runtime.library
    screen.line(f"Ethos {__version__}. Home: {runtime.places.home}. Workspace: {runtime.places.workspace}.")
    healthy = True
    try:
        await _try_model(runtime, model, screen)
    except EthosError as error:
        healthy = False
        screen.line(f"  No answer. {error}", "error")

    if sandbox := backend():
        screen.line(f"Sandbox: {sandbox.name}")
        for gap in sandbox.gaps:
            screen.line(f"  Not enforced: {gap}")
    else:
        screen.line(
            "Sandbox: none works here. Read-only modes have no shell, and other modes ask for each command.", "warning"
        )
        screen.line("  On Linux, install bubblewrap.")

    if attempt(library.trust.pending):
        screen.line(f"Project: {runtime.places.project} is not trusted. See `ethos trust`.", "warning")
    problems = [*library.problems(), *runtime.plugins.problems]
    if isinstance(found := attempt(library.personalities.all), dict):
        loaded = [one for one in found.values() if isinstance(one, Personality)]
        problems += filter(None, map(runtime.model_problem, loaded))
    screen.line(f"Files: {len(problems)} broken" if problems else "Files: none broken")
    for problem in problems:
        screen.line(f"  {problem}", "error")
    return healthy and not problems


async def _try_model(runtime: Runtime, reference: str, screen: Screen) -> None:
    screen.write("Model: ")
    if not runtime.find_model(reference):
        raise UsageError(NO_MODEL)
    role = load_role(runtime.library, first_choice(runtime, Options(model=reference), None), runtime.found_model)
    screen.write(f"{role.model}, for {role.label}, on the {role.model.api} API\n")

    def give_up(cause: str, seconds: float) -> None:
        if seconds:
            raise ModelError(cause)

    request, began = Request(role.model, "Answer in one word.", [User("Say ok.")], max_output=64), time.monotonic()
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            await runtime.clients.complete(request, lambda _: None, give_up)
    except TimeoutError:
        raise ModelError(f"It said nothing in {ANSWER_SECONDS} s.") from None
    screen.line(f"  It answers ({time.monotonic() - began:.1f} s).")
