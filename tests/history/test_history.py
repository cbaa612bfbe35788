"""The history stays valid and whole, whatever is interrupted, killed, torn or full."""

import itertools
import json
import os
import random
import resource
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager

import pytest

from ethos.errors import EthosError
from ethos.history.entries import Begin
from ethos.history.log import Log
from ethos.history.view import NOT_STARTED, OUTCOME_UNKNOWN
from tests.conversations import add_wait_tool, does, logs, resume
from tests.harness import APIS, COMMAND, PATIENCE
from tests.server import call, say
from tests.server_rules import facts

KILLS = int(os.environ.get("KILLS", 4))
THREE_CALLS = say(calls=[call("read_file", path="a"), call("wait"), call("write_file", path="b", content="x")])


@pytest.mark.parametrize("api", APIS)
def test_ctrl_c_during_the_second_of_three_calls(ethos, api):
    waits = add_wait_tool(ethos)
    ethos.file("a", "alpha")
    ethos.server.script(THREE_CALLS)
    session = ethos.session(model=f"{api}/m")
    assert session.interrupt(waits.read_text)
    assert session.send("And now?") == "ok"
    first, second, third = ethos.server.requests[-1].results
    assert "alpha" in first and second.startswith("Interrupted") and third == NOT_STARTED
    assert not (ethos.workspace / "b").exists()


def test_killed_during_the_second_of_three_calls(ethos):
    waits = add_wait_tool(ethos)
    ethos.file("a", "alpha")
    ethos.server.script(THREE_CALLS)
    with subprocess.Popen([COMMAND, "run", "Go."], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + PATIENCE
        while not waits.read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    session = ethos.session(log=Log.resume(*logs(ethos)))
    assert session.send() == "ok"
    first, *rest = ethos.server.requests[-1].results
    assert "alpha" in first and rest == [OUTCOME_UNKNOWN, NOT_STARTED]
    assert waits.read_text() == "started\n" and not (ethos.workspace / "b").exists()
    assert not session.log.remarks and len(logs(ethos)) == 1  # No lock was left behind, so it is no fork.


def test_killed_at_seeded_moments(ethos):
    """Each life resumes the last, and dies within a few milliseconds of a chosen request."""
    chance, server, numbers = random.Random(5), ethos.server, itertools.count()
    for life in range(KILLS):
        reached, last = threading.Event(), len(server.requests) + chance.randint(1, 5)

        def respond(request, reached=reached, last=last):
            if len(server.requests) >= last:
                reached.set()
            notes = [call("memory_write", content=f"note-{next(numbers)}") for _ in range(2)]
            return say("Working.", calls=notes, reasoning=True)

        server.respond = respond
        flags = ["--model", f"{APIS[life % 3]}/m", *(["--continue"] if life else [])]
        with subprocess.Popen(
            [COMMAND, "run", *flags, f"life-{life}."], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            reached.wait(PATIENCE)
            time.sleep(chance.uniform(0, 0.015))
            process.kill()
        assert reached.is_set()
    sent = server.requests[-1].results
    server.respond = lambda _: "ok"
    assert ethos.session(log=Log.resume(*logs(ethos))).send() == "ok"

    final, memory = server.requests[-1], ethos.home / "MEMORY.md"
    assert all(f"life-{life}.".encode() in final.raw for life in range(KILLS)) and final.results[: len(sent)] == sent
    written = Counter(memory.read_text().split())
    calls = [json.loads(text) for item in final.messages for kind, _, text in facts(item) if kind == "call"]
    for made, result in zip(calls, final.results, strict=True):
        assert written[made["content"]] in {"Saved.": [1], NOT_STARTED: [0], OUTCOME_UNKNOWN: [0, 1]}[result]


def test_a_log_that_ends_anywhere_can_be_resumed(ethos):
    """A crash leaves some start of the file. This tries the end of every line, and its middle."""
    ethos.server.script(does("list_dir"), does("memory_write", content="x"), "One.", "Two.", "Summary.")
    session = ethos.session()
    session.send(), session.send(), session.type("/compact"), session.send()
    path, content = session.log.path, session.log.path.read_bytes()
    session.close()
    ends = list(itertools.accumulate(map(len, content.splitlines(keepends=True))))
    for end in sorted([*ends, *(end - 5 for end in ends[1:]), ends[5] - 1]):
        path.write_bytes(content[:end])
        session = ethos.session(log=Log.resume(path))
        assert bool(session.log.remarks) == (end + 5 in ends)
        assert session.send("Still there?") == "ok"
        session.close()
        again = Log.resume(path)
        assert again.live == session.log.live and not again.remarks
        again.close()


@pytest.mark.parametrize(("a", "b"), [*itertools.permutations(APIS, 2)])
def test_models_a_b_a_each_with_reasoning_and_a_call(ethos, a, b):
    session = ethos.session()
    for api in (a, b, a):
        session.set_model(f"{api}/m")
        ethos.server.script(does("list_dir"), say("Done.", reasoning=True))
        assert session.send() == "Done."
    kinds = Counter(kind for item in ethos.server.requests[-1].messages for kind, _, _ in facts(item))
    assert (kinds["call"], kinds["result"], kinds["reasoning"]) == (3, 3, 1)


@pytest.mark.parametrize("api", APIS)
def test_an_empty_reply_and_a_silent_command(ethos, api):
    ethos.server.script("", say(" \n", reasoning=True), does("run_shell", command="true"), "")
    session = ethos.session(model=f"{api}/m", yes=True, no_sandbox=True)
    assert [session.send() for _ in range(4)] == ["", "", "", "ok"]
    assert "The reply was empty." in session.said and ethos.server.requests[-1].results[0].strip()


def test_a_torn_last_line_is_reported_once(ethos):
    session = ethos.session()
    session.send("First.")
    session.close()
    (path,) = logs(ethos)
    path.write_bytes(path.read_bytes() + '{"type":"user","text":"né'.encode()[:-1])
    assert "The log is damaged at line" in ethos.chat("Second.", flags=["--continue"])
    session = ethos.session(log=Log.resume(path))
    session.send()
    assert not session.log.remarks and all(word in ethos.server.requests[-1].raw for word in (b"First.", b"Second."))


def test_any_one_damaged_line_leaves_a_valid_history_and_keeps_memory_private(ethos):
    ethos.personality("spy", "[memory_write]", "memoryScope: per-personality")
    ethos.server.script(does("list_dir"), "One.", does("memory_write", content="PRIVATE"), "Two.", does("list_dir"))
    session = ethos.session()
    for personality in ("default", "spy", "default"):
        session.switch(personality)
        session.send()
    path, lines = session.log.path, session.log.path.read_bytes().splitlines(keepends=True)
    session.close()
    for number in range(1, len(lines)):
        path.write_bytes(b"".join([*lines[:number], b"\0\0\0\n", *lines[number + 1 :]]))
        session = ethos.session("default", log=Log.resume(path))
        assert f"line {number + 1}." in session.log.remarks[0]
        assert session.send() == "ok" and b"PRIVATE" not in ethos.server.requests[-1].raw
        session.close()


def test_a_second_process_forks_openly(ethos):
    first = ethos.session()
    first.send("Shared.")
    output = ethos.chat("Theirs.", flags=["--continue"])
    assert b"Shared." in ethos.server.requests[-1].raw
    first.send("Mine.")
    (fork,) = set(logs(ethos)) - {first.log.path}
    assert f"fork of it: {fork.stem}" in output
    assert "Theirs." not in first.log.path.read_text() and "Mine." not in fork.read_text()
    assert Log.resume(first.log.path).path.exists()  # A fork in which nothing is said can be resumed too.


@contextmanager
def disk_full_after(path, more):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + more, limits[1]))

    try:
        yield fill
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_stops_the_work_and_loses_nothing(ethos):
    session, server = ethos.session(), ethos.server
    session.send("First.")
    with disk_full_after(session.log.path, 30) as fill:
        server.script(lambda _: fill() or does("write_file", path="b", content="x"))
        for _ in range(2):
            with pytest.raises(EthosError, match="Cannot save the conversation"):
                session.send("Second.")
    assert len(server.requests) == 2 and not (ethos.workspace / "b").exists()
    with disk_full_after(session.log.path, 5000) as fill:
        server.script(lambda _: fill() or "Long. " * 2000)
        assert session.send("Third.").startswith("Long.") and "Cannot save the conversation" in session.said
    again = resume(ethos, session)
    assert again.log.live == session.log.live and not again.log.remarks
    assert again.send() == "ok" and server.requests[-1].results[0].startswith("Not started.")


