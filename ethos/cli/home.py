"""`ethos sessions`, `ethos trust` and `ethos doctor`."""

import sys

import click

from ethos.cli.progress import working
from ethos.cli.running import drive
from ethos.cli.shared import open_runtime, reporter, say


@click.command()
@click.argument("query", nargs=-1)
@working("Reading the conversations")
def sessions(query: tuple[str, ...]) -> None:
    """List or search stored conversations.

    With QUERY, only those in which it was said. `ethos --resume ID` goes on with one.
    """
    from ethos.history.archive import stored
    from ethos.places import Places
    from ethos.session import listings

    found = list(stored(Places.find().home / "sessions", " ".join(query)))
    say(listings.conversations(found, with_workspace=True) or "No conversation was found.")


@click.command()
def trust() -> None:
    """Review and allow a project's own Ethos files.

    Shows what .ethos/ and .agents/skills/ in this folder add, and asks if there is a terminal. They apply only once
    trusted, and a change to them needs trust again.
    """
    from ethos.library.library import Library
    from ethos.library.trust import TRUST_QUESTION
    from ethos.places import Places

    places = Places.find()
    project = Library(places).trust
    if not (account := project.pending(asked=True)):
        return say(f"There is nothing new to trust in {places.project}.")
    say(account)
    if sys.stdin.isatty() and not click.confirm(TRUST_QUESTION):
        sys.exit(1)
    project.grant()
    return say("Trusted. A change to these files will ask again.")


@click.command()
@click.option("--model", default="", metavar="M", help="Check this model in place of your usual one.")
def doctor(model: str) -> None:
    """Check the model, the sandbox and your Ethos files.

    Sends the model a test request. Exits 1 if anything is wrong.
    """
    from ethos.session.doctor import examine

    runtime = open_runtime()
    sys.exit(0 if drive(lambda: examine(runtime, model, reporter()), runtime) else 1)
