"""The measures in which Ethos races other agents."""

import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from bench.lab import Figures, Lab
from bench.programs import APIS, NOTE, NOTE_TEXT, Chat, Program, Turn
from bench.report import US, Row, above_floor, ceiling, ratio
from bench.terminal import BenchError
from tests.server import Say, call

TYPING_SECONDS = 2.0
MODEL_SECONDS = 0.1
CHUNKS = 20_000
READS = 20
BARE = "the SDK alone"
BARE_SCRIPT = (sys.executable, "-P", str(Path(__file__).with_name("bare.py")))
MARKDOWN = """\
## What changed

The **parser** now reads each `token` once, so a *long* file takes no more time for each line than a short one does.
It keeps the old behaviour for empty input, which [the guide](guide.md) describes in full.

- The first pass finds the blocks and notes where each begins.
- The second pass fills in the **inline** parts of each.

```python
def total(items):
    return sum(item.size for item in items if item.kept)
```

| Input | Before | After |
|---|---|---|
| Short | 3 ms | 2 ms |

"""


def commands(lab: Lab) -> Iterator[Row]:
    ethos = lab.ethos()

    def trial(program: Program) -> Figures:
        figures = {flag: program.run(flag) for flag in ("--help", "--version")}
        return figures | ({"list": program.run("personality", "list")} if program is ethos else {})

    found = lab.compare({US: ethos, **lab.peers("llm", "pi")}, trial, 5)
    for flag in ("--help", "--version"):
        yield ratio(f"`{flag}`", found[flag], 0.1, "llm")
    llm = {"llm's `--help`": found["--help"]["llm"]} if lab.peers("llm") else {}
    yield ratio("`ethos personality list`", found["list"] | llm, 0.15, "llm's `--help`")


def ready(lab: Lab) -> Iterator[Row]:
    ethos, imports = lab.ethos(), "the imports"
    trials = {name: program.ready for name, program in {US: ethos, **lab.peers("llm", "pi")}.items()}
    bare = partial(ethos.time, sys.executable, "-c", "import prompt_toolkit, click, yaml, os; os._exit(0)")
    found = lab.race({**trials, imports: bare}, 40)
    floor = {US: found[US], imports: found.pop(imports)}
    yield ratio("Prompt ready", found, 0.33, "pi")
    yield ratio("Prompt ready, against importing prompt_toolkit, click and yaml", floor, 1.4, imports)


def first(lab: Lab) -> Iterator[Row]:
    def trial(program: Program) -> Figures:
        with program.chat() as chat:
            turn = chat.turn(text="hi", pause=TYPING_SECONDS)
        return {"wait": turn.wait, "size": turn.exchanges[0].size}

    found = lab.compare({api: lab.ethos(api) for api in APIS} | lab.peers("llm", "pi"), trial, 2)
    for api, name in APIS.items():
        yield ratio(f"First Enter to request, {name}", _on(api, found["wait"]), 0.5, "llm")
    largest = max(APIS, key=found["size"].__getitem__)
    yield ceiling("First request of `default`, tools included", _on(largest, found["size"]), 6000, "bytes")


def turns(lab: Lab) -> Iterator[Row]:
    def trial(program: Program) -> Figures:
        with program.chat() as chat:
            waits = [chat.turn().wait for _ in range(102)]
            return {"5": median(waits[2:7]), "100": median(waits[97:]), "memory": chat.terminal.peak_bytes()}

    found = lab.compare({US: lab.ethos(), **lab.peers("llm", "pi")}, trial, 9)
    yield ratio("Enter to request, turn 5", found["5"], 0.33, "llm")
    yield ratio("Enter to request, turn 100", found["100"], 1, "pi")
    yield ratio("Peak memory over 100 turns", found["memory"], 0.5, "pi", "MB")


