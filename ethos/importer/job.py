"""One import from start to end."""

from collections.abc import Iterable
from pathlib import Path

from ethos.errors import EthosError
from ethos.importer import report, sources, writer
from ethos.library.library import Library
from ethos.personality.model import BUILTIN_WORKERS
from ethos.places import BUILTIN_PERSONALITIES, Places

NOTHING = "found no Claude Code or OpenCode agent, Roo Code mode, SOUL.md or Markdown prompt there."


def import_personalities(
    paths: Iterable[Path], places: Places, dry_run: bool = False, force: bool = False
) -> tuple[list[str], list[str]]:
    """The lines of the report, and why each persona that was left out could not be imported."""
    found = sources.gather(paths, Library(places).settings(), places.home)
    if not found.drafts:
        return [], found.problems or [NOTHING]
    root = places.home / "personalities"
    # A folder with a built-in's id would extend it, and take on its modes and model. `list` is a command.
    reserved = frozenset((*(folder.name for folder in BUILTIN_PERSONALITIES.glob("*")), *BUILTIN_WORKERS, "list"))
    done, problems = [], found.problems
    for step in writer.plan(found.drafts, root, reserved, force):
        if step.action == "kept":
            problems.append(
                f"{step.draft.source}: {step.id} was imported from it and now differs. --force replaces it."
            )
            continue
        try:
            if not dry_run:
                writer.store(step, root)
            done.append(step)
        except EthosError as error:
            problems.append(str(error))
    return report.describe(done, found.skipped, dry_run), problems
