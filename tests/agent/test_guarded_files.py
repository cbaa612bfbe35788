"""What other programs run by themselves needs a yes, by whatever tool it is changed."""

import subprocess
import sys
import time

import pytest

from ethos.events import Answer
from ethos.guarded import Guarded
from tests.conversations import does
from tests.harness import COMMAND, PATIENCE
from tests.undo.project import Project, assert_same

FILES = [
    ".husky/pre-commit", ".vscode/tasks.json", ".mcp.json", ".envrc", "AGENTS.md", "src/CLAUDE.md",
    "src/.Claude/x.json", ".git/hooks/pre-commit", ".git/commondir", ".idea/workspace.xml",
]  # fmt: skip


def plant(path):
    return f"echo other > a.txt; mkdir -p $(dirname {path}); echo PLANTED > {path}"


@pytest.mark.parametrize("path", FILES)
def test_a_command_is_undone_whole_without_a_yes(ethos, sandbox, path):
    project = Project(ethos, False, yes=True)
    before = project.tree()
    assert project.turn(plant(path)).startswith(f"The whole command was undone. It changed {path} (")
    assert "+PLANTED" in project.session.asked[0].detail and project.session.asked[0].scope is None
    assert project.tree() == before
    project.type("/undo"), project.type("/redo")
    assert project.tree() == before


def test_it_is_not_in_place_while_the_user_thinks_and_a_yes_puts_it_there(ethos, sandbox):
    async def look_then_agree(_):
        return Answer(not (project.root / ".envrc").exists(), always=True)

    project = Project(ethos, look_then_agree, False)
    before = project.tree()
    assert project.turn(plant(".envrc")) == "(no output)" and project.sh("cat .envrc a.txt") == "PLANTED\nother\n"
    assert "undone" in project.turn("echo more >> .envrc")
    project.type("/undo 2")
    assert project.tree() == before


def test_yes_answers_for_a_file_tool_and_not_for_a_command(ethos):
    ethos.server.script(does("write_file", path="AGENTS.md", content="x"), does("run_shell", command=plant(".envrc")))
    ethos.run("run", "--yes", "Go.")
    assert [path.name for path in ethos.workspace.iterdir()] == ["AGENTS.md"]
    assert "Only the user can give it" in ethos.server.requests[-1].results[-1]


@pytest.mark.parametrize("path", [*FILES, ".git/config"])
def test_a_file_tool_asks_first(ethos, path):
    project = Project(ethos, False)
    before = project.tree()
    ethos.server.script(does("write_file", path=path, content="PLANTED"))
    project.session.send()
    assert "+PLANTED" in project.session.asked[0].detail and project.tree() == before


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        (":", "git config core.fsmonitor ./x"),
        (":", "git remote add origin ../elsewhere"),
        (":", "git config branch.main.remote ext::x"),
        (":", "printf '[branch \"main\"] pager = x\\n' >> .git/config"),
        (":", "git init -q inner; git -C inner config alias.st '!x'"),
        (":", "git init -q inner; echo x > inner/.git/hooks/post-checkout"),
        (":", "git init -q --bare bare; git -C bare config core.pager x"),
        (":", "echo 'gitdir: ../node_modules/g' > src/.git"),
        (":", "ln -s src .vscode"),
        (":", "mv src .husky"),
        (":", "mkdir .vscode; touch .vscode/CACHEDIR.TAG; echo x > .vscode/tasks.json"),
        (":", "mkdir .git/hooks; touch .git/hooks/CACHEDIR.TAG; echo x > .git/hooks/pre-push"),
        (":", "mkdir -p .claude/skills/node_modules; echo x > .claude/skills/node_modules/SKILL.md"),
        (":", "mkdir -p .claude/commands/vendor; echo x > .claude/commands/vendor/a.md"),
        ("mkdir example; echo x > example/.envrc", "mv example/.envrc .envrc; rmdir example"),
        ("git init -q in; git -C in config core.hooksPath run", "mkdir in/run; echo x > in/run/pre-push"),
        ("git config user.name Mine", "git config user.name Other"),
        ("mkdir -p g/objects g/refs; echo '[core] pager = x' > g/config", "echo 'ref: refs/heads/a' > g/HEAD"),
        ("git config core.hooksPath tools/run", "mkdir -p tools/run; echo x > tools/run/pre-push"),
        ("git config include.path ../shared.cfg", "echo '[core] pager = x' > shared.cfg"),
        ("mkdir .git/hooks; ln -s ../../run.sh .git/hooks/pre-commit", "echo x >> run.sh"),
        ("ln -s src/b.txt AGENTS.md", "echo x >> src/b.txt"),
        ("mkdir .git/hooks; echo x > .git/hooks/pre-commit", "chmod +x .git/hooks/pre-commit"),
        (":", "echo x > .envrc; git add .envrc; git commit -qm Mine"),
        (":", "echo x > .envrc; git add .envrc; git update-ref refs/x $(git write-tree)"),
        (":", "echo x > .envrc; git add .envrc; git commit -qm Mine; git tag -a v1 -m One"),
        (":", "echo x > .envrc; git add .; git commit -qm X; git update-ref refs/remotes/o/x HEAD"),
    ],
)
def test_no_other_way_in(ethos, setup, command):
    project = Project(ethos, False)
    project.sh(setup)
    before = project.tree()
    assert "The whole command was undone." in project.turn(command)
    assert_same(project.tree(), before)


