"""Refs, HEAD and the index go back together or not at all."""

import pytest

from tests.conversations import does
from tests.undo.project import Project, assert_same, tree

COMMIT = "echo model > a.txt; git commit -qam Model"
STATE = "git for-each-ref; git symbolic-ref HEAD; git ls-files --stage; git stash list"


@pytest.mark.parametrize(
    "since", ["touch a.txt; git status", "git gc -q", "git switch -q other; git switch -q main", "git pack-refs --all"]
)
@pytest.mark.parametrize("command", [COMMIT, f"git switch -c feat; {COMMIT}; git switch main; git merge feat"])
def test_what_means_nothing_does_not_stop_an_undo(ethos, command, since):
    project = Project(ethos)
    before = project.sh(STATE)
    project.turn(command)
    commit, after = project.sh("git rev-parse HEAD").strip(), project.sh(STATE)
    project.sh(since)
    assert f"main went from {commit[:8]} to" in project.type("/undo")
    assert project.sh(f"git fsck --no-dangling; git status --short; git cat-file -e {commit}; {STATE}") == before
    project.type("/redo")
    assert project.sh(STATE) == after


@pytest.mark.parametrize(
    ("command", "since", "named"),
    [
        (COMMIT, "git commit -q --allow-empty -m Mine", "main"),
        (COMMIT, "git commit -q --allow-empty -m Mine; git gc -q", "main"),
        (COMMIT, "echo x > x; git add x", "the index"),
        (COMMIT, "git switch -qc mine", "HEAD"),
        ("echo x > x; git add x", "git commit -qm Mine", "main"),
        ("git stash drop", "echo x >> src/b.txt; git stash -q", "the stash"),
    ],
)
def test_after_the_user_went_on_all_of_it_stays(ethos, command, since, named):
    project = Project(ethos)
    project.turn(command)
    project.sh(since)
    state = project.sh(STATE)
    assert f"Left alone: .git: {named} has changed since" in project.type("/undo")
    assert project.sh(STATE) == state
    project.type("/redo")
    assert project.sh(STATE) == state


def test_the_users_commit_between_two_calls_stays(ethos):
    project = Project(ethos)

    def user_commits(_):
        project.sh("git commit -q --allow-empty -m Mine")
        return does("run_shell", command="git commit --allow-empty -m Second")

    ethos.server.script(does("run_shell", command=COMMIT), user_commits)
    project.session.send()
    assert "Left alone: .git: main was also" in project.type("/undo") and "Mine" in project.sh("git log")


def test_a_branch_that_the_user_made_since_stays(ethos):
    project = Project(ethos)
    project.turn(f"{COMMIT}; git gc")
    project.sh("git branch keep; git gc -q")
    project.type("/undo")
    assert project.sh("git log -1 --format=%s keep; git log -1 --format=%s") == "Model\nFirst\n"


def test_a_new_repository_that_the_user_has_worked_in_stays(ethos):
    project = Project(ethos)
    project.turn("git init -q inner; cd inner; git commit --allow-empty -m Model")
    project.sh("cd inner; git branch mine")
    assert "Left alone: inner/.git" in project.type("/undo")
    assert "mine" in project.sh("git -C inner fsck; git -C inner branch")


def test_a_pushed_commit_is_named(ethos, tmp_path):
    project = Project(ethos)
    project.sh(
        f"git init -q --bare {tmp_path}/remote; git remote add origin {tmp_path}/remote; git push -q origin main"
    )
    project.turn(COMMIT)
    assert "already pushed" not in project.type("/undo")
    project.turn(COMMIT)
    commit = project.sh("git push -q origin main; git rev-parse HEAD")
    assert f"The commit {commit[:8]} was already pushed" in project.type("/undo")


@pytest.mark.parametrize("linked", [False, True])
def test_another_worktrees_commit_during_the_command_stays(ethos, sandbox, tmp_path, linked):
    project, side = Project(ethos), tmp_path.resolve() / "side"
    project.sh(f"git worktree add -q {side} other")
    ours, theirs = (side, project.root) if linked else (project.root, side)
    mine = "git log -1 --format=%s; git status --short"
    before = project.sh(mine, ours)
    command = f"{COMMIT}; git gc -q; touch started; until [ -e go ]; do sleep 0.01; done"
    ethos.server.script(does("run_shell", command=command))
    wait = f"until [ -e {ours}/started ]; do sleep 0.01; done"
    work = f"{wait}; cd {theirs}; echo t > t; git add t; git commit -qm Theirs; touch {ours}/go"
    project.sh(f"(timeout 30 sh -c '{work}') > /dev/null 2>&1 &")
    ethos.run("chat", input="Go.\n/undo\n", cwd=ours)
    assert (project.sh(mine, ours), project.sh(mine, theirs)) == (before, "Theirs\n")


def test_a_commit_from_a_subfolder_is_taken_back(ethos, sandbox):
    project = Project(ethos)
    before = project.tree()
    ethos.server.script(does("run_shell", command="echo x > b.txt; git commit -am Model"))
    assert "main went from" in ethos.run("chat", input="Go.\n/undo\n", cwd=project.root / "src").stdout
    assert_same(project.tree(), before)


def test_clean_files_come_back_from_gits_packs_byte_for_byte_and_no_program_of_the_repository_runs(
    ethos, monkeypatch, tmp_path
):
    monkeypatch.setattr("ethos.undo.intake.WORTH_A_PROCESS", 0)
    project = Project(ethos)
    project.sh(f"""
        printf '*.dos text\\n*.rot filter=rot\\n' > .gitattributes; printf 'a\\r\\n' > x.dos; echo abc > x.rot
        git config filter.rot.clean 'touch {tmp_path}/ran; tr a-z b-za'; git add . 2> /dev/null; git commit -qm More
        git gc -q; sleep 0.05; git update-index -q --force-write-index; echo dirty > src/b.txt
        git config core.fsmonitor 'touch {tmp_path}/ran'; rm {tmp_path}/ran
    """)
    before = tree(project.root)
    project.turn("rm -rf .git/objects a.txt x.dos x.rot src")
    with project.session.runtime.snapshots.reading() as store:
        stored = {content for [content] in store.db.execute("select content from contents")}
    assert b"one\n" not in stored and {b"a\r\n", b"abc\n", b"dirty\n"} <= stored
    project.type("/undo")
    assert tree(project.root) == before and not (tmp_path / "ran").exists()


def test_a_command_that_damages_a_pack_does_not_damage_undos_copy(ethos, monkeypatch):
    monkeypatch.setattr("ethos.undo.intake.WORTH_A_PROCESS", 0)
    project = Project(ethos)
    project.sh("git gc -q; sleep 0.05; git update-index -q --force-write-index")
    before = project.tree()
    project.turn("find . -type f -exec sed -i 's/o/0/;s/PACK/JUNK/' {} +")
    project.type("/undo")
    assert project.tree() == before


def test_no_ref_goes_back_to_a_commit_that_git_has_dropped(ethos):
    project = Project(ethos)
    project.turn("git branch -D other")
    project.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert "dropped the commit that other was at" in project.type("/undo") and "First" in project.sh("git log --all")


def test_a_repository_that_one_turn_made_and_the_next_worked_in_goes_whole(ethos):
    project = Project(ethos)
    before = project.tree()
    project.turn("git init -q inner")
    project.turn("cd inner; echo x > x; git add x; git commit -m X")
    project.type("/undo 2")
    assert project.tree() == before
