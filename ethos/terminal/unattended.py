"""Ethos with nobody at the keyboard: `ethos run`, and `ethos chat` on a pipe."""

import json
import sys
from typing import TextIO

import msgspec

from ethos.decoding import decode, legible
from ethos.errors import EthosError
from ethos.events import Event, JobEnded, Replied, Shown, TextDelta
from ethos.session.opening import Launch, open_session
from ethos.session.typed import submit, submit_scripted
from ethos.terminal.render import Renderer
from ethos.terminal.screen import Screen
from ethos.threads import in_background


async def piped_chat(launch: Launch) -> None:
    """Each line is typed input. A line that fails is reported, and the next one still runs."""
    render = Renderer(Screen(sys.stdout))
    async with open_session(launch, render) as session:
        if session.last_turn:
            render.recap(session)
        # Unbuffered, since a thread that waits on a buffered reader would hold its lock when the process exits.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
            while not session.ended and (line := await in_background(pipe.readline)):
                try:
                    await submit(session, legible(decode(line)).rstrip("\r\n"))
                except (EthosError, OSError) as error:
                    render.screen.line(str(error), "error")
                render.settle()
        if not session.ended:
            await session.jobs.wait()


async def run_once(launch: Launch, prompt: str, piped: str, as_json: bool, output: TextIO) -> None:
    """The answer goes to `output`, and all else to standard error."""
    answer, rest = Screen(output), Screen(sys.stderr)
    render = Renderer(rest)
    # Text may yet turn out to be a remark before a call, or be retried. Only a person can be shown it that early.
    watched = answer.is_terminal and rest.is_terminal
    results: list[Shown | JobEnded] = []  # What a command that is not one turn has for an answer.

    def show(event: Event) -> None:
        results.extend([event] if isinstance(event, (Shown, JobEnded)) else [])
        if as_json:
            print_json(output, event)
        elif isinstance(event, (Shown, JobEnded)):
            if not event.failed:
                answer.line(event.text)
        elif event.who or watched or not isinstance(event, (TextDelta, Replied)):
            render(event)
        elif isinstance(event, Replied) and event.text:
            (answer if event.final else rest).line(event.text)

    async with open_session(launch, show) as session:
        try:
            text = await submit_scripted(session, prompt, piped)
        finally:
            render.settle()
    if error := session.jobs.error:
        raise error
    if as_json:
        text = "\n".join(result.text for result in results) if text is None else text
        total = session.spent
        dollars = None if total.unknown else total.dollars
        print_json(
            output, {"type": "done", "text": text, "session": session.log.id, "usage": total.usage, "dollars": dollars}
        )


def print_json(output: TextIO, value: object) -> None:
    # The standard library's encoder, as it can escape all that is not ASCII and so all that a terminal would act on.
    print(json.dumps(msgspec.to_builtins(value)), file=output, flush=True)
