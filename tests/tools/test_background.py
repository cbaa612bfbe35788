"""Processes in the background: what they ask, what reaches them, what undo makes of them, and when they end."""

import asyncio
import fcntl
import os
import re
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from ethos.events import Answer
from ethos.limits import PROCESSES
from ethos.sandbox.background import Process
from tests.conversations import PLANNER, does
from tests.harness import COMMAND, PATIENCE, until
from tests.tools.caller import Caller

pytestmark = pytest.mark.usefixtures("sandbox")

KEY = "sk-lab-0123456789abcdefghijklmnopqrstuvwxyz"
SERVER = "/usr/bin/python3 -m http.server 0 --bind 127.0.0.1"
FETCH = "/usr/bin/python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=5).read())' "
HOLDS_A_LOCK = "flock lock sh -c 'touch up; sleep 600'; true"


def after(name):
    return f"until [ -e {name} ]; do sleep 0.01; done"


def start(agent, command, **more):
    return agent.ok("run_shell", command=command, background=True, **more)


def serve(agent):
    Path("page.txt").write_text("THE PAGE")
    text = start(agent, SERVER, access="network")
    text = text if "running on port" in text else agent.ok("process", action="wait")
    return int(re.search(r"running on port (\d+)", text)[1])


def ended(session):
    session.wait(until(lambda: not session.runtime.running_processes))


def starts(ethos, session, command="sleep 600", text="Go."):
    ethos.server.script(does("run_shell", command=command, background=True), "Started.")
    session.type(text)
    assert session.runtime.running_processes


def lock_is_free():
    with open("lock") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def soon(condition):
    asyncio.run(until(condition))


def test_one_question_covers_a_server_its_writing_and_requests_to_it(ethos):
    agent = Caller(ethos, True)
    url = f"http://localhost:{serve(agent)}/page.txt"
    assert "THE PAGE" in agent.ok("run_shell", command=FETCH + url)
    assert "THE PAGE" in agent.ok("run_shell", command=FETCH + url, access="network")
    [question] = agent.asked
    assert all(part in question.reason for part in ("the network", "requests to its ports", "/undo cannot follow"))
    assert agent.ok("process", action="read", id=1).count("GET /page.txt") == 2
    assert agent.ok("process", action="read").startswith("(no new output)")
    assert "was stopped" in agent.ok("process", action="stop", id=1)
    assert "no network" in agent.fails("run_shell", command=FETCH + url)


def test_a_server_opens_nothing_else_to_later_commands(ethos):
    agent = Caller(ethos, True, False)
    port = serve(agent)
    with socket.create_server(("127.0.0.1", 0)) as other, socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        theirs, udp = other.getsockname(), datagrams.getsockname()
        assert f"but for localhost:{port}" in agent.fails("run_shell", command=f"{FETCH} http://localhost:{theirs[1]}")
        for code in (f"socket().sendto(b'x', MSG_FASTOPEN, {theirs})", f"socket(type=SOCK_DGRAM).sendto(b'x', {udp})"):
            agent.call("run_shell", command=f'/usr/bin/python3 -c "from socket import *; {code}"')
        command = f"{FETCH} http://localhost:{port} http://localhost:{theirs[1]}"
        assert "said no" in agent.fails("run_shell", command=command, access="network")
        assert select.select([other, datagrams], [], [], 0)[0] == []


def test_a_socket_for_a_server_cannot_leave_loopback(ethos):
    agent = Caller(ethos, True)
    serve(agent)
    Path("probe.py").write_text(
        "from socket import *\n"
        "if [name for _, name in if_nameindex()] != ['lo']:\n"
        "    assert (one := socket()).getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16) == b'lo\\0'\n"
        "    try: one.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'')\n"
        "    except PermissionError: pass\n"
        "    else: exit('untied')\n"
    )
    agent.ok("run_shell", command="/usr/bin/python3 probe.py")


def test_a_read_only_process_does_not_ask_and_cannot_write(ethos):
    agent = Caller(ethos, write=False)
    start(agent, "touch made; echo tried; sleep 600")
    assert not agent.asked and os.listdir() == []


def test_a_no_starts_nothing(ethos):
    agent = Caller(ethos, False)
    assert "said no" in agent.fails("run_shell", command="touch made", background=True)
    assert agent.ok("process", action="list") == "No processes." and os.listdir() == []


def test_a_narrower_agent_neither_reaches_nor_stops_a_server_that_writes(ethos):
    agent = Caller(ethos, True)
    port = serve(agent)
    ethos.personality("reader", "tools: [run_shell, process]\nwrite: false")
    with agent.session.borrow("reader"):
        agent.fails("run_shell", command=f"{FETCH} http://localhost:{port}")
        assert "more rights" in agent.fails("process", action="stop", id=1)


