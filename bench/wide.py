"""Every other command, at a usual size and at ten times that. Only one thing grows at a time."""

from collections.abc import Callable, Iterator
from itertools import count

from bench import fixtures
from bench.against_peers import require
from bench.fixtures import NEEDLE, SENTENCE
from bench.lab import Figures, Lab
from bench.programs import NOTE, Chat, Program, write
from bench.report import Row, growth
from tests.server import Say, call

Trial = Callable[[], Figures]
Case = tuple[Callable[[Lab, int], Trial], int, str]  # With the usual size, and its unit.
_numbers = count()


def wide(lab: Lab) -> Iterator[Row]:
    return at_both_sizes(lab, CASES)


def at_both_sizes(lab: Lab, cases: list[Case]) -> Iterator[Row]:
    for prepare, usual, unit in cases:
        trials = {"usual": prepare(lab, usual), "tenfold": prepare(lab, usual * 10)}
        for title, found in lab.compare(trials, lambda trial: trial(), 3).items():
            yield growth(f"{usual:,} {unit}", title, found["usual"], found["tenfold"])


def history(lab: Lab, messages: int) -> Trial:
    ethos = lab.ethos()

    def trial() -> Figures:
        fixtures.conversation(ethos, messages)
        with ethos.chat("--continue") as chat:
            found = {"`ethos --continue`": chat.ready, "A turn": _turn(chat), "A tool step": _step(chat, "list_dir")}
            found |= _lines(chat, "/usage", "/tools", "/personality engineer", "/mode Plan", "/scene Advisor")
            found |= _lines(chat, "/model bench/other") | {"A turn after these switches": chat.turn().seconds}
            found |= _lines(chat, "/panel coach,reviewer Well?", "/spawn reviewer Look.", "/jobs wait", "/jobs 1")
            return found | _lines(chat, "/undo", "/compact", "/new")

    return trial


def memory(lab: Lab, notes: int) -> Trial:
    ethos = lab.ethos()

    def trial() -> Figures:
        fixtures.memory(ethos, notes)
        with ethos.chat() as chat:
            found = {"Prompt ready": chat.ready, "A turn": _turn(chat), **_lines(chat, "/memory")}
            found["`memory_read`"] = _step(chat, "memory_read", "Note 7", query="Note 7")
            found["`memory_write`"] = _step(chat, "memory_write", "Saved", content="One more note.")
            return found | _lines(chat, "/undo")

    return trial


def files(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos(workspace=fixtures.repository(lab.folder(), number))

    def trial() -> Figures:
        with ethos.chat() as chat:
            found = {"Prompt ready": chat.ready, "A turn": _turn(chat)}
            found["`list_dir`"] = _step(chat, "list_dir", path="src")
            found["`find`"] = _step(chat, "find", NEEDLE, pattern=f"{NEEDLE}*")
            found["`grep`"] = _step(chat, "grep", NEEDLE, pattern=NEEDLE)
            found["`grep`, matching every line"] = _step(chat, "grep", "river", pattern="river")
            found["`run_shell`"] = _step(chat, "run_shell", "Made", command="touch new.txt && echo Made")
            return found | _lines(chat, "/undo")

    return trial


def paste(lab: Lab, lines: int) -> Trial:
    ethos, text = lab.ethos(), f"{SENTENCE}\r" * lines

    def trial() -> Figures:
        with ethos.chat() as chat:
            _turn(chat)
            began = chat.terminal.type(f"\x1b[200~{text}Pasted\x1b[201~")
            shown = chat.terminal.wait_for("pasted lines]") - began
            return {"Showing a paste": shown, "Sending it": chat.turn(text="").seconds}

    return trial


def output(lab: Lab, lines: int) -> Trial:
    ethos, text = lab.ethos(), "".join(f"{number} {SENTENCE}\n" for number in range(lines))

    def trial() -> Figures:
        with ethos.chat() as chat:
            _turn(chat)
            found = {"`write_file`": _step(chat, "write_file", path=(new := f"{next(_numbers)}.txt"), content=text)}
            found["`read_file`"] = _step(chat, "read_file", "river", path=new)
            found["`edit_file`, one line"] = _step(chat, "edit_file", path=new, old_text="\n7 We", new_text="\n7 I")
            found["`edit_file`, every line"] = _step(
                chat, "edit_file", path=new, old_text="river", new_text="sea", all=True
            )
            write(ethos.workspace / NOTE, text)
            found["`run_shell`"] = _step(chat, "run_shell", "river", command=f"cat {NOTE}")
            found["`@path`"] = chat.turn(text=f"Read @{NOTE} please").seconds
            found["A reply"] = chat.turn(answer=text.splitlines(keepends=True)).seconds
            return found | _lines(chat, f"!cat {NOTE}")

    return trial


def personalities(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos()
    fixtures.personalities(ethos, number)
    write(ethos.home / ".ethos/personalities/p1/tests.yaml", "- {name: Answers, prompt: Hello, contains: Unscripted}")
    sources = fixtures.agent_files(lab.folder(), number)

    def trial() -> Figures:
        found = _commands(ethos, "personality list", "personality show p1", "personality check")
        found |= _commands(ethos, "personality test p1", "doctor", "trust")
        found["`ethos personality new`"] = ethos.run("personality", "new", f"new{next(_numbers)}")
        found["`ethos personality edit`"] = ethos.time(
            "env", "EDITOR=true", *ethos.profile.command, "personality", "edit", "p1"
        )
        found["`ethos personality import`"] = lab.ethos().run("personality", "import", str(sources))
        with ethos.chat() as chat:
            _turn(chat)
            found["A tool step"] = _step(chat, "list_dir")
            # From the first key: completion starts to load them before Enter, which flatters the smaller size most.
            chat.terminal.settle()
            began = chat.terminal.type("/personality list\r")
            found["`/personality list`"] = chat.terminal.wait_for("DESCRIPTION", *ethos.profile.prompt) - began
            return found | _lines(chat, "/help", "/personality p1", "/reload", "/jobs")

    return trial


def conversations(lab: Lab, number: int) -> Trial:
    ethos = lab.ethos()
    for _ in range(number):
        fixtures.conversation(ethos, 100)
    return lambda: _commands(ethos, "sessions", "sessions unsaid") | {"`ethos --continue`": ethos.ready("--continue")}


CASES: list[Case] = [
    (history, 200, "messages"),
    (memory, 200, "notes"),
    (files, 1000, "files"),
    (paste, 200, "pasted lines"),
    (output, 500, "lines of output"),
    (personalities, 50, "personalities"),
    (conversations, 100, "conversations"),
]


def _turn(chat: Chat) -> float:
    """The second one, since the first may wait for the SDK's import."""
    chat.turn()
    chat.terminal.wait_until_idle()
    return chat.turn().seconds


def _step(chat: Chat, tool: str, result: str = "", /, **arguments: object) -> float:
    turn = chat.turn(Say(calls=[call(tool, **arguments)]))
    require(turn, result)
    return turn.gaps[0]


def _lines(chat: Chat, *lines: str) -> Figures:
    return {f"`{line}`": chat.command(line) for line in lines}


def _commands(ethos: Program, *commands: str) -> Figures:
    return {f"`ethos {command}`": ethos.run(*command.split()) for command in commands}
