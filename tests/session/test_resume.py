"""Finding a stored conversation, and getting back all that it had."""

import os
import shutil

import pytest

from ethos.errors import UsageError
from ethos.history.archive import locate
from tests.conversations import PLANNER, logs, resume
from tests.server import say

DOWN = "\x1b[B"


def held(ethos, text, personality="", **options):
    session = ethos.session(personality, **options)
    session.send(text)
    path = session.log.path
    session.close()
    os.utime(path, (len(logs(ethos)),) * 2)
    return path


def test_continue_takes_the_latest_of_this_workspace_and_resume_any(ethos):
    older, newer, abroad = (held(ethos, text) for text in ("Older.", "Newer.", "Abroad."))
    abroad.write_text(abroad.read_text().replace(str(ethos.workspace), "/elsewhere"))
    ethos.session().close()  # A chat in which nothing was said is not stored.
    assert f"Resumed {newer.stem}.\n> Newer.\nok\n" in ethos.chat(flags=["--continue"])
    assert "> Older." in ethos.chat(flags=["--resume", older.stem])
    assert "began in /elsewhere" in ethos.chat(flags=["--resume", abroad.stem])
    assert len(logs(ethos)) == 3


def test_the_picker(ethos):
    held(ethos, "Older."), held(ethos, "Newer.")
    terminal = ethos.terminal("--resume", ready="Older.")
    terminal.type(f"{DOWN}\r")
    terminal.wait_for_prompt()
    assert "> Older." in terminal.text and "> Newer." not in terminal.text


def test_nothing_to_resume_is_an_error_not_a_new_conversation(ethos):
    done = ethos.run("run", "--continue", "Hello")
    assert done.returncode == 2 and "No conversation was held in" in done.stderr
    held(ethos, "One.")
    done = ethos.run("chat", "--resume")
    assert done.returncode == 2 and "--resume ID" in done.stderr and len(ethos.server.requests) == 1


def test_an_id_may_be_shortened_while_it_is_unique(ethos):
    paths = [ethos.write(f"sessions/2027-{end}.jsonl", "") for end in ("ab", "cd")]
    folder = paths[0].parent
    assert [locate(folder, "ab"), locate(folder, "2027-c")] == paths
    for id, problem in {"2027": "2 conversations match", "../config": "No conversation has"}.items():
        with pytest.raises(UsageError, match=problem):
            locate(folder, id)


def test_choices_and_spending_come_back_whatever_the_settings_say_now(ethos):
    ethos.personality("planner", "all", modes=PLANNER)
    ethos.server.script(say("Hello.", usage={"input": 10_000, "output": 100}))
    session = ethos.session(budget=3)
    session.set_model("chat/m@high")
    session.switch("planner/Execute")
    session.set_scene("Advisor")
    session.set_model("anthropic/claude-opus-4-8")  # It keeps the effort.
    session.send()
    ethos.configure(model="responses/other", personality="coach", scene="Reviewer", budget=100)
    again = resume(ethos, session)
    assert again.role == session.role and str(again.role.model) == "anthropic/claude-opus-4-8@high"
    ledger = again.shared.ledger
    assert ledger.budget == 3 and ledger.total == session.shared.ledger.total and ledger.total.dollars > 0
    again = resume(ethos, again, personality="planner/Plan", scene="Default", model="chat/m", budget=4)
    assert (again.role.limits, again.role.model.id, again.shared.ledger.budget) == ("planner/Plan", "chat/m", 4)


def test_a_conversation_stays_on_its_model_when_the_base_model_changes(ethos):
    session = ethos.session()
    session.send()
    session.close()
    ethos.configure(model="responses/other")
    ethos.run("run", "--continue", "Again.")
    assert [request.model for request in ethos.server.requests] == ["base", "base"]


@pytest.mark.parametrize(
    ("gone", "flag"),
    [
        ("personalities/planner", "--personality"),
        ("personalities/planner/modes.yaml", "--personality"),
        ("scene.d/calm.yaml", "--scene"),
    ],
)
def test_what_is_gone_never_falls_back(ethos, gone, flag):
    ethos.personality("planner", "all", modes=PLANNER)
    ethos.write("scene.d/calm.yaml", "write: false")
    held(ethos, "One.", "planner/Plan", scene="calm")
    (shutil.rmtree if (ethos.home / gone).is_dir() else os.remove)(ethos.home / gone)
    done = ethos.run("run", "--continue", "--yes", "Two.")
    assert done.returncode == 2 and flag in done.stderr and len(ethos.server.requests) == 1
    assert "> One." in ethos.chat(flags=["--continue", flag, "default"])


def test_in_a_terminal_the_user_chooses_what_replaces_it(ethos):
    ethos.personality("planner", "all")
    held(ethos, "One.", "planner")
    shutil.rmtree(ethos.home / "personalities/planner")
    terminal = ethos.terminal("--continue", ready="Go on with which personality?")
    terminal.wait_for("researcher")
    terminal.type("\r")
    terminal.wait_for("> One.")
    assert len(ethos.server.requests) == 1


def test_sessions_lists_the_newest_first_and_searches_both_sides(ethos):
    ethos.server.script("Try \x1b[2JOolong.")
    tea, code = held(ethos, "Which tea?", "coach"), held(ethos, "Fix the parser.")
    ethos.write("sessions/junk.jsonl", "junk\n")
    (ethos.home / "sessions/folder.jsonl").mkdir()
    first, second = ethos.run("sessions").stdout.splitlines()
    assert first.startswith(code.stem) and first.endswith("Fix the parser.") and str(ethos.workspace) in first
    assert second.startswith(tea.stem) and " coach " in second
    (found,) = ethos.run("sessions", "oolong").stdout.splitlines()
    assert found.startswith(tea.stem) and "Oolong" in found and "\x1b" not in found
    assert ethos.run("sessions", "no", "such").stdout == "No conversation was found.\n"
