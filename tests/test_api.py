"""`import ethos`."""

import asyncio
import os
import subprocess
import sys
from contextlib import aclosing

import pytest

import ethos as package
from ethos import Agent, CallEnded, EthosError, Info, Replied, TextDelta, UsageError, Used, api
from tests.examples import examples_of
from tests.server import call, fail, say


def python(code):
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("name", "printed"), [("once", "Buy leeks.\n"), ("events", "[read_file]\nBuy leeks.Start small.\n")]
)
def test_the_examples_in_the_docs_run(ethos, name, printed):
    ethos.file("notes.txt", "leeks")
    ethos.server.script(say(calls=[call("read_file", path="notes.txt")]), "Buy leeks.", "Start small.")
    assert python(examples_of("python-api.md")[f"examples/{name}.py"]) == printed
    assert "leeks" in ethos.server.requests[1].results[0]


def test_the_api_is_imported_only_when_it_is_used():
    assert python("import sys, ethos; print([name for name in sys.modules if 'ethos' in name])") == "['ethos']\n"
    assert package.__all__ == api.__all__ and all(getattr(package, name) for name in package.__all__)
    assert not hasattr(package, "Session")


async def agree(_):
    return True


@pytest.mark.parametrize(
    ("approve", "written"),
    [(None, False), (lambda _: False, False), (lambda _: "no", False), (lambda _: True, True), (agree, True)],
)
def test_only_a_yes_from_the_callback_approves(ethos, tmp_path, approve, written):
    ethos.personality("scribe", "{tools: [write_file], ask: all}")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    ethos.server.script(say(calls=[call("write_file", path="a.txt", content="x")]), "Done.")
    assert package.run("Write.", "scribe", workspace=elsewhere, approve=approve) == "Done."
    assert (elsewhere / "a.txt").exists() == written


def test_events_come_in_order_after_the_remarks_from_the_start(ethos):
    ethos.write("plugins/bad.py", "1 / 0")
    ethos.server.script(say(calls=[call("run_shell", command="true")]), "Hello")

    async def talk():
        async with Agent("coach", model="anthropic/m") as agent:
            assert agent.personality.name == "Coach"
            return [event async for event in agent.stream("Hi.") if not isinstance(event, Used)]

    remark, _, started, refused, *pieces, reply = asyncio.run(talk())
    assert isinstance(remark, Info) and "bad.py:1" in remark.text
    assert isinstance(refused, CallEnded) and refused.failed
    assert started.tool == "run_shell" and {type(piece) for piece in pieces} == {TextDelta}
    assert reply == Replied("".join(piece.text for piece in pieces), True) == Replied("Hello", True)


def test_the_conversation_goes_on_after_a_failure_and_after_a_stream_is_left(ethos):
    ethos.server.script(fail(401, "Bad key."), say("Half", stall=True), "One.", "Two.")

    async def talk():
        async with Agent() as agent:
            with pytest.raises(EthosError, match="Bad key"):
                await anext(agent.stream("A"))
            async with aclosing(agent.stream("B")) as events:
                await anext(events)
                with pytest.raises(UsageError, match="A turn is running"):
                    agent.switch("coach")
            assert await asyncio.gather(agent.run("C"), agent.run("D")) == ["One.", "Two."]
        with pytest.raises(UsageError, match="closed"):
            await agent.run("E")

    asyncio.run(talk())
    assert b"One." in ethos.server.requests[-1].raw


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"personality": "enginer"}, "Did you mean engineer"),
        ({"workspace": "nowhere"}, "not a folder"),
        ({"budget": float("nan")}, "number of dollars"),
    ],
)
def test_a_bad_argument_is_named(ethos, arguments, problem):
    with pytest.raises(UsageError, match=problem):
        Agent(**arguments)


def test_the_workspace_is_all_that_counts_and_no_program_in_it_runs(ethos, tmp_path):
    planted = ethos.file(".venv/bin/bwrap", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    planted.chmod(0o755)
    ethos.server.script(say(calls=[call("run_shell", command="pwd > here")]), "Done.")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    # The current directory is gone by the time of the turn, so any look at it would fail.
    code = f"""
import asyncio, os, ethos
async def main():
    async with ethos.Agent(workspace={str(ethos.workspace)!r}) as agent:
        os.rmdir(os.getcwd())
        print(await agent.run("/undo @here"))
asyncio.run(main())
"""
    environment = os.environ | {"PATH": f"{planted.parent}:{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", code], cwd=elsewhere, env=environment, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Done.\n", "") and not (tmp_path / "ran").exists()
    assert (ethos.workspace / "here").read_text() == f"{ethos.workspace}\n"
    assert ethos.server.requests[0].last_user == "/undo @here"
