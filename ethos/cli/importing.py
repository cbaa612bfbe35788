"""`ethos personality import`."""

from pathlib import Path

import click


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing.")
@click.option("--force", is_flag=True, help="Replace a personality of the same id. Its memory is kept.")
def import_command(paths: tuple[Path, ...], dry_run: bool, force: bool) -> None:
    """Import Claude Code and OpenCode agents, Roo Code modes, SOUL.md and Markdown prompts.

    Each PATH is a file, or a folder to search.
    """
    from ethos.importer.pipeline import import_personalities
    from ethos.places import Places
    from ethos.text import printable

    report, problems = import_personalities(paths, Places.find(), dry_run=dry_run, force=force)
    if report:
        click.echo(printable("\n".join(report)))
    if problems:
        click.echo(printable("\n".join(f"Not imported: {problem}" for problem in problems)), err=True)
        raise click.exceptions.Exit(2)
