"""The slash commands that shorten, take back, restart or end the conversation."""

from ethos.agent.step import compact_now
from ethos.errors import UsageError
from ethos.events import Info, Shown
from ethos.session import undo as undoing
from ethos.session.changes import show_changes
from ethos.session.commands.forms import command
from ethos.session.session import Session
from ethos.session.setup import offer_trust, report_plugins
from ethos.text import one_line


@command("/undo [N]", "Take back the last turn or N turns, files included")
async def undo(session: Session, n: str) -> None:
    if n and not (n.isdecimal() and len(n) < 10 and int(n)):
        raise UsageError(f"'{one_line(n, 40)}' is no number of turns. Use /undo [N].")
    _require_no_jobs(session)
    await undoing.undo(session.shared, int(n or 1), session.emit)


@command("/redo", "Bring back what the last /undo took")
async def redo(session: Session) -> None:
    await undoing.redo(session.shared, session.emit)


@command("/diff", "Show what the last turn did to files")
async def diff(session: Session) -> None:
    await _show_diff(session, undoing.turns_of(session.shared)[-1:], "The last turn")


@command("/diff all", "The same for the whole conversation")
async def diff_all(session: Session) -> None:
    await _show_diff(session, undoing.turns_of(session.shared), "This conversation")


@command("/compact [FOCUS...]", "Summarise the older turns")
async def compact(session: Session, focus: str) -> None:
    turn = session.next_turn()
    await session.require_release(turn.role.model)
    session.emit(Shown(await compact_now(turn, focus)))
    session.emit(Info("That summary now stands for the older turns. /undo brings them back."))


@command("/new", "Start a new conversation")
async def new(session: Session) -> None:
    _require_no_jobs(session)
    await session.start_over()
    session.emit(Info("A new conversation."))


@command("/reload", "Load the plugins again")
async def reload(session: Session) -> None:
    runtime = session.runtime
    runtime.offered_trust = ""
    if not await offer_trust(runtime, session.emit, session.ask):
        runtime.load_plugins()
        report_plugins(runtime, session.emit)
    session.refresh()
    plugins = runtime.plugins
    session.emit(Info(f"Reloaded. Plugins add {len(plugins.tools)} tools and {len(plugins.commands)} commands."))


@command("/exit", "Leave")
async def leave(session: Session) -> None:
    session.ended = True


async def _show_diff(session: Session, turns: list[int], subject: str) -> None:
    shown = await show_changes(session.shared, turns, session.mask) if turns else ""
    session.emit(Shown(session.mask.hide(shown), diff=True) if shown else Shown(f"{subject} changed no files."))


def _require_no_jobs(session: Session) -> None:
    if session.jobs.running:
        raise UsageError("A job is still running. Wait with /jobs wait, or stop it with /jobs stop N.")
