"""Sources with small defects or in odd places keep their whole prompt and their limits."""

import json
import random
import re
from pathlib import Path

import pytest
import yaml

from ethos.importer import markdown
from ethos.importer.pipeline import import_personalities
from ethos.importer.search import MODES_FILE_BYTES
from ethos.library.settings import Settings
from tests.importer.test_command import prompts, put, run
from tests.importer.test_formats import Imported, agent

PROSE = "# Sage\n\nRole: adviser\nYou write plans and never use Bash.\n"
RULED = PROSE + "\n---\n\nBe brief.\n"


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        (f"description: Wise\ntools: Read\n\n{RULED}", RULED),
        (f"tools: Read\ndescription: Wise\n\n{RULED}", RULED),
        (f"description: Wise\ntools: Read\n---{RULED}", RULED),
        (f"description: Wise\ntools: Read\n---{PROSE}", PROSE),
        ("description: Wise\ntools: Read\nYou write.\n---\nMore.", "You write.\n---\nMore."),
        ("description: Wise\n\nYou write.\n\ntools: Read\n---\nHi.", "Hi."),
        ("tools: Read\ndescription: Use: late\n\n<example>\nnote: a\nnote: b\n</example>\n\n---\nHi.", "Hi."),
        ("description: Use: late\ntools: Read\n\neffort: high\n\n---\nHi.", "Hi."),
    ],
)
def test_the_prompt_starts_where_the_header_really_ends(places, text, prompt):
    got = Imported(places, {"a.md": f"---\nname: a\n{text}"})
    assert (got.prompt, got.tools) == (prompt, {"read_file"})


def test_a_header_that_is_indented_as_a_whole(places):
    got = Imported(places, {"a.md": "---\n  name: 007\n  description: Use: late\n  tools: Read\n---\nHi."})
    assert (got.personality.id, got.tools) == ("007", {"read_file"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("slug: 007\nroleDefinition: 1.10\ncustomInstructions: yes", {"007": "1.10\n\nyes\n"}),
        ("slug: a\nsource: x\nsource: y\nroleDefinition: One\nroleDefinition: Two", {"a": "One\n\nTwo\n"}),
        ("slug: a\nroleDefinition: One\n---\nslug: b\nroleDefinition: Two", {"a": "One\n", "b": "Two\n"}),
        ('slug: a\nroleDefinition: "\\uD83E\\uDD89 \x9f\x1b"', {"a": "🦉 \x9f\x1b\n"}),
        ('[\n\t{"slug": "a", "roleDefinition": "[one,] \\",}",},\n]', {"a": '[one,] ",}\n'}),
        ("- &a {slug: a, roleDefinition: One}\n- {<<: *a, slug: b}", {"a": "One\n", "b": "One\n"}),
    ],
)
def test_modes_with_small_defects(places, text, expected):
    put(".roomodes", text)
    assert run(".roomodes").exit_code == 0
    assert prompts(places.home / "personalities") == expected


@pytest.mark.parametrize("dump", [json.dumps, lambda modes: yaml.dump(modes, Dumper=yaml.CSafeDumper)])
def test_a_large_collection_of_modes(dump):
    put(".roomodes", dump([{"slug": f"m{number}", "roleDefinition": "word " * 30_000} for number in range(10)]))
    assert "10 imported" in run(".roomodes").output


def test_a_file_of_modes_is_still_bounded():
    put("big.roomodes", "#" * (MODES_FILE_BYTES + 1))
    put("deep.roomodes", "a: " + "[" * 5000 + "\x1b")
    put("bomb.roomodes", "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)))
    assert run(".").stderr.count("over the limit") == 3


def test_a_soul_keeps_the_limits_of_its_front_matter(places):
    soul = "---\nname: a\ndisallowedTools: Bash\npermissionMode: plan\n---\nHi."
    got = Imported(places, {"SOUL.md": soul, "toolset.yaml": "[read_file, write_file, terminal]"})
    assert got.tools == {"read_file"} and "dropped" not in got.report


def test_a_soul_keeps_its_modes(places):
    got = Imported(places, {"SOUL.md": "Hi.", "toolset.yaml": "[read, write]", "modes.yaml": "Plan: {tools: [read]}"})
    assert [(mode.name, mode.tools) for mode in got.personality.modes] == [("Plan", ("read_file",))]
    assert "1 unchanged" in run("sage").output


def test_modes_that_do_not_load_make_every_tool_ask(places):
    got = Imported(places, {"SOUL.md": "Hi.", "toolset.yaml": "[read, write]", "modes.yaml": "Plan: {disable: [odd]}"})
    assert got.ask == got.tools == {"read_file", "write_file"} and "modes are left out" in got.report


def test_a_search_finds_a_soul_among_its_notes_and_passes_over_commands(places):
    put("in/sage/SOUL.md", "Hi.")
    put("in/sage/WORKING.md", "Notes.")
    put("in/owl/SOUL.md", "Hoot.")
    put("in/owl/SKILL.md", "---\nname: owl\ndescription: Hunts\n---\nHunt.")
    put("in/plugin/commands/ship.md", "---\ndescription: Ships\nallowed-tools: Bash\n---\nShip.")
    put("in/mentor", "Cheer.")
    run("in")
    assert prompts(places.home / "personalities") == {"sage": "Hi.", "owl": "Hoot."}
    assert "mentor: imported" in run("in/mentor").output


@pytest.mark.parametrize("key", ["", "set"])
def test_a_model_without_its_key_is_remarked_on(places, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    assert ("needs ANTHROPIC_API_KEY" in agent(places, "model: claude-opus-4-6").report) == (not key)


@pytest.mark.parametrize(
    ("config", "model", "variable"),
    [
        ("providers: {Lab.Net: {baseUrl: 'http://127.0.0.1:1', apiKeyEnv: LAB_KEY}}", "Lab.Net/big", "LAB_KEY"),
        ("providers: {openai: {contextWindow: 9000}}", "gpt-5", "OPENAI_API_KEY"),
        ("providers: {openai: {apiKey: stored}}", "gpt-5", None),
        ("models: {mine: openrouter/a/b}", "mine", "OPENROUTER_API_KEY"),
        ("models: {openai/gpt-5: ollama/qwen3.5}", "gpt-5", None),
        ("", "local/a/b", None),
    ],
)
def test_the_key_that_is_asked_for_is_the_one_that_a_switch_would_need(places, config, model, variable):
    put(places.home / "config.yaml", config)
    got = agent(places, f"model: {model}")
    assert got.personality.model == model
    assert re.findall(r"needs (\w+), which is not set", got.report) == ([variable] if variable else [])


def test_relative_paths_start_at_the_workspace(places, monkeypatch):
    put("in/sage.md", "Hi.")
    put("../in/stray.md", "No.")
    monkeypatch.chdir("..")
    import_personalities([Path("in")], places)
    assert prompts(places.home / "personalities") == {"sage": "Hi."}


def test_any_header_is_read_and_prose_gives_no_tools(places):
    chance = random.Random(7)
    lines = ["", "Use Bash.", "  or Bash", "- user: bash", "Examples:", "---x", "# Bash", "<example>", "a: [", " b: c"]
    lines += ["color: red", "description: d: e", "\x1b", '"', "tools: Read", "permission:", "constraints: *"]
    for _ in range(1000):
        header = "\n".join(chance.choices(lines, k=chance.randint(0, 7)))
        draft = markdown.read(f"---\nx: y: z\ntools: Read\n{header}\n---\nEnd.", Path("a.md"), Settings())
        assert draft.toolset.tools in ((), ("read_file",)) and draft.prompt.endswith("End."), header
