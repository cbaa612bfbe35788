"""Which files the file tools may touch."""

import asyncio
import os
from pathlib import Path

import pytest

from ethos.tools import paths
from ethos.tools.base import ToolError
from ethos.tools.files import edit_file, list_dir, read_file, write_file
from tests.tool_context import ToolContext


@pytest.fixture
def memory(places):
    places.home.mkdir()
    (places.home / "MEMORY.md").write_text("private")
    return places.home / "MEMORY.md"


@pytest.fixture
def outside(places):
    folder = places.workspace.with_name("work-other")
    folder.mkdir()
    (folder / "a").write_text("outside")
    return folder


@pytest.mark.parametrize(
    "path", ["~/.ethos/MEMORY.md", "../user/.ETHOS/MEMORY.md", "soft", "hard", "folder/MEMORY.md", "~/.ssh/id"]
)
def test_private_files_are_refused_by_any_name_without_asking(places, memory, path):
    Path("soft").symlink_to(memory)
    Path("hard").hardlink_to(memory)
    Path("folder").symlink_to(places.home)
    agent = ToolContext(places, answer=True)
    calls = [(read_file, {}), (list_dir, {}), (write_file, {"content": "x"})]
    for tool, more in [*calls, (edit_file, {"old_text": "private", "new_text": "x"})]:
        for step in (tool.review, tool.run):
            with pytest.raises(ToolError, match=r"is private.*engineer/Plan"):
                asyncio.run(step(agent, tool.parse({"path": path, **more})))
    assert not agent.asked and memory.read_text() == "private"


def test_the_environment_of_ethos_is_private(places):
    with pytest.raises(ToolError, match="is private"):
        ToolContext(places).review(read_file, path="/proc/self/environ")


def test_credentials_that_are_linked_into_the_workspace_later_become_private(places):
    agent = ToolContext(places)
    Path("netrc").write_text("password")
    assert agent.call(read_file, path="netrc").text == "password"
    (Path.home() / ".netrc").symlink_to(places.workspace / "netrc")
    os.utime(Path.home(), (1, 1))  # The clock of a file system may not have ticked yet.
    with pytest.raises(ToolError, match="is private"):
        agent.call(read_file, path="netrc")


@pytest.mark.parametrize("path", ["../work-other/a", "link/a", "link/../work-other/a"])
def test_outside_the_workspace_asks_with_the_real_path(places, outside, path):
    Path("link").symlink_to(outside)
    agent = ToolContext(places, answer=True)
    assert agent.call(read_file, path=path).text == "outside"
    agent.call(write_file, path=path, content="new")
    assert (outside / "a").read_text() == "new"
    expected = f"{outside}/a is outside the workspace", f"under {outside}"
    assert [(review.reason, review.scope) for review in agent.asked] == [expected] * 2


def test_always_for_a_file_in_the_home_folder_covers_only_that_file(places):
    assert ToolContext(places).review(read_file, path="~/.profile").scope == f"on {Path.home()}/.profile"


@pytest.mark.parametrize(
    ("write", "path", "allowed"),
    [
        (False, "a.md", False),
        (False, "../a.md", False),
        ((("**",),), "../a.md", False),
        ((("docs/*.md",),), "docs/a.md", True),
        ((("./docs/*.md",),), "docs/.a.md", True),
        ((("docs/*.md",),), "docs/deep/a.md", False),
        ((("docs/*.md",),), "docs/../a.md", False),
        ((("docs/*.md",),), "docs/link.md", False),
        ((("docs/**",),), "docs/deep/a.py", True),
        ((("*.md",),), "docs/a.md", False),
        ((("docs/**",), ("**/*.md",)), "docs/deep/a.md", True),
        ((("docs/**",), ("**/*.md",)), "docs/a.py", False),
    ],
)
def test_write_limits_hold_without_asking(places, write, path, allowed):
    Path("docs").mkdir()
    Path("docs/link.md").symlink_to("../main.py")
    agent = ToolContext(places, write=write, answer=True)
    if allowed:
        agent.call(write_file, path=path, content="x")
    else:
        with pytest.raises(ToolError, match="cannot be written in engineer/Plan"):
            agent.call(write_file, path=path, content="x")
    assert Path(path).exists() == allowed and not agent.asked


@pytest.mark.parametrize("path", [".ethos/a", ".Ethos/a", ".git/hooks/pre-commit", ".GIT/config", "own/toolset.yaml"])
def test_rule_files_are_never_written(places, path):
    agent = ToolContext(places, answer=True, protected=(places.workspace / "own",))
    with pytest.raises(ToolError, match="holds rules"):
        agent.call(write_file, path=path, content="x")
    assert not list(places.workspace.iterdir())


def test_writing_a_hard_link_leaves_its_other_name_alone(places, outside):
    Path("a").hardlink_to(outside / "a")
    ToolContext(places).call(edit_file, path="a", old_text="outside", new_text="inside")
    assert (Path("a").read_text(), (outside / "a").read_text()) == ("inside", "outside")


def test_in_the_home_folder_writes_ask_and_reads_do_not(places):
    agent = ToolContext(places, workspace=Path.home())
    assert "home folder" in agent.review(write_file, path="notes", content="x").reason
    assert not agent.review(read_file, path="notes").reason


def test_a_fifo_is_refused_instead_of_waited_for(places):
    os.mkfifo("pipe")
    for tool, more in [(read_file, {}), (write_file, {"content": "x"})]:
        with pytest.raises(ToolError, match="not an ordinary file"):
            ToolContext(places).call(tool, path="pipe", **more)


def test_a_link_that_appears_after_the_review_is_not_followed(places, outside):
    agent, arguments = ToolContext(places, answer=True), {"path": "folder/a", "content": "x"}

    async def swap():
        assert not (await write_file.review(agent, arguments)).reason
        Path("folder").symlink_to(outside)
        await write_file.run(agent, arguments)

    with pytest.raises(ToolError, match="not asked about"):
        asyncio.run(swap())
    assert (outside / "a").read_text() == "outside"


def test_a_link_that_appears_after_the_last_check_is_not_followed(places, outside):
    target = paths.writable(ToolContext(places), "folder/a")
    Path("folder").symlink_to(outside)
    with pytest.raises(OSError):
        paths.replace_file(target, b"x")
    with pytest.raises(OSError):
        paths.open_file(target)
    assert (outside / "a").read_text() == "outside"