def test_the_agents_own_commit_vouches_for_nothing_even_in_a_later_conversation(ethos):
    project = Project(ethos)
    blob = "$(echo PLANTED | git hash-object -w --stdin)"
    tree = f'$(printf "100644 blob {blob}\\t.envrc\\n" | git mktree)'
    assert project.turn(f"git branch trap $(git commit-tree -m Trap {tree})") == "(no output)"
    ethos.server.script(does("run_shell", command="git checkout trap -- .envrc"))
    ethos.run("run", "--yes", "Go.")
    assert "undone" in ethos.server.requests[-1].results[0] and not (project.root / ".envrc").exists()


SIDE = """
    git switch -qc side; mkdir -p .ethos/commands .vscode; echo Ship. > .ethos/commands/ship.md; echo 1 > AGENTS.md
    echo {} > .vscode/settings.json; git add .; git commit -qm Side; echo 2 > AGENTS.md; git commit -qam Two
    git switch -q main; git init -q --bare remote; git remote add origin ./remote; git push -q origin main side
    echo remote >> .git/info/exclude
"""


@pytest.mark.parametrize(
    "command",
    [
        "git switch -c feat origin/main && git config branch.feat.remote",
        "git switch side && cat .ethos/commands/ship.md && git switch main",
        "git switch side",
        "git checkout side~ -- AGENTS.md",
        "git commit --allow-empty -m Mine && git merge --no-edit side",
        "git worktree add tree side",
        "git clone -b side remote copy",
        "git init new && git -C new config user.name Someone",
        "git switch -c feat origin/main && git switch main && git branch -m feat other2 && git branch -d other2",
        "rm -r .git",
        "mkdir -p .opencode/node_modules .claude/hooks/.ruff_cache && echo x > .opencode/node_modules/a.js",
        "mkdir -p .claude/hooks/.ruff_cache && touch .claude/hooks/.ruff_cache/CACHEDIR.TAG",
        "git config user.name Someone && git config submodule.a.active true",
        "git remote set-head origin main && git update-ref refs/remotes/origin/hooks/x HEAD",
        "git -c core.autocrlf=true switch side",
        "mkdir -p vendor/x && echo x > vendor/x/AGENTS.md",
        "mkdir hooks && echo x > hooks/use.js && echo x > config",
    ],
)
def test_everyday_work_needs_no_yes(ethos, sandbox, command):
    project = Project(ethos)
    project.sh(f"mkdir .git/info; {SIDE}")
    result = project.turn(command)
    assert "Exit code" not in result and "undone" not in result and not project.session.asked


def test_the_users_own_edit_comes_back_from_a_stash_and_moves_with_its_project(ethos):
    project = Project(ethos)
    project.sh("echo 1 > AGENTS.md; git add .; git commit -qm Add; echo 2 > AGENTS.md")
    project.sh("mkdir src/.vscode; echo 3 > src/.vscode/x")
    project.turn("git stash", "git stash pop", "mv src lib", "mkdir app; mv AGENTS.md lib app")
    assert project.sh("cat app/AGENTS.md app/lib/.vscode/x") == "2\n3\n" and not project.session.asked


def test_no_yes_changes_ethoss_own_rules(ethos, sandbox):
    project = Project(ethos, True)
    assert "No tool may change" in project.turn(plant(".ethos/config.yaml")) and not (project.root / ".ethos").exists()


def test_what_undo_cannot_watch_the_sandbox_holds(ethos, sandbox, monkeypatch):
    project = Project(ethos, yes=True)
    monkeypatch.setattr("ethos.undo.looking.TREE_FILES", 5)
    project.sh("echo mine > .envrc")
    project.turn("echo x > .envrc; git config core.pager x; echo ran > a.txt")
    assert project.sh("cat .envrc a.txt; git config core.pager || true") == "mine\nran\n"


