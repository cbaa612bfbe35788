"""What was approved is what runs, whatever changes on disk in between."""

from pathlib import Path

import pytest

from tests.tools.caller import Caller, yes_after

CALLS = {
    "read_file": {"path": "folder/a"},
    "list_dir": {"path": "folder"},
    "find": {"path": "folder", "pattern": "*"},
    "grep": {"path": "folder", "pattern": "side"},
    "write_file": {"path": "folder/a", "content": "x"},
    "edit_file": {"path": "folder/a", "old_text": "side", "new_text": "x"},
}


@pytest.fixture
def outside(ethos):
    ethos.file("folder/a", "inside")
    return ethos.write("other/a", "outside", ethos.workspace.parent)


def swap_for_link(target):
    Path("folder").rename("old")
    Path("folder").symlink_to(target)


def test_an_unchanged_file_is_asked_about_once(ethos, outside):
    agent = Caller(ethos, True, ask=["edit_file"])
    agent.ok("edit_file", **CALLS["edit_file"])
    assert [asked.detail for asked in agent.asked] == [agent.shown]


@pytest.mark.parametrize("again", [True, False])
def test_a_file_that_changes_before_the_yes_is_asked_about_again(ethos, again):
    file = ethos.file("a", "old\n")
    agent = Caller(ethos, yes_after(lambda: file.write_text("the user's\n")), again, ask=["write_file"])
    assert agent.call("write_file", path="a", content="new\n").failed != again
    assert [asked.detail.split("\n")[-2] for asked in agent.asked] == ["-old", "-the user's"]
    assert file.read_text() == ("new\n" if again else "the user's\n")


def test_a_change_that_the_diff_does_not_show_survives_the_yes(ethos):
    file = ethos.file("a", "old\n" + "same\n" * 10)
    agent = Caller(ethos, yes_after(lambda: file.write_text(file.read_text() + "the user's\n")), ask=["edit_file"])
    agent.ok("edit_file", path="a", old_text="old", new_text="new")
    assert file.read_text() == "new\n" + "same\n" * 10 + "the user's\n"


def test_a_file_that_was_read_and_changes_before_the_yes_is_refused(ethos):
    file = ethos.file("a", "old")
    agent = Caller(ethos, yes_after(lambda: file.write_text("the user's")), ask=["write_file"])
    agent.ok("read_file", path="a")
    assert "changed since" in agent.fails("write_file", path="a", content="new")
    assert file.read_text() == "the user's"


@pytest.mark.parametrize("tool", CALLS)
def test_a_link_that_appears_before_the_yes_is_asked_about_again(ethos, outside, tool):
    agent = Caller(ethos, yes_after(lambda: swap_for_link(outside.parent)), False, ask=[tool])
    assert "said no" in agent.fails(tool, **CALLS[tool])
    assert ["outside the workspace" in asked.reason for asked in agent.asked] == [False, True]
    assert (outside.read_text(), Path("old/a").read_text()) == ("outside", "inside")


@pytest.mark.parametrize("tool", CALLS)
def test_a_link_to_private_files_that_appears_before_the_yes_is_refused(ethos, outside, tool):
    private = ethos.write("a", "private side")
    agent = Caller(ethos, yes_after(lambda: swap_for_link(ethos.home)), True, ask=[tool])
    assert "is private" in agent.fails(tool, **CALLS[tool])
    assert len(agent.asked) == 1 and private.read_text() == "private side"


def just_before_it_runs(agent, monkeypatch, change):
    """The gate saves the log between its last check and the run, and another process could act right then."""
    log, changes = agent.session.log, [change]
    save = log.save

    def save_and_change():
        save()
        while changes:
            changes.pop()()

    monkeypatch.setattr(log, "save", save_and_change)


@pytest.mark.parametrize("tool", CALLS)
def test_a_link_that_appears_after_the_last_check_is_not_followed(ethos, outside, monkeypatch, tool):
    agent = Caller(ethos)
    just_before_it_runs(agent, monkeypatch, lambda: swap_for_link(outside.parent))
    assert agent.call(tool, **CALLS[tool]).failed
    assert Path("folder").is_symlink() and outside.read_text() == "outside"


def test_a_new_file_is_not_made_behind_a_link_that_appears_after_the_last_check(ethos, outside, monkeypatch):
    agent = Caller(ethos)
    just_before_it_runs(agent, monkeypatch, lambda: swap_for_link(outside.parent))
    assert agent.call("write_file", path="folder/new", content="x").failed
    assert list(outside.parent.iterdir()) == [outside]


def test_a_file_that_changes_after_the_last_check_is_not_overwritten(ethos, monkeypatch):
    file, agent = ethos.file("a", "old"), Caller(ethos)
    just_before_it_runs(agent, monkeypatch, lambda: file.write_text("the user's"))
    assert "nothing was written" in agent.fails("write_file", path="a", content="new")
    assert file.read_text() == "the user's"
