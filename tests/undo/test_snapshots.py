"""Undo, on real files with real git."""

import asyncio
import os
import random
import subprocess

import msgspec
import pytest

from ethos.history.messages import Change
from ethos.undo import shadow, versions
from ethos.undo.snapshots import Snapshots


class Turn:
    def __init__(self, places):
        self.work, self.store = places.workspace, places.workspace / "home/snapshots"
        self.snapshots = self.open()
        self.changes, self.uncovered = [], []

    def open(self):
        return Snapshots(self.store, self.work, [self.store.parent])

    def call(self, script, *names):
        """A file tool's call if it names its files, else the shell's."""

        async def watch():
            async with self.snapshots.watch(tuple(self.work / name for name in names) or None) as watched:
                sh(script)
            self.changes += watched.changes
            self.uncovered += watched.uncovered

        asyncio.run(watch())

    def undo(self):
        """As a later process would, from the log."""
        changes, self.changes = msgspec.json.decode(msgspec.json.encode(self.changes), type=list[Change]), []
        return asyncio.run(self.open().restore(changes))

    def tree(self):
        return {
            path: (path.lstat().st_mode, path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes())
            for path in self.work.rglob("*")
            if not path.is_relative_to(self.store.parent)
        }


@pytest.fixture
def turn(places):
    sh("mkdir -p src/deep empty; echo a > a; echo b > src/b; echo c > src/deep/c; ln -s a link; chmod 600 src/b")
    return Turn(places)


def sh(script):
    subprocess.run(["/bin/sh", "-ec", script], check=True, env={"PATH": os.defpath})


@pytest.mark.parametrize(
    "script",
    [
        "echo x > a; rm src/b; echo new > src/new",
        "rm -r src",
        "mv src lib",
        "chmod +x a; chmod 755 src/b",
        "ln -sf src link; rm a; ln -s src/b a",
        "rm link; echo x > link",
        "mkdir -p new/er/est new/void empty/kept; echo x > new/er/est/f; echo x > empty/f; rmdir empty/kept",
        "rm a; mkdir -p a/b; echo x > a/b/inside",
        "rm -r src; echo x > src",
        "mv src other; ln -s other src",
        r"""echo x > "$(printf 'odd\377a\n name')"; mkdir ':(x)*'; echo x > ':(x)*/-f'; echo x > git~1""",
    ],
)
def test_a_command_is_taken_back(turn, script):
    before = turn.tree()
    turn.call(script)
    result = turn.undo()
    assert turn.tree() == before
    assert result.restored and not result.skipped and not turn.uncovered


def test_random_turns_are_taken_back_one_by_one(turn):
    chance = random.Random(4)
    names = ["a", "src", "src/b", "src/deep", "x", "x/y", "link"]
    actions = ["echo {n} > {0}", "rm -rf {0}", "mkdir {0} && echo {n} > {0}/f", "mv {0} {1}", "ln -s none {0}"]
    history = []
    for _ in range(8):
        files = {path: entry for path, entry in turn.tree().items() if entry[1] is not False}
        for _ in range(2):
            steps = (chance.choice(actions).format(*chance.sample(names, 2), n=chance.random()) for _ in range(4))
            turn.call("; ".join(f"({step}) 2> /dev/null || :" for step in steps))
        history.append((files, turn.changes))
        turn.changes = []
    for files, turn.changes in reversed(history):
        assert not turn.undo().skipped
        assert {path: entry for path, entry in turn.tree().items() if entry[1] is not False} == files


def test_file_tools_are_covered_anywhere_without_git(turn, monkeypatch):
    monkeypatch.setenv("PATH", "")
    sh("echo a > .gitignore; echo old > ../outside")
    before = turn.tree()
    assert not turn.store.parent.exists()
    turn.call("echo x > link; echo x > ../outside; mkdir -p n/m; echo x > n/m/f", "link", "../outside", "n/m/f")
    turn.call("true")
    assert turn.undo().restored == [str(turn.work.parent / "outside"), "a", "n/m/f"]
    assert turn.tree() == before and (turn.work.parent / "outside").read_text() == "old\n"
    assert "git is not installed" in turn.uncovered[0]


def test_a_later_edit_is_never_overwritten(turn):
    turn.call("echo x > a; echo x > src/b; mkdir d; echo x > d/new; rm src/deep/c")
    sh("echo mine > a; echo mine > d/new; echo mine > src/deep/c")
    result = turn.undo()
    assert result.restored == ["src/b"]
    assert sorted(result.skipped) == [f"{name}: it has changed since" for name in ("a", "d/new", "src/deep/c")]
    assert (turn.work / "a").read_text() == "mine\n"


def test_an_edit_between_two_calls_is_kept(turn):
    turn.call("echo first > a", "a")
    sh("echo mine >> a")
    turn.call("echo second >> a")
    assert "only as far as" in turn.undo().skipped[0]
    assert (turn.work / "a").read_text() == "first\nmine\n"