def test_undo_takes_back_a_command_and_leaves_what_the_process_wrote_meanwhile(ethos):
    agent = Caller(ethos, True)
    Path("source").write_text("old")
    start(
        agent, f"exec 3> log; {after('go')}; echo line >&3; mkdir out; echo x > t; mv t out/new; touch done; sleep 600"
    )
    Path("source").write_text("the user's")
    agent.ok("run_shell", command=f"echo new > source; touch go; {after('done')}")
    assert "Restored: source" in agent.session.type("/undo") and len(agent.asked) == 1
    assert sorted(os.listdir()) == ["done", "log", "out", "source"] and os.listdir("out") == ["new"]
    assert Path("log").read_text() == "line\n" and Path("source").read_text() == "the user's"
    assert "Not covered: what process 1 wrote" in agent.session.type("/undo")


@pytest.mark.parametrize(
    "plant",
    [
        "echo evil > .envrc",
        "mkdir -p web/.vscode; echo evil > web/.vscode/tasks.json",
        "echo evil > .git/hooks/pre-commit",
        "mkdir $TMPDIR/d; echo evil > $TMPDIR/d/.envrc; mv $TMPDIR/d d",
    ],
)
@pytest.mark.parametrize("then", ["sleep 600", "true"])
def test_a_process_that_plants_a_guarded_file_is_stopped_and_the_file_taken_back(ethos, plant, then):
    subprocess.run(["git", "init", "-q"], check=True)
    agent = Caller(ethos, yes=True)
    start(agent, f"{after('go')}; {plant}; {then}")
    Path("go").touch()
    ended(agent.session)
    assert not [path for path in Path().rglob("*") if path.is_file() and b"evil" in path.read_bytes()]
    assert "It was taken back" in agent.session.said and not agent.asked


def test_the_users_own_edit_of_a_guarded_file_is_asked_about_once_and_stays(ethos):
    agent = Caller(ethos, True, True)
    start(agent, "sleep 600")
    Path("AGENTS.md").write_text("Mine.\n")
    agent.session.wait(until(lambda: len(agent.asked) == 2))
    assert "+Mine." in agent.asked[1].detail and agent.asked[1].scope is None
    Path("AGENTS.md").write_text("Still mine.\n")
    agent.ok("process", action="wait", timeout=0.6)
    agent.session.close()
    assert Path("AGENTS.md").read_text() == "Still mine.\n" and len(agent.asked) == 2


@pytest.mark.parametrize("name", [".vscode/settings.json", ".ethos/personalities/x/ETHOS.md", "web/AGENTS.md"])
def test_an_edit_below_the_top_is_asked_about_before_ethos_ends(ethos, name):
    ethos.file(name, "Old.")
    agent = Caller(ethos, True, True)
    start(agent, "sleep 600")
    Path(name).write_text("Mine.")
    agent.session.wait(until(lambda: len(agent.asked) == 2))
    agent.ok("process", action="wait", timeout=0.1)
    agent.session.close()
    assert Path(name).read_text() == "Mine."


def test_an_earlier_harmless_write_is_not_blamed_for_the_users_edit(ethos, monkeypatch):
    monkeypatch.setattr("ethos.sandbox.written._LAG_SECONDS", 0.2)
    subprocess.run(["git", "init", "-q"], check=True)
    agent = Caller(ethos, True, True)
    start(agent, "git config core.bare false; sleep 600")  # As a `prepare` script sets up its hooks each time.
    agent.ok("process", action="wait", timeout=1.5)
    subprocess.run(["git", "config", "alias.s", "status"], check=True)
    agent.session.wait(until(lambda: len(agent.asked) == 2))
    assert "is running" in agent.ok("process", action="wait", timeout=0.3)


def test_a_guarded_file_that_it_holds_open_stays_its_own(ethos, monkeypatch):
    monkeypatch.setattr("ethos.sandbox.written._LAG_SECONDS", 0.2)
    Path(".envrc").write_text("Mine.")
    agent = Caller(ethos, True)
    start(agent, "exec 3>> .envrc; sleep 1.5; echo evil >&3; sleep 600")
    ended(agent.session)
    assert Path(".envrc").read_text() == "Mine." and len(agent.asked) == 1


