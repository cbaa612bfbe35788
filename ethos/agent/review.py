"""After a command: what it did to guarded files stays only on a yes, and else the whole command is undone."""

from collections.abc import Callable, Sequence
from threading import Event

from ethos.agent.context import ToolContext
from ethos.agent.recording import collect, guarded_in, name_of, owner, repository
from ethos.agent.turn import Turn
from ethos.decoding import decode
from ethos.guarded import RULES
from ethos.history.entries import Changed, after, changes_in
from ethos.history.messages import Change
from ethos.text import some
from ethos.threads import in_background, to_the_end
from ethos.tools.base import ToolError
from ethos.undo.planted import planted
from ethos.undo.restoring import Restoration
from ethos.undo.showing import show_change
from ethos.undo.store import SMALL_BYTES, Store
from ethos.undo.versions import digest_of, spans

MASK_CHECKED_FILES = 500


async def review(turn: Turn, context: ToolContext, started: int, command: str, online: bool) -> None:
    """`started` is the id of the last record before the command. Raises ToolError if it was undone."""
    shared, live = turn.shared, turn.shared.log.live
    records = [entry for entry in live[after(live, started) :] if type(entry) is Changed and entry.job == turn.top.id]
    own = changes_in(records)
    if not (every := own + changes_in(records, doubtful=True)):
        return

    def judge() -> tuple[dict[Change, str], list[str], str]:
        with turn.runtime.snapshots.reading() as store:
            if found := planted(store, guarded_in(turn), every, shared.allowed):
                # Such as the user's own edit, which comes back from a stash.
                earlier = spans(changes_in(live))
                theirs = {(path, before) for path, its in earlier.items() for before, _ in its}
                found = {one: kind for one, kind in found.items() if (one.file, one.after) not in theirs}
            store.fetch([one.before for one in found])
            diffs = (
                show_change(store, name_of(turn.shared, one.file), (one.before, one.after), turn.mask) for one in found
            )
            return found, _masked_over(turn, store, own, command), "\n".join(diffs)

    kept: list[str] = []

    async def disarm() -> tuple[dict[Change, str], list[str], str]:
        if (verdict := await in_background(judge))[0]:
            kept.append((await _restore(turn, lambda files: files.back(list(verdict[0]), []))).kept_in)
        return verdict

    # They are taken back first, Ctrl-C or not, so that nothing runs them while the user thinks.
    found, masked, diff = await to_the_end(disarm())
    if not found and not masked:
        return
    what = some([f"{name_of(turn.shared, change.file)} ({kind})" for change, kind in found.items()])
    try:
        if masked:
            way = "A mask is not the value. Edit around it, or copy it with cp or sed."
            raise ToolError(f"It wrote a mask for a real secret in {some(masked)}. {way}")
        if RULES in found.values():
            raise ToolError("No tool may change those rules.")
        await context.allow_once(f"$ {command}\n{diff}", f"it changed {what}")
    except ToolError as refusal:
        files = await _restore(turn, lambda files: files.back(own, []))
        stays = [name_of(turn.shared, path) for path in (*files.left_alone, *files.failed, *files.rebuildable)]
        rest = f", but for {some(stays)}" if stays else ""
        rest += ". What it sent over the network stays sent" if online else ""
        if folders := " and ".join(filter(None, [*kept, files.kept_in])):
            turn.info(f"What the command wrote, and any edit of yours from that time, is kept in {folders}.")
        cause = f" It changed {what}." if found else ""
        raise ToolError(f"The whole command was undone{rest}.{cause} {refusal}") from None
    shared.allowed |= {(change.file, change.after) for change in found}
    files = await _restore(turn, lambda files: files.again(list(found), ()))
    if missing := [name_of(turn.shared, path) for path in (*files.left_alone, *files.failed)]:
        turn.info(problem := f"The allowed change to {some(missing)} could not be put in place.", warning=True)
        raise ToolError(f"{problem} It may have been edited meanwhile. The rest of the command stands.")


def _masked_over(turn: Turn, store: Store, changes: Sequence[Change], command: str) -> list[str]:
    def text(version: str) -> str:
        small = digest_of(version) and (store.size(version) or 0) <= SMALL_BYTES
        return decode(store.read(version) or b"") if small else ""

    def spoils(old: str, new: str) -> bool:
        return mask.would_overwrite(old, new) or (typed and mask.marks_in(new) > mask.marks_in(old))

    mask = turn.mask
    typed = bool(mask.marks_in(command))  # A mask from anywhere else, such as a log, is only text.
    edited = [(path, its[0][0], its[-1][1]) for path, its in spans(changes).items() if "/.git/" not in path]
    edited = [one for one in edited if digest_of(one[2]) and (typed or digest_of(one[1]))]
    edited.sort(key=lambda one: "env" not in one[0][-20:])
    return [
        name_of(turn.shared, path) for path, old, new in edited[:MASK_CHECKED_FILES] if spoils(text(old), text(new))
    ]


async def _restore(turn: Turn, way: Callable[[Restoration], None]) -> Restoration:
    """It is recorded as the turn's own doing, so that undo and `/diff` see what came of it all."""
    shared, snapshots = turn.shared, turn.runtime.snapshots

    try:
        async with snapshots.watch(owner(shared, turn.top.id), repository(shared)):
            return await in_background(lambda: snapshots.restore(way, Event()))
    finally:
        collect(shared, turn.top.id)
