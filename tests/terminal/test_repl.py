"""The chat in a real terminal."""

import re
import threading

from tests.server import call, fail, say
from tests.terminal.keys import CTRL_C, CTRL_D, DOWN, SHIFT_TAB, UP, paste


def test_a_conversation_with_a_switch_a_mode_and_history(ethos):
    terminal = ethos.terminal()
    assert "default · chat/base · global memory" in terminal.text and not ethos.server.connections
    terminal.enter("Hello", then="ok")
    terminal.enter("/personality")
    terminal.wait_for("engineer/Plan")
    terminal.type(f"{DOWN}\r")
    terminal.wait_for_prompt("engineer/Execute")
    terminal.type(SHIFT_TAB)
    terminal.wait_for_prompt("engineer/Plan")
    terminal.type(UP + UP)
    terminal.wait_for_prompt("engineer/Plan", "Hello")
    terminal.type(CTRL_C)
    terminal.wait_for_prompt("engineer/Plan")
    terminal.type(CTRL_D)
    assert terminal.exit_code() == 0 and "ethos --resume" in terminal.text
    assert (ethos.home / "history").stat().st_mode & 0o777 == 0o600


def test_streamed_lines_stand_once_in_the_scrollback_through_a_resize(ethos):
    lines = [f"line {n}" for n in range(500)]
    ethos.server.script(say(chunks=[f"{line}\n" for line in lines], text="\n".join(lines), pace=0.001))
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.enter("Go", then="line 100")
    terminal.resize(70, 24)
    terminal.wait_for_prompt()
    assert [line for line in terminal.lines if line.startswith("line")] == lines


def test_a_big_paste_is_one_message_and_runs_no_command(ethos):
    text = "\n".join(["/exit", *(f"row {n}" for n in range(2000)), "!touch ran", "end"])
    terminal = ethos.terminal()
    terminal.type(paste(text.replace("\n", "\r")))
    terminal.wait_for_prompt(typed="[2,003 pasted lines]")
    assert not ethos.server.requests
    terminal.enter("", then="ok")
    assert [request.last_user for request in ethos.server.requests] == [text]


def test_lines_can_be_added_and_names_completed(ethos):
    ethos.file("notes.txt", "NOTES")
    terminal = ethos.terminal()
    terminal.type("/pers")
    terminal.wait_for("Switch identity")
    terminal.type("\t rev")
    terminal.wait_for("Finds what will break")
    terminal.enter("\t")
    terminal.wait_for_prompt("reviewer")
    terminal.type("one\\\rtwo\x1b\r@no")
    terminal.wait_for("notes.txt")
    terminal.enter("\t", then="ok")
    assert ethos.server.requests[0].last_user.endswith("one\ntwo\n@notes.txt")


def test_ctrl_c_stops_the_turn_and_the_conversation_goes_on(ethos):
    ethos.server.script(say("Half a thought\n", stall=True), "Still here.")
    terminal = ethos.terminal()
    terminal.enter("Go", then="Ctrl-C stops")
    terminal.wait_for("Half a thought")
    terminal.type(CTRL_C)
    terminal.wait_for("Stopped.")
    terminal.enter("Again", then="Still here.")
    assert b"Half a thought" in ethos.server.requests[-1].raw and "Ctrl-C stops" not in terminal.text


def test_no_control_sequence_from_outside_reaches_the_terminal(ethos):
    evil = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e"
    ethos.file(f"name{evil}")
    ethos.server.script(
        say(f"text{evil}", calls=[call("list_dir"), call("run_shell", command=f"echo '{evil}'")], chunks=9)
    )
    terminal = ethos.terminal("-p", "operator", env={"NO_COLOR": "1"})
    terminal.enter("Go", then="Allow? ")
    terminal.enter("y", then="ok")
    terminal.enter("!ls --show-control-chars 2>/dev/null || ls")
    terminal.wait_for(lambda: "name" in terminal.text)
    assert not re.search(rb"\x1b\]0|\x1b\[2J|\x07|\xc2\x9b|\xe2\x80\xae|\x1b\[[0-9;]*[39][0-8][0-9;]*m", terminal.raw)
    assert r"echo '\x1b]0;title" in terminal.text


