"""The slash commands that shorten, copy, change or end the conversation."""

from ethos.agent.step import compact_now
from ethos.errors import UsageError
from ethos.events import Info, Shown
from ethos.session.commands.forms import command
from ethos.session.opening import resume_within
from ethos.session.session import Session
from ethos.session.setup import offer_trust, report_plugins


@command("/compact [FOCUS...]", "Summarise the older turns")
async def compact(session: Session, focus: str) -> None:
    turn = session.next_turn()
    await session.require_release(turn.role.model)
    session.emit(Shown(await compact_now(turn, focus)))
    session.emit(Info("That summary now stands for the older turns. /undo brings them back."))


@command("/new", "Start a new conversation. /clear does the same.")
async def new(session: Session) -> None:
    require_no_jobs(session)
    session.start_over()
    session.emit(Info("A new conversation."))


@command("/fork", "Go on in a copy of this conversation")
async def fork(session: Session) -> None:
    require_no_jobs(session)
    if not session.last_turn:
        raise UsageError("Nothing has been said yet, so there is nothing to copy.")
    original = session.log.id
    session.start_over(session.log.fork())
    session.emit(Info(f"Now in a copy, which works on the same files. /resume {original} goes back."))


@command("/resume [ID]", "Go on with another conversation")
async def resume(session: Session, id: str) -> None:
    require_no_jobs(session)
    if await resume_within(session, id):
        session.recap()
        session.announce()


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


def require_no_jobs(session: Session) -> None:
    if session.jobs.running:
        raise UsageError("A job is still running. Wait with /jobs wait, or stop it with /jobs stop N.")
