"""Which AGENTS.md reaches whom, and when."""

import os

import pytest

from ethos.errors import UsageError
from ethos.guarded import Guarded
from ethos.places import Places
from tests.conversations import does, extends, resume
from tests.harness import APIS
from tests.server import call, say
from tests.undo.project import Project
from tests.user_files import link, put

REPOSITORY = {".git/HEAD": "ref: refs/heads/main\n"}
SECRET = "mk7Qw2Zr9Lp4Xv8Tn3Bc6Hd1"


def start_in(ethos, folder):
    """Returns the folder that was the workspace."""
    top, ethos.workspace = ethos.workspace, ethos.workspace / folder
    ethos.workspace.mkdir(parents=True, exist_ok=True)
    ethos.places = Places(ethos.home, ethos.workspace)
    return top


def sent(ethos, session=None, *steps):
    ethos.server.script(*steps)
    (session or ethos.session()).send()
    return ethos.server.requests[-1]


def test_the_users_own_come_first_and_then_the_repositorys_from_its_root_down(ethos):
    ethos.write("AGENTS.md", "ONE")
    files = {"AGENTS.md": "TWO", "CLAUDE.md": "UNREAD", "pkg/CLAUDE.md": "THREE", "pkg/web/AGENTS.md": "FOUR"}
    put(start_in(ethos, "pkg/web"), REPOSITORY | files | {"../AGENTS.md": "UNREAD", "api/AGENTS.md": "UNREAD"})
    system = sent(ethos).system
    assert sorted(order := ["ONE", "TWO", "THREE", "FOUR"], key=system.index) == order and "UNREAD" not in system


def test_outside_a_repository_nothing_above_the_workspace_is_read(ethos):
    put(start_in(ethos, "pkg"), {"AGENTS.md": "UNREAD", "pkg/CLAUDE.md": "OURS"})
    assert "OURS" in (system := sent(ethos).system) and "UNREAD" not in system


def test_a_home_folder_that_is_a_repository_is_no_project(ethos):
    user = put(ethos.home.parent, REPOSITORY | {"AGENTS.md": "UNREAD", "notes/a": ""})
    ethos.places = Places(ethos.home, user / "notes")
    assert b"UNREAD" not in (request := sent(ethos)).raw and request.last_user == "Go."


if os.getuid() == 0:

    def test_another_users_repository_gives_no_orders(ethos):
        top = put(start_in(ethos, "mine"), REPOSITORY | {"AGENTS.md": "UNREAD"})
        os.chown(top / ".git", 1234, 1234)
        assert "UNREAD" not in sent(ethos).system


def test_links_and_pointers_repeat_nothing(ethos):
    files = {"AGENTS.md": "@CLAUDE.md\n", "CLAUDE.md": "RULES", "a/CLAUDE.md": "@../AGENTS.md"}
    top = put(start_in(ethos, "a/b"), REPOSITORY | files)
    link(top / "a/b/AGENTS.md", top / "CLAUDE.md")
    session = ethos.session()
    assert (system := sent(ethos, session).system).count("RULES") == 1 and "@" not in system and not session.said


def test_an_edit_above_the_workspace_applies_on_the_next_turn_and_is_said_once(ethos):
    top = put(start_in(ethos, "pkg"), REPOSITORY | {"AGENTS.md": "OLD"})
    sent(ethos, session := ethos.session())
    put(top, {"AGENTS.md": f"NEW {SECRET}", ".env": f"API_TOKEN={SECRET}\n"})
    assert "NEW [secret API_TOKEN]" in sent(ethos, session).system
    sent(ethos, session)
    assert session.said.count("Reloaded") == 1


def test_without_file_tools_only_the_users_own_are_given(ethos, tmp_path):
    link(ethos.home / "AGENTS.md", put(tmp_path / "dotfiles", {"rules.md": "PERSONAL"}) / "rules.md")
    ethos.file("AGENTS.md", "PROJECT")
    ethos.personality("bare", config="skipDefaultPrompt: true")
    assert "PERSONAL" in (system := sent(ethos, ethos.session("coach")).system) and "PROJECT" not in system
    assert sent(ethos, ethos.session("bare")).system == "I am the bare."


@pytest.mark.parametrize("target", ["memory/other/MEMORY.md", "../.netrc", "../.env"])
def test_the_users_own_cannot_link_to_what_is_private(ethos, target):
    link(ethos.home / "AGENTS.md", ethos.write(target, "- MARKER"))
    session = ethos.session("coach")
    assert b"MARKER" not in sent(ethos, session).raw and "left out" in session.said


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"AGENTS.md": "word " * 9000}, "middle is left out"),
        ({"AGENTS.md/a": ""}, "plain file"),
        ({"AGENTS.md": b"a\0"}, "NUL"),
    ],
)
def test_what_is_cut_or_unreadable_is_said_once(ethos, files, words):
    put(ethos.workspace, files)
    sent(ethos, session := ethos.session()), sent(ethos, session)
    assert session.said.count(words) == 1


