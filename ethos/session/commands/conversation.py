"""The slash commands that shorten, take back, restart or end the conversation."""

from ethos.agent.step import compact_now
from ethos.errors import UsageError
from ethos.events import Info, Shown
from ethos.session.commands.forms import command
from ethos.session.session import Session
from ethos.session.setup import offer_trust, report_plugins
from ethos.session.undo import undo as undo_turn


@command("/undo", "Take back the last turn, files included")
async def undo(session: Session) -> None:
    _require_no_jobs(session)
    session.emit(Shown("\n".join(await undo_turn(session.shared))))


@command("/compact [FOCUS...]", "Summarise the older turns")
async def compact(session: Session, focus: str) -> None:
    session.emit(Shown(await compact_now(session.next_turn(), focus)))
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


def _require_no_jobs(session: Session) -> None:
    if session.jobs.running:
        raise UsageError("A job is still running. Wait with /jobs wait, or stop it with /jobs stop N.")