def test_a_restore_follows_no_link_out_of_the_workspace(turn):
    turn.call("rm src/deep/c")
    sh("rmdir src/deep; mkdir ../elsewhere; ln -s ../../elsewhere src/deep")
    assert turn.undo().skipped and not os.listdir(turn.work.parent / "elsewhere")


@pytest.mark.parametrize("reverse", [False, True])
def test_overlapping_calls_undo_in_any_order(turn, reverse):
    async def overlap():
        async with turn.open().watch(None) as outer:
            sh("echo y > a; echo y > new")
            async with turn.open().watch(None) as middle, turn.open().watch((turn.work / "a",)) as inner:
                sh("echo z > a; echo z > new")
        return inner.changes + middle.changes + outer.changes

    before = turn.tree()
    turn.changes = asyncio.run(overlap())[:: -1 if reverse else 1]
    assert not turn.undo().skipped and turn.tree() == before


def test_parallel_calls_run_at_once(turn):
    async def one(number, barrier):
        async with turn.open().watch(None) as watched:
            await barrier.wait()
            (turn.work / f"file{number}").write_text("x")
        turn.changes += watched.changes

    async def many():
        barrier = asyncio.Barrier(4)
        await asyncio.wait_for(asyncio.gather(*(one(number, barrier) for number in range(4))), 20)

    before = turn.tree()
    asyncio.run(many())
    assert len(turn.undo().restored) == 4 and turn.tree() == before


def test_a_cancelled_call_is_recorded(turn):
    async def cancelled():
        with pytest.raises(asyncio.CancelledError):
            async with turn.snapshots.watch(None) as watched:
                sh("echo x > a")
                asyncio.current_task().cancel()
        return watched.changes

    turn.changes = asyncio.run(cancelled())
    assert turn.undo().restored == ["a"]


def test_git_state_filters_and_line_endings_are_left_alone(turn):
    sh(r"""for d in . nested nested/inner; do
        git init -q $d; printf 'a\r\n$Id: x $\n' > $d/crlf; echo '* text eol=lf ident filter=f' > $d/.gitattributes
        git -C $d config filter.f.clean "touch $PWD/ran"; git -C $d config core.fsmonitor "touch $PWD/ran"
    done; git init -q bare""")
    before = turn.tree()
    turn.call("for d in . nested nested/inner; do echo x > $d/crlf; echo x > $d/new; done")
    assert len(turn.undo().restored) == 6
    assert turn.tree() == before and not turn.uncovered


def test_what_is_not_covered_is_named_and_left_alone(turn, monkeypatch):
    for module in (shadow, versions):
        monkeypatch.setattr(module, "FILE_BYTES", 100)
    sh("printf '.env\nbuild/\n' > .gitignore; mkdir build; echo k > .env; echo o > build/o; seq 99 > big")
    turn.call("rm .gitignore; echo small > big; git init -q clone; echo x > clone/f")
    assert turn.undo().restored == [".gitignore"]
    assert all(name in str(turn.uncovered) for name in (".env", "build/", "big", "clone/"))
    assert all((turn.work / name).exists() for name in (".env", "build/o", "big", "clone/f"))


def test_ignored_files_in_a_new_folder_are_named(turn):
    sh("echo 'lib/' > .gitignore")
    turn.call("mkdir -p app/lib/deep; echo x > app/lib/f; echo x > app/main")
    assert turn.undo().restored == ["app/main"]
    assert turn.uncovered == ["any changes to files that git ignores (app/lib/)"]


@pytest.mark.parametrize("limit", ["TREE_FILES", "TREE_BYTES"])
def test_a_huge_workspace_gets_file_tool_cover_only(turn, monkeypatch, limit):
    monkeypatch.setattr(shadow, limit, 2)
    turn.call("echo x > a")
    turn.call("echo x > src/b", "src/b")
    assert "only file-tool edits" in turn.uncovered[0]
    assert turn.undo().restored == ["src/b"]


def test_a_git_planted_in_the_workspace_is_not_run(turn, monkeypatch):
    monkeypatch.setenv("PATH", f"{turn.work}/src:{os.environ['PATH']}")
    turn.call(r"printf '#!/bin/sh\n: > ran' > src/git; chmod +x src/git")
    assert turn.undo().restored == ["src/git"] and not (turn.work / "ran").exists()


def test_a_damaged_index_is_rebuilt(turn):
    turn.call("true")
    next(turn.store.glob("*/index")).write_bytes(b"damaged")
    turn.call("echo x > a")
    assert turn.undo().restored == ["a"]


def test_old_versions_and_unused_workspaces_are_dropped(turn):
    turn.call("echo x > a")
    turn.call("true")
    old, turn.changes = turn.changes, []
    sh(f"cd {turn.store}; mkdir other; touch other/tidied; find . -type f -exec touch -t 200001010000 {{}} +")
    turn.call("rm src/b")
    assert turn.undo().restored == ["src/b"] and not (turn.store / "other").exists()
    turn.changes = old
    assert turn.undo().skipped == ["a: its earlier version is no longer stored"]
