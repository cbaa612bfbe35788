"""Which files the file tools may touch."""

import os
from pathlib import Path

import pytest

from ethos.events import Answer
from ethos.places import Places
from tests.harness import Ethos
from tests.tools.caller import LIMITS, Caller


@pytest.fixture
def memory(ethos):
    return ethos.write("MEMORY.md", "private")


@pytest.fixture
def outside(places):
    folder = places.workspace.with_name("work-other")
    folder.mkdir()
    (folder / "a").write_text("outside")
    return folder


@pytest.mark.parametrize(
    "path", ["~/.ethos/MEMORY.md", "../user/.ETHOS/MEMORY.md", "soft", "hard", "folder/MEMORY.md", "~/.ssh/id"]
)
def test_private_files_are_refused_by_any_name_without_asking(ethos, memory, path):
    Path("soft").symlink_to(memory)
    Path("hard").hardlink_to(memory)
    Path("folder").symlink_to(ethos.home)
    agent = Caller(ethos, True)
    calls = [("read_file", {}), ("list_dir", {}), ("write_file", {"content": "x"})]
    for tool, more in [*calls, ("edit_file", {"old_text": "private", "new_text": "x"})]:
        assert f"is private. No tool may use it, in {LIMITS}" in agent.fails(tool, path=path, **more)
    assert not agent.asked and memory.read_text() == "private"


def test_the_environment_of_ethos_is_private(ethos):
    assert "is private" in Caller(ethos).fails("read_file", path="/proc/self/environ")


def test_credentials_that_are_linked_into_the_workspace_later_become_private(ethos, places):
    agent = Caller(ethos)
    Path("netrc").write_text("password")
    assert agent.read("netrc") == "password"
    (Path.home() / ".netrc").symlink_to(places.workspace / "netrc")
    os.utime(Path.home(), (1, 1))  # The clock of a file system may not have ticked yet.
    assert "is private" in agent.fails("read_file", path="netrc")


@pytest.mark.parametrize("path", ["../work-other/a", "link/a", "link/../work-other/a"])
def test_outside_the_workspace_asks_with_the_real_path(ethos, outside, path):
    Path("link").symlink_to(outside)
    agent = Caller(ethos, True, True)
    assert agent.read(path) == "outside"
    agent.ok("write_file", path=path, content="new")
    assert (outside / "a").read_text() == "new"
    expected = f"{outside}/a is outside the workspace", f"under {outside}"
    assert [(asked.reason, asked.scope) for asked in agent.asked] == [expected] * 2


def test_always_for_a_file_in_the_home_folder_covers_only_that_file(ethos):
    for name in (".profile", "diary"):
        ethos.write(name, "text", Path.home())
    agent = Caller(ethos, Answer(True, always=True), False)
    assert [agent.read("~/.profile") for _ in range(2)] == ["text", "text"]
    assert "said no" in agent.fails("read_file", path="~/diary")
    assert [asked.scope for asked in agent.asked] == [f"on {Path.home()}/.profile", f"on {Path.home()}/diary"]


@pytest.mark.parametrize(
    ("write", "in_mode", "path", "allowed"),
    [
        (False, None, "a.md", False),
        (False, None, "../a.md", False),
        (["**"], None, "../a.md", False),
        (["docs/*.md"], None, "docs/a.md", True),
        (["./docs/*.md"], None, "docs/.a.md", True),
        (["docs/*.md"], None, "docs/deep/a.md", False),
        (["docs/*.md"], None, "docs/../a.md", False),
        (["docs/*.md"], None, "docs/link.md", False),
        (["docs/**"], None, "docs/deep/a.py", True),
        (["*.md"], None, "docs/a.md", False),
        (["docs/**"], ["**/*.md"], "docs/deep/a.md", True),
        (["docs/**"], ["**/*.md"], "docs/a.py", False),
    ],
)
def test_write_limits_hold_without_asking(ethos, write, in_mode, path, allowed):
    Path("docs").mkdir()
    Path("docs/link.md").symlink_to("../main.py")
    agent = Caller(ethos, True, write=write, mode={"write": in_mode} if in_mode else None)
    result = agent.call("write_file", path=path, content="x")
    assert (not result.failed, f"in {LIMITS}" not in result.text, Path(path).exists()) == (allowed,) * 3
    assert not agent.asked


@pytest.mark.parametrize("path", [".ethos/a", ".Ethos/a", "own/toolset.yaml"])
def test_rule_files_are_never_written(ethos, path):
    agent = Caller(ethos, True)
    (ethos.home / "personalities/own").symlink_to(ethos.workspace / "own")
    assert "holds rules" in agent.fails("write_file", path=path, content="x")
    assert not list(ethos.workspace.iterdir())


def test_writing_a_hard_link_leaves_its_other_name_alone(ethos, outside):
    Path("a").hardlink_to(outside / "a")
    Caller(ethos).ok("edit_file", path="a", old_text="outside", new_text="inside")
    assert (Path("a").read_text(), (outside / "a").read_text()) == ("inside", "outside")


def test_in_the_home_folder_writes_ask_and_reads_do_not(ethos):
    with Ethos(Places(ethos.home, Path.home()), ethos.server) as at_home:
        agent = Caller(at_home, True)
        agent.ok("write_file", path="notes", content="x")
        assert agent.read("notes") == "x"
    (asked,) = agent.asked
    assert asked.tool == "write_file" and "home folder" in asked.reason


def test_a_fifo_is_refused_instead_of_waited_for(ethos):
    os.mkfifo("pipe")
    agent = Caller(ethos)
    assert "not an ordinary file" in agent.fails("read_file", path="pipe")
    assert "not an ordinary file" in agent.fails("write_file", path="pipe", content="x")
