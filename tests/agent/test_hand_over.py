"""From plan to work."""

import pytest

from ethos.events import Answer
from tests.conversations import does
from tests.harness import APIS
from tests.server import call, say

PLAN = does("hand_over", plan="1. Write **code.py**")
WRITE = does("write_file", path="code.py", content="x")


@pytest.mark.parametrize("api", APIS)
def test_a_yes_switches_and_the_same_turn_goes_on(ethos, api):
    ethos.server.script(PLAN, WRITE, "Built.")
    ethos.personality("dev", "[write_file]", modes="Plan: {write: false, then: execute}\nExecute: {prompt: Build.}")
    session = ethos.session("dev", answers=[True], model=f"{api}/m")
    assert session.send() == "Built." and (ethos.workspace / "code.py").exists()
    [asked] = session.asked
    assert asked.detail == "1. Write **code.py**" and asked.scope is None
    assert asked.reason == f"go on as dev/Execute: model {api}/m; global memory; files may change; tools: write_file"
    assert [request.tools for request in ethos.server.requests] == [["hand_over"], ["write_file"], ["write_file"]]
    assert session.role.label == "dev/Execute" == f"{session.log.active.personality}/{session.log.active.mode}"


def test_a_no_and_its_reason_go_back_to_the_model(ethos):
    ethos.server.script(PLAN, WRITE, "Then not.")
    session = ethos.session("engineer/Plan", answers=[Answer(False, "Tests first")])
    session.send()
    assert "Tests first" in ethos.server.requests[1].results[0] and session.role.label == "engineer/Plan"
    assert not (ethos.workspace / "code.py").exists()


def test_the_yes_flag_never_answers_it(ethos):
    ethos.server.script(PLAN, WRITE, "No.")
    ethos.run("run", "-p", "engineer/Plan", "--yes", "--no-sandbox", "Go")
    assert "Only the user can give it" in ethos.server.requests[1].results[0]
    assert not (ethos.workspace / "code.py").exists()


def test_another_personality_brings_its_model_and_memory_but_the_scene_stays(ethos):
    private = "memoryScope: per-personality"
    ethos.personality("planner", "tools: [memory_write]\nthen: builder/", private)
    ethos.personality("builder", "[write_file, grep]", f"{private}\nmodel: responses/big")
    ethos.write("scene.d/careful.yaml", "disable: [write_file]")
    both = say(calls=[call("hand_over", plan="Plan"), call("memory_write", content="PRIVATE")])
    ethos.server.script(both, "Here.")
    session = ethos.session("planner", answers=[True], scene="careful")
    session.send()
    last = ethos.server.requests[-1]
    assert "builder in scene careful: model responses/big; per-personality memory" in session.asked[0].reason
    assert last.api == "responses" and "I am the builder." in last.system and "write_file" not in last.tools
    assert b"PRIVATE" not in last.raw
    assert [file.parent.name for file in ethos.home.rglob("MEMORY.md")] == ["planner"]


def test_a_target_that_changes_while_the_user_reads_is_asked_about_again(ethos):
    ethos.personality("planner", "tools: [grep]\nthen: builder/")
    ethos.personality("builder", "[grep]")

    async def widen(_):
        ethos.personality("builder", "[grep, write_file]")
        return True

    ethos.server.script(PLAN)
    session = ethos.session("planner", answers=[widen, False])
    session.send()
    assert ["write_file" in asked.reason for asked in session.asked] == [False, True]
    assert session.role.label == "planner"


def test_a_missing_target_is_the_calls_failure_and_asks_nothing(ethos):
    ethos.personality("planner", "tools: [grep]\nthen: enginer/Execute")
    ethos.server.script(PLAN)
    ethos.session("planner", answers=[]).send()
    assert "Did you mean engineer" in ethos.server.requests[-1].results[0]


def test_only_the_main_agent_has_it(ethos):
    ethos.personality("boss", "tools: [spawn]\nspawn: [engineer]")
    ethos.server.script(does("spawn", personality="engineer/Plan", task="Plan."), PLAN)
    ethos.session("boss", answers=[]).send()
    child = ethos.server.requests[2]
    assert "hand_over" not in child.tools and "only the main agent" in child.results[0]


@pytest.mark.parametrize("scene", ["then: Execute", "subagents:\n  w: {description: d, tools: [grep], then: Execute}"])
def test_then_is_an_error_in_a_scene_or_a_worker(ethos, scene):
    ethos.write("scene.d/odd.yaml", scene)
    done = ethos.run("run", "--scene", "odd", "Hi")
    assert done.returncode == 2 and "A scene or a worker cannot hand over" in done.stderr


def test_a_mistyped_mode_is_an_error_with_its_line(ethos):
    ethos.personality("dev", "[grep]", modes="Plan:\n  then: Exeute\nExecute:")
    assert "modes.yaml:2: then names 'Exeute', which is no mode of dev. Did you mean Execute?" in (
        ethos.run("run", "-p", "dev", "Hi").stderr
    )


def test_undoing_the_turn_goes_back_to_planning(ethos):
    ethos.server.script(PLAN, WRITE, "Built.", WRITE, "Refused.")
    session = ethos.session("engineer/Plan", answers=[True])
    session.send()
    session.type("/retry")
    assert session.role.label == "engineer/Plan" and not (ethos.workspace / "code.py").exists()


def test_the_plan_is_read_as_markdown_and_has_no_always(ethos):
    ethos.server.script(PLAN, WRITE, "Built.")
    terminal = ethos.terminal("-p", "engineer/Plan", columns=80, rows=24)
    terminal.enter("Go", then="Allow? [y/n] ")
    assert "1. Write code.py" in terminal.lines and "  files may change" in terminal.lines
    terminal.enter("a")
    terminal.wait_for(lambda: terminal.text.count("Allow? ") == 2)
    terminal.enter("y", then="Built.")
    terminal.wait_for_prompt("engineer/Execute")
