"""Sub-agents, workers, jobs and panels, and rule 5: read-only is real for all of them."""

import asyncio
import threading

import pytest

from ethos.events import Remembered
from ethos.session.delegating import start_job
from tests.server import call, fail, say

WRITE = call("write_file", path="code.py", content="x")


def spawn(personality, task="Do it."):
    return call("spawn", personality=personality, task=task)


def by_identity(ethos, **calls):
    """Each personality makes its calls, then answers with their results."""

    def respond(request):
        who = next((id for id in calls if f"I am the {id}." in request.system), None)
        return say(calls=calls[who]) if who and not request.results else f"{who} got {request.results}"

    ethos.server.respond = respond


def test_spawn_is_offered_only_with_a_list_or_a_scene(ethos):
    ethos.personality("lonely", "[spawn, read_file]")
    ethos.chat(
        "1", "/personality lonely", "2", "/personality engineer", "3", "/personality default", "/scene Advisor", "4"
    )
    assert ["spawn" in request.tools for request in ethos.server.requests] == [False, False, True, True]
    assert (
        b"explore_workspace" in ethos.server.requests[3].raw
        and b"edit_files" not in ethos.server.requests[3].raw.split(b'"tools"')[1]
    )


def test_a_child_has_its_own_identity_tools_model_and_memory(ethos):
    ethos.personality("boss", "{tools: [spawn], spawn: [helper]}")
    ethos.personality(
        "helper", "[grep]", "model: anthropic/small\nmemoryScope: per-personality\nspawnDescription: FINDS THINGS"
    )
    ethos.write("MEMORY.md", "- BOSS-NOTE\n")
    ethos.write("memory/helper/MEMORY.md", "- HELPER-NOTE\n")
    ethos.server.script(say(calls=[spawn("helper", "Find it."), spawn("engineer")]), "Found.")
    shown = ethos.chat("BOSS-TALK", flags=["-p", "boss"])
    first, child, last = ethos.server.requests
    assert b"FINDS THINGS" in first.raw and "[helper#1] done" in shown
    assert (child.model, child.tools, child.last_user) == ("small", ["grep"], "Find it.")
    assert "HELPER-NOTE" in child.system and b"BOSS" not in child.raw and b"HELPER-NOTE" not in last.raw
    assert last.results[0] == "Found." and "may not start engineer" in last.results[1]


@pytest.mark.parametrize(("boss", "written"), [("", False), (", write: true", True)])
def test_a_grandchild_writes_only_if_all_above_it_may(ethos, boss, written):
    ethos.personality("boss", f"{{tools: [spawn], spawn: [middle]{boss}}}")
    ethos.personality("middle", "{tools: [spawn, write_file], spawn: [hand]}")
    ethos.personality("hand", "[write_file, run_shell]")
    by_identity(
        ethos,
        boss=[spawn("middle")],
        middle=[spawn("hand")],
        hand=[WRITE, call("run_shell", command="echo > by-shell")],
    )
    ethos.session("boss", yes=True).send()
    assert (ethos.workspace / "code.py").exists() is written
    assert written or not list(ethos.workspace.iterdir())


def test_a_job_of_a_read_only_personality_stays_read_only(ethos):
    ethos.personality("hand", "[write_file]")
    by_identity(ethos, hand=[WRITE])
    shown = ethos.chat("/spawn hand Edit.", "/personality engineer", "/jobs wait", flags=["-p", "reviewer", "--yes"])
    assert "Refused" in shown and not list(ethos.workspace.iterdir())


def test_a_worker_is_cut_to_its_parents_tools_and_has_no_memory(ethos):
    ethos.personality("reader", "[read_file]", "model: responses/own")
    ethos.write("MEMORY.md", "- NOTE\n")
    ethos.server.script(say(calls=[spawn("scout")]))
    ethos.session("reader", scene="Orchestrator").send()
    worker = ethos.server.requests[1]
    assert (worker.tools, worker.model) == (["read_file"], "own") and b"NOTE" not in worker.raw


def test_workers_that_lose_every_tool_are_not_offered(ethos):
    ethos.session("coach", scene="Advisor").send()
    assert "spawn" not in ethos.server.requests[0].tools


def test_four_workers_run_at_once_and_their_results_keep_their_order(ethos):
    together = threading.Barrier(4, timeout=20)

    def respond(request):
        if "spawn" in request.tools:
            return "Done." if request.results else say(calls=[spawn("scout", str(n)) for n in range(4)])
        together.wait()
        return say(f"answer {request.last_user}", delay=0.03 * (3 - int(request.last_user)))

    ethos.server.respond = respond
    ethos.session(scene="Orchestrator").send()
    assert ethos.server.requests[-1].results == [f"answer {n}" for n in range(4)]


def test_edits_of_one_file_side_by_side_all_land(ethos):
    path = ethos.file("a.txt", "one\ntwo\nsix\n")
    edits = [call("edit_file", path="a.txt", old_text=word, new_text=word.upper()) for word in ("one", "two", "six")]
    ethos.server.script(say(calls=edits))
    ethos.session(scene="Orchestrator").send()
    assert path.read_text() == "ONE\nTWO\nSIX\n"


