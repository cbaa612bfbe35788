"""`ethos personality`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from ethos.cli.consent import confirm
from ethos.cli.importing import import_command
from ethos.cli.progress import working
from ethos.cli.running import drive
from ethos.cli.shared import complete_personality, open_runtime, reporter, say

if TYPE_CHECKING:
    from ethos.agent.runtime import Runtime
    from ethos.errors import EthosError
    from ethos.personality.model import Personality

_json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
# Spelling alone would suggest `rename` for `create`.
_OTHER_WORDS = {"create": "new", "init": "new", "add": "install", "delete": "remove", "rm": "remove", "ls": "list"}


class _Group(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and (meant := _OTHER_WORDS.get(args[0])) and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        return super().parse_args(ctx, args)


@click.group(cls=_Group, commands=[import_command])
def personality() -> None:
    """Create, inspect, test and share personalities.

    A personality is a folder that sets who the agent is, its model, its memory and what it may do. Its ID is the
    folder's name. Yours are in ~/.ethos/personalities/.
    """


@personality.command("list")
@_json_flag
@working("Reading the personalities")
def list_(as_json: bool) -> None:
    """List the personalities, broken ones too."""
    from ethos.session import listings

    found = _runtime().library.personalities.all()
    if as_json:
        _print_json([_row(id, one) for id, one in found.items()])
    else:
        say(listings.personalities(found))


@personality.command()
@click.argument("target", metavar="ID[/MODE]", shell_complete=complete_personality)
@click.option("--scene", default="", metavar="NAME", help="Show it under this scene.")
@_json_flag
def show(target: str, scene: str, as_json: bool) -> None:
    """Show a personality's prompt, tools and model.

    Prints exactly what the model will get, and which file each part came from.
    """
    from ethos.session.preview import as_data, as_lines, preview

    runtime = _runtime()
    turn = drive(lambda: preview(runtime, target, scene), runtime)
    _print_json(as_data(turn)) if as_json else say(*as_lines(turn))


@personality.command()
@click.argument("id")
@click.argument("words", metavar="[DESCRIPTION]", nargs=-1)
@click.option("--model", default="", metavar="M", help="Draft on this model.")
@click.option("-y", "--yes", is_flag=True, help="Create the draft without asking.")
def new(id: str, words: tuple[str, ...], model: str, yes: bool) -> None:
    """Create a personality, ready to edit.

    With a DESCRIPTION, the model drafts it for you to approve.

    \b
      ethos personality new chef "a cook who plans meals from my recipes"
    """
    from ethos.library.authoring import create, scaffold
    from ethos.library.library import Library
    from ethos.places import Places
    from ethos.sharing.ids import require_no_inheritance, start_afresh

    require_no_inheritance(library := Library(Places.find()), id)
    if not words:
        if model:
            raise click.UsageError("--model needs a description to draft from.")
        folder = scaffold(library.places, id)
    else:
        from ethos.session.drafting.personality import draft_personality

        runtime, report = _runtime(), reporter()
        try:
            files, account = drive(lambda: draft_personality(runtime, id, " ".join(words), model, report), runtime)
        finally:
            report.screen.end_line()  # Takes away the word "Drafting".
        say(account)
        confirm(f"Create {id}?", yes)
        folder = create(runtime.library, id, files)
    say(f"Created {folder}.", *start_afresh(library, folder.name))
    say(f"Next: `ethos personality edit {folder.name}`, then `ethos -p {folder.name}`.")


@personality.command()
@click.argument("id", shell_complete=complete_personality)
def edit(id: str) -> None:
    """Open a personality's ETHOS.md in your editor.

    That file says who it is. A built-in's is first copied to ~/.ethos/personalities/.
    """
    from ethos.library.authoring import editable

    library = _runtime().library
    path = editable(library, id)
    click.edit(filename=str(path))
    library.personalities.get(id)
    say(f"{path} applies from the next turn.")


@personality.command()
@click.argument("id", required=False, shell_complete=complete_personality)
@working("Checking")
def check(id: str | None) -> None:
    """Find mistakes in a personality's files.

    With no ID, checks all. Exits 2 if any is broken.
    """
    from ethos.errors import EthosError, attempt
    from ethos.library.registry import advice
    from ethos.session.choosing import doubts

    runtime = _runtime()
    registry = runtime.library.personalities
    found = {id: registry.get(id)} if id else registry.all()
    lines, broken = [], False
    for name, one in found.items():
        problem = one if isinstance(one, EthosError) else runtime.model_problem(one)
        if not isinstance(one, EthosError) and isinstance(tests := attempt(runtime.library.trials, one), EthosError):
            problem = problem or tests
        broken |= bool(problem)
        lines.append(f"{name}: broken: {problem}" if problem else f"{name}: ok")
        if not isinstance(one, EthosError):
            lines += [f"  warning: {remark}" for remark in (*one.warnings, *advice(one), *doubts(runtime, one.model))]
    say(*lines)
    sys.exit(2 if broken else 0)


@personality.command()
@click.argument("id", required=False, shell_complete=complete_personality)
@click.option("--model", default="", metavar="M", help="Run on this model, not on each personality's own.")
@click.option("--repeat", type=click.IntRange(1, 100), default=1, metavar="N", help="Run each test N times.")
def test(id: str | None, model: str, repeat: int) -> None:
    """Run the prompts in a personality's tests.yaml.

    With no ID, tests all that have tests. Exits 1 if any fails.
    """
    import gc

    from ethos.session.testing import run_trials

    gc.enable()
    runtime = _runtime()
    sys.exit(0 if drive(lambda: run_trials(runtime, id, model, repeat, reporter()), runtime) else 1)


def _runtime() -> Runtime:
    runtime = open_runtime()
    for problem in runtime.loading_problems():
        say(problem, err=True)
    return runtime


def _row(id: str, found: Personality | EthosError) -> dict[str, Any]:
    if isinstance(found, Exception):
        return {"id": id, "error": str(found)}
    return {
        "id": id,
        "name": found.name,
        "description": found.description,
        "model": found.model or None,
        "memoryScope": found.memory_scope,
        "tools": found.toolset.tools or (),
        "modes": [mode.name for mode in found.modes],
        "origin": found.origin,
        "warnings": found.warnings,
    }


def _print_json(value: object) -> None:
    import json

    say(json.dumps(value, indent=2))
