"""When the shell asks, and what it reports."""

import asyncio
import os
import re
import tracemalloc
from pathlib import Path

import pytest

from ethos import sandbox
from ethos.agent.context import STREAMED_CHARS
from ethos.errors import UsageError
from ethos.events import CallEnded, OutputDelta
from ethos.history.entries import Changed, newest
from ethos.limits import SAVED_CHARS, TOOL_RESULT_CHARS
from ethos.masking import KEY_MARK
from ethos.places import Places
from tests.harness import Ethos, until
from tests.tools.caller import LIMITS, Caller

KEY = "sk-lab-0123456789abcdefghijklmnopqrstuvwxyz"


@pytest.fixture
def host(ethos, monkeypatch):
    """A shell that needs no sandbox, and so works on any machine."""
    monkeypatch.setenv("LAB_KEY", KEY)
    ethos.providers["chat"]["apiKeyEnv"] = "LAB_KEY"
    return Caller(ethos, True, True, sandbox=False)


@pytest.fixture
def sandboxed(places):
    if sandbox.backend(places.workspace) is None:
        pytest.skip("no sandbox works on this machine")


def streamed(agent):
    return [event.text for event in agent.events if isinstance(event, OutputDelta)]


def in_two_writes(agent, first, second):
    """The command prints `second` only once the front end has been shown some of `first`."""

    async def converse():
        command = f"printf '{first}'; until [ -e go ]; do sleep 0.01; done; printf '{second}'"
        running = asyncio.create_task(agent.acall("run_shell", command=command))
        try:
            await until(lambda: streamed(agent) or running.done())
            assert not running.done()
        finally:
            Path("go").touch()
        return await running

    return agent.session.wait(converse()).text


def test_a_sandboxed_command_just_runs_and_can_be_undone(ethos, sandboxed):
    agent = Caller(ethos, network=True)
    agent.ok("run_shell", command="true", access="network")
    agent.ok("run_shell", command="touch made")
    assert not agent.asked and os.listdir() == ["made"]
    agent.session.type("/undo")
    assert os.listdir() == []


def test_a_shell_that_cannot_write_takes_no_snapshot(ethos, sandboxed):
    agent = Caller(ethos, write=["*.md"])
    agent.ok("run_shell", command="true")
    assert not newest(agent.session.log.live, Changed)


def test_each_wider_access_asks_under_a_scope_of_its_own(ethos, sandboxed):
    def question(where, command="true", access=None, **toolset):
        agent = Caller(where, False, **toolset)
        assert "said no" in agent.fails("run_shell", command=command, access=access)
        assert agent.asked[0].detail == command
        return agent.asked[0]

    at_home = ethos.enter_context(Ethos(Places(ethos.home, Path.home()), ethos.server))
    asked = [
        question(ethos, ask=["run_shell"]),
        question(ethos, access="network"),
        question(at_home),
        question(at_home, access="network"),
        question(ethos, "ls", access="host"),
        question(ethos, "ls; rm x", sandbox=False),
    ]
    assert len({one.scope for one in asked}) == 6
    assert ["beyond all of Ethos's limits" in one.reason for one in asked] == [False] * 4 + [True] * 2


def test_the_yes_flag_stops_at_the_host(ethos, sandboxed):
    agent = Caller(ethos, False, yes=True)
    agent.ok("run_shell", command="true", access="network")
    assert "said no" in agent.fails("run_shell", command="true", access="host")


@pytest.mark.parametrize("write", [False, ["*.md"]])
def test_a_read_only_mode_never_reaches_the_host(ethos, monkeypatch, write):
    agent = Caller(ethos, True, sandbox=False, mode={"write": write})
    assert LIMITS in agent.fails("run_shell", command="touch made", access="host")
    monkeypatch.setenv("ETHOS_SANDBOX", "none")
    assert LIMITS in agent.fails("run_shell", command="touch made")
    assert not agent.asked and os.listdir() == []


