"""Ethos with nobody at the keyboard: `ethos run`, and `ethos chat` on a pipe."""

import sys
from functools import partial
from typing import TextIO

import msgspec

from ethos.agent.runtime import Runtime
from ethos.errors import EthosError
from ethos.events import Event, Replied, TextDelta
from ethos.session.opening import Launch, open_session, recap
from ethos.session.typed import Chat
from ethos.terminal.render import Renderer
from ethos.terminal.screen import Screen
from ethos.threads import in_background


async def piped_chat(runtime: Runtime, launch: Launch) -> None:
    """Each line is typed input. A line that fails is reported, and the next one still runs."""
    screen = Screen(sys.stdout)
    render = Renderer(screen)
    session = await open_session(runtime, launch, render, screen, None)
    chat = Chat(session, screen, None, launch.options.yes)
    if session.begun:
        recap(session.log, screen)
    # Unbuffered, since a thread that waits on a buffered reader would hold its lock when the process exits.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
        try:
            while not chat.done and (line := await in_background(pipe.readline)):
                try:
                    await chat.handle(line.decode("utf-8-sig", "replace").rstrip("\r\n"))
                except (EthosError, OSError) as error:
                    chat.show_error(error)
                render.settle()
            if not chat.done and session.jobs:
                await chat.handle("/jobs wait")
        finally:
            await session.close()


async def run_once(runtime: Runtime, launch: Launch, prompt: str, piped: str, as_json: bool, output: TextIO) -> None:
    """The answer goes to `output`, and all else to standard error."""
    answer, rest = Screen(output), Screen(sys.stderr)
    render = Renderer(rest)
    # Text may yet turn out to be a remark before a call, or be retried. Only a person can be shown it that early.
    watched = answer.is_terminal and rest.is_terminal

    def show(event: Event) -> None:
        if event.who or watched or not isinstance(event, (TextDelta, Replied)):
            render(event)
        elif isinstance(event, Replied) and event.text:
            (answer if event.final else rest).line(event.text)

    session = await open_session(runtime, launch, partial(print_json, output) if as_json else show, rest, None)
    try:
        text = await Chat(session, rest, None, launch.options.yes).send(prompt, piped)
    finally:
        render.settle()
        await session.close()
    if as_json:
        total = session.conversation.ledger.total
        dollars = None if total.unknown else total.dollars
        print_json(
            output, {"type": "done", "text": text, "session": session.log.id, "usage": total.usage, "dollars": dollars}
        )


def print_json(output: TextIO, value: object) -> None:
    import json

    # The standard library's encoder, as it can escape all that is not ASCII and so all that a terminal would act on.
    print(json.dumps(msgspec.to_builtins(value)), file=output, flush=True)