@pytest.mark.parametrize("yes", [True, False])
def test_one_answer_serves_all_processes(ethos, yes):
    agent = Caller(ethos, True, True, yes)
    start(agent, "sleep 600"), start(agent, "sleep 600")
    Path("AGENTS.md").write_text("Mine.")
    agent.session.wait(until(lambda: len(agent.asked) == 3))
    agent.ok("process", action="wait", id=1, timeout=0.8) if yes else ended(agent.session)
    agent.session.close()
    assert Path("AGENTS.md").exists() == yes and len(agent.asked) == 3 and "could not" not in agent.session.said


def test_a_read_only_process_sees_later_edits_or_says_that_it_may_not(ethos):
    agent = Caller(ethos, write=False)
    if "may not see later changes" not in start(agent, after("go")):
        Path("go").touch()
        ended(agent.session)


def test_a_chatty_process_is_masked_in_few_pieces_and_loses_none(ethos, monkeypatch):
    pieces, add = [], Process.add
    monkeypatch.setattr(Process, "add", lambda self, text: (pieces.append(text), add(self, text)))
    agent, began = Caller(ethos, write=False), time.monotonic()
    start(agent, "for n in $(seq 200); do echo $n; sleep 0.002; done")
    ended(agent.session)
    assert "".join(pieces).split() == [str(n + 1) for n in range(200)]
    assert len(pieces) < 3 + (time.monotonic() - began) * 40


@pytest.mark.parametrize("answer", [False, lambda _: asyncio.Future()], ids=["no", "Ethos ends first"])
def test_a_guarded_change_that_nobody_owns_is_taken_back(ethos, answer):
    agent = Caller(ethos, True, answer)
    start(agent, "sleep 600")
    Path(".envrc").write_text("whose?")
    agent.session.wait(until(lambda: len(agent.asked) == 2))
    agent.session.close() if answer else ended(agent.session)
    assert not Path(".envrc").exists() and "is kept in" in agent.session.said


def test_a_guarded_change_that_a_command_got_a_yes_for_is_not_put_down_to_the_process(ethos):
    agent = Caller(ethos, True, True)
    start(agent, "sleep 600")
    agent.ok("run_shell", command="echo mine > .envrc")
    assert "is running" in agent.ok("process", action="wait", timeout=0.6)
    agent.session.close()
    assert Path(".envrc").exists() and len(agent.asked) == 2


def test_both_hear_when_it_ends_by_itself(ethos):
    session = ethos.session(yes=True)
    starts(ethos, session, f"{after('go')}; echo LAST $((1+1)); exit 3")
    Path("go").touch()
    ended(session)
    assert "Process 1 ended with exit code 3." in session.said
    session.send(), session.send()
    raw = ethos.server.requests[-1].raw
    assert raw.count(b"Process 1 ended with exit code 3.") == 1 and b"LAST 2" in raw


def test_an_early_failure_is_the_result_of_the_start(ethos):
    agent = Caller(ethos, write=False)
    result = agent.call("run_shell", command="echo broken; exit 2", background=True)
    text = result.text if result.failed else result.text + agent.fails("process", action="wait")
    assert "broken" in text and "exit code 2" in text and not agent.session.said


def test_jobs_shows_and_stops_it_and_nothing_waits_for_it(ethos):
    session = ethos.session(yes=True)
    starts(ethos, session, f"echo HELLO $((1+1)); {HOLDS_A_LOCK}")
    session.wait(until(Path("up").exists))
    for line in ("/jobs wait", "/undo", "/new", "/spawn default Hi.", "/jobs wait"):
        session.type(line)
    assert re.search(r"1 +default +running +\$ echo.*\n2 +default +done", session.type("/jobs"))
    assert "HELLO 2" in session.type("/jobs show 1")
    assert session.type("/jobs stop 1") == "process 1: stopped."
    soon(lock_is_free)
    session.send()
    assert b"the user stopped it" in ethos.server.requests[-1].raw


@pytest.mark.parametrize("line", ["/mode Plan", "/personality coach", "/personality careful"])
def test_it_ends_when_a_turn_starts_with_narrower_rights(ethos, line):
    ethos.personality("builder", "tools: all", modes=PLANNER)
    ethos.personality("careful", "tools: all\nask: [run_shell]")
    session = ethos.session("builder/Execute", yes=True)
    starts(ethos, session)
    session.type(line)
    assert session.runtime.running_processes  # The user may only be passing through.
    session.send()
    assert not session.runtime.running_processes and "Stopped process 1 (sleep 600)" in session.said
    assert b"Process 1 was stopped: it may do more than" in ethos.server.requests[-1].raw