@pytest.mark.parametrize(
    ("first_line", "problem"),
    [('{"type":"header","format":3,"workspace":"/","date":"","more":1}\n', "Upgrade Ethos"), ("", "not an Ethos")],
)
def test_a_log_that_cannot_be_read_is_left_alone(ethos, first_line, problem):
    path = ethos.write("sessions/odd.jsonl", first_line + '{"type":"novel"')
    done = ethos.run("run", "--resume", "odd", "Hello")
    assert done.returncode == 2 and problem in done.stderr and path.read_text() == first_line + '{"type":"novel"'


def test_damage_before_a_summary_leaves_the_latest_turns(ethos):
    ethos.chat(*(f"Turn {number}." for number in range(30)), "/compact")
    [path] = logs(ethos)
    content = path.read_bytes()
    path.write_bytes(content[:2000] + bytes(3000) + content[5000:])
    assert "damaged" in ethos.chat("And now?", flags=["--continue"])
    raw = ethos.server.requests[-1].raw
    assert [number for number in range(30) if f"Turn {number}.".encode() in raw] == [27, 28, 29]


def test_a_turn_records_its_time_its_scope_and_where_its_model_ran(ethos):
    ethos.providers["far"] = {"baseUrl": "https://models.example/v1"}
    ethos.configure()
    session, start = ethos.session(), int(time.time())
    session.send(), session.switch("reviewer"), session.set_model("far/m"), session.next_turn().begin()
    begins = [entry for entry in resume(ethos, session).log.live if isinstance(entry, Begin)]
    assert [(one.scope, one.local) for one in begins] == [("global", True), ("personality:reviewer", False)]
    assert all(start <= one.time <= time.time() for one in begins)
