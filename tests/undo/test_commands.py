"""Whatever a command does to the workspace, /undo takes back and /redo does again."""

import asyncio
import os
import random
import time

import pytest

from ethos.events import FilesChanged, Shown
from ethos.session import long_text
from ethos.session.typed import submit
from tests.conversations import does
from tests.server import Say, call
from tests.undo.project import Project, assert_same

SEEDS = int(os.environ.get("SEEDS", 4))

SCRIPTS = [
    "mv data archive",
    "git clean -fdx",
    "rm -rf .git/objects .git/refs .git/HEAD .git/index .git/logs",
    "git switch other",
    "git switch -c feat && echo x > a.txt && git commit -am X",
    "git reset --hard other",
    "git stash drop && git branch -D other && git reflog expire --expire=now --all && git gc --prune=now",
    "git pack-refs --all && git branch -m other nested/name",
    "git worktree add side other",
    "chmod -R u+w .git/objects && for f in .git/objects/??/*; do : > $f; done",
    "git init -q inner && cd inner && echo x > x && git add x && git commit -m X",
    "rmdir empty; chmod 700 src .; chmod 600 run.sh; ln -sfn src link",
    "rm -r src && echo file > src && rm a.txt && mkdir -p a.txt/in && echo x > a.txt/in/x",
    "touch -r a.txt t; echo owt > a.txt; touch -r t a.txt",
    "rm src/b.txt; chmod 0 src a.txt; chmod 555 data",
    "rm caf*; echo x > $'new\\377\\nname'",
    "rm -r src; ln -s $TMPDIR src",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_command_is_taken_back_and_done_again(ethos, sandbox, script):
    project = Project(ethos)
    before = project.tree()
    project.turn(script)
    after = project.tree()
    assert after != before
    for _ in range(2):
        assert "Left alone" not in project.type("/undo")
        assert_same(project.tree(), before)
        assert "Left alone" not in project.type("/redo")
        assert_same(project.tree(), after)


def test_a_deleted_repository_comes_back_sound(ethos, sandbox):
    project = Project(ethos)
    before = project.tree()
    project.turn("rm -rf .git")
    assert not (project.root / ".git/objects").exists()
    project.type("/undo")
    assert project.tree() == before
    assert project.sh("git fsck --no-dangling && git status --short && git stash list").startswith("stash@{0}")


def test_a_large_file_comes_back(ethos, sandbox):
    project, take = Project(ethos), os.urandom(40 * 2**20)
    (project.root / "take.wav").write_bytes(take)
    project.turn("rm take.wav")
    assert "Restored: take.wav" in project.type("/undo") and (project.root / "take.wav").read_bytes() == take


def random_command(chance):
    def path():
        return chance.choice(
            ["a.txt", "src", "src/b.txt", "src/deep", "data", ".env", "link", "empty", "x", "x/y", "z"]
        )

    word = chance.randrange(10**6)
    return chance.choice([
        f"mv -T {path()} {path()}", f"rm -rf {path()}", f"echo {word} >> {path()}", f"sed -i s/o/{word}/ {path()}",
        f"mkdir -p {path()}", f"cp -rT {path()} {path()}", f"ln -sfT {path()} {path()}", f"truncate -s 1 {path()}",
        f"chmod {chance.choice(['700', '755', '555', '0'])} {path()}", f"head -c 300000 /dev/urandom > {path()}",
        f"ln -T a.txt src/hard && echo {word} >> src/hard && rm src/hard",
        f"echo {word} > {path()}; kill -9 $$", "git add -A", f"git commit -am {word}", "git switch other",
        f"git switch -c b{word}", "git reset --hard HEAD~", "git stash -u", "git stash pop", "git clean -fdx",
        "git gc --prune=now", "git branch -D other", f"git tag t{word}", "git merge other", "rm -rf .git/refs/heads/*",
    ])  # fmt: skip


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_turns(ethos, sandbox, monkeypatch, seed):
    if seed % 2:  # As in a large workspace, where Linux says which folders to list.
        monkeypatch.setattr("ethos.undo.looking.NOTIFIED_AFTER", -1)
        monkeypatch.setattr("ethos.undo.looking.TRUSTED_SECONDS", 10**9)
        monkeypatch.setattr("ethos.undo.intake.WORTH_A_PROCESS", 0)
    else:
        monkeypatch.setattr("ethos.undo.looking.NOTIFIED_AFTER", 10**9)
    project, chance = Project(ethos), random.Random(seed)
    project.sh("git gc -q" if seed % 4 == 1 else ":")
    trees = [project.tree()]
    for _ in range(5):
        project.turn(*(f"{random_command(chance)}; {random_command(chance)}" for _ in range(chance.randint(1, 3))))
        trees.append(project.tree())
    for expected in reversed(trees[:-1]):
        project.type("/undo")
        assert_same(project.tree(), expected)
    for expected in trees[1:]:
        project.type("/redo")
        assert_same(project.tree(), expected)
    project.type("/undo 5")
    assert_same(project.tree(), trees[0])
    project.type("/redo")
    assert_same(project.tree(), trees[-1])


def test_what_can_be_rebuilt_is_left_out_and_nothing_else_hides_behind_a_mark(ethos):
    project = Project(ethos)
    project.sh("""
        mkdir -p node_modules/x .venv/lib target mine && echo js > node_modules/x/i.js && echo py > .venv/lib/p.py
        touch .venv/pyvenv.cfg target/CACHEDIR.TAG mine/pyvenv.cfg && echo code > mine/app.py
    """)
    project.turn("touch data/CACHEDIR.TAG", "rm -r node_modules .venv target mine data; mkdir -p new/__pycache__/x")
    assert "can be rebuilt: .venv, node_modules, target" in project.type("/undo")
    names = project.tree()
    assert {"mine/app.py", "data/only.csv"} <= names.keys() and not {"node_modules", "new"} & names.keys()


def test_a_turn_says_what_it_changed_and_diff_shows_it(ethos):
    project = Project(ethos)
    project.turn("echo more >> .env")
    project.turn(
        "echo 1 > a.txt; echo 2 >> a.txt; rm src/b.txt; chmod 700 run.sh", "head -c 9 /dev/zero > z; git add ."
    )
    assert [event for event in project.session.events if type(event) is FilesChanged] == [
        FilesChanged(1, 1, 0),
        FilesChanged(4, 2, 2),
    ]
    assert project.type("/diff").split("\n") == [
        *("--- a.txt", "+++ a.txt", "@@ -1,1 +1,2 @@", "-one", "+1", "+2"),
        "run.sh: mode 750 became 700",
        *("--- src/b.txt", "+++ /dev/null", "@@ -1,1 +0,0 @@", "-two"),
        "z: created, 9 bytes",
        "Git's own state changed in .git.",
    ]
    assert "+more" in project.type("/diff all")
    project.turn("cat a.txt")
    assert project.type("/diff") == "The last turn changed no files."


def test_redo_brings_back_messages_and_notes_until_the_next_message(ethos):
    ethos.server.script(does("memory_write", content="Likes tea."), "One.", "Two.")
    ethos.chat("FIRST", "SECOND", "/undo 2")
    assert "Likes tea." not in (ethos.home / "MEMORY.md").read_text()
    shown = ethos.chat("/redo", "/undo 3", "/undo 0", "THIRD", "/undo", "FOURTH", "/redo", flags=["--continue"])
    assert all(words in shown for words in ("are 2 turns", "no number of turns", "nothing to redo"))
    raw = ethos.server.requests[-1].raw
    assert b"FIRST" in raw and b"SECOND" in raw and b"THIRD" not in raw
    assert (ethos.home / "MEMORY.md").read_text() == f"- Likes tea. ({time.strftime('%Y-%m-%d')})\n"


@pytest.mark.parametrize("line", ["/diff", "/output"])
def test_a_long_text_comes_in_pieces_and_can_be_stopped_between_them(ethos, monkeypatch, line):
    session = ethos.session(yes=True)
    ethos.server.script(Say(calls=[call("run_shell", command="seq 200 | tee numbers")]))
    session.send()
    whole = session.type(line)
    monkeypatch.setattr(long_text, "PIECE_CHARS", 50)
    events, emit = [], session.session.emit
    session.session.emit = events.append
    session.wait(submit(session.session, line))
    assert sum(isinstance(event, Shown) for event in events) == 1  # For a program.
    session.session.draws_frames = True
    with monkeypatch.context() as during_a_turn:
        during_a_turn.setattr(type(session.session), "running", True)
        session.wait(submit(session.session, "/output"))
    assert sum(isinstance(event, Shown) for event in events) == 2
    session.session.emit = emit
    assert session.type(line) == whole and "200" in whole

    shown = []

    def stop_at_once(event):
        if isinstance(event, Shown):
            shown.append(event.text)
            asyncio.current_task().cancel()

    session.session.emit = stop_at_once
    with pytest.raises(asyncio.CancelledError):
        session.wait(submit(session.session, line))
    assert len(shown) == 1 and "150" not in shown[0]
