"""What a turn leaves on the screen, at 80x24."""

import os
import re
import shutil
import subprocess
import threading
import time

import pytest

from ethos.session.session import Status
from ethos.terminal.spans import width
from ethos.terminal.status import at_rest, at_work
from tests.harness import COMMAND, PATIENCE
from tests.server import call, say

ANSWER = "# Title\n\nA **bold** List<int> and 2 * 3 * 4. " + "word " * 30 + "\n\n```python\nif a:\n    b()\n```\n"


def test_a_terminal_gets_the_answer_rendered_and_a_pipe_as_it_came(ethos):
    ethos.server.script(*[say(ANSWER, chunks=40, reasoning="I ponder this. " * 50)] * 3)
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.enter("Go", then="b()")
    terminal.wait_for_prompt()
    assert {"Title", "if a:", "    b()"} <= set(terminal.lines) and "A bold List<int> and 2 * 3 * 4." in terminal.text
    assert terminal.text.split().count("word") == 30
    assert len([line for line in terminal.lines if "ponder" in line]) == 1
    assert ethos.chat("Go") == ANSWER and ethos.run("run", "Go").stdout == f"{ANSWER}\n"


def test_an_unfinished_line_is_seen_at_once(ethos):
    ethos.server.script(say("Half a sent", stall=True))
    ethos.terminal(columns=80, rows=24).enter("Go", then="Half a sent")


def test_a_command_shows_its_end_while_it_runs_and_all_of_it_on_request(ethos):
    ethos.server.script(say(calls=[call("run_shell", command="seq -f row%g 50; until [ -e go ]; do sleep .05; done")]))
    terminal = ethos.terminal("-p", "engineer", columns=80, rows=24)

    def rows():
        return [int(n) for n in re.findall(r"(?m)^ *row(\d+)$", terminal.text)]

    terminal.enter("Go", then="row50")
    assert rows() == [46, 47, 48, 49, 50]
    ethos.file("go")
    terminal.wait_for_prompt("engineer/Execute")
    assert rows() == [46, 47, 48, 49, 50] and "/output 1 shows all" in terminal.text
    terminal.enter("/output 1")
    terminal.wait_for(lambda: rows()[5:] == list(range(1, 51)))


def test_a_long_diff_is_folded_but_never_in_an_approval(ethos):
    ethos.personality("careful", "tools: [write_file]\nask: [write_file]")
    content = "".join(f"row {n}\n" for n in range(300))
    ethos.server.script(say(calls=[call("write_file", path="a.txt", content=content)]))
    terminal = ethos.terminal("-p", "careful", columns=80, rows=24)
    terminal.enter("Go", then="Allow? ")
    assert terminal.text.count("+row") == 300
    terminal.enter("y", then="more lines. /diff shows all.")
    assert terminal.text.count("+row") < 350


def test_a_flood_from_the_users_own_command_is_folded(ethos):
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.enter("!seq 100000; printf end", then="lines are not shown")
    terminal.wait_for_prompt()
    numbers = [int(line) for line in terminal.lines if line.isdigit()]
    assert numbers == [*range(1, 1001), *range(99997, 100001)] and "end" in terminal.lines
    assert "… 98,996 lines are not shown" in terminal.text


def test_the_status_line_fits_and_gives_up_cost_and_mode_last():
    status = Status(("engineer/Plan", "scene Pair", "anthropic/模型-opus", "global memory"), 500, 1000, "$1.25", 2)
    for columns in range(1, 120):
        line = at_rest(status, False, columns)
        assert width(line) <= columns >= width(at_work(status, True, "Running run_shell", time.monotonic(), columns))
        assert columns < 12 or ("Plan" in line and "$1.25" in line)
    assert line == "engineer/Plan · scene Pair · anthropic/模型-opus · global memory · context 50% · $1.25 · 2 running"


@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")
def test_each_word_stands_once_in_a_terminal_that_wraps_anew_when_it_is_resized(ethos, tmp_path):
    words, end = [f"w{n}x" for n in range(1500)], threading.Event()
    chunks = [word + ("\n\n" if n % 70 == 69 else " ") for n, word in enumerate(words)]
    ethos.server.script(say("".join(chunks), chunks=chunks, pace=0.002, stall=end))

    def tmux(*arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", "socket", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    def wait_for(text):
        deadline = time.monotonic() + PATIENCE
        while text not in (shown := tmux("capture-pane", "-p", "-J", "-S", "-")):
            assert time.monotonic() < deadline, shown
            time.sleep(0.02)
        return shown

    tmux("new", "-d", "-x", "80", "-y", "24", "-c", str(ethos.workspace), COMMAND, "chat", "Go")
    try:
        for reached, columns in ((200, 40), (450, 100), (700, 33), (950, 80), (1200, 50)):
            wait_for(words[reached])
            tmux("resize-window", "-x", str(columns), "-y", "24")
        wait_for(words[-1])
        tmux("resize-window", "-x", "60", "-y", "18")
        end.set()
        shown = wait_for("global memory")
    finally:
        tmux("kill-server")
    assert re.findall(r"w\d+x", shown) == words and "Ctrl-C stops" not in shown
