"""An import keeps what makes the persona, and leaves the rest of the repository."""

import os

import pytest

from ethos.importer.description import first_sentence
from ethos.library.library import Library
from tests.importer.test_command import agent, prompts, put, run
from tests.importer.test_formats import MEMORY, Imported


@pytest.fixture
def root(places):
    return places.home / "personalities"


def knowledge(places, id="owl"):
    return {name: path.read_text() for name, path in Library(places).personalities.get(id).knowledge}


def test_a_character_keeps_its_identity_and_remembers(places):
    files = {"SOUL.md": "# Soul\n\nI watch. Always.\n", "IDENTITY.md": "- **Name:** Old Owl\n", "STYLE.md": "Terse."}
    got = Imported(places, files | {"USER.md": "Ann", "memory.md": "Ann", "README.md": "Hi"})
    assert got.prompt == "# Soul\n\nI watch. Always.\n\n- **Name:** Old Owl\n"
    assert (got.personality.name, got.personality.description) == ("Old Owl", "I watch.")
    assert (got.tools, got.personality.memory_scope) == (MEMORY, "per-personality")
    assert knowledge(places, "sage") == {"STYLE.md": "Terse."} and "USER.md" in got.report
    assert "3 other files skipped" in got.report


@pytest.mark.parametrize(("name", "id"), [("Hoot (an owl)", "hoot"), ("_(pick one)_", "workspace")])
def test_a_character_in_a_workspace_is_called_by_its_name(root, name, id):
    put("workspace/SOUL.md", "Hi.")
    put("workspace/IDENTITY.md", f"- **Name:** {name}\n")
    run("workspace")
    assert os.listdir(root) == [id]


def test_memory_tools_never_reach_the_global_memory_or_pass_a_limit(places):
    soul = "---\nname: a\ndisallowedTools: memory_write\n---\nHi."
    got = Imported(places, {"SOUL.md": soul, "config.yaml": "memoryScope: global"})
    assert "memory_write" not in got.tools and got.personality.memory_scope == "per-personality"


def test_a_toolset_of_its_own_gains_nothing(places):
    for name, text in {"SOUL.md": "Hi.", "toolset.yaml": "[grep]", "STYLE.md": "Terse."}.items():
        put(f"owl/{name}", text)
    output = run("owl").output
    assert "tools: grep;" in output and "add recall" in output


def test_knowledge_takes_no_secret_no_memory_and_no_link_out(places, root):
    for name in ("SOUL.md", "USER.md", ".env", "secrets.md", "memory/a.md", "lore/2026-01-02.md", "../outside/a.md"):
        put(f"owl/{name}", "Text.")
    put("owl/TOOLS.md", "- **Router password:** `x7Kp2mQ9z`\n")
    put("owl/api.md", "Call it with ghp_" + "a1B2" * 9 + " each time.")
    put("owl/lore/key-facts.md", "Key: patience\n")
    for name, target in {"IDENTITY": "../outside/a.md", "a": "USER.md", "b": ".env", "c": "memory/a.md"}.items():
        os.symlink(target, f"owl/{name}.md")
    os.symlink("../outside", "owl/references")
    output = run("owl").output
    assert prompts(root) == {"owl": "Text."} and list(knowledge(places)) == ["lore/key-facts.md"]
    assert all(name in output for name in ("TOOLS.md", "api.md", "secrets.md", "IDENTITY.md"))


def test_a_soul_among_the_users_files_leaves_them(places):
    for name in ("SOUL.md", "STYLE.md", "taxes.txt"):
        put(f"owl/{name}", "Text.")
    run("owl/SOUL.md")
    assert list(knowledge(places)) == ["STYLE.md"]


def test_changed_knowledge_needs_force_which_keeps_the_users_own(places, root):
    put("owl/SOUL.md", "Hi.")
    put("owl/STYLE.md", "Old")
    run("owl")
    put(root / "owl/knowledge/mine.md", "Mine")
    assert "1 unchanged" in run("owl").output
    put("owl/STYLE.md", "New")
    assert (run("owl").exit_code, run("owl", "--force").exit_code) == (2, 0)
    assert knowledge(places) == {"STYLE.md": "New", "mine.md": "Mine"}


@pytest.mark.parametrize(
    ("prompt", "sentence"),
    [
        ("# Owl\n\nYou are **Dr. Owl**, who\nuses Node.js. Be wise.", "You are Dr. Owl, who uses Node.js."),
        ("---\nx: 1\n---\n<!-- Note. -->\n```\ncode\n```\n- Name: Owl\n\n_I [watch](a.md)._ More.", "I watch."),
        ("你是猫头鹰。请回答。", "你是猫头鹰。"),
        ("\x1b[32mI watch.\x1b[0m", "I watch."),
        ("# Only a title\n", "Only a title"),
    ],
)
def test_the_first_sentence(prompt, sentence):
    assert first_sentence(prompt) == sentence


def test_colliding_ids_take_a_word_from_their_folder_and_keep_it(root):
    for folder in ("01-api", "02-web-design", "03-web-tests"):
        agent(f"repo/{folder}/agents/sage.md", prompt=folder)
    for path in ("repo", "repo", "repo/03-web-tests"):
        assert run(path).exit_code == 0
        assert prompts(root) == {"sage": "01-api", "sage-web": "02-web-design", "sage-tests": "03-web-tests"}


def test_a_new_mode_does_not_take_the_folder_of_one_with_a_longer_slug(root):
    put(".roomodes", "- {slug: a-b, roleDefinition: Long}")
    run(".roomodes")
    put(".roomodes", "- {slug: a, roleDefinition: Short}\n- {slug: a-b, roleDefinition: Long}")
    run(".roomodes", "--force")
    assert prompts(root) == {"a": "Short\n", "a-b": "Long\n"}


def test_a_repository_gives_its_personas_and_names_its_strays(root):
    for path in ("README.md", "ARCHITECTURE.md", "notes/plan.md", "personas/poet.md", "personas/GUIDE.md"):
        put(f"repo/{path}", f"About {path}.")
    put("repo/pirate.md", "# Pirate\n\nYou are a pirate.")
    put("repo/.github/ISSUE_TEMPLATE/bug.md", "---\nname: Bug\ndescription: Report one\n---\nSteps.")
    put("repo/personas/poet/memory/ann.md", "---\nname: Ann\ndescription: The user\n---\nLikes tea.")
    assert "notes/plan.md" in run("repo").output
    assert set(prompts(root)) == {"poet", "pirate"}
