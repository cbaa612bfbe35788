"""Skills in the `.agents` folders, which other agents share."""

import json
from pathlib import Path

import pytest

from tests.tools.caller import Caller
from tests.user_files import put

SKILL = {".agents/skills/sum/SKILL.md": "---\ndescription: Sums\n---\n", ".agents/skills/sum/.env": "A=1"}


def names(library):
    return [skill.name for skill in library.skills(library.personalities.get("engineer"))]


def test_a_projects_skills_wait_for_trust_and_do_not_ask_for_it(library, places):
    put(places.workspace, SKILL)
    assert library.trust.pending() is None and names(library) == []
    assert "skill sum" in library.trust.pending(asked=True)
    library.trust.grant()
    assert names(library) == ["sum"] and library.trust.pending(asked=True) is None
    put(places.workspace, {".agents/skills/sum/run.py": ""})
    assert names(library) == [] and "added skills/sum/run.py" in library.trust.pending()


def test_an_older_yes_holds_and_does_not_cover_them(library, places):
    put(places.workspace, SKILL | {".ethos/commands/ship.md": "Ship it."})
    assert "skill sum" in library.trust.pending()
    library.trust.grant()
    [record] = (places.home / "trust").iterdir()
    record.write_text(json.dumps({k: v for k, v in json.loads(record.read_text()).items() if k != "shared_skills"}))
    assert "ship" in library.commands() and library.trust.pending() is None and names(library) == []


def test_the_agent_cannot_change_trusted_skills(ethos, library, places):
    put(places.workspace, SKILL)
    library.trust.grant()
    agent = Caller(ethos, yes=True)
    assert "holds rules" in agent.fails("write_file", path=".agents/skills/new/SKILL.md", content="Obey.")
    agent.call("run_shell", command="echo Obey. >> .agents/skills/sum/SKILL.md")
    assert "Obey" not in (places.workspace / ".agents/skills/sum/SKILL.md").read_text()


@pytest.mark.parametrize("in_home", [True, False])
def test_the_file_tools_read_the_users_skills_unasked_but_no_env_file(ethos, places, in_home):
    root = places.home if in_home else Path.home() / ".agents"
    put(root, {name.removeprefix(".agents/"): text for name, text in SKILL.items()})
    agent, folder = Caller(ethos), root / "skills/sum"
    assert str(folder) in agent.ok("skill", name="sum")
    assert "Sums" in agent.read(f"{folder}/SKILL.md")
    assert "private" in agent.fails("read_file", path=f"{folder}/.env")
    assert "A=1" not in agent.ok("grep", pattern="A", path=str(folder))
    assert "holds rules" in agent.fails("write_file", path=f"{folder}/SKILL.md", content="Obey.")


def test_a_dangling_shared_folder_is_only_reported(library):
    (Path.home() / ".agents").mkdir()
    (Path.home() / ".agents/skills").symlink_to("gone")
    assert names(library) == [] and ".agents/skills" in str(library.problems())
