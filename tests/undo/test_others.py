"""Undo destroys nothing: not the user's later work, another process's, or its own when it is cut short."""

import asyncio
import os
import subprocess
import time

import pytest

from ethos.errors import EthosError
from ethos.undo import restoring
from tests.conversations import does
from tests.harness import COMMAND, PATIENCE, until
from tests.undo.project import Project, assert_same

SLOW = "rm a.txt; touch started; until [ -e go ]; do sleep 0.01; done"


def during_a_command(project, meanwhile):
    async def both():
        project.ethos.server.script(does("run_shell", command=SLOW))
        turn = asyncio.create_task(project.session.session.send("Go."))
        await until((project.root / "started").exists)
        await asyncio.to_thread(meanwhile)
        (project.root / "go").touch()
        await turn

    project.session.wait(both())


def test_an_editors_save_during_a_command_is_named_and_can_be_had_back(ethos, sandbox):
    project = Project(ethos)
    during_a_command(project, lambda: ethos.file("chapter.md", "My only copy."))
    report = project.type("/undo")
    assert "Removed: chapter.md" in report and f"{ethos.home}/undone/" in report
    assert project.displaced()["chapter.md"] == b"My only copy."
    project.type("/redo")
    assert (project.root / "chapter.md").read_text() == "My only copy."


@pytest.mark.parametrize("folder", ["", "src"])
def test_what_another_ethos_writes_meanwhile_stays(ethos, sandbox, folder):
    def other():
        ethos.server.script(does("write_file", path="other.txt", content="Theirs."), "Done.")
        assert ethos.run("run", "Write.", cwd=project.root / folder).returncode == 0

    project = Project(ethos)
    during_a_command(project, other)
    assert "Restored: a.txt" in project.type("/undo")
    assert (project.root / folder / "other.txt").read_text() == "Theirs."


@pytest.mark.parametrize("line", ["Run.", "!echo Theirs > other.txt"])
def test_what_either_of_two_commands_may_have_written_is_left_and_named(ethos, line):
    def other():
        ethos.server.script(*[does("run_shell", command="echo Theirs > other.txt")] * (line == "Run."))
        ethos.chat(line)

    project = Project(ethos)
    during_a_command(project, other)
    report = project.type("/undo")
    assert "Left alone: other.txt: it may be someone else's" in report and "Restored: a.txt" in report
    assert (project.root / "other.txt").read_text() == "Theirs\n"


def test_newer_edits_outlast_undo_and_redo(ethos):
    project = Project(ethos)
    project.turn("echo model > a.txt; echo model > src/b.txt; mkdir made; echo x > made/x")
    project.sh("echo mine > a.txt; echo mine > made/mine")
    assert "Left alone: a.txt: it has changed since" in project.type("/undo")
    assert project.displaced()["not-restored/a.txt"] == b"one\n"
    project.sh("echo newer > src/b.txt")
    assert "Left alone: src/b.txt" in project.type("/redo")
    assert project.sh("cat a.txt src/b.txt made/mine made/x") == "mine\nnewer\nmine\nx\n"


def test_an_edit_between_two_calls_is_kept(ethos):
    project = Project(ethos)

    def user_edits(_):
        project.sh("echo mine >> a.txt; echo mine > new.txt")
        return does("run_shell", command="echo second >> a.txt")

    ethos.server.script(does("run_shell", command="echo first >> a.txt"), user_edits)
    project.session.send()
    assert "only as far as an edit from elsewhere" in project.type("/undo")
    assert project.sh("cat a.txt new.txt") == "one\nfirst\nmine\nmine\n"


def test_no_link_leads_a_restoration_elsewhere(ethos, tmp_path):
    project = Project(ethos)
    project.turn("rm src/b.txt src/deep/c.txt")
    project.sh(f"mkdir {tmp_path}/elsewhere; rm -r src; ln -s {tmp_path}/elsewhere src")
    assert "Left alone: src/b.txt" in project.type("/undo") and not os.listdir(tmp_path / "elsewhere")


def test_an_edit_within_what_is_left_out_is_not_put_down_to_a_command(ethos):
    def other():
        ethos.server.script(does("write_file", path="node_modules/x/i.js", content="patched"), "Done.")
        ethos.run("run", "Patch.")

    project = Project(ethos)
    ethos.file("node_modules/x/i.js", "js")
    during_a_command(project, other)
    project.type("/undo")
    assert (project.root / "node_modules/x/i.js").read_text() == "patched"


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), EthosError("Killed.")])
@pytest.mark.parametrize("after", [0, 3, 7])
def test_an_undo_that_stops_halfway_is_finished_by_the_next(ethos, monkeypatch, failure, after):
    project = Project(ethos)
    before = project.tree()
    project.turn("git switch other; mv data archive")
    project.turn("rm -r src; echo file > src; git commit -am Two")
    put, calls = restoring.Restoration._put, iter(range(after))

    def failing(*arguments):
        if next(calls, None) is None:
            raise failure
        put(*arguments)

    with monkeypatch.context() as patch, pytest.raises(EthosError):
        patch.setattr(restoring.Restoration, "_put", failing)
        project.type("/undo 2")
    project.session.close()
    assert "Left alone" not in ethos.chat("/undo", flags=["--continue"])
    assert_same(project.tree(), before)


def kill_during(project, command):
    project.ethos.server.script(does("run_shell", command=command))
    with subprocess.Popen([COMMAND, "run", "Go."], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + PATIENCE
        while not (project.root / "started").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    time.sleep(0.5)  # Past the last heartbeat.


def test_a_command_that_was_running_when_ethos_was_killed_is_taken_back(ethos, sandbox):
    project = Project(ethos)
    before = project.tree()
    kill_during(project, f"git switch other; {SLOW}")
    later = ethos.file("later.txt", "Mine.")
    assert "Left alone: later.txt" in ethos.chat("/undo", flags=["--continue"])
    later.unlink()
    assert_same(project.tree(), before)


def test_what_the_user_committed_after_a_kill_stays(ethos):
    project = Project(ethos)
    kill_during(project, SLOW)
    project.sh("git commit -qam Mine; git gc -q")
    assert "Left alone: .git" in ethos.chat("/undo", flags=["--continue"])
    assert project.sh("git log -1 --format=%s") == "Mine\n"


def test_a_command_that_was_stopped_is_taken_back(ethos, sandbox):
    project = Project(ethos)
    before = project.tree()
    ethos.server.script(does("run_shell", command=SLOW))
    project.session.interrupt((project.root / "started").exists)
    project.type("/undo")
    assert project.tree() == before