def test_what_is_typed_during_a_turn_answers_no_approval_and_is_kept(ethos):
    go_on = threading.Event()
    ethos.server.script(say("Wait\n", calls=[call("run_shell", command="touch ran")], stall=go_on))
    terminal = ethos.terminal("-p", "operator")
    terminal.enter("Go", then="Wait")
    terminal.type("y")
    terminal.wait_for("Ctrl-C stops")
    go_on.set()
    terminal.wait_for("Allow? ")
    terminal.enter("n not today")
    terminal.wait_for_prompt("operator", "y")
    assert "not today" in ethos.server.requests[-1].results[0] and not (ethos.workspace / "ran").exists()


def test_shift_tab_during_a_turn_holds_from_the_next_call(ethos):
    go_on = threading.Event()
    ethos.server.script(say("Wait\n", calls=[call("write_file", path="code.py", content="x")], stall=go_on))
    terminal = ethos.terminal("-p", "engineer")
    terminal.enter("Go", then="Wait")
    terminal.type(f" {SHIFT_TAB}")
    terminal.wait_for("engineer/Plan>")
    go_on.set()
    terminal.wait_for_prompt("engineer/Plan")
    assert not (ethos.workspace / "code.py").exists()


def test_a_message_that_could_not_be_sent_stays_at_the_prompt(ethos):
    ethos.personality("poet")
    ethos.server.script(fail(401))
    terminal = ethos.terminal("-p", "poet")
    ethos.write("personalities/poet/toolset.yaml", "tools: [")
    terminal.enter("My long message")
    terminal.wait_for(lambda: "toolset.yaml:" in terminal.text.replace("\n", "").partition("My long message")[2])
    terminal.wait_for_prompt("poet", "My long message")
    ethos.write("personalities/poet/toolset.yaml", "[grep]")
    terminal.enter("", then="answered 401")
    terminal.wait_for_prompt("poet", "My long message")
    terminal.enter("", then="ok\n")
    assert ethos.server.requests[-1].raw.count(b"My long message") == 1


def test_a_question_offers_its_options_and_takes_other_answers(ethos):
    ask = say(calls=[call("question", question="Which?", options=["red", "blue"])])
    ethos.server.script(ask, say(calls=[call("question", question="Sure?", options=["yes"])]))
    terminal = ethos.terminal()
    terminal.enter("Go", then="2. blue")
    terminal.enter("", then="1. yes")
    terminal.enter("not at all", then="ok")
    assert ethos.server.requests[-1].results == ["red", "not at all"]


def test_a_job_asks_and_reports_without_disturbing_what_is_typed(ethos):
    may_ask, may_end = threading.Event(), threading.Event()
    ethos.server.script(say(calls=[call("run_shell", command="true")], stall=may_ask), say("JOB-DONE", stall=may_end))
    terminal = ethos.terminal()
    terminal.enter("/spawn operator Check.", then="1 running")
    terminal.type("half")
    terminal.wait_for_prompt(typed="half")
    may_ask.set()
    terminal.wait_for("waiting for your answer")
    terminal.type(CTRL_C)
    terminal.wait_for("job 1 (operator) asks")
    terminal.enter("y")
    terminal.wait_for_prompt()
    terminal.type("typing")
    terminal.wait_for_prompt(typed="typing")
    may_end.set()
    terminal.wait_for("JOB-DONE")
    terminal.wait_for_prompt(typed="typing")


def test_the_scene_picker_marks_what_is_start_only(ethos):
    ethos.write("scene.d/early.yaml", "description: First only")
    terminal = ethos.terminal()
    terminal.enter("Hi", then="ok")
    terminal.enter("/scene", then="no interlude")
    terminal.enter("early", then="can only start a conversation")
    terminal.enter("/scene Orchestrator", then="default · scene Orchestrator")


