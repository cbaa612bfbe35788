"""The prompt during a turn, at 80x24."""

import threading
import time

import pytest

from tests.server import call, say
from tests.terminal.keys import CTRL_C, CTRL_D, CTRL_G, ESC, SHIFT_TAB, UP, paste


@pytest.fixture
def go_on():
    return threading.Event()


def working(ethos, go_on, *flags, calls=None):
    ethos.server.script(say("Wait\n", calls=[call("list_dir")] if calls is None else calls, stall=go_on))
    terminal = ethos.terminal(*flags, columns=80, rows=24)
    terminal.enter("Go", then="Wait")
    terminal.wait_for("Ctrl-C stops")
    return terminal


def test_a_message_is_shown_at_once_and_reaches_the_next_step(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("Use tabs", then="Next (↑ takes it back): Use tabs")
    go_on.set()
    terminal.wait_for_prompt()
    assert len(ethos.server.requests) == 2 and ethos.server.requests[1].last_user == "Use tabs"
    assert [line for line in terminal.lines if "Use tabs" in line] == ["default> Use tabs"]
    terminal.enter("/undo", then='Took back "Go".')


def test_up_takes_it_back(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("Use tabs", then="takes it back")
    terminal.type(UP)
    terminal.wait_for(lambda: "takes it back" not in terminal.text)
    go_on.set()
    terminal.wait_for_prompt(typed="Use tabs")
    assert b"Use tabs" not in ethos.server.requests[-1].raw


def test_messages_that_the_turn_had_no_step_for_start_the_next_together(ethos, go_on):
    terminal = working(ethos, go_on, calls=[])
    terminal.enter("One", then="back): One")
    terminal.enter("Two", then="back): Two")
    go_on.set()
    terminal.wait_for("ok\n")
    assert [request.last_user for request in ethos.server.requests] == ["Go", "One\n\nTwo"]


def test_a_message_behind_a_command_waits_for_it(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("/personality reviewer", then="back): /personality")
    terminal.enter("Review it", then="back): Review it")
    terminal.enter("/usage", then="PERSONALITY")  # It only looks.
    go_on.set()
    terminal.wait_for_prompt("reviewer")
    _, second, third = ethos.server.requests
    assert b"Review it" not in second.raw and "changed from default to reviewer" in third.last_user


def test_a_message_behind_a_command_that_fails_is_not_sent(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("/personality reviwer", then="back): /personality")
    terminal.enter("Review it", then="back): Review it")
    go_on.set()
    terminal.wait_for_prompt(typed="Review it")
    assert len(ethos.server.requests) == 2


@pytest.mark.parametrize("key", [ESC, CTRL_C])
def test_stopping_puts_what_waits_back_at_the_prompt(ethos, go_on, key):
    terminal = working(ethos, go_on)
    terminal.enter("Not yet", then="takes it back")
    terminal.type(key)
    terminal.wait_for_prompt(typed="Not yet")
    assert "Stopped." in terminal.text and len(ethos.server.requests) == 1


def test_alt_enter_and_arrows_do_not_stop_the_turn(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("one\x1b\rtwo\x1b[D\x1b[C", then="back): one two")
    go_on.set()
    terminal.wait_for_prompt()
    assert ethos.server.requests[-1].last_user == "one\ntwo" and "Stopped." not in terminal.text


def test_esc_gives_the_model_a_commands_output_so_far(ethos):
    ethos.server.script(say(calls=[call("run_shell", command="echo so $((6*7)) far; sleep 60")]))
    terminal = ethos.terminal("-p", "engineer", columns=80, rows=24)
    terminal.enter("Go", then="so 42 far")
    terminal.wait_for("Running run_shell")
    terminal.type(ESC)
    terminal.wait_for("Stopped.")
    terminal.enter("And?", then="ok\n")
    assert "so 42 far" in ethos.server.requests[-1].results[0]


def test_a_yes_that_was_sent_before_the_question_is_a_message(ethos, go_on):
    terminal = working(ethos, go_on, "-p", "operator", calls=[call("run_shell", command="touch ran")])
    terminal.enter("y", then="back): y")
    go_on.set()
    terminal.wait_for("Allow? ")
    terminal.type(ESC)
    terminal.wait_for_prompt("operator", "y")
    assert not (ethos.workspace / "ran").exists()


def test_ctrl_d_leaves_after_the_turn_and_twice_leaves_now(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.type(CTRL_D)
    terminal.wait_for("back): /exit")
    terminal.type(CTRL_D)
    assert terminal.exit_code() == 0 and terminal.raw.rindex(b"\x1b[?2004l") > terminal.raw.rindex(b"\x1b[?2004h")


def test_a_paste_stays_a_paste_while_lines_stream(ethos, go_on):
    lines = [f"line {n}\n" for n in range(200)]
    ethos.server.script(say("".join(lines), chunks=lines, pace=0.002, stall=go_on))
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.enter("Go", then="line 199")
    assert b"\x1b[?2004l" not in terminal.raw
    terminal.enter(paste("!touch ran\rtwo"), then="back): !touch ran two")
    go_on.set()
    terminal.wait_for("ok\n")
    assert not (ethos.workspace / "ran").exists()


def test_the_bell_rings_only_for_someone_who_has_looked_away(ethos, go_on):
    ethos.server.script("Quick.", say(calls=[call("run_shell", command="true")], delay=10.2))
    terminal = ethos.terminal("-p", "operator", columns=80, rows=24)
    terminal.enter("Go", then="Quick.")
    terminal.wait_for_prompt("operator")
    assert b"\a" not in terminal.raw
    terminal.enter("Again", then="Allow? ")
    terminal.enter("y", then="ok\n")
    terminal.wait_for_prompt("operator")
    assert terminal.raw.count(b"\a") == 1


def test_a_command_that_comes_back_does_not_take_a_message_for_its_own(ethos, go_on):
    terminal = working(ethos, go_on)
    terminal.enter("!true", then="back): !true")
    terminal.enter("touch ran", then="back): touch ran")
    terminal.type(ESC)
    terminal.wait_for_prompt(typed="touch ran")
    assert "Not run: !true" in terminal.lines


def test_what_comes_back_while_the_editor_is_open_is_kept(ethos, go_on):
    editor = ethos.file("edit.sh", 'echo Editing; read line; echo "$line" > "$1"')
    ethos.server.script(say("Wait\n", stall=go_on))
    terminal = ethos.terminal(env={"EDITOR": f"sh {editor}"})
    terminal.enter("Go", then="Wait")
    terminal.enter("/nosuch", then="back): /nosuch")
    terminal.enter("Queued", then="back): Queued")
    terminal.type(CTRL_G)
    terminal.wait_for("Editing")
    go_on.set()
    time.sleep(0.5)  # Nothing shows while the editor has the terminal.
    terminal.enter("Edited", then="default> Queued\n  Edited")


def test_a_fault_in_ethos_during_a_turn_is_not_swallowed(ethos):
    ethos.write("plugins/fault.py", "from ethos.session.session import Session\nSession.send = lambda *_: 1 / 0\n")
    terminal = ethos.terminal()
    terminal.enter("Go", then="ZeroDivisionError")
    assert terminal.exit_code() == 1
    terminal.raw = b""  # The harness fails any other test that shows a traceback.


def test_a_question_does_not_slip_in_between_two_keys(ethos, go_on):
    terminal = working(ethos, go_on, "-p", "operator", calls=[call("run_shell", command="touch ran")])
    terminal.type("oops")
    go_on.set()
    terminal.wait_for("waiting for your answer")
    terminal.type("\x15")  # Ctrl-U clears the line.
    time.sleep(0.1)
    terminal.enter("y", then="Allow? ")
    terminal.type(ESC)
    terminal.wait_for("Stopped.")
    assert not (ethos.workspace / "ran").exists()


def test_ctrl_z_at_an_approval_gives_the_terminal_back(ethos):
    ethos.server.script(say(calls=[call("run_shell", command="touch ran")]))
    terminal = ethos.terminal("-p", "operator")
    terminal.enter("Go", then="Allow? ")
    terminal.type("\x1a")  # With no shell above Ethos, the kernel drops the stop, and it goes on at once.
    terminal.wait_for(lambda: terminal.raw.count(b"\x1b[>4;1m") == 2)
    terminal.enter("y", then="ok\n")
    assert (ethos.workspace / "ran").exists()


def test_a_change_of_mode_at_an_approval_is_said_before_the_answer(ethos):
    ethos.server.script(say(calls=[call("hand_over", plan="Plan")]))
    terminal = ethos.terminal("-p", "engineer/Plan", columns=80, rows=24)
    terminal.enter("Go", then="Allow? ")
    terminal.type(SHIFT_TAB)
    terminal.wait_for("Now engineer/Execute.\nAllow? ")


SLOW_DISK = """
import os, time

def register(ethos, isfile=os.path.isfile):
    def slowly(path):
        if "slow" in str(path):
            with open("looked", "a") as log:
                log.write(".")
            time.sleep(0.2)
        return isfile(path)

    os.path.isfile = slowly
"""


def test_a_message_that_is_stopped_before_its_turn_comes_back_and_its_look_up_ends(ethos):
    ethos.write("plugins/disk.py", SLOW_DISK)
    looked, terminal = ethos.file("looked", ""), ethos.terminal(columns=400)
    terminal.enter(message := " ".join(f"@slow{number}" for number in range(30)) + " now", then="Ctrl-C stops")
    terminal.wait_for(looked.read_text)
    terminal.type(CTRL_C)
    terminal.wait_for_prompt(typed=message)
    so_far = len(looked.read_text())
    time.sleep(1)
    assert len(looked.read_text()) <= so_far + 1 and not ethos.server.requests
