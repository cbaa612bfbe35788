"""`ethos personality import`."""

from pathlib import Path

import click

from ethos.cli.consent import confirm, open_library, yes_flag
from ethos.cli.shared import say


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing.")
@click.option("--force", is_flag=True, help="Replace a personality of the same id. Its memory is kept.")
@yes_flag
def import_command(paths: tuple[Path, ...], dry_run: bool, force: bool, yes: bool) -> None:
    """Import Claude Code and OpenCode agents, Roo Code modes, SOUL.md and Markdown prompts.

    Each PATH is a file, or a folder to search. A folder in Ethos's own format arrives whole, less its memory.
    """
    from ethos.errors import attempt
    from ethos.importer.pipeline import import_personalities
    from ethos.places import Places
    from ethos.sharing.importing import holds_own_format

    places, problems = Places.find(), list[str]()
    own = [path for path in paths if holds_own_format(places.workspace / path, places.home)]
    for path in own:
        failed = attempt(_import_whole, path, dry_run, force, yes)
        problems += failed if isinstance(failed, list) else [f"{path}: {failed}"]
    if others := [path for path in paths if path not in own]:
        report, failed = import_personalities(others, places, dry_run=dry_run, force=force)
        problems += failed
        if report:
            say(*report)
    if problems:
        say(*(f"Not imported: {problem}" for problem in problems), err=True)
        raise click.exceptions.Exit(2)


def _import_whole(path: Path, dry_run: bool, force: bool, yes: bool) -> list[str]:
    """Returns the problems."""
    from ethos.sharing.account import unusual_rights
    from ethos.sharing.importing import apply_import, plan_import
    from ethos.sharing.sources import fetch
    from ethos.text import some

    library = open_library()
    source = fetch(str(path), library)
    plan = plan_import(library, source, force)
    arrivals = [*plan.new, *plan.replaced]
    for arrival in arrivals:
        say(*arrival.lines)
    if not dry_run:
        if unusual := [one.personality.id for one in arrivals if unusual_rights(one.personality)]:
            confirm(f"Import {some(unusual)} with these rights?", yes)
        apply_import(library, source, plan)
    counts = f"{len(plan.new)} imported, {len(plan.replaced)} replaced, {len(plan.unchanged)} unchanged."
    say(*source.remarks, "Dry run, nothing written: " * dry_run + counts)
    return plan.problems