def test_a_first_run_takes_a_key_and_never_shows_it(ethos):
    (ethos.home / "config.yaml").unlink()
    env = {"OLLAMA_HOST": ethos.server.url, "ANTHROPIC_BASE_URL": ethos.server.url}
    terminal = ethos.terminal(ready="Enter a key for anthropic", env=env)
    terminal.enter("anthropic", then="Key for anthropic")
    terminal.enter("sk-ant-0123456789")
    terminal.wait_for_prompt()
    terminal.enter("Hi", then="ok\n")
    assert "sk-ant-0123456789" in str(ethos.server.requests[0].headers) and b"0123456789" not in terminal.raw


def test_a_project_is_shown_before_it_is_trusted(ethos):
    ethos.file(".ethos/commands/hello.md", "Say hello to $ARGUMENTS.")
    terminal = ethos.terminal(ready="[y/N]")
    assert "hello" in terminal.text
    terminal.enter("y")
    terminal.wait_for_prompt()
    terminal.enter("/hello Ada", then="ok\n")
    assert ethos.server.requests[0].last_user == "Say hello to Ada."


def test_memory_opens_in_the_editor(ethos):
    terminal = ethos.terminal(env={"EDITOR": "sh -c 'echo - BY-HAND > \"$0\"'"})
    terminal.enter("/memory edit")
    terminal.enter("/memory", then="BY-HAND")
    assert str(ethos.home / "MEMORY.md") in terminal.text.replace("\n", "")


def test_a_jobs_approval_outlasts_the_turn_during_which_it_came(ethos):
    main_may_end, job_may_ask = threading.Event(), threading.Event()
    ethos.server.script(
        say(calls=[call("run_shell", command="touch ran")], stall=job_may_ask), say("MAIN\n", stall=main_may_end)
    )
    terminal = ethos.terminal()
    terminal.enter("/spawn operator Check.")
    terminal.wait_for(lambda: ethos.server.requests)
    terminal.enter("Meanwhile", then="MAIN")
    job_may_ask.set()
    terminal.wait_for("Allow? ")
    main_may_end.set()
    terminal.enter("yes, but not there")
    terminal.wait_for(lambda: terminal.text.count("Allow? ") == 2)
    terminal.enter("Yes.", then="── job 1")
    terminal.wait_for_prompt()
    assert (ethos.workspace / "ran").exists()


def test_ctrl_c_at_an_approval_stops_only_who_asked(ethos):
    touch = call("run_shell", command="touch ran")
    job_may_ask, main_may_end = threading.Event(), threading.Event()
    ethos.server.script(say(calls=[touch], stall=job_may_ask), say("MAIN\n", calls=[touch, touch], stall=main_may_end))
    terminal = ethos.terminal("-p", "operator")
    terminal.enter("/spawn operator Check.")
    terminal.wait_for(lambda: ethos.server.requests)
    terminal.enter("Meanwhile", then="MAIN")
    job_may_ask.set()
    terminal.wait_for("Allow? ")
    terminal.type(CTRL_C)
    main_may_end.set()
    terminal.wait_for(lambda: terminal.text.count("Allow? ") == 2)
    terminal.type(CTRL_C)
    terminal.wait_for("Stopped.")
    terminal.enter("/jobs", then="operator  stopped")
    assert terminal.text.count("Allow? ") == 2 and not (ethos.workspace / "ran").exists()


def test_a_typed_number_is_the_option_not_its_row(ethos):
    ethos.server.script(say(calls=[call("question", question="How many?", options=["4", "2", "1"])]))
    terminal = ethos.terminal()
    terminal.enter("Go", then="3. 1")
    terminal.enter("1", then="ok")
    assert ethos.server.requests[-1].results == ["1"]