def steps(lab: Lab) -> Iterator[Row]:
    def trial(program: Program) -> Figures:
        if program is bare:
            lab.server.script(*_reads("read_file", "path"))
            program.time(*BARE_SCRIPT, "chat", lab.server.url, str(READS + 1))
            turn = Turn(0, lab.server.script(), 0)
        elif program.profile.prompt:
            with program.chat() as chat:
                turn = read_steps(chat, program.profile.read_tool)
        else:
            turn = read_steps(program, "view", "file_path")  # crush.
        return {"gap": median(turn.gaps), "connections": len({exchange.port for exchange in turn.exchanges})}

    bare = lab.ethos()
    found = lab.compare({api: lab.ethos(api) for api in APIS} | lab.peers("pi", "crush") | {BARE: bare}, trial, 7)
    floor, _ = {US: found["gap"]["chat"], BARE: found["gap"].pop(BARE)}, found["connections"].pop(BARE)
    yield ratio("Gap between tool steps (`read_file`)", _on("chat", found["gap"]), 0.33, ("pi", "crush"))
    yield above_floor("The same, against its floor", floor, BARE)
    most = max(APIS, key=found["connections"].__getitem__)
    yield ceiling("Connections for 20 tool steps, on any API", _on(most, found["connections"]), 1, "")


def shell(lab: Lab) -> Iterator[Row]:
    def trial(program: Program) -> float:
        lines = [f"echo {number} >> changed.txt && echo Changed$((100 + {number}))" for number in range(20)]
        calls = [call(program.profile.shell_tool, command=line) for line in lines]
        with program.chat() as chat:
            turn = chat.turn(*[Say(calls=[one], delay=MODEL_SECONDS) for one in calls])
        require(turn, "Changed119")
        return median(turn.gaps)

    entrants = {US: lab.ethos(), **lab.peers("pi")}
    found = lab.race({name: partial(trial, program) for name, program in entrants.items()}, 7)
    yield ratio(f"A shell step, with a model that takes {MODEL_SECONDS * 1000:g} ms", found, 1, "pi")


def stream(lab: Lab) -> Iterator[Row]:
    section = re.findall(r"\S+\s*", MARKDOWN)
    whole = section * (CHUNKS // len(section))
    words = whole + ["word "] * (CHUNKS - len(whole))  # No block is left open.

    def trial(program: Program) -> float:
        with program.chat() as chat:
            chat.turn()
            chat.terminal.wait_until_idle()
            before = chat.terminal.cpu_seconds()
            chat.turn(answer=words)
            chat.terminal.wait_until_idle()
            return chat.terminal.cpu_seconds() - before

    entrants = {US: lab.ethos(), **lab.peers("llm", "pi")}
    found = lab.race({name: partial(trial, program) for name, program in entrants.items()}, 5)
    yield ratio(f"CPU to stream {CHUNKS:,} chunks of Markdown", found, 0.5, "pi")


def once(lab: Lab) -> Iterator[Row]:
    for api, name in APIS.items():
        ethos = lab.ethos(api)
        entrants = {US: ethos, **(lab.peers() if api == "chat" else lab.pi(api))}
        trials = {entrant: program.once for entrant, program in entrants.items()}
        found = lab.race({**trials, BARE: partial(ethos.once, *BARE_SCRIPT, api, lab.server.url, "1")}, 15)
        floor = {US: found[US], BARE: found.pop(BARE)}
        yield ratio(f"`ethos run hi`, {name}", found, 1 if api == "anthropic" else 0.5, "pi")
        yield above_floor("The same, against its floor", floor, BARE)


def read_steps(driver: Chat | Program, tool: str = "read_file", parameter: str = "path") -> Turn:
    turn = driver.turn(*_reads(tool, parameter))
    require(turn, NOTE_TEXT)
    return turn


def _reads(tool: str, parameter: str) -> list[Say]:
    paths = (NOTE, f"./{NOTE}") * (READS // 2)  # Not a loop.
    return [Say(calls=[call(tool, **{parameter: path})]) for path in paths]


def require(turn: Turn, result: str) -> None:
    """A call that fails is quick, and must not pass for one that worked."""
    if result not in (found := turn.exchanges[-1].result):
        raise BenchError(f"The last tool result lacks {result!r}: {found}")


def _on(api: str, figures: Figures) -> Figures:
    """Ethos on this API, and the peers."""
    return {US: figures[api]} | {name: value for name, value in figures.items() if name not in APIS}