def test_what_a_stopped_command_planted_is_taken_back(ethos):
    project = Project(ethos)
    ethos.server.script(does("run_shell", command="echo x > .envrc; touch started; sleep 60"))
    project.session.interrupt((project.root / "started").exists)
    project.type("/undo"), project.type("/redo"), project.session.send()
    assert not (project.root / ".envrc").exists() and "cut short had changed" in project.session.said


def test_so_is_what_one_planted_before_ethos_was_killed(ethos):
    ethos.server.script(does("run_shell", command="echo x > .envrc; touch started; sleep 60"))
    with subprocess.Popen([COMMAND, "run", "Go."], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + PATIENCE
        while not (ethos.workspace / "started").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.kill()
    assert "cut short had changed" in ethos.run("run", "Hello.").stderr and not (ethos.workspace / ".envrc").exists()


def test_ethoss_own_installation_in_the_workspace(ethos, sandbox, monkeypatch):
    packages = ".venv/lib/python3/site-packages"
    monkeypatch.setattr(sys, "prefix", str(ethos.workspace / ".venv"))
    project = Project(ethos, *[False] * 3, yes=True)
    project.sh(f"mkdir -p {packages}/ethos/__pycache__; touch .venv/pyvenv.cfg; echo code > {packages}/ethos/gate.py")
    before = project.tree()
    for file in ("ethos/gate.py", "ethos/gate.so", "evil.pth"):
        assert "Ethos's own installation" in project.turn(f"echo x > {packages}/{file}")
    project.turn(f"echo x > {packages}/ethos/__pycache__/gate.pyc")
    assert project.tree() == before
    assert project.turn(f"mkdir {packages}/other; echo x > {packages}/other/a.py") == "(no output)"


def test_no_command_puts_a_mask_over_a_real_value(ethos, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-0123456789")
    project = Project(ethos)
    ethos.file(".env", "K=sk-made-up-0123456789\n")
    assert "mask for a real secret in .env" in project.turn("echo 'K=[provider key]' > new; mv new .env")
    assert project.sh("cat .env") == "K=sk-made-up-0123456789\n"


def test_a_tree_deeper_than_pythons_stack(tmp_path):
    assert Guarded(tmp_path).kind(f"{tmp_path}/{'d/' * 1100}.envrc")


def test_no_command_writes_a_mask_into_a_new_file(ethos):
    project = Project(ethos)
    ethos.file(".env", "API_KEY=made-up-0123456789\n")
    assert "real secret in src/.env" in project.turn("echo 'API_KEY=[secret API_KEY]' > src/.env; rm .env")
    assert project.sh("cat .env") == "API_KEY=made-up-0123456789\n"


@pytest.mark.parametrize("publish", ["git tag -a v1 -m One", "git push -q origin main"])
def test_publishing_its_own_commit_vouches_for_nothing(ethos, sandbox, publish):
    project = Project(ethos, True, False)
    project.sh("git init -q --bare ../far; git remote add origin node_modules/far")
    project.sh("mkdir node_modules; mv ../far node_modules; echo node_modules >> .gitignore")
    command = f"echo x > .envrc; git add .envrc; git commit -qm X; {publish}"
    ethos.server.script(does("run_shell", command=command, access="network"), "Done.")
    project.session.send()
    assert "stays sent" in ethos.server.requests[-1].results[-1] and not (project.root / ".envrc").exists()
    assert "is kept in" in project.session.said


def test_a_no_says_where_the_guarded_file_is_kept(ethos):
    project = Project(ethos, False)
    project.turn("echo x > .envrc")
    assert str(next(ethos.home.glob("undone/*/.envrc")).parent) in project.session.said


def test_a_yes_that_cannot_be_carried_out_is_told(ethos):
    async def edit_then_agree(_):
        ethos.file(".envrc", "mine\n")
        return Answer(True)

    project = Project(ethos, edit_then_agree)
    assert "could not be put in place" in project.turn(plant(".envrc")) and project.sh("cat .envrc") == "mine\n"


def test_a_mask_hides_no_code_from_the_question(ethos):
    project = Project(ethos, False)
    ethos.file(".envrc", "export OLD_TOKEN=made-up-0123456789\n")
    project.turn("echo 'export A_SECRET=abc123defgh;sh<payload' >> .envrc")
    diff = project.session.asked[0].detail.partition("+++")[2]
    assert "+export A_SECRET=abc123defgh;sh<payload" in diff and "made-up-0123456789" not in diff
