"""`find` and `grep`."""

import os
from pathlib import Path

import pytest

from ethos.places import Places
from ethos.tools import search, search_rows
from tests.harness import Ethos
from tests.tools.caller import Caller


@pytest.fixture
def agent(ethos):
    return Caller(ethos)


def plant(*names, content=b"needle\n"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)


def lines(agent, tool, **arguments):
    return agent.ok(tool, **arguments).split("\n")


def test_ignored_files_and_git_are_skipped_but_dotfiles_are_not(agent):
    plant(".env", "src/a.py", "src/a.log", "src/keep.log", "build/b.py", "vendor/.git/config")
    plant(".gitignore", content=b"*.log\r\n!keep.log\r\nbuild/\r\n")
    assert lines(agent, "find", pattern="*") == [".env", ".gitignore", "src/a.py", "src/keep.log"]
    assert lines(agent, "grep", pattern="needle", path="src") == ["src/a.py:1:needle", "src/keep.log:1:needle"]
    assert lines(agent, "grep", pattern="needle", path="src/a.log") == ["src/a.log:1:needle"]


def test_a_folder_that_is_ignored_whole_is_searched_all_the_same(agent):
    plant("../.gitignore", content=b"*\n")
    plant(".git/HEAD", "src/a.py")
    assert lines(agent, "grep", pattern="needle") == ["src/a.py:1:needle"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("*.py", "a.py src/b.py src/x/c.py"), ("./src/*.py", "src/b.py"), ("src/**/*.{py,md}", "src/b.py src/x/c.py")],
)
def test_globs(agent, pattern, found):
    plant("a.py", "src/b.py", "src/x/c.py", "d.txt")
    assert lines(agent, "find", pattern=pattern) == found.split()


def test_files_as_they_are_really_saved(agent):
    plant("bom", content=b"\xef\xbb\xbfneedle\r\n")
    plant("latin", content=b"caf\xe9\nneedle\n")
    plant("binary", content=b"\0\nneedle\n")
    os.mkfifo("pipe")
    assert lines(agent, "grep", pattern="(?i)^NEEDLE$") == ["bom:1:needle", "latin:2:needle"]


def test_a_pattern_is_never_a_flag(agent):
    plant("a.py", "a.md", content=b"--version\n")
    assert lines(agent, "grep", pattern="--version", glob="*.py") == ["a.py:1:--version"]


def test_bad_input_is_named(agent):
    assert "Bad pattern" in agent.fails("grep", pattern="(")
    assert "Bad pattern" in agent.fails("find", pattern="{1..5000}")
    assert "No such file" in agent.fails("find", pattern="*", path="missing")


def test_a_worker_that_fails_is_not_blamed_on_the_pattern(agent, monkeypatch):
    plant("broken.py", content=b"import sys; sys.stdin.buffer.read(); sys.exit('out of memory')")
    monkeypatch.setattr(search_rows, "_WORKER", os.path.abspath("broken.py"))
    assert "The search failed: out of memory." in agent.fails("grep", pattern="needle")


def test_private_files_stay_hidden_inside_the_workspace_and_behind_links(ethos):
    home = ethos.workspace / "my (home)+"
    plant(home / "MEMORY.md", "a", "../other/b", "hidden.md")
    Path("soft").symlink_to(home / "MEMORY.md")
    Path("folder").symlink_to(home)
    Path("hard").hardlink_to(home / "MEMORY.md")
    Path("away").symlink_to("../other/b")
    (home / "linked.md").symlink_to(ethos.workspace / "hidden.md")
    agent = Caller(ethos.enter_context(Ethos(Places(home, ethos.workspace), ethos.server)))
    assert lines(agent, "grep", pattern="needle") == ["a:1:needle"]
    assert lines(agent, "find", pattern="*") == ["a", "away", "folder", "soft"]
    assert "is private" in agent.fails("grep", pattern="needle", path="folder")


def test_outside_asks_and_gives_whole_paths(ethos, places):
    plant("../other/b", places.home / "MEMORY.md")
    agent = Caller(ethos, True)
    assert lines(agent, "grep", pattern="needle", path="..") == [f"{places.workspace.parent}/other/b:1:needle"]
    assert len(agent.asked) == 1


def test_output_is_bounded_and_the_cut_is_marked(agent):
    plant("a", content=(b"needle" + b"x" * 5000 + b"\n") * 1000)
    found = lines(agent, "grep", pattern="needle")
    assert found[0].endswith("x…") and found[-1].startswith("[Cut after")
    assert len("\n".join(found)) < 30_000


def test_a_catastrophic_pattern_ends(agent, monkeypatch):
    monkeypatch.setattr(search, "SEARCH_SECONDS", 0.5)
    plant("a", content=b"a" * 100 + b"!\n")
    assert agent.ok("grep", pattern="^(a+)+$").startswith(("No matches.", "[Stopped after"))
