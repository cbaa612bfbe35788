"""The command tree."""

import sys
from typing import Any

import click

from ethos import __version__
from ethos.cli.chat import chat, run
from ethos.cli.home import doctor, sessions, trust
from ethos.cli.personality import personality


class Root(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`ethos` with no command, or with the chat's flags, is `ethos chat`."""
        own = ("-h", "--help", "--version")
        if (args[0].startswith("-") and args[0] not in own) if args else not ctx.resilient_parsing:
            args = ["chat", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KeyboardInterrupt, click.Abort):
            print("\nInterrupted.", file=sys.stderr)
            ctx.exit(130)


@click.group(
    cls=Root,
    commands=[chat, run, personality, sessions, trust, doctor],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def ethos() -> None:
    """A plain-text terminal agent whose personalities are folders.

    With no command, it opens the chat. `ethos chat --help` lists the flags.
    """
