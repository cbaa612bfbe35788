"""`ethos personality test`: the tests side by side, with progress, pass rates and cost."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from ethos.agent.runtime import Runtime
from ethos.agent.spending import Ledger
from ethos.errors import EthosError, UsageError, attempt
from ethos.events import Emit, Info, Shown, nobody
from ethos.history.log import Log
from ethos.library.tests_file import Trial
from ethos.session import listings
from ethos.session.grading import run_trial, trial_session
from ethos.session.setup import NO_MODEL, fetch_model
from ethos.threads import side_by_side

TRIALS_AT_ONCE = 8

Runs = list[list[str]]  # For each finished run of one test, why it failed.


class Run(Struct, frozen=True):
    """One run of a test, and where its result goes."""

    label: str
    runtime: Runtime
    trial: Trial
    results: Runs


async def run_all(runs: Sequence[Run], model: str, ledger: Ledger, emit: Emit) -> None:
    """Side by side, with a line as each ends."""
    waiting, done = iter(runs), 0

    async def work() -> None:
        nonlocal done
        for run in waiting:
            run.results.append(failures := await run_trial(run.runtime, run.trial, model, ledger))
            done += 1
            emit(Shown(f"[{done}/{len(runs)}] {'FAIL' if failures else 'pass'} {run.label}", failed=bool(failures)))

    await side_by_side(work, min(TRIALS_AT_ONCE, len(runs)))


async def run_trials(runtime: Runtime, id: str | None, model: str, repeat: int, emit: Emit) -> bool:
    """Report the results. Returns whether every run of every test passed."""
    ledger = Ledger(Log(runtime.places.workspace))
    ledger.budget = runtime.library.settings().budget
    trials, broken = _collect(runtime, id)
    for problem in broken:
        emit(Shown(f"Not tested: {problem}", failed=True))
    await _prepare(runtime, trials, model, ledger, emit)

    results: list[tuple[Trial, Runs]] = [(trial, []) for trial in trials]
    planned = [Run(f"{trial.personality}: {trial.name}", runtime, trial, runs) for trial, runs in results] * repeat
    emit(Info(f"Running {len(trials)} test{'s' * (len(trials) != 1)}{f' {repeat} times' * (repeat > 1)}."))
    try:
        await run_all(planned, model, ledger, emit)
    finally:
        emit(Shown("\n".join(_report(results, len(planned), ledger))))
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


async def _prepare(runtime: Runtime, trials: list[Trial], model: str, ledger: Ledger, emit: Emit) -> None:
    """Find what would stop the run before any of it is paid for."""
    for id, trial in {trial.personality: trial for trial in trials}.items():
        if not (runtime.found_model or runtime.has_model(model, id)):
            raise UsageError(NO_MODEL)
        session = trial_session(runtime, runtime.places, trial, model, ledger, lambda _: None)
        session.require_model()
        await fetch_model(session.role.model, emit, nobody, yes=False)
        for problem in await runtime.start_servers(session.role.personality):
            emit(Info(problem, warning=True))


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
    return [*(["", listings.table(rows), *reasons, ""] if finished else []), summary]


def _rate(runs: Runs) -> str:
    passed = runs.count([])
    return f"{passed}/{len(runs)} ({100 * passed // len(runs)}%)"