@pytest.fixture
def breeders(ethos):
    for id, other in ("ab", "ba"):
        ethos.personality(id, f"{{tools: [spawn, list_dir], spawn: [{other}], toolConcurrency: 5}}")


def test_two_that_spawn_each_other_meet_the_limits(ethos, breeders):
    by_identity(ethos, a=[spawn("b")] * 7, b=[spawn("a")] * 5)
    ethos.session("a").send()
    results = [result for request in ethos.server.requests for result in request.results]
    assert sum(not request.results for request in ethos.server.requests) == 1 + 32
    assert any("only 2 deep" in result for result in results) and any("32 sub-agents" in result for result in results)


def test_one_interrupt_stops_the_whole_tree(ethos, breeders):
    ethos.server.respond = lambda request: (
        say(calls=[spawn("b" if "I am the a." in request.system else "a")] * 2)
        if "spawn" in request.tools
        else say(stall=True)
    )
    session = ethos.session("a")
    assert session.interrupt(when=lambda: len(ethos.server.requests) == 7) is True
    assert not asyncio.all_tasks(session.loop)
    ethos.server.script("Back.")
    assert session.send() == "Back."
    assert all("Interrupted" in result for result in ethos.server.requests[-1].results)


def test_grandchildren_ask_in_turn_and_say_who_they_are(ethos, breeders):
    ethos.personality("top", "{tools: [spawn, list_dir], spawn: [b], ask: [list_dir]}")
    by_identity(ethos, top=[spawn("b")], b=[spawn("a")] * 2, a=[call("list_dir")])
    open_now = []

    async def slowly(approval):
        open_now.append(approval)
        await asyncio.sleep(0.05)
        assert open_now == [approval]
        return bool(open_now.pop())

    session = ethos.session("top", answers=[slowly, slowly])
    assert "Error" not in session.send()
    assert sorted(approval.who for approval in session.asked) == ["b#1 > a#2", "b#1 > a#3"]


def test_a_child_that_fails_is_a_failed_call(ethos):
    ethos.server.script(say(calls=[spawn("reviewer")]), fail(401, "Bad key."))
    assert ethos.session("engineer").send() == "ok"
    assert "reviewer#1 failed" in ethos.server.requests[-1].results[0]


def test_a_jobs_result_is_shown_listed_and_given_to_the_model(ethos):
    ethos.server.script(say(calls=[call("list_dir")]), "JOB-ANSWER")
    shown = ethos.chat("/spawn reviewer Look around.", "/jobs wait", "/jobs", "/jobs 1", "And?")
    assert "1  reviewer  done  Look around." in shown and "Call: list_dir" in shown
    assert shown.count("JOB-ANSWER") == 2 and "JOB-ANSWER" in ethos.server.requests[-1].last_user


def test_a_job_can_be_stopped(ethos):
    ethos.server.respond = lambda request: say(stall=True)
    assert "job 1 (reviewer): stopped" in ethos.chat("/spawn reviewer Wait.", "/undo", "/jobs stop 1")


def test_a_jobs_memory_write_is_shown(ethos):
    ethos.server.script(say(calls=[call("memory_write", content="A fact.")]))
    session = ethos.session()

    async def run_job():
        await start_job(session.session, "reviewer", "Note it.").work

    session.wait(run_job())
    assert [event.scope for event in session.events if isinstance(event, Remembered)] == ["reviewer"]


def test_a_panel_answers_in_order_each_with_its_own_view_and_writes_nothing(ethos):
    ethos.personality(
        "slow", "[write_file, memory_write, read_file]", "model: anthropic/s\nmemoryScope: per-personality"
    )
    ethos.personality("quick", "[memory_read]", "model: responses/q")
    ethos.write("memory/slow/MEMORY.md", "- SLOW-NOTE\n")
    ethos.server.script(say(calls=[call("memory_write", content="GLOBAL-NOTE")]), "Noted.")
    ethos.server.respond = lambda request: (
        say(calls=[WRITE, call("memory_write", content="x")], delay=0.1)
        if request.model == "s" and len(request.results) < 2
        else f"ANSWER-{request.model}"
    )
    shown = ethos.chat("EARLIER", "/panel slow,quick What now?", "So?")
    assert sorted(marks := ["── slow", "ANSWER-s", "── quick", "ANSWER-q"], key=shown.index) == marks
    for request in ethos.server.requests:
        assert b"EARLIER" in request.raw
        assert (b"SLOW-NOTE" in request.raw) == (request.model == "s")
        assert not (request.model == "s" and b"GLOBAL-NOTE" in request.raw)
    assert all(mark in ethos.server.requests[-1].last_user for mark in ("What now?", "ANSWER-s", "ANSWER-q"))
    assert not list(ethos.workspace.iterdir())
    assert (ethos.home / "memory/slow/MEMORY.md").read_text() == "- SLOW-NOTE\n"
