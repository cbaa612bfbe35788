"""The slash commands that take turns back, or show what they did."""

from contextlib import nullcontext

from msgspec.structs import replace

from ethos.agent.role import split_target
from ethos.errors import EthosError, UsageError
from ethos.events import Choice, Drafted, Pick
from ethos.history.entries import Begin, HandedOver, Notice, newest, of_turn
from ethos.history.messages import User
from ethos.session import undo as undoing
from ethos.session.attachments import heading, mentioned
from ethos.session.changes import show_changes
from ethos.session.commands.conversation import require_no_jobs
from ethos.session.commands.forms import command, counted
from ethos.session.long_text import show_long
from ethos.session.session import Session
from ethos.session.setup import fetch_model
from ethos.text import one_line


@command("/undo [N]", "Take back the last turn or N turns, files included")
async def undo(session: Session, n: str) -> None:
    await _take_back(session, counted(n or "1", "number of turns", "/undo [N]"))


@command("/redo", "Bring back what the last /undo took")
async def redo(session: Session) -> None:
    await undoing.redo(session.shared, session.emit)


@command("/rewind [N]", "Undo back to an earlier message, and put it at the prompt")
async def rewind(session: Session, n: str) -> None:
    messages = _messages(session)
    if not messages:
        raise UsageError("There is no message to go back to.")
    if not n:
        choices = tuple(Choice(str(back), one_line(text, 200)) for back, text in messages.items())
        if not (picked := await session.ask(Pick("Go back to before", choices))):
            raise UsageError("Say how many turns back: /rewind N.")
        if not (n := picked.text):
            return
    await _take_back(session, back := counted(n, "number of turns", "/rewind [N]"))
    if back in messages:
        session.emit(Drafted(messages[back]))


@command("/retry", "Undo the last turn, and send its message again")
async def retry(session: Session) -> None:
    if not (text := _messages(session).get(1)):
        raise UsageError(
            "The last turn has no message to send again." if session.last_turn else "Nothing was sent yet."
        )
    # What a command gave to a reviewer must not go to whoever is active, who may have more rights.
    target = begin.borrowed if (begin := newest(session.log.live, Begin)) else ""
    keep_model = split_target(target)[0] == session.role.personality.id
    with session.borrow(target, keep_model) if target else nullcontext():
        await _send_again(session, text)


async def _send_again(session: Session, text: str) -> None:
    # Nothing is taken back for a message that cannot be sent.
    session.refresh()
    session.require_model()
    await fetch_model(session.role.model, session.emit, session.ask, session.options.yes)
    await session.require_release(session.role.model)
    # Only what was attached before: the text may have been piped in, and then named files without attaching them.
    before = {entry.text for entry in of_turn(session.log.live, session.last_turn) if type(entry) is Notice}
    files = [path for path in await mentioned(text, session.runtime) if heading(path) in before]
    await _take_back(session, 1)
    since = session.last_turn
    try:
        await session.send(text, files)
    except EthosError, OSError:
        if session.last_turn == since or session.withdraw(since):
            session.emit(Drafted(text))
        raise


@command("/diff", "Show what the last turn did to files")
async def diff(session: Session) -> None:
    await _show_diff(session, undoing.turns_of(session.shared)[-1:], "The last turn")


@command("/diff all", "The same for the whole conversation")
async def diff_all(session: Session) -> None:
    await _show_diff(session, undoing.turns_of(session.shared), "This conversation")


async def _take_back(session: Session, count: int) -> None:
    require_no_jobs(session)
    handed = [entry for entry in session.log.live if type(entry) is HandedOver]
    await undoing.undo(session.shared, count, session.emit)
    gone = [entry for entry in handed if entry not in session.log.live]
    # The yes was for that plan. Without this, /retry would skip the planning and go straight to work.
    if gone and gone[-1].to == session.role.label:
        was = gone[0].before
        session.refresh(
            replace(session.shared.active, personality=was.personality, mode=was.mode, reference=was.reference)
        )
        session.announce()


def _messages(session: Session) -> dict[int, str]:
    """What the user sent in each turn, by how many turns back it is. Newest first."""
    messages, back = dict[int, str](), 1
    for entry in reversed(session.log.live):
        if type(entry) is Begin:
            back += 1
        elif type(entry) is User:
            messages[back] = "\n\n".join(filter(None, (entry.text, messages.get(back))))
    return messages


async def _show_diff(session: Session, turns: list[int], subject: str) -> None:
    shown = await show_changes(session.shared, turns, session.mask) if turns else ""
    await show_long(session, shown or f"{subject} changed no files.", diff=bool(shown))
