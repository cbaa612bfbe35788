"""Where undo cannot cover, it asks first. The store stays within its bounds."""

import os
import shutil
import stat
import time
from collections import namedtuple

import pytest

from ethos.errors import EthosError
from ethos.events import Answer
from ethos.undo import pruning
from ethos.undo.store import Store
from tests.conversations import does
from tests.undo.project import Project

MB = 2**20


def photos(project, **sizes):
    for name, size in sizes.items():
        (project.root / name).write_bytes(os.urandom(size * MB))


def too_large(project, monkeypatch):
    monkeypatch.setattr("ethos.undo.intake.TREE_BYTES", 2 * MB)
    photos(project, small=1, film=3)
    return "film (3 MB), past the limit of 2 MB"


def disk_full(project, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(202 * MB))
    photos(project, small=1, film=3)
    return "film (3 MB), for which the disk"


def too_many(project, monkeypatch):
    monkeypatch.setattr("ethos.undo.looking.TREE_FILES", 5)
    return "what commands do in this workspace"


def no_store(project, monkeypatch):
    project.ethos.write("snapshots", "A file is in the way.")
    return "snapshots cannot be written"


@pytest.mark.parametrize("trouble", [too_large, disk_full, too_many, no_store])
def test_it_asks_before_the_first_command_and_always_holds(ethos, monkeypatch, trouble):
    project = Project(ethos, False, Answer(True, always=True))
    named = trouble(project, monkeypatch)
    assert "The user said no" in project.turn("rm a.txt") and (project.root / "a.txt").exists()
    project.turn("rm a.txt", "rm run.sh")
    assert len(project.session.asked) == 2 and named in project.session.asked[0].reason
    assert project.session.asked[0].detail == "rm a.txt" and not (project.root / "run.sh").exists()
    assert named in project.type("/undo").partition("Not covered: ")[2]


def test_what_fits_is_still_covered(ethos, monkeypatch):
    project = Project(ethos, yes=True)
    too_large(project, monkeypatch)
    project.turn("rm a.txt small film")
    report = project.type("/undo")
    assert "Restored: a.txt\nRestored: small\nLeft alone: film: its earlier version is not stored" in report


def test_with_nobody_to_ask_it_is_a_refusal_that_yes_answers(ethos):
    with ethos.file("disk.img").open("wb") as sparse:
        sparse.truncate(5 * 2**30)
    for flags in ([], ["--yes"]):
        ethos.server.script(does("run_shell", command="touch ran"))
        ethos.run("run", *flags, "Go.")
        assert (ethos.workspace / "ran").exists() == bool(flags)
    assert "undo cannot cover disk.img (5,120 MB)" in ethos.server.requests[1].results[0]


def test_an_edit_asks_too_if_it_cannot_be_stored(ethos):
    project = Project(ethos, False)
    no_store(project, None)
    ethos.server.script(does("write_file", path="a.txt", content="x"))
    project.session.send()
    assert "undo cannot cover" in project.session.asked[0].reason and project.sh("cat a.txt") == "one\n"


def test_file_tools_are_covered_anywhere_without_git(ethos, monkeypatch, tmp_path):
    outside = ethos.write("far/a", "old", tmp_path.resolve())
    monkeypatch.setenv("PATH", "/nowhere")
    session = ethos.session(yes=True)
    ethos.server.script(*(does("write_file", path=path, content="new") for path in (str(outside), "node_modules/m/f")))
    session.send()
    assert session.type("/undo").split("\n")[1:3] == [f"Restored: {outside}", "Removed: node_modules/m/f"]
    assert outside.read_text() == "old" and not os.listdir(ethos.workspace)


def test_the_store_is_private(ethos):
    project = Project(ethos)
    photos(project, film=1)
    project.turn("rm .env; echo x > x"), project.type("/undo")
    paths = [*(ethos.home / "snapshots").rglob("*"), ethos.home / "snapshots", *ethos.home.glob("undone/*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600, 0o700}


@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b"x" * 9000), lambda path: shutil.rmtree(path.parent)]
)
def test_a_damaged_or_deleted_store_is_made_anew(ethos, damage):
    ethos.file("a", "one")
    ethos.server.script(does("run_shell", command="echo two > a"), "Done.", does("run_shell", command="rm a"))
    ethos.chat("Go.")
    damage(ethos.home / "snapshots/store.db")
    shown = ethos.chat("Go.", "/undo", "/undo", flags=["--continue"])
    assert (ethos.workspace / "a").read_text() == "two\n" and "its earlier version is not stored" in shown


def test_the_oldest_versions_go_first_and_never_those_that_the_workspace_has(ethos, monkeypatch):
    project, now = Project(ethos), time.time()
    photos(project, kept=1)
    monkeypatch.setattr(pruning, "STORE_BYTES", int(3.5 * MB))
    for day in range(5):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * pruning.DAY)
        project.turn("head -c 1048576 /dev/urandom > data.db")
    project.turn("rm kept data.db")
    assert len(os.listdir(ethos.home / "snapshots/large")) == 3
    reports = [project.type("/undo") for _ in range(3)]
    assert "Restored: data.db\nRestored: kept" in reports[0] and "Restored: data.db" in reports[1]
    assert "no" in reports[2].partition("data.db: its earlier version is ")[2]


def test_displaced_files_and_unused_versions_last_14_days(ethos, monkeypatch):
    project, now = Project(ethos), time.time()
    project.turn("head -c 1048576 /dev/urandom > once"), project.type("/undo")
    for days, left in ((13, 1), (28, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * pruning.DAY)
        project.turn("rm a.txt")
        assert len(project.displaced()) == len(os.listdir(ethos.home / "snapshots/large")) == left
        assert "Restored: a.txt" in project.type("/undo")


def test_a_file_that_could_not_be_stored_is_renamed_back(ethos, monkeypatch):
    project = Project(ethos, yes=True)
    too_large(project, monkeypatch)
    before = project.tree()
    project.turn("mkdir final; mv film final/cut")
    project.type("/undo")
    assert project.tree() == before


def test_a_record_that_could_not_be_stored_is_finished_once_it_can(ethos, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    project, keep = Project(ethos), Store.keep
    project.turn("true")
    with monkeypatch.context() as patch:
        patch.setattr(
            "ethos.undo.store.Store.keep", lambda store, content: full() if content == b"x" else keep(store, content)
        )
        project.turn("rm a.txt; printf x > big")
        with pytest.raises(EthosError, match="No space left"):
            project.type("/undo")
    assert "could not be stored" in project.session.said and "Restored: a.txt" in project.type("/undo")
