"""Ethos as a user has it: a home with files in it, the installed command, and a real terminal."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pexpect
import pyte
import yaml

from ethos.agent.runtime import Runtime
from ethos.events import Answer, Info, Shown, nobody
from ethos.session.options import Options
from ethos.session.session import Session
from ethos.session.typed import submit

COMMAND = str(Path(sys.executable).with_name("ethos"))
# Goes before a command. Root can open everything, until it gives up the right to.
HUMBLE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] * (os.geteuid() == 0)
APIS = ("chat", "responses", "anthropic")
PATIENCE = 30


class Ethos(ExitStack):
    """Each API is a provider of that name, so `--model responses/m` speaks Responses to the one server."""

    def __init__(self, places, server):
        super().__init__()
        self.places, self.server, self.home, self.workspace = places, server, places.home, places.workspace
        self.providers = {"chat": {"api": "chat"}, "responses": {"api": "responses"}, "anthropic": {"apiKey": "key"}}
        for api, provider in self.providers.items():
            provider["baseUrl"] = server.url + ("" if api == "anthropic" else "/v1")
        self.configure()

    def configure(self, **settings):
        self.write("config.yaml", yaml.safe_dump({"model": "chat/base", "providers": self.providers, **settings}))

    def write(self, name, text, root=None):
        path = (root or self.home) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    def file(self, name, text=""):
        return self.write(name, text, self.workspace)

    def personality(self, id, toolset="[]", config="", modes=None, identity=None):
        self.write(f"personalities/{id}/ETHOS.md", identity or f"I am the {id}.")
        self.write(f"personalities/{id}/config.yaml", f"name: {id.title()}\n{config}")
        self.write(f"personalities/{id}/toolset.yaml", toolset)
        if modes:
            self.write(f"personalities/{id}/modes.yaml", modes)

    def run(self, *arguments, input="", **options):
        done = subprocess.run(
            [COMMAND, *arguments], input=input, capture_output=True, text=True, timeout=120, **options
        )
        assert "Traceback" not in done.stdout + done.stderr, done.stderr
        return done

    def chat(self, *lines, flags=()):
        done = self.run("chat", *flags, input="".join(f"{line}\n" for line in lines))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def terminal(self, *arguments, ready="> ", **options):
        terminal = Terminal(arguments, **options)
        self.callback(terminal.close)
        terminal.wait_for(ready)
        return terminal

    def session(self, personality="", **options):
        driver = Driver(self.places, personality, **options)
        self.callback(driver.close)
        return driver


class Driver:
    """A session in this process, on an event loop that runs only while the test waits for it."""

    def __init__(self, places, personality, answers=None, log=None, no_sandbox=False, **options):
        self.events, self.asked, self.answers = [], [], answers
        self.loop = asyncio.new_event_loop()
        self.wait = self.loop.run_until_complete
        runtime = Runtime(places, no_sandbox=no_sandbox)
        ask = nobody if answers is None else self._ask
        self.session = Session(runtime, Options(personality, **options), self.events.append, ask, log)

    def __getattr__(self, name):
        return getattr(self.session, name)

    def send(self, text="Go."):
        return self.wait(self.session.send(text))

    def type(self, line):
        """As at the prompt. Returns what a command showed."""
        start = len(self.events)
        self.wait(submit(self.session, line))
        return "\n".join(event.text for event in self.events[start:] if isinstance(event, Shown))

    def interrupt(self, when, text="Go."):
        async def send_and_stop():
            turn = asyncio.create_task(self.session.send(text))
            await until(lambda: when() or turn.done())
            turn.cancel()
            await asyncio.wait([turn])
            return turn.cancelled() or turn.result()

        return self.wait(send_and_stop())

    @property
    def said(self):
        return "\n".join(event.text for event in self.events if isinstance(event, Info))

    async def _ask(self, request):
        self.asked.append(request)
        answer = self.answers.pop(0)
        answer = await answer(request) if callable(answer) else answer
        return Answer(answer) if isinstance(answer, bool) else answer

    def close(self):
        if not self.loop.is_closed():
            self.wait(self.session.aclose())
            self.wait(self.loop.shutdown_asyncgens())
            self.loop.close()


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.002)


class Terminal:
    """The command under a pseudo-terminal, with an emulator that keeps the scrollback."""

    def __init__(self, arguments, columns=120, rows=30, env=None):
        environment = {**os.environ, "TERM": "xterm-256color", **(env or {})}
        self.process = pexpect.spawn(COMMAND, list(arguments), dimensions=(rows, columns), env=environment)
        self.process.delaybeforesend = None
        self.screen = pyte.HistoryScreen(columns, rows, history=100_000)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)

    @property
    def lines(self):
        scrolled = ["".join(row[column].data for column in sorted(row)) for row in self.screen.history.top]
        return [line.rstrip() for line in (*scrolled, *self.screen.display)]

    @property
    def text(self):
        return "\n".join(self.lines).rstrip() + " "

    def type(self, keys):
        data = keys.encode()
        while data:
            data = data[self.process.send(data[:1000]) :]
            self._read(0)

    def enter(self, line, then=None):
        self.type(f"{line}\r")
        if then:
            self.wait_for(then)

    def wait_for(self, expected):
        """`expected` is text on the screen or in the scrollback, or a function that says when."""
        met = expected if callable(expected) else lambda: expected in self.text
        deadline = time.monotonic() + PATIENCE
        while not met():
            alive = self._read(0.02)
            assert (alive or met()) and time.monotonic() < deadline, f"Waited for {expected!r} in:\n{self.text}"

    def wait_for_prompt(self, label="default", typed=""):
        def at_prompt():
            *_, status, prompt = ["", *self.text.rstrip().split("\n")]
            return " memory" in status and prompt == f"{label}> {typed}".rstrip()

        self.wait_for(at_prompt)

    def resize(self, columns, rows):
        self.process.setwinsize(rows, columns)
        self.screen.resize(rows, columns)

    def exit_code(self):
        self.wait_for(lambda: not self.process.isalive())
        return self.process.exitstatus

    def close(self):
        self.process.ptyproc.delayafterclose = 0.01
        self.process.close(force=True)
        assert b"Traceback" not in self.raw, self.text

    def _read(self, seconds):
        try:
            data = self.process.read_nonblocking(1 << 16, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        self._stream.feed(data)
        return True
