"""The slash commands that show what is in force."""

from ethos.errors import UsageError
from ethos.events import Editing, Info, Shown
from ethos.files import private_folder
from ethos.limits import MEMORY_PROMPT_CHARS
from ethos.memory.notes import Memory
from ethos.sandbox.output import whole_text
from ethos.session import listings
from ethos.session.commands.forms import command, counted
from ethos.session.fullness import account
from ethos.session.long_text import show_long
from ethos.session.session import Session
from ethos.threads import in_background


@command("/tools", "Show each tool, and which file decided")
async def tools(session: Session) -> None:
    await session.start_servers()
    session.emit(Shown(listings.tools(session.next_turn().composed), table=True))


@command("/memory", "Show the active memory")
async def memory(session: Session) -> None:
    notes = _notes(session)
    session.emit(Info(f"{notes.path} ({session.role.personality.memory_scope}). /memory edit opens it."))
    session.emit(Shown(notes.for_prompt().strip() or "It is empty."))


@command("/memory QUERY...", "Search its notes")
async def search_memory(session: Session, query: str) -> None:
    if query.startswith("--"):
        raise UsageError("/memory takes no flags. Use /memory QUERY, without the dashes.")
    notes = _notes(session)
    session.emit(Shown(session.mask.hide(await in_background(lambda: notes.search(query, MEMORY_PROMPT_CHARS)))))


@command("/memory edit", "Open it in your editor")
async def edit_memory(session: Session) -> None:
    path = _notes(session).path
    private_folder(path.parent)
    if not path.exists():
        path.touch(0o600)
    if not await session.ask(Editing(path)):
        raise UsageError(f"There is no terminal for an editor. The file is {path}.")


@command("/usage", "Show tokens and cost")
async def usage(session: Session) -> None:
    ledger = session.shared.ledger
    rows = [("PERSONALITY", "MODEL", "INPUT", "CACHED", "OUTPUT", "COST")]
    for names, total in [*ledger.by_personality_and_model().items(), (("total", ""), ledger.total)]:
        used = total.usage
        rows.append((*names, f"{used.input:,}", f"{used.cache_read:,}", f"{used.output:,}", str(total)))
    session.emit(
        Shown(listings.table(rows) + ("" if ledger.budget is None else f"\nThe budget is ${ledger.budget:g}."))
    )


@command("/context", "Show what fills the window")
async def context(session: Session) -> None:
    await session.start_servers()
    session.emit(Shown(await account(session), table=True))


@command("/output [N]", "Show the whole output of the last call, or of call N")
async def output(session: Session, n: str) -> None:
    if not (results := session.results):
        raise UsageError("No tool has been called yet.")
    if (number := counted(n, "number of a call", "/output [N]") if n else len(results)) > len(results):
        raise UsageError(f"There is no call {number}. The last one is {len(results)}.")
    session.emit(Info(f"Call {number}, {results[number - 1].tool}:"))
    await show_long(session, whole_text(results[number - 1]))


def _notes(session: Session) -> Memory:
    session.refresh()
    notes = session.runtime.memories.of(session.role.personality)
    assert notes, "Only workers have no memory, and none can be active."
    return notes
