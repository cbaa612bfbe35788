"""Which links are followed: the user's own in the home, and others only within their folder."""

import pytest

from ethos.errors import FileError, UsageError
from ethos.library.library import Library
from tests.agent.test_limits_hold import results_of
from tests.server import call
from tests.user_files import GARDENER, link, put

SKILL = "---\ndescription: {}\n---\nSteps."


@pytest.fixture
def outside(ethos):
    return put(ethos.home.parent / "outside", {"a.md": "MARKER", "skill/SKILL.md": SKILL.format("MARKER")})


@pytest.mark.parametrize("target", [".env", "api/.env.local", "../user/outside/a.md", "../user/.ethos/history"])
def test_agents_md_as_a_link_to_a_secret_is_left_out_and_said_once(ethos, target):
    link(ethos.workspace / "AGENTS.md", ethos.file(target, "MARKER"))
    assert ethos.chat("Hi", "Again").count("AGENTS.md: It links to") == 1
    assert b"MARKER" not in ethos.server.requests[-1].raw


def test_agents_md_may_link_to_an_example_but_not_to_credentials(ethos):
    user = put(ethos.home.parent, {".netrc": "MARKER"})
    link(user / "AGENTS.md", user / ".netrc")
    assert "left out" in ethos.run("run", "Hi", cwd=user).stderr and b"MARKER" not in ethos.server.requests[-1].raw
    link(ethos.workspace / "AGENTS.md", ethos.file(".env.example", "EXAMPLE"))
    assert "left out" not in ethos.chat("Hi") and "EXAMPLE" in ethos.server.requests[-1].system


@pytest.mark.parametrize("name", ["ETHOS.md", "config.yaml", "toolset.yaml", "modes.yaml"])
@pytest.mark.parametrize("target", ["../a.md", ".env"])
def test_a_personalitys_file_cannot_link_out_or_to_a_secret(ethos, outside, name, target):
    folder = put(outside / "gardener", GARDENER | {name: None, ".env": "MARKER"})
    link(ethos.home / "personalities/gardener", folder)
    link(folder / name, target)
    with pytest.raises(FileError, match=f"{name}: It links to"):
        Library(ethos.places).personalities.get("gardener")


def test_the_users_own_links_work(ethos, outside):
    folder = put(outside / "gardener", GARDENER | {"ETHOS.md": None, "v2/me.md": "LINKED", "toolset.yaml": "[skill]"})
    link(folder / "ETHOS.md", "v2/me.md")
    link(ethos.home / "personalities/gardener", folder)
    link(ethos.home / "skills/mine", outside / "skill")
    notes = link(ethos.home / "memory/gardener/MEMORY.md", ethos.file("notes.md", "- NOTE\n"))
    session = ethos.session("gardener")
    session.send()
    assert all(word in ethos.server.requests[-1].system for word in ("LINKED", "mine: MARKER", "NOTE"))
    assert not session.said and session.runtime.is_private(notes)


def test_a_skill_cannot_link_out(ethos, outside):
    link(ethos.home / "personalities/default/skills/one", outside / "skill")
    link(ethos.home / "skills/two/SKILL.md", outside / "skill/SKILL.md")
    folder = put(ethos.home / "skills/three", {"SKILL.md": SKILL.format("Fine"), ".env": "MARKER"})
    link(folder / "notes.md", ".env")
    assert "secrets" in results_of(ethos, call("skill", name="three/notes.md"))[0]
    assert b"MARKER" not in ethos.server.requests[-1].raw
    assert ethos.chat("Hi", "Again").count("left out") == len(Library(ethos.places).problems()) == 2


@pytest.mark.parametrize("name", [".ethos", ".ethos/skills", ".ethos/skills/one", ".ethos/commands/a.md"])
def test_a_project_that_links_out_cannot_be_trusted(ethos, outside, name):
    link(ethos.workspace / name, outside / "a.md" if name.endswith(".md") else outside)
    assert "cannot be trusted" in Library(ethos.places).trust.pending()


def test_a_stray_link_in_a_projects_skill_costs_only_itself(ethos, outside):
    folder = put(ethos.places.project / "skills/one", {"SKILL.md": SKILL.format("Fine")})
    link(folder / "python", outside / "a.md")
    library = Library(ethos.places)
    assert "python: It links to" in library.trust.pending()
    library.trust.grant()
    loaded, refused = results_of(ethos, call("skill", name="one"), call("skill", name="one/python"))
    assert "Steps." in loaded and "Refused" in refused


def test_a_link_in_the_workspace_brings_nothing_unasked(ethos, outside):
    link(ethos.workspace / "a.md", outside / "a.md")
    link(ethos.workspace / "docs", outside)
    link(ethos.workspace / "notes.txt", ethos.file(".env", "MARKER"))
    names, session = ("a.md", "docs/a.md", "notes.txt"), ethos.session()
    assert all("Refused" in result for result in results_of(ethos, *(call("read_file", path=one) for one in names)))
    for name in names:
        with pytest.raises(UsageError, match="attach @/"):
            session.type(f"See @{name}")
    assert not any(b"MARKER" in request.raw for request in ethos.server.requests)
    session.type("See @../user/outside/a.md")
    assert b"MARKER" in ethos.server.requests[-1].raw


def test_an_env_file_may_link_to_another(ethos):
    link(ethos.workspace / "web/.env", ethos.file(".env", "PORT=8417"))
    assert "8417" in results_of(ethos, call("read_file", path="web/.env"))[0]


def test_an_import_follows_links_only_within_its_folder(ethos, outside):
    pack = put(
        ethos.workspace / "pack", {"good/SOUL.md": "Good.", "bad/SOUL.md": "Bad.", "t": "[grep]", ".env": "MARKER"}
    )
    link(pack / "good/toolset.yaml", "../t")
    link(pack / "bad/config.yaml", outside / "a.md")
    link(pack / "out.md", outside / "a.md")
    link(pack / "secret.md", ".env")
    link(pack / "more", outside)
    done = ethos.run("personality", "import", "pack")
    assert all(f"{name}: It links to" in done.stderr for name in ("config.yaml", "out.md", "secret.md"))
    assert "pack/more" in done.stdout and "tools: grep" in done.stdout
    assert "It links to" in ethos.run("personality", "import", "pack/out.md").stderr
    assert [path.name for path in (ethos.home / "personalities").iterdir()] == ["good"]