@pytest.fixture
def web(ethos):
    return put(ethos.workspace / "web", {"AGENTS.md": "DEEP", "app.js": "a", "ui/CLAUDE.md": "INNER", "ui/b.js": "b"})


READ = does("read_file", path="web/app.js")


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    "touch",
    [
        READ,
        does("write_file", path="web/new/c", content=""),
        does("edit_file", path="web/app.js", old_text="a", new_text="b"),
    ],
)
def test_a_deeper_one_is_given_once_at_the_first_touch_also_across_resume(ethos, web, api, touch):
    session = ethos.session(model=f"{api}/m")
    assert b"DEEP" not in sent(ethos, session, does("list_dir", path="web")).raw
    assert b"DEEP" in (first := sent(ethos, session, touch)).raw and b"INNER" not in first.raw
    last = sent(ethos, resume(ethos, session), READ, does("read_file", path="web/ui/b.js"))
    assert last.raw.count(b"DEEP") == last.raw.count(b"INNER") == 1 and extends(last, first)


def test_a_deeper_one_comes_again_after_undo_an_edit_or_compaction(ethos, web):
    sent(ethos, session := ethos.session(), READ)
    session.type("/undo")
    assert b"DEEP" not in sent(ethos, session).raw and sent(ethos, session, READ).raw.count(b"DEEP") == 1
    for text, count in (("EDITED", 1), ("DEEP", 2)):
        put(web, {"AGENTS.md": text})
        assert sent(ethos, session, READ).raw.count(text.encode()) == count
    for _ in range(4):
        session.send()
    session.type("/compact")
    assert b"DEEP" not in sent(ethos, session).raw and sent(ethos, session, READ).raw.count(b"DEEP") == 1


def test_an_attachment_is_a_touch(ethos, web):
    ethos.session().type("See @web/app.js")
    assert "DEEP" in ethos.server.requests[-1].last_user
    ethos.session("coach").type("See @web/app.js")
    assert "DEEP" not in ethos.server.requests[-1].last_user


def test_a_sub_agent_gets_its_own_copy(ethos, web):
    ethos.file("AGENTS.md", "PROJECT")
    ethos.personality("boss", "tools: [spawn, read_file]\nspawn: [scout]")
    ethos.personality("scout", "[read_file]")
    sent(ethos, ethos.session("boss"), READ, does("spawn", personality="scout", task="Look."), READ)
    child = ethos.server.requests[-2]
    assert "I am the scout" in child.system and "PROJECT" in child.system and child.raw.count(b"DEEP") == 1


def test_none_is_given_that_a_command_could_change_unasked(ethos):
    folders = ["node_modules/x", "vendor", "__pycache__", "cache", "linked"]
    put(ethos.workspace, {f"{folder}/a": "a" for folder in folders} | {"notes.md": "UNREAD"})
    put(ethos.workspace, {f"{folder}/AGENTS.md": "UNREAD" for folder in folders[:-1]})
    ethos.file("cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55")
    link(ethos.workspace / "linked/AGENTS.md", ethos.workspace / "notes.md")
    reads = say(calls=[call("read_file", path=f"{folder}/a") for folder in folders])
    assert b"UNREAD" not in sent(ethos, session := ethos.session(), reads).raw and "left out" in session.said


def test_what_the_new_files_link_to_is_guarded(ethos):
    top = start_in(ethos, "pkg")
    link(top / "AGENTS.md", ethos.file("docs/wide.md"))
    link(ethos.workspace / "web/CLAUDE.md", ethos.file("web/docs/deep.md"))
    guarded = Guarded(ethos.workspace, top, top / ".git")
    kinds = [
        bool(guarded.kind(f"{ethos.workspace}/{name}")) for name in ("docs/wide.md", "web/docs/deep.md", "web/a.md")
    ]
    assert kinds == [True, True, False]


def test_a_command_cannot_plant_one_above_the_workspace(ethos, sandbox):
    project = Project(ethos)
    start_in(ethos, "src/deep")
    project.session = ethos.session(answers=[False, False])
    for name in ("../../AGENTS.md", "../CLAUDE.md"):
        project.turn(f"echo PLANTED > {name}")
        assert not (ethos.workspace / name).exists()


def test_init_drafts_one_with_a_yes_and_the_next_turn_has_it(ethos):
    session = ethos.session(answers=[True])
    ethos.server.script(does("write_file", path="AGENTS.md", content="DRAFTED"))
    session.type("/init in French")
    assert ethos.server.requests[0].last_user.endswith("in French") and len(session.asked) == 1
    assert "DRAFTED" in sent(ethos, session).system


def test_init_says_when_nobody_can_write(ethos):
    with pytest.raises(UsageError, match="cannot both read and write"):
        ethos.session("coach").type("/init")
    assert not ethos.server.requests
