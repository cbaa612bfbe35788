"""`ethos personality import`."""

from functools import cache
from typing import TYPE_CHECKING

import click

from ethos.cli.consent import confirm, confirm_wider, open_library
from ethos.cli.progress import working
from ethos.cli.shared import say

if TYPE_CHECKING:
    from pathlib import Path

    from ethos.importer.writer import Placement


@click.command("import")
@click.argument("given", metavar="PATH...", nargs=-1, required=True, type=click.Path())
@click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing.")
@click.option("--force", is_flag=True, help="Replace a personality of the same id. Its memory is kept.")
@click.option("-y", "--yes", is_flag=True, help="Answer yes, unless --force would give a personality more rights.")
@working("Importing")
def import_command(given: tuple[str, ...], dry_run: bool, force: bool, yes: bool) -> None:
    """Convert agents written for other products.

    Reads Claude Code and OpenCode agents, Roo Code modes, SOUL.md files and Markdown prompts. Each PATH is a file, or
    a folder to search. A folder in Ethos's own format is copied whole, without its memory.
    """
    from pathlib import Path

    from ethos.errors import attempt
    from ethos.importer.pipeline import import_personalities
    from ethos.places import Places
    from ethos.sharing.importing import holds_own_format, wider_if_stored

    library = cache(open_library)

    def approve(placement: Placement) -> None:
        if wider := wider_if_stored(library(), placement):
            say(f"{placement.id}, from {placement.draft.source}:")
            confirm_wider("replace", placement.id, wider, dry_run)

    paths, places, problems = list(map(Path, given)), Places.find(), list[str]()
    own = [path for path in paths if holds_own_format(places.workspace / path, places.home)]
    for path in own:
        failed = attempt(_import_whole, path, dry_run, force, yes)
        problems += failed if isinstance(failed, list) else [f"{path}: {failed}"]
    if others := [path for path in paths if path not in own]:
        report, failed = import_personalities(others, places, dry_run, approve if force else None)
        problems += failed
        if report:
            say(*report)
    if problems:
        say(*(f"Not imported: {problem}" for problem in problems), err=True)
        raise click.exceptions.Exit(2)


def _import_whole(path: Path, dry_run: bool, force: bool, yes: bool) -> list[str]:
    """Returns the problems."""
    from ethos.errors import attempt
    from ethos.sharing.account import unusual_rights
    from ethos.sharing.importing import apply_import, plan_import, wider_than_present
    from ethos.sharing.sources import fetch
    from ethos.text import some

    library = open_library()
    source = fetch(str(path), library)
    plan = plan_import(library, source, force)
    unusual = []
    replaced = {arrival.personality.id for arrival in plan.replaced}
    for arrival in [*plan.new, *plan.replaced]:
        say(*arrival.lines)
        id = arrival.personality.id
        if id in replaced and (wider := wider_than_present(library, arrival.personality)):
            if refusal := attempt(confirm_wider, "replace", id, wider, dry_run):
                replaced.remove(id)
                plan.problems.append(f"{source}: {refusal}")
        elif unusual_rights(arrival.personality):
            unusual.append(id)
    plan.replaced = [arrival for arrival in plan.replaced if arrival.personality.id in replaced]
    if not dry_run:
        if unusual:
            confirm(f"Import {some(unusual)} with these rights?", yes)
        apply_import(library, source, plan)
    counts = f"{len(plan.new)} imported, {len(plan.replaced)} replaced, {len(plan.unchanged)} unchanged."
    say(*source.remarks, "Dry run, nothing written: " * dry_run + counts)
    return plan.problems