def test_without_a_sandbox_a_writing_mode_asks(ethos, monkeypatch):
    monkeypatch.setenv("ETHOS_SANDBOX", "none")
    agent = Caller(ethos, False, yes=True)
    assert "said no" in agent.fails("run_shell", command="true")
    assert "no sandbox" in agent.asked[0].reason


def test_a_misspelt_back_end_is_an_error(places, monkeypatch):
    monkeypatch.setenv("ETHOS_SANDBOX", "landlok")
    with pytest.raises(UsageError, match="Did you mean landlock"):
        sandbox.backend(places.workspace)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("true", "(no output)"),
        ("echo out; echo err >&2; exit 3", "out\nerr\n[Exit code 3.]"),
        ("kill -9 $$", "(no output)\n[Exit code 137.]"),
        (r"printf 'a\377b'", "a\ufffdb"),
        ("cat; sh -c 'sleep 60 &'; echo done", "done"),
        ("{ : < /dev/tty; } 2> /dev/null || echo no terminal", "no terminal"),
        ("echo ${LAB_KEY-unset}", "unset"),
    ],
)
def test_results(host, command, text):
    result = host.call("run_shell", command=command)
    assert (result.text, result.failed) == (text, "Exit code" in text)


@pytest.mark.parametrize(("command", "problem"), [("a\0b", "NUL"), ("a" * 200_000, "in a file")], ids=["NUL", "long"])
def test_a_command_that_cannot_be_passed_on_is_refused(host, command, problem):
    assert problem in host.fails("run_shell", command=command)


@pytest.mark.parametrize("timeout", [0, -1, 120_000, "nan"])
def test_a_senseless_timeout_is_refused(host, timeout):
    assert "seconds" in host.fails("run_shell", command="true", timeout=timeout)
    assert not host.asked


def test_huge_output_keeps_its_head_and_tail_in_flat_memory(host):
    host.ok("run_shell", command="true")  # What a first call imports is not the output's memory.
    tracemalloc.start()
    text = host.ok("run_shell", command="printf head; head -c 200000000 /dev/zero; printf tail")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    head, missing, tail = re.split(r"\n\[\.\.\. ([\d,]+) characters left out \.\.\.\]\n", text)
    tail, note = tail.split("\n")
    assert note.startswith("[Cut. It was too long to keep whole")
    assert head.startswith("head") and tail.endswith("tail")
    assert len(head) + int(missing.replace(",", "")) + len(tail) == 200_000_008
    assert len(text) <= TOOL_RESULT_CHARS and peak < 6 * SAVED_CHARS


def test_output_is_shown_while_the_command_runs(host):
    assert in_two_writes(host, "one ", "two") == "one two"
    first, second, ended = (event for event in host.events if isinstance(event, OutputDelta | CallEnded))
    assert isinstance(ended, CallEnded)
    assert [first, second] == [OutputDelta(ended.id, "one "), OutputDelta(ended.id, "two")]


def test_output_streams_in_whole_characters(host):
    assert in_two_writes(host, r"caf\303", r"\251") == "café"
    assert streamed(host) == ["caf", "é"]


@pytest.mark.parametrize("at", [1, 10, 25, len(KEY) - 1])
def test_a_key_that_comes_in_two_writes_is_masked(host, at):
    assert in_two_writes(host, f"key: {KEY[:at]}", f"{KEY[at:]}.") == f"key: {KEY_MARK}."
    assert streamed(host) == ["key: ", f"{KEY_MARK}."]


def test_output_that_only_begins_like_a_key_is_shown_in_the_end(host):
    assert host.ok("run_shell", command="printf 'a sk-lab'") == "".join(streamed(host)) == "a sk-lab"


def test_a_flood_is_shown_up_to_a_limit_and_the_result_has_its_end(host):
    text = host.ok("run_shell", command=f"head -c {3 * STREAMED_CHARS} /dev/zero | tr '\\0' x; echo end")
    shown, note = "".join(streamed(host)).split("\n", 1)
    assert (len(shown), note) == (STREAMED_CHARS, "[The result has the end of the output.]\n")
    assert "xend\n[Cut. All of it is saved" in text
