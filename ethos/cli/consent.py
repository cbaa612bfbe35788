"""What the commands that bring in or delete personalities share: the library, and the question."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from ethos.cli.progress import aside
from ethos.cli.shared import open_runtime, say

if TYPE_CHECKING:
    from ethos.library.library import Library

yes_flag = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")


def open_library() -> Library:
    """With what the user's plugins add, as a personality may name their tools."""
    return open_runtime().library


def confirm(question: str, yes: bool) -> None:
    from ethos.errors import EthosError
    from ethos.text import printable

    if yes:
        return
    if not sys.stdin.isatty():
        raise EthosError(f"{question} There is no terminal to ask at, so nothing was changed. --yes answers.")
    with aside():
        agreed = click.confirm(printable(question))
    if not agreed:
        raise EthosError("Nothing was changed.")


def confirm_wider(verb: str, id: str, wider: Sequence[str], dry_run: bool = False) -> None:
    """The one way in which files from elsewhere give a personality more rights. No flag answers it."""
    from ethos.errors import EthosError

    say(*(f"Wider: {what}" for what in wider))
    if dry_run:
        return
    if not sys.stdin.isatty():
        raise EthosError(f"{id} was not {verb}d. Wider rights need a yes at a terminal, which --yes is not.")
    confirm(f"{verb.title()} {id}, with wider rights?", yes=False)
