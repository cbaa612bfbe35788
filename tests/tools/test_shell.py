"""When the shell asks, and what it reports."""

import asyncio
import tracemalloc
from types import SimpleNamespace

import pytest

from ethos import sandbox
from ethos.errors import UsageError
from ethos.limits import TOOL_RESULT_CHARS
from ethos.personality.rights import Access
from ethos.sandbox.process import run
from ethos.tools.base import ToolError
from ethos.tools.shell import run_shell


@pytest.fixture
def call(places):
    def call(step, command="true", limits=None, **arguments):
        access = Access(**{"workspace": places.workspace, "home": places.home, "write": True} | (limits or {}))
        context = SimpleNamespace(access=access, mode="engineer/Plan")
        return asyncio.run(step(context, run_shell.parse({"command": command} | arguments)))

    return call


@pytest.fixture
def sandboxed():
    if sandbox.backend() is None:
        pytest.skip("no sandbox works on this machine")


def test_a_sandboxed_command_just_runs(call, sandboxed):
    review = call(run_shell.review, "make")
    assert (review.detail, review.reason, review.on_host, review.changes) == ("make", "", False, None)
    assert call(run_shell.review, limits={"write": (("*.md",),)}).changes == ()
    assert not call(run_shell.review, limits={"network": True}, access="network").reason


def test_each_wider_access_asks_under_a_scope_of_its_own(call, places, sandboxed):
    at_home = {"workspace": places.home.parent}
    reviews = [
        call(run_shell.review, access="network"),
        call(run_shell.review, limits=at_home),
        call(run_shell.review, limits=at_home, access="network"),
        call(run_shell.review, "ls", access="host"),
        call(run_shell.review, "ls; rm x", limits={"sandbox": False}),
    ]
    assert all(review.reason for review in reviews)
    assert len({review.scope for review in [*reviews, call(run_shell.review)]}) == 6
    assert [review.on_host for review in reviews] == [False, False, False, True, True]
    assert "beyond all of Ethos's limits" in reviews[-1].reason


@pytest.mark.parametrize("step", [run_shell.review, run_shell.run])
@pytest.mark.parametrize("write", [False, (("*.md",),)])
def test_a_read_only_mode_never_reaches_the_host(call, monkeypatch, step, write):
    with pytest.raises(ToolError, match="engineer/Plan"):
        call(step, limits={"write": write}, access="host")
    monkeypatch.setenv("ETHOS_SANDBOX", "none")
    with pytest.raises(ToolError, match="engineer/Plan"):
        call(step, limits={"write": write, "sandbox": False})


def test_without_a_sandbox_a_writing_mode_asks(call, monkeypatch):
    monkeypatch.setenv("ETHOS_SANDBOX", "none")
    review = call(run_shell.review)
    assert review.on_host and "no sandbox" in review.reason


def test_a_misspelt_back_end_is_an_error(monkeypatch):
    monkeypatch.setenv("ETHOS_SANDBOX", "landlok")
    with pytest.raises(UsageError, match="Did you mean landlock"):
        sandbox.backend()


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("true", "(no output)"),
        ("echo out; echo err >&2; exit 3", "out\nerr\n[Exit code 3.]"),
        ("kill -9 $$", "(no output)\n[Exit code 137.]"),
        (r"printf 'a\377b'", "a\ufffdb"),
        ("cat; sleep 60 & echo done", "done"),
        ("{ : < /dev/tty; } 2> /dev/null || echo no terminal", "no terminal"),
        ("echo ${LAB_KEY-unset}", "unset"),
    ],
)
def test_results(call, monkeypatch, command, text):
    monkeypatch.setenv("LAB_KEY", "k")
    output = call(run_shell.run, command, {"secret_variables": frozenset({"LAB_KEY"})}, access="host")
    assert (output.text, output.failed) == (text, "Exit code" in text)


@pytest.mark.parametrize(("command", "problem"), [("a\0b", "NUL"), ("a" * 200_000, "in a file")], ids=["NUL", "long"])
def test_a_command_that_cannot_be_passed_on_is_refused(call, command, problem):
    with pytest.raises(ToolError, match=problem):
        call(run_shell.run, command, access="host")


@pytest.mark.parametrize("timeout", [0, -1, 120_000, "nan"])
def test_a_senseless_timeout_is_refused(call, timeout):
    with pytest.raises(ToolError, match="seconds"):
        call(run_shell.review, timeout=timeout)


def test_huge_output_keeps_its_head_and_tail_in_flat_memory(call):
    tracemalloc.start()
    text = call(run_shell.run, "printf head; head -c 200000000 /dev/zero; printf tail", access="host").text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.startswith("head") and text.endswith("tail") and "199,972,008 characters left out" in text
    assert len(text) <= TOOL_RESULT_CHARS and peak < 10_000_000


def test_output_streams_in_whole_characters(places):
    pieces = []
    command = r"printf '\303'; sleep 0.05; printf '\251'"
    access = Access(places.workspace, places.home, False)
    finished = asyncio.run(run(command, access, timeout=None, on_host=True, on_output=pieces.append))
    assert pieces == ["é"] == [finished.output]
