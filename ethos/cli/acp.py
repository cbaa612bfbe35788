"""`ethos acp`."""

import gc
import os
import sys

import click

from ethos.cli.running import drive
from ethos.cli.shared import ROLE_FLAGS, with_flags


@click.command()
@with_flags(ROLE_FLAGS)
def acp(personality: str, scene: str, model: str) -> None:
    """Let an editor such as Zed use Ethos.

    The editor starts this command, and speaks the Agent Client Protocol with it. The options apply to new
    conversations.
    """
    incoming, outgoing = _take_standard_streams()
    from ethos.editor.server import serve
    from ethos.session.options import Options

    gc.enable()
    drive(lambda: serve(incoming, outgoing, Options(personality, scene, model)))


def _take_standard_streams() -> tuple[int, int]:
    """The protocol moves to descriptors that no child inherits. Whoever else prints now reaches standard error."""
    taken = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return taken
