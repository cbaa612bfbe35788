"""`ethos personality test`: the tests side by side, with progress, pass rates and cost."""

import asyncio
import sys
from collections import Counter

from ethos.agent.role import load_role
from ethos.agent.runtime import Runtime
from ethos.agent.spending import Ledger
from ethos.errors import EthosError, UsageError, attempt
from ethos.history.log import Log
from ethos.library.tests_file import Trial
from ethos.providers.models import require_key
from ethos.session import listings
from ethos.session.grading import options, run_trial
from ethos.session.opening import NO_MODEL, fetch_model
from ethos.session.session import first_choice
from ethos.terminal.screen import Screen

TRIALS_AT_ONCE = 8

Runs = list[list[str]]  # For each finished run of one test, why it failed.


async def run_trials(runtime: Runtime, id: str | None, model: str, repeat: int) -> bool:
    """Print the results. Returns whether every run of every test passed."""
    screen, ledger = Screen(sys.stdout), Ledger(Log(runtime.places.workspace))
    ledger.budget = runtime.library.settings().budget
    trials, broken = _collect(runtime, id)
    for problem in broken:
        screen.line(f"Not tested: {problem}", "error")
    await _prepare(runtime, trials, model, ledger, screen)

    results: list[tuple[Trial, Runs]] = [(trial, []) for trial in trials]
    waiting, total = iter(results * repeat), len(trials) * repeat
    screen.line(f"Running {len(trials)} test{'s' * (len(trials) != 1)}{f' {repeat} times' * (repeat > 1)}.", "dim")

    async def work() -> None:
        for trial, runs in waiting:
            runs.append(failures := await run_trial(runtime, trial, model, ledger))
            done = sum(len(runs) for _, runs in results)
            verdict = "FAIL" if failures else "pass"
            screen.line(f"[{done}/{total}] {verdict} {trial.personality}: {trial.name}", "error" if failures else "dim")

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(TRIALS_AT_ONCE, total)):
                group.create_task(work())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    finally:
        screen.line("\n".join(_report(results, total, ledger)))
    return not broken and not any(any(runs) for _, runs in results)


def _collect(runtime: Runtime, id: str | None) -> tuple[list[Trial], list[EthosError]]:
    """With no id, a broken file does not keep the other personalities from being tested."""
    library = runtime.library
    trials: list[Trial] = []
    broken: list[EthosError] = []
    if id:
        personality = library.personalities.get(id)
        if not (trials := library.trials(personality)):
            where = f" List some in {library.user_folder(id) / 'tests.yaml'}." if personality.folders else ""
            raise UsageError(f"{personality.id} has no tests.{where}")
        return trials, broken
    for one in library.personalities.all().values():
        found = one if isinstance(one, EthosError) else attempt(library.trials, one)
        if isinstance(found, EthosError):
            broken.append(found)
        else:
            trials += found
    return trials, broken


async def _prepare(runtime: Runtime, trials: list[Trial], model: str, ledger: Ledger, screen: Screen) -> None:
    """Find what would stop the run before any of it is paid for."""
    for id, trial in {trial.personality: trial for trial in trials}.items():
        if not (runtime.found_model or runtime.find_model(model, id)):
            raise UsageError(NO_MODEL)
        role = load_role(runtime.library, first_choice(runtime, options(trial, model), None), runtime.found_model)
        require_key(role.model, runtime.library.settings())
        ledger.check(role.model)
        await fetch_model(role.model, screen, None, yes=False)
        for problem in await runtime.start_servers(role.personality):
            screen.line(problem, "warning")


def _report(results: list[tuple[Trial, Runs]], total: int, ledger: Ledger) -> list[str]:
    rows, reasons = [("PERSONALITY", "TEST", "PASSED")], []
    for trial, runs in results:
        if runs:
            rows.append((trial.personality, trial.name, _rate(runs)))
        if counted := Counter(reason for failures in runs for reason in failures):
            reasons += ["", f"{trial.personality}: {trial.name}"]
            reasons += [f"  {reason}{f' ({count} times)' * (count > 1)}" for reason, count in counted.items()]
    finished = [run for _, runs in results for run in runs]
    used = ledger.total.usage
    summary = f"Passed {_rate(finished)}. " if finished else ""
    summary += f"Not finished: {total - len(finished)}. " if len(finished) < total else ""
    summary += f"{used.input:,} tokens in, {used.output:,} out, {ledger.total}."
    return [*(["", *listings.table(rows), *reasons, ""] if finished else []), summary]


def _rate(runs: Runs) -> str:
    passed = runs.count([])
    return f"{passed}/{len(runs)} ({100 * passed // len(runs)}%)"
