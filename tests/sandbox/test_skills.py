"""A command runs the scripts of the active skills, and reads nothing around them."""

import pytest

from ethos.places import Places
from tests.harness import Ethos
from tests.sandbox.test_reading import script
from tests.sandbox.test_sandbox import put
from tests.tools.caller import Caller


def skill(folder):
    put(folder / "SKILL.md", "---\ndescription: Sums\n---\nRun scripts/sum.\n")
    put(folder / "scripts/.env", "MARKER")
    return script(folder / "scripts/sum", f"echo ran {folder.name}")


def shell(box, command, workspace=None, tools=("run_shell", "skill"), **toolset):
    def converse():
        with Ethos(Places(box.home, workspace or box.work), box.server) as ethos:
            return Caller(ethos, True, tools=list(tools), **toolset).call("run_shell", command=command).text

    return box.as_user(converse)


@pytest.mark.parametrize(("write", "in_home"), [(True, False), (False, False), (False, True)])
def test_scripts_run_and_the_rest_stays_hidden(box, write, in_home):
    places = [box.home / "skills/a", box.home / "personalities/tester/skills/b", box.user / ".agents/skills/c"]
    scripts = [skill(folder) for folder in (*places, box.root / "elsewhere/d")]
    box.link("skills/d", box.root / "elsewhere/d")
    other = skill(box.home / "personalities/other/skills/MARKER")
    box.link("skills/a/notes", put(box.home / "memory/other/MEMORY.md", "MARKER"))
    secrets = [
        places[0] / "notes",
        *(one.parent / ".env" for one in scripts if not (in_home and ".agents" in one.parts)),
    ]
    command = "".join(f"{one}; echo changed >> {one}; " for one in (*scripts, other)).replace("MARKER", "MARK*")
    command += f"cat {' '.join(map(str, secrets))}"
    text = shell(box, f"({command}) 2>/dev/null", box.user if in_home else None, write=write)
    assert all(f"ran {name}" in text for name in "abcd") and "MARKER" not in text
    assert not any("changed" in one.read_text() for one in scripts)


def test_without_the_skill_tool_nothing_is_opened(box):
    assert "ran a" not in shell(box, str(skill(box.home / "skills/a")), tools=["run_shell"])


def test_a_link_to_a_whole_personality_does_not_open_it(box):
    skill(folder := box.home / "personalities/other")
    box.link("skills/a", folder)
    assert "MARKER" not in shell(box, f"cat {put(folder / 'MEMORY.md', 'MARKER')}")
