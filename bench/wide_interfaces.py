"""`ethos run`, the Python API, `ethos acp` and the shell's completion, at a usual size and at ten times that."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from bench import fixtures
from bench.fixtures import SENTENCE
from bench.lab import Figures, Lab
from bench.programs import NOTE, Program, write
from bench.report import Row
from bench.terminal import PATIENCE, BenchError
from bench.wide import Case, Trial, at_both_sizes
from tests.server import Say, call

_ANSWER = "Answered"
# The first turn imports the SDK, so it is not timed.
_PROGRAM = """
import asyncio, time, ethos

async def main():
    async with ethos.Agent() as agent:
        await agent.run("hi")
        began = time.monotonic()
        {work}
        print(time.monotonic() - began)

asyncio.run(main())
"""


def interfaces(lab: Lab) -> Iterator[Row]:
    return at_both_sizes(lab, CASES)


def replies(lab: Lab, chunks: int) -> Trial:
    ethos, words = lab.ethos(), SENTENCE.split()
    reply = Say(chunks=[*(f"{words[at % len(words)]} " for at in range(chunks)), _ANSWER])
    numbers = Say(chunks=["[", *(f"{at}, " for at in range(chunks)), f'"{_ANSWER}"]'])
    write(ethos.workspace / "schema.json", '{"type": "array", "items": {"type": ["integer", "string"]}}')

    def trial() -> Figures:
        found = {"`ethos run`": _run(ethos, [reply]), "`ethos run --json`": _run(ethos, [reply], "--json")}
        found["`ethos run --schema`"] = _run(ethos, [numbers], "--schema", "schema.json")
        found["`Agent.stream`"] = _api(ethos, [reply], "async for event in agent.stream('hi'): pass")
        with _editor(ethos) as editor:
            editor.begin()
            return found | {"`acp`: a turn": editor.turn([reply])}

    return trial


def steps(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos()
    for at in range(number):  # The same call again and again would be stopped as a loop.
        write(ethos.workspace / f"{at}-{NOTE}", f"{at} {SENTENCE}")
    script = [*(Say(calls=[call("read_file", path=f"{at}-{NOTE}")]) for at in range(number)), Say(chunks=[_ANSWER])]

    def trial() -> Figures:
        found = {"`ethos run`": _run(ethos, script), "`Agent.run`": _api(ethos, script, "await agent.run('hi')")}
        with _editor(ethos) as editor:
            editor.begin()
            return found | {"`acp`: a turn": editor.turn(script)}

    return trial


def given(lab: Lab, lines: int) -> Trial:
    ethos, text = lab.ethos(), "".join(f"{number} {SENTENCE}\n" for number in range(lines))
    resource = {"type": "resource", "resource": {"uri": "untitled:draft", "text": text}}

    def trial() -> Figures:
        found = {"`ethos run`, piped": _run(ethos, [Say(_ANSWER)], piped=text)}
        with _editor(ethos) as editor:
            editor.begin()
            return found | {"`acp`: an embedded file": editor.turn([Say(_ANSWER)], resource)}

    return trial


def history(lab: Lab, messages: int) -> Trial:
    ethos = lab.ethos()

    def trial() -> Figures:
        fixtures.conversation(ethos, messages)
        id = max((ethos.home / ".ethos/sessions").glob("*.jsonl"), key=os.path.getmtime).stem
        found = {"`ethos run --continue`": _run(ethos, [Say(_ANSWER)], "--continue")}
        work = f"async with ethos.Agent(resume={id!r}) as other: await other.run('hi')"
        found["`Agent(resume=ID)` and a turn"] = _api(ethos, [Say(_ANSWER)], work)
        with _editor(ethos) as editor:
            return found | {"`acp`: `session/load`": editor.time("session/load", sessionId=id, **editor.place)}

    return trial


def conversations(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos()
    for _ in range(number):
        fixtures.conversation(ethos, 20)

    def trial() -> Figures:
        with _editor(ethos) as editor:
            began, page = time.monotonic(), editor.ask("session/list")
            while cursor := page.get("nextCursor"):
                page = editor.ask("session/list", cursor=cursor)
            return {"`acp`: `session/list`, all pages": time.monotonic() - began}

    return trial


def agents(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos()
    # In turn, as the server keeps a burst of connections waiting.
    work = f"for one in [ethos.Agent() for _ in range({number})]: await one.run('hi')"
    return lambda: {"Making each `Agent`, and a turn of each": _api(ethos, [Say(_ANSWER)] * number, work)}


def personalities(lab: Lab, number: int) -> Trial:
    fixtures.personalities(ethos := lab.ethos(), number)

    def complete(typed: str) -> float:
        asking = ("_ETHOS_COMPLETE=bash_complete", f"COMP_WORDS=ethos -p {typed}", "COMP_CWORD=2")
        return ethos.time("env", *asking, *ethos.profile.command, expect=("plain,p42",))

    def trial() -> Figures:
        found = {"Completing an id in the shell": complete("p42"), "Completing with every id a match": complete("p")}
        found["`ethos run`"] = _run(ethos, [Say(_ANSWER)])
        with _editor(ethos) as editor:
            found |= {"`acp`: start": editor.ready, "`acp`: `session/new`": editor.begin()}
            found["`acp`: a turn"] = editor.turn([Say(_ANSWER)])
            choice = {"sessionId": editor.id, "configId": "personality", "value": "p1"}
            return found | {"`acp`: a switch": editor.time("session/set_config_option", **choice)}

    return trial


CASES: list[Case] = [
    (replies, 500, "chunks"),
    (steps, 10, "tool steps"),
    (given, 500, "lines of input"),
    (history, 200, "messages"),
    (conversations, 100, "conversations"),
    (agents, 5, "agents"),
    (personalities, 100, "personalities"),
]


class _Editor:
    def __init__(self, ethos: Program, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self._server, self._requests, self._messages = ethos.server, process.stdin, process.stdout
        self.id, self.place = "", {"cwd": str(ethos.workspace), "mcpServers": []}
        self.ready = self.time("initialize", protocolVersion=1)

    def ask(self, method: str, **params: object) -> dict[str, Any]:
        self._requests.write(
            f"{json.dumps({'jsonrpc': '2.0', 'id': 0, 'method': method, 'params': params})}\n".encode()
        )
        self._requests.flush()
        line = next((line for line in self._messages if b'"session/update"' not in line[:60]), b"{}")
        if "result" not in (answer := json.loads(line)):
            raise BenchError(f"`ethos acp` answered {method} with {line[:600]!r}")
        return dict(answer["result"])

    def time(self, method: str, **params: object) -> float:
        return _timed(lambda: self.ask(method, **params))

    def begin(self) -> float:
        """The seconds to open a conversation. A first turn follows, which imports the SDK."""
        began, self.id = time.monotonic(), self.ask("session/new", **self.place)["sessionId"]
        seconds = time.monotonic() - began
        self.turn([Say(_ANSWER)])
        return seconds

    def turn(self, script: list[Say], *blocks: object) -> float:
        self._server.script(*script)
        return self.time("session/prompt", sessionId=self.id, prompt=[{"type": "text", "text": "hi"}, *blocks])


@contextmanager
def _editor(ethos: Program) -> Iterator[_Editor]:
    command, pipe = [*ethos.profile.command, "acp"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=_environment(ethos)) as process:
        try:
            yield _Editor(ethos, process)
        finally:
            process.kill()


def _run(ethos: Program, script: list[Say], *flags: str, piped: str = "") -> float:
    ethos.server.script(*script)
    return _timed(lambda: _output(ethos, [*ethos.profile.command, "run", *flags, "hi"], piped, _ANSWER))


def _api(ethos: Program, script: list[Say], work: str) -> float:
    ethos.server.script(Say(_ANSWER), *script)
    return float(_output(ethos, [sys.executable, "-c", _PROGRAM.format(work=work)]))


def _output(ethos: Program, command: list[str], piped: str = "", expect: str = "") -> str:
    """On pipes, as a script would run it."""
    done = subprocess.run(
        command,
        input=piped,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        cwd=ethos.workspace,
        env=_environment(ethos),
    )
    if done.returncode or expect not in done.stdout:
        raise BenchError(f"`{' '.join(command)}` ended with code {done.returncode}: {done.stderr[-600:]}")
    return done.stdout


def _environment(ethos: Program) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(ethos.home), "LANG": "C.UTF-8"}


def _timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began
