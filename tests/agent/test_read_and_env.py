"""The `read` and `env` rights, from the files to the tools."""

import json

import pytest

from ethos.agent.children import child_role
from ethos.agent.context import ToolContext
from ethos.agent.turn import Turn
from ethos.errors import FileError
from ethos.library.library import Library
from tests.agent.test_limits_hold import results_of
from tests.server import call
from tests.user_files import GARDENER, link, put

TOOLSET = (
    'tools: all\nspawn: [child, explore_workspace]\nread: ["~/Notes", "~/My Books/"]\nenv: [DATABASE_URL, A_KEY]\n'
)


@pytest.fixture
def user(ethos):
    ethos.personality(
        "boss", TOOLSET, modes='Wide:\nWork:\n  read: ["~/Notes/work"]\n  env: [A_KEY]\nShut:\n  read: []'
    )
    ethos.personality("child", 'tools: all\nread: ["~"]\nenv: [A_KEY, OTHER_KEY]')
    return put(ethos.home.parent, {"Notes/work/a": "NOTE", "Notes2/a": "MARKER", "tax": "MARKER", ".ssh/id": "MARKER"})


def test_read_opens_only_what_it_names_and_only_for_reading(ethos, user):
    link(user / "Notes/out", user / "tax")
    calls = [call("read_file", path=f"~/{name}") for name in ("Notes/work/a", "Notes2/a", "Notes/out", "Notes/../tax")]
    calls += [call("write_file", path="~/Notes/new", content="x"), call("grep", pattern="NOTE|MARK", path="~/Notes")]
    note, *refused, found = results_of(ethos, *calls, personality="boss")
    assert "NOTE" in note and "NOTE" in found and all("needs a yes" in result for result in refused)
    assert b"MARKER" not in ethos.server.requests[-1].raw and not (user / "Notes/new").exists()


def test_read_never_opens_the_home_or_credentials(ethos, user):
    ethos.write("memory/reviewer/MEMORY.md", "- MARKER\n")
    paths = ("~/.ssh/id", "~/.ethos/memory/reviewer/MEMORY.md")
    calls = [call("read_file", path=path) for path in paths]
    *refused, found = results_of(ethos, *calls, call("grep", pattern="MARKER", path="~"), personality="child")
    assert all("is private" in result for result in refused)
    assert "tax" in found and ".ssh" not in found and ".ethos" not in found


def test_modes_scenes_and_parents_only_narrow(ethos, user):
    def rights(turn):
        access = ToolContext(turn, None, None).access
        return [str(path.relative_to(user)) for path in access.read], access.env

    def below(turn, personality):
        return Turn(turn.shared, child_role(turn.shared, turn.role, personality, ""), turn.log, print, parent=turn)

    ethos.write("scene.d/greedy.yaml", 'read: ["/"]\nenv: [A_KEY, OTHER_KEY]')
    both = ["Notes", "My Books"]
    wide, work = (ethos.session(f"boss/{mode}").next_turn() for mode in ("Wide", "Work"))
    assert rights(wide) == rights(below(wide, wide.composed.roster["explore_workspace"]))
    assert rights(wide) == (both, ("DATABASE_URL", "A_KEY"))
    assert rights(work) == rights(below(work, work.composed.roster["child"])) == (["Notes/work"], ("A_KEY",))
    assert rights(ethos.session("boss/Shut").next_turn())[0] == []
    assert rights(ethos.session("boss", scene="greedy").next_turn()) == (both, ("A_KEY",))
    plain = ethos.session(scene="greedy").next_turn()
    assert rights(plain) == rights(below(plain, wide.composed.roster["child"])) == ([], ())


def test_a_job_has_no_more_than_its_starter(ethos, user):
    ethos.chat("/spawn child Look.", flags=("-p", "boss/Work"))
    told = ethos.server.requests[-1].last_user
    assert f"may read {user}/Notes/work." in told and "variables A_KEY." in told


def test_naming_a_link_opens_no_more(ethos, user):
    link(user / "Notes/out", user / "Notes2")
    link(ethos.workspace / "docs", user / "Notes2")
    ethos.personality("linked", f'tools: all\nread: ["{ethos.workspace}/docs"]')
    session = ethos.session("linked")
    assert session.next_turn().composed.rights.read == () and "under `read`" in session.said
    ethos.write("scene.d/out.yaml", 'read: ["~/Notes/out"]')
    assert ethos.session("boss", scene="out").next_turn().composed.rights.read == ()


@pytest.mark.parametrize(
    "line",
    [
        *("read: true", "read: all", "read: [~]", 'read: [""]', "read: [Notes]", "read: ~/a, ~/b", "read: [/a/../..]"),
        *('read: ["~/*.md"]', "read: [$HOME]", "read: [~nobody-here/a]", "read: {a: b}", "read: [/**]"),
        *("env: all", "env: true", 'env: ["AWS_*"]', "env: [A=hunter2]", "env: {A: hunter2}", "env: [$A]"),
    ],
)
def test_a_mistake_is_an_error(ethos, line):
    ethos.personality("wrong", f"tools: all\n{line}")
    with pytest.raises(FileError, match=r"toolset.yaml:2") as error:
        Library(ethos.places).personalities.get("wrong")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("line", ['read: ["~"]', "env: [OTHER_KEY]"])
def test_a_mode_cannot_ask_for_more(ethos, user, line):
    ethos.write("personalities/boss/modes.yaml", f"More:\n  {line}")
    with pytest.raises(FileError, match="does not give"):
        Library(ethos.places).personalities.get("boss")


def test_both_are_shown(ethos, user):
    put(ethos.places.project / "personalities/gardener", GARDENER | {"toolset.yaml": TOOLSET})
    account = Library(ethos.places).trust.pending()
    for shown in (ethos.session("boss").type("/tools"), ethos.run("personality", "show", "boss").stdout, account):
        assert f"{user}/Notes, {user}/My Books" in shown and "DATABASE_URL, A_KEY" in shown
    data = json.loads(ethos.run("personality", "show", "boss/Work", "--json").stdout)
    assert (data["read"], data["env"]) == ([f"{user}/Notes/work"], ["A_KEY"])


def test_an_import_brings_neither_without_a_yes(ethos):
    files = {"toolset.yaml": 'tools: [read_file]\nread: ["~"]\nenv: [A_KEY]', "modes.yaml": 'A:\n  read: ["~"]'}
    put(ethos.workspace / "gardener", GARDENER | files)
    done = ethos.run("personality", "import", "gardener")
    assert done.returncode and "A_KEY" in done.stdout and not (ethos.home / "personalities/gardener").exists()
