"""`/teach`: draft an edit and a test from a correction, try them, show both, and write on a yes."""

from collections.abc import Iterator

from ethos.diffs import diff
from ethos.errors import UsageError
from ethos.events import Confirmation, Info, Progress, Shown
from ethos.library.lessons import Lesson, Pages, find_pages, write_lesson
from ethos.library.tests_file import Trial
from ethos.session.commands.forms import command
from ethos.session.drafting.lesson import draft_lesson
from ethos.session.session import Session
from ethos.session.setup import fetch_model
from ethos.session.testing import Run, run_all
from ethos.text import one_line


@command("/teach TEXT...", "Turn a correction into an edit of ETHOS.md, with a test")
async def teach(session: Session, text: str) -> None:
    if text.startswith("--"):
        raise UsageError(f"/teach does not take '{one_line(text, 40)}'. Say what to do differently, in words.")
    turn = session.next_turn()
    personality = turn.role.personality
    pages, old = find_pages(session.library, personality.id), session.library.trials(personality)
    session.require_model()
    await session.require_release(turn.role.model)
    await fetch_model(turn.role.model, session.emit, session.ask, session.options.yes)

    lesson = await draft_lesson(turn, pages, text)
    results = await _try(session, lesson, old)
    for page, rewrite in zip((pages.identity, pages.tests), lesson.rewrites, strict=True):
        session.emit(Shown(diff(str(page.path), page.content, rewrite.after), diff=True))
    session.emit(Shown("\n".join([*results, *_remarks(pages)])))
    if not await _agreed(session, pages):
        session.emit(Shown("Nothing was written."))
        return
    write_lesson(session.library, pages, lesson)
    session.emit(Shown(f"Taught {personality.id}. It applies from the next turn."))


async def _try(session: Session, lesson: Lesson, old: list[Trial]) -> list[str]:
    """The results, in words. They run on the conversation's model, so a local one's draft stays on this machine."""
    plain, trial = session.runtime, lesson.trial
    edited = plain.with_identity(trial.personality, lesson.identity)

    def planned(one: Trial, edit: bool) -> Run:
        return Run(f"{'with' if edit else 'without'} the edit: {one.name}", edited if edit else plain, one, [])

    async def run(runs: list[Run]) -> None:
        session.emit(Progress("Testing"))
        await run_all(runs, str(session.role.model), session.shared.ledger, session.emit)

    before, after, others = planned(trial, False), planned(trial, True), [planned(one, True) for one in old]
    session.emit(Info(f"Running the new test with and without the edit{f', and {len(old)} more with it' * bool(old)}."))
    await run([before, after, *others])
    failed = [one for one in others if any(one.results)]
    # Only these need a second run to tell whether the edit is to blame.
    if controls := [planned(one.trial, False) for one in failed]:
        await run(controls)

    lines = [f"The new test {_verdict(before)} without the edit, and {_verdict(after)} with it."]
    lines += [f"  {reason}" for reason in after.results[0]]
    if not any(before.results):
        lines.append("  So it does not show that the edit is needed.")
    lines.append(f"Old tests that pass with it: {len(old) - len(failed)} of {len(old)}." if old else "No old tests.")
    for one, control in zip(failed, controls, strict=True):
        lines.append(f"  {one.trial.name}: fails with the edit, and {_verdict(control)} without it.")
        lines += [f"    {reason}" for reason in one.results[0]]
    return lines


def _verdict(run: Run) -> str:
    return "fails" if any(run.results) else "passes"


def _remarks(pages: Pages) -> Iterator[str]:
    for page in (pages.identity, pages.tests):
        if page.source != page.path:
            yield f"{page.path} starts as a copy of {page.source}, and takes its place from now on."
    if pages.hidden_by:
        yield f"{pages.hidden_by} replaces these tests, so the new one will not run in this project."
    if pages.in_project:
        yield "These are the project's files, which others may share. Your trust is renewed for this edit alone."


async def _agreed(session: Session, pages: Pages) -> bool:
    """Someone who is there is asked even under --yes, which was given before there was a draft to read."""
    where = " to the project" if pages.in_project else ""
    if answer := await session.ask(Confirmation(f"Write the edit and the test{where}?")):
        return answer.yes
    if session.options.yes:
        return True
    raise UsageError("Nothing was written, as nobody is there to ask. --yes is the yes.")
