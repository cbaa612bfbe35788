"""What the commands that bring in or delete personalities share: the library, and the question."""

import sys
from typing import TYPE_CHECKING

import click

from ethos.cli.shared import open_runtime

if TYPE_CHECKING:
    from ethos.library.library import Library

yes_flag = click.option("-y", "--yes", is_flag=True, help="Answer yes.")


def open_library() -> "Library":
    """With what the user's plugins add, as a personality may name their tools."""
    return open_runtime().library


def confirm(question: str, yes: bool) -> None:
    from ethos.errors import EthosError
    from ethos.text import printable

    if yes:
        return
    if not sys.stdin.isatty():
        raise EthosError(f"{question} There is no terminal to ask at, so nothing was changed. --yes answers.")
    if not click.confirm(printable(question)):
        raise EthosError("Nothing was changed.")
