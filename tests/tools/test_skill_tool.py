"""Loading a skill and its files."""

import pytest

from tests.tools.caller import Caller


@pytest.fixture
def folder(places):
    folder = places.home / "skills/pdf"
    (folder / "notes").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Forms\n---\nFill forms.\n")
    (folder / "notes/forms.md").write_text("Fields first.")
    (places.home / "MEMORY.md").write_text("private")
    return folder


@pytest.fixture
def agent(ethos, folder):
    return Caller(ethos)


def test_a_skill_lists_its_other_files_by_the_names_that_load_them(agent):
    *text, listed = agent.ok("skill", name="pdf").split("\n")
    assert "Fill forms." in text and listed == "pdf/notes/forms.md"
    assert any(line.endswith("/skills/pdf") for line in text)
    assert agent.ok("skill", name=listed) == "Fields first."


def test_a_long_file_can_be_read_to_its_end(agent, folder):
    (folder / "long").write_text("line\n" * 2000 + "end")
    assert agent.ok("skill", name="pdf/long").endswith("Continue with name=pdf/long#2001.]")
    assert agent.ok("skill", name="pdf/long#2001") == "end"


@pytest.mark.parametrize("name", ["pdf/../../MEMORY.md", "pdf/link", "pdf/{home}/MEMORY.md"])
def test_a_name_never_leads_out_of_the_folder(agent, places, folder, name):
    (folder / "link").symlink_to(places.home / "MEMORY.md")
    assert "leads out" in agent.fails("skill", name=name.format(home=places.home))


def test_an_unknown_skill_gets_a_suggestion(agent):
    assert "Did you mean pdf" in agent.fails("skill", name="pdfs")
