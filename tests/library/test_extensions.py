from ethos.errors import FileError
from ethos.library.library import Library
from ethos.personality.model import Command, Skill
from ethos.places import Places
from tests.user_files import link, put


def test_skills_come_from_the_home_and_the_personalitys_own_folder(library, places):
    put(
        places.home,
        {
            "skills/pdf/SKILL.md": b"\xef\xbb\xbf---\r\ndescription: Use for: forms\r\nlicense: MIT\r\n---\r\n",
            "skills/notes/todo.txt": "Not a skill.",
            "personalities/engineer/skills/mine/SKILL.md": "---\nname: pdf\ndescription: |\n  Two\n  lines\n---\n",
        },
    )
    coach, engineer = library.personalities.get("coach"), library.personalities.get("engineer")
    assert library.skills(coach) == (Skill("pdf", "Use for: forms", places.home / "skills/pdf"),)
    assert [skill.description for skill in library.skills(engineer)] == ["Two lines"]
    assert library.skills(coach) is library.skills(coach)


def test_a_broken_skill_is_left_out_and_reported(library, places):
    put(places.home / "skills", {"a/SKILL.md": "No front matter.", "b/SKILL.md": "---\ndescription: Fine\n---\n"})
    assert [skill.name for skill in library.skills(library.personalities.get("default"))] == ["b"]
    [problem] = library.problems()
    assert "a/SKILL.md:1: A skill needs a `description:`" in str(problem)


def test_commands_are_prompts_with_optional_front_matter(library, places):
    put(
        places.home / "commands",
        {
            "Plain.md": "Explain $ARGUMENTS\n",
            "audit.md": "---\ndescription: Rule #1: look\nPersonality: reviewer\nbackground: yes\n---\nAudit.\n",
            "typo.md": "---\ndescription: x\npersonalty: reviewer\n---\nAudit.\n",
            "README.md": "About these.",
        },
    )
    audit, plain, typo = library.commands().values()
    assert audit == Command("audit", "Audit.", "Rule #1: look", "reviewer", True)
    assert plain == Command("plain", "Explain $ARGUMENTS")
    assert isinstance(typo, FileError)
    assert str(typo).endswith("typo.md:3: Unknown key 'personalty'. Did you mean personality?")


def test_plugin_files_are_the_python_files_in_order(library, places):
    put(places.home / "plugins", dict.fromkeys(["b.py", "a.py", ".a.py", "a.py~", "notes.txt"], ""))
    assert [path.name for path in library.plugin_files()] == ["a.py", "b.py"]


def test_the_workspaces_instructions_are_live_and_bounded(library, places):
    assert library.instructions() == ()
    put(places.workspace, {"AGENTS.md": b"\xef\xbb\xbfUse tabs.\r\nAlways.\r\n"})
    assert library.instructions()[0].text == "Use tabs.\nAlways."
    put(places.workspace, {"AGENTS.md": "word " * 100_000})
    assert len(library.instructions()[0].text) <= 32_000
    assert "characters left out" in library.instructions()[0].text


def test_instructions_follow_a_link_only_within_the_workspace(library, places):
    put(places.home, {"MEMORY.md": "Private."})
    link(places.workspace / "AGENTS.md", put(places.workspace, {"RULES.md": "Ours."}) / "RULES.md")
    assert library.instructions()[0].text == "Ours."
    (places.workspace / "AGENTS.md").unlink()
    for workspace in (places.workspace, places.home.parent):
        link(workspace / "AGENTS.md", places.home / "MEMORY.md")
        assert Library(Places(places.home, workspace)).instructions() == ()
