"""Requests only grow, so that the provider's cache holds."""

from itertools import pairwise

import pytest

from ethos.errors import EthosError
from ethos.events import TextDelta
from tests.conversations import add_wait_tool, does, extends, resume
from tests.harness import APIS
from tests.server import call, fail, say


@pytest.fixture(params=APIS)
def session(request, ethos):
    add_wait_tool(ethos)
    ethos.write("MEMORY.md", "- An old note.\n")
    ethos.personality("twin", "all", modes="Calm: {prompt: Be calm.}\nBold: {prompt: Be bold., ask: [run_shell]}")
    ethos.write("scene.d/terse.yaml", "interlude: Be terse.\nsubagents: false\nafterEach: {turn: Sum up.}")
    ethos.server.respond = lambda _: say("ok", reasoning=True)
    session = ethos.session("twin", model=f"{request.param}/m")
    session.send()
    return session


def rewrites(server):
    return sum(not extends(request, previous) for previous, request in pairwise(server.requests))


def test_turns_notes_notices_and_resume_rewrite_nothing(ethos, session):
    server = ethos.server
    server.script(does("list_dir"), does("memory_write", content="New."), "", does("memory_read"))
    session.send(), session.send()
    session.set_mode("Bold")
    session.set_scene("terse")
    server.script(does("memory_write", content="Newer.", replaces="An old note."))
    session.send()
    session = resume(ethos, session)
    session.send()
    session.set_scene("Default")
    session.send()
    assert not rewrites(server) and "Reloaded" not in session.said
    assert [server.requests[-1].raw.count(notice) for notice in (b"Be calm.", b"Be terse.")] == [1, 1]


def test_interrupts_and_failures_rewrite_nothing(ethos, session):
    server = ethos.server
    server.script(say(delay=30))
    assert session.interrupt(lambda: len(server.requests) == 2)
    server.script(say("Half", chunks=1, stall=True))
    assert session.interrupt(lambda: TextDelta("Half") in session.events)
    server.script(say(calls=[call("wait"), call("list_dir")], reasoning=True))
    assert session.interrupt((ethos.workspace / "waits").read_text)
    server.script(does("list_dir"), fail(402))
    with pytest.raises(EthosError):
        session.send()
    resume(ethos, session).send()
    assert not rewrites(server) and b"Half" in server.requests[-1].raw


def test_each_change_of_the_start_rewrites_it_once(ethos, session):
    for count, change in enumerate(
        [
            lambda: session.switch("default"),
            lambda: session.set_model("other"),
            lambda: ethos.write("MEMORY.md", "- Edited by hand.\n"),
            lambda: session.set_scene("Advisor"),
            lambda: session.type("/undo"),
        ],
        1,
    ):
        change()
        ethos.server.script(does("list_dir"))
        session.send(), session.send(f"Change {count}.")
        assert rewrites(ethos.server) == count


def test_a_switch_there_and_back_between_messages_rewrites_nothing(ethos, session):
    session.switch("coach")
    session.switch("twin")
    session.send()
    assert not rewrites(ethos.server)
