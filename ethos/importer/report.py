"""What an import did, in few lines: each persona if there are few, and totals if there are many."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ethos.importer.writer import Placement
from ethos.text import one_line

DETAILED = 12
REMARKS = 15


def describe(placements: Sequence[Placement], skipped: int, dry_run: bool) -> list[str]:
    written = [placement for placement in placements if placement.action in ("imported", "replaced")]
    lines = (
        [line for placement in placements for line in _detail(placement, dry_run)]
        if len(placements) <= DETAILED
        else _digest(written)
    )
    counts = Counter[str](placement.action for placement in placements)
    totals = [f"{counts[action]} {action}" for action in ("imported", "replaced", "unchanged") if counts[action]]
    totals += [f"{skipped} other {'file' if skipped == 1 else 'files'} skipped"] if skipped else []
    lines.append(("Dry run, nothing written: " if dry_run else "") + (", ".join(totals) or "0 imported") + ".")
    if written and not dry_run:
        lines.append(f"Try: ethos chat -p {written[0].id}")
    return lines


def _detail(placement: Placement, dry_run: bool) -> Iterator[str]:
    draft, toolset = placement.draft, placement.draft.toolset
    yield f"{placement.id}: {placement.action} ({draft.kind}, {one_line(draft.source.name)})"
    if placement.action == "unchanged" and not dry_run:
        return
    write = toolset.write
    mapped = {
        "tools": "all" if toolset.tools is None else ", ".join(toolset.tools),
        "except": ", ".join(toolset.disable),
        "ask": ", ".join(toolset.ask),
        "write": "" if toolset.tools == () else str(write).lower() if isinstance(write, bool) else ", ".join(write),
        "model": draft.model,
        "memory": "its own" if draft.private_memory else "",
        "knowledge": _some(draft.knowledge, 10),
    }
    if summary := "; ".join(f"{key}: {value}" for key, value in mapped.items() if value):
        yield f"  {summary}"
    if placement.id != draft.id:
        yield f"  the id {draft.id} is taken"
    yield from (f"  {one_line(note, 300)}" for note in (*draft.notes, *toolset.notes))
    if draft.dropped:
        yield f"  dropped: {one_line(', '.join(draft.dropped), 300)}"


def _digest(placements: Sequence[Placement]) -> list[str]:
    kinds, remarks = defaultdict(list), defaultdict(list)
    for placement in placements:
        kinds[placement.draft.kind].append(placement.id)
        renamed = ["renamed, as the id is taken"] if placement.id != placement.draft.id else []
        for note in (*renamed, *placement.draft.notes, *placement.draft.toolset.notes):
            remarks[note].append(placement.id)
    commonest = sorted(remarks.items(), key=lambda item: -len(item[1]))
    lines = [f"{kind}: {len(ids)} ({_some(ids)})" for kind, ids in kinds.items()]
    lines += [f"  {_some(ids)}: {one_line(note, 200)}" for note, ids in commonest[:REMARKS]]
    if len(commonest) > REMARKS:
        lines.append(f"  {len(commonest) - REMARKS} rarer remarks: import one file with --dry-run to see its own")
    if dropped := Counter(key for placement in placements for key in placement.draft.dropped):
        lines.append(f"  dropped: {_some((f'{one_line(key, 30)} ({n})' for key, n in dropped.most_common()), 10)}")
    return lines


def _some(names: Iterable[str], most: int = 3) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
