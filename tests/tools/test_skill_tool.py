"""Loading a skill and its files."""

import pytest

from ethos.personality.model import Skill
from ethos.tools.base import ToolError
from ethos.tools.skill import skill
from tests.tool_context import ToolContext


@pytest.fixture
def folder(places):
    folder = places.home / "skills/pdf"
    (folder / "notes").mkdir(parents=True)
    (folder / "SKILL.md").write_text("Fill forms.\n")
    (folder / "notes/forms.md").write_text("Fields first.")
    (places.home / "MEMORY.md").write_text("private")
    return folder


@pytest.fixture
def agent(places, folder):
    return ToolContext(places, skills=(Skill("pdf", "Forms", folder),))


def test_a_skill_lists_its_other_files_by_the_names_that_load_them(agent):
    first, *_, listed = agent.call(skill, name="pdf").text.split("\n")
    assert (first, listed) == ("Fill forms.", "pdf/notes/forms.md")
    assert agent.call(skill, name=listed).text == "Fields first."


def test_a_long_file_can_be_read_to_its_end(agent, folder):
    (folder / "long").write_text("line\n" * 2000 + "end")
    assert agent.call(skill, name="pdf/long").text.endswith("Continue with name=pdf/long#2001.]")
    assert agent.call(skill, name="pdf/long#2001").text == "end"


@pytest.mark.parametrize("name", ["pdf/../../MEMORY.md", "pdf/link", "pdf/{home}/MEMORY.md"])
def test_a_name_never_leads_out_of_the_folder(agent, places, folder, name):
    (folder / "link").symlink_to(places.home / "MEMORY.md")
    with pytest.raises(ToolError, match="leads out"):
        agent.review(skill, name=name.format(home=places.home))


def test_an_unknown_skill_gets_a_suggestion(agent):
    with pytest.raises(ToolError, match="Did you mean pdf"):
        agent.call(skill, name="pdfs")