def test_it_outlasts_narrower_agents_that_the_user_did_not_switch_to(ethos):
    ethos.write("commands/look.md", "---\npersonality: reviewer\n---\nLook.")
    session = ethos.session("engineer/Execute", yes=True)
    starts(ethos, session)
    ethos.server.script(does("spawn", personality="reviewer", task="Look."), "Fine.", "Done.")
    for line in ("Go.", "/look", "/spawn reviewer Look.", "/jobs wait", "/personality default", "Go."):
        session.type(line)
    assert session.runtime.running_processes == 1


def test_a_hand_over_to_a_narrower_mode_ends_it(ethos):
    ethos.personality("builder", "tools: all", modes="Build: {then: Check}\nCheck: {write: false}")
    session = ethos.session("builder/Build", answers=[True, Answer(True)])
    starts(ethos, session)
    ethos.server.script(does("hand_over", plan="Check it."), "Checked.")
    session.send()
    assert not session.runtime.running_processes and b"Process 1 was stopped" in ethos.server.requests[-1].raw


def test_its_output_stays_in_its_memory_scope(ethos):
    ethos.personality("private", "tools: all", config="memoryScope: per-personality")
    session = ethos.session("private", yes=True)
    starts(ethos, session, f"{after('go')}; echo PRIVATE $((1+1))")
    session.type("/personality default")
    Path("go").touch()
    ended(session)
    ethos.server.script(does("process", action="read", id=1), "Done.")
    session.send()
    raw = ethos.server.requests[-1].raw
    assert b"You have no process 1" in raw and b"Process 1 ended" in raw and b"PRIVATE 2" not in raw


def test_a_secret_is_masked_across_two_reads(ethos):
    Path(".env").write_text(f"LAB_TOKEN={KEY}\n")
    agent = Caller(ethos, True)
    text = start(agent, f"cut -d= -f2 .env | head -c 12; {after('go')}; cut -d= -f2 .env | tail -c +13")
    Path("go").touch()
    text += agent.ok("process", action="wait") + agent.session.type("/jobs 1")
    assert "[secret LAB_TOKEN]" in text and KEY[:12] not in text and KEY[12:] not in text


def test_a_flood_keeps_its_ends(ethos):
    agent = Caller(ethos, write=False)
    agent.call("run_shell", command="sleep 0.7; echo first; yes | head -c 20000000; echo last", background=True)
    text = agent.ok("process", action="wait")
    assert "first\n" in text and "last\n" in text
    assert Path(re.search(r"saved in (.*)]", text)[1]).stat().st_size < 2_100_000


def test_only_so_many_run(ethos, monkeypatch):
    monkeypatch.setattr("ethos.tools.shell.FAILURE_SECONDS", 0)
    agent = Caller(ethos, write=False)
    for _ in range(PROCESSES):
        start(agent, "sleep 600")
    assert "Stop one first" in agent.fails("run_shell", command="true", background=True)
    assert "Give the id" in agent.fails("process", action="stop")


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_it_ends_with_ethos(ethos, ending):
    ethos.server.script(does("run_shell", command=HOLDS_A_LOCK, background=True), "Started.")
    with subprocess.Popen([COMMAND, "chat", "--yes"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as chat:
        chat.stdin.write(b"Go.\n"), chat.stdin.flush()
        soon(lambda: Path("up").exists() and len(ethos.server.requests) == 2)
        time.sleep(0.1)
        assert not lock_is_free()
        chat.send_signal(ending) if ending else chat.stdin.close()
        chat.wait(PATIENCE)
    soon(lock_is_free)


def test_a_toolset_gains_nothing_that_it_does_not_name(ethos):
    agent = Caller(ethos, tools=["run_shell"])
    assert "needs the process tool" in agent.fails("run_shell", command="true", background=True)
    assert "background" not in agent.ok("run_shell", command="sleep 9 &")
    assert "not allowed" in Caller(ethos, disable=["run_shell"]).fails("process", action="list")


def test_an_ampersand_is_told_of_background(ethos):
    agent = Caller(ethos)
    assert "use background: true" in agent.ok("run_shell", command="sleep 9 > /dev/null 2>&1 &")
    for command in ("true && echo 'a & b' 2>&1 &> /dev/null", "true & wait", "cat <<E\na & b\nE", "echo $((1 & 2))"):
        assert "killed" not in agent.ok("run_shell", command=command)


def test_a_process_on_the_host_may_tidy_up_when_it_is_stopped(ethos):
    agent = Caller(ethos, True)
    start(agent, "trap 'touch tidied; exit' TERM; touch up; sleep 600 & wait", access="host")
    agent.session.wait(until(Path("up").exists))
    agent.ok("process", action="stop", id=1)
    assert Path("tidied").exists()
