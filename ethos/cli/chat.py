"""`ethos chat` and `ethos run`."""

import gc
import sys
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

import click

from ethos.cli.running import at_a_terminal, converse, drive
from ethos.cli.shared import ROLE_FLAGS, say, with_flags

if TYPE_CHECKING:
    from ethos.session.opening import Launch

PIPED_BYTES = 8 * 1024 * 1024
SILENT_SECONDS = 2


def _dollars(typed: str) -> float:
    with suppress(ValueError):
        if 0 <= (amount := float(typed.strip("$ "))) < float("inf"):
            return amount
    raise click.BadParameter(f"{typed!r} is not a number of dollars, 0 or more. Write it like 5 or 0.50.")


_FLAGS = (
    *ROLE_FLAGS,
    click.option("--continue", "latest", is_flag=True, help="Go on with this folder's latest conversation."),
    click.option(
        "--resume",
        is_flag=False,
        flag_value="",
        metavar="[ID]",
        help="Go on with a stored conversation. With no ID, pick one.",
    ),
    click.option(
        "--budget", type=_dollars, metavar="USD", help="The most that the conversation may cost, in US dollars."
    ),
    click.option(
        "-y",
        "--yes",
        is_flag=True,
        help="Answer yes to approvals. It does not trust a project or let a command leave the sandbox.",
    ),
    click.option(
        "--no-sandbox",
        is_flag=True,
        help="Where files may change, run commands outside the sandbox. Each asks, unless you add --yes.",
    ),
)


@click.command()
@click.argument("prompt", nargs=-1)
@with_flags(_FLAGS)
def chat(prompt: tuple[str, ...], **flags: Any) -> None:
    """Open the chat. This is the default command.

    PROMPT, if given, is the first message. In the chat, /help lists the commands.
    """
    launch, first = _launch(**flags), " ".join(prompt)
    if at_a_terminal():
        converse(launch, first)
    else:
        from ethos.terminal.unattended import piped_chat

        _collect_rarely()
        drive(lambda: piped_chat(launch, first))


@click.command()
@click.argument("prompt", nargs=-1)
@with_flags(_FLAGS)
@click.option("--json", "as_json", is_flag=True, help="Print what happens as JSON, one event a line.")
@click.option("--schema", metavar="FILE", help="Answer in JSON that fits the JSON Schema in FILE.")
@click.option("--max-steps", type=click.IntRange(1), metavar="N", help="Stop after N requests to the model.")
@click.option("--no-save", is_flag=True, help="Do not store the conversation.")
def run(prompt: tuple[str, ...], as_json: bool, schema: str | None, max_steps: int | None, **flags: Any) -> None:
    """Answer one prompt and exit.

    Piped input is added to PROMPT. "/NAME ARGUMENTS" runs one of your own slash commands.

    \b
      git diff | ethos run -p reviewer "What will break?"

    Exits 0 when done, 1 on failure, 2 on bad usage or files, 3 at a limit and 130 when interrupted.
    """
    from ethos.decoding import decode, for_model
    from ethos.errors import EthosError, LimitError, UsageError
    from ethos.terminal.unattended import print_json, run_once

    output = sys.stdout
    try:
        piped = b"" if sys.stdin.isatty() else _read_piped()
        if len(piped) > PIPED_BYTES:
            raise LimitError(f"The piped input is over {PIPED_BYTES >> 20} MB. Save it, and ask about the file.")
        text, more = " ".join(prompt), for_model(decode(piped))
        if not (text + more).strip():
            raise UsageError('There is no prompt. Try: ethos run "What is in this folder?"')
        launch = _launch(**flags)
        with redirect_stdout(sys.stderr):  # What a plugin prints is no part of the answer.
            _collect_rarely()
            drive(lambda: run_once(launch, text, more, as_json, output, schema, max_steps))
    except EthosError as error:
        if as_json:
            print_json(output, {"type": "error", "text": str(error), "exit_code": error.exit_code})
        raise


def _read_piped() -> bytes:
    import select

    if not select.select([sys.stdin], [], [], SILENT_SECONDS)[0]:
        say("Waiting for the piped input to end. If there is none, add </dev/null to the command.", err=True)
    return sys.stdin.buffer.read(PIPED_BYTES + 1)


def _launch(
    personality: str,
    scene: str,
    model: str,
    latest: bool,
    resume: str | None,
    budget: float | None,
    yes: bool,
    no_sandbox: bool,
    no_save: bool = False,
) -> Launch:
    from ethos.places import Places
    from ethos.session.opening import Launch
    from ethos.session.options import Options

    if latest and resume is not None:
        raise click.UsageError("Give --continue or --resume, not both.")
    options = Options(personality, scene, model, budget, yes, save=not no_save)
    return Launch(Places.find(), options, no_sandbox, latest, resume)


def _collect_rarely() -> None:
    """The SDK's import is still to come, and makes a few hundred thousand objects that all stay."""
    gc.set_threshold(500_000)
    gc.enable()
