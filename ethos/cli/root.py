"""The command tree."""

from typing import TYPE_CHECKING, Any

import click

from ethos import __version__
from ethos.cli.acp import acp
from ethos.cli.chat import chat, run
from ethos.cli.home import doctor, sessions, trust
from ethos.cli.running import exit_interrupted
from ethos.cli.sharing import personality  # With the commands that it adds to the group.

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class Root(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`ethos` with no command is `ethos chat`, and the flags may stand before `chat` or `run`."""
        own = ("-h", "--help", "--version")
        if (args[0].startswith("-") and args[0] not in own) if args else not ctx.resilient_parsing:
            takes_value = {
                name for option in chat.params if not getattr(option, "is_flag", False) for name in option.opts
            }
            at = next(
                (at for at, word in enumerate(args) if word in ("chat", "run") and args[at - 1] not in takes_value),
                None,
            )
            args = ["chat", *args] if at is None else [args[at], *args[:at], *args[at + 1 :]]
        elif args and " " in args[0]:
            ctx.fail(f"To send one prompt, use: ethos run {args[0][:40]!r}. To go on talking after it, use ethos chat.")
        elif args[:1] == ["help"]:
            args = [*args[1:], "--help"] if args[1:2] and args[1] in self.commands else ["--help"]
        elif args and args[0] in personality.commands and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean: ethos personality {args[0]}?")
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        flags = chat.shell_complete(click.Context(chat, help_option_names=[]), incomplete)
        return [*super().shell_complete(ctx, incomplete), *flags]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt, click.Abort:
            exit_interrupted()


@click.group(
    cls=Root,
    commands=[chat, run, acp, personality, sessions, trust, doctor],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def ethos() -> None:
    """A plain-text terminal agent whose personalities are folders.

    With no command, it opens the chat in the current folder, and takes the options of `ethos chat --help`.

    \b
      ethos -p coach                    chat with another personality
      ethos run "What is in here?"      get one answer
      ethos personality list            see the personalities
      ethos doctor                      check your set-up
    """
