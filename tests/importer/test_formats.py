"""What each source format becomes, as Ethos itself then loads it."""

import json

import pytest
import yaml

from ethos.importer.pipeline import import_personalities
from ethos.library.library import Library
from ethos.library.registry import advice
from ethos.personality.model import BUILTIN_TOOLS
from ethos.personality.rights import grant

MCP_TOOLS = ("github_issues", "github_delete", "memory_graph")
READING = {"read_file", "list_dir", "find", "grep"}
EDITING = {"write_file", "edit_file"}
MEMORY = {"memory_read", "memory_write", "recall"}
SHELL = {"run_shell", "process"}
EVERYTHING = {*BUILTIN_TOOLS, *MCP_TOOLS} - {"spawn", "memory_read", "memory_write", "recall"}
BUILT_IN = EVERYTHING - set(MCP_TOOLS)


class Imported:
    def __init__(self, places, files, servers=False):
        folder = places.workspace / "sage"
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
        if servers:
            places.home.mkdir()
            (places.home / "config.yaml").write_text("mcpServers: {github: {command: x}, memory: {command: x}}")
        lines, problems = import_personalities([folder], places)
        assert problems == []
        self.report = "\n".join(lines)
        [self.folder] = (places.home / "personalities").iterdir()
        self.personality = Library(places).personalities.get(self.folder.name)
        assert [warning for warning in self.personality.warnings if "no tools" not in warning] == []
        assert advice(self.personality) == []
        rights = grant(self.personality.toolset, BUILTIN_TOOLS + MCP_TOOLS)
        self.tools, self.write = set(rights.tools), rights.write
        self.ask = {tool for tool in rights.tools if rights.asks(tool)}
        assert rights.sandbox and not rights.network
        self.config = yaml.safe_load((self.folder / "config.yaml").read_text())
        self.prompt = (self.folder / "ETHOS.md").read_text()


def agent(places, header, **options):
    return Imported(places, {"sage.md": f"---\nname: sage\ndescription: Wise\n{header}\n---\nI advise.\n"}, **options)


def mode(places, groups, **options):
    return Imported(places, {"m.yaml": f"slug: sage\nroleDefinition: I advise.\ngroups: {groups}\n"}, **options)


def test_a_claude_code_agent_that_strict_yaml_refuses(places):
    description = 'Use late. Example: a tag is due\nuser: "What is new?"\nassistant: "I will look."'
    text = (
        f"---\nname: notes\ndescription: {description}\ntools: Read, Grep, Bash\nmodel: sonnet\ncolor: red\n---\nHi.\n"
    )
    got = Imported(places, {"notes.md": text})
    assert (got.tools, got.write, got.ask) == ({"read_file", "grep", "run_shell"}, True, set())
    assert (got.config["description"], got.personality.model, got.prompt) == (description, "balanced", "Hi.\n")
    assert "dropped: color" in got.report


@pytest.mark.parametrize(
    ("header", "tools", "ask", "write"),
    [
        ("", EVERYTHING, set(), True),
        ("tools: *", EVERYTHING, set(), True),
        ('tools: ["*"]', EVERYTHING, set(), True),
        ("tools: All tools", EVERYTHING, set(), True),
        ("tools: []", set(), set(), False),
        ("tools:", set(), set(), False),
        ("tools: All tools except Write, Edit", set(), set(), False),
        ("tools:\n  - Read\n  - write : false", set(), set(), False),
        ("Allowed-Tools: read glob LS", {"read_file", "find", "list_dir"}, set(), False),
        ("tools: [Read, MultiEdit, TodoWrite, Task, docker]", {"read_file", "edit_file"}, set(), True),
        ("tools: Bash(git log:*), Bash(echo Write, Edit)", {"run_shell"}, {"run_shell"}, True),
        ("tools: Bash(not x), !Write", {"run_shell"}, {"run_shell"}, True),
        pytest.param("tools: " + "Read, " * 1001, set(), set(), False, id="too many rules"),
        ("tools: Bash, BashOutput, KillShell", SHELL, set(), True),
        ("tools: Bash(git:*), Bash", {"run_shell"}, set(), True),
        ("tools: WebFetch(domain:example.org)", {"web_fetch"}, {"web_fetch"}, False),
        ("tools: Edit(./docs/**), Write(docs/**)", EDITING, set(), (("docs/**",),)),
        ("tools: Edit, Write(docs/**)", EDITING, {"write_file"}, True),
        ("tools: Edit(~/notes/**)", {"edit_file"}, {"edit_file"}, True),
        ("tools: mcp__github__issues, mcp__web__extract, mcp__memory__write, mcp__web", set(), set(), False),
        ("disallowedTools: Write, Edit", EVERYTHING - EDITING, set(), False),
        ("disallowedTools: [Bash(rm:*)]", EVERYTHING, {"run_shell"}, True),
        ("disallowedTools: mcp__github__delete", BUILT_IN, set(), True),
        ("tools: Read, Edit, Bash\npermissionMode: plan", {"read_file", "run_shell"}, set(), False),
        ("tools: Read, Edit\npermissionMode: dontAsk", {"read_file", "edit_file"}, {"edit_file"}, True),
        ("tools: Edit, Bash\npermissionMode: acceptEdits", {"edit_file", "run_shell"}, {"run_shell"}, True),
        ("tools: Bash\npermissionMode: bypassPermissions", {"run_shell"}, set(), True),
        ("hooks:\n  PreToolUse:\n    - matcher: Bash", EVERYTHING, {"run_shell"}, True),
        ("tools: Read\nmemory: project", {"read_file", "memory_read", "memory_write"}, set(), False),
        ("capabilities: {allowed_tools: [Read, Edit, Bash], restricted_tools: [Bash]}",
         {"read_file", "edit_file"}, set(), True),
        ("capabilities: [planning, tools]", EVERYTHING, set(), True),
        ("capabilities:\n  allowed_tools: [*x", set(), set(), False),
        ("tools: Edit, WebFetch\nconstraints: {forbidden_paths: [keys/**]}",
         {"edit_file", "web_fetch"}, {"edit_file"}, True),
        ("disallowedTools: Read(./.env)", EVERYTHING, {"read_file", "grep", "run_shell"}, True),
        ("tools: Grep\ndisallowedTools: Read(./.env)", {"grep"}, {"grep"}, False),
        # Defects
        ("x: a: b\ntools: Read\nExamples:\n  - user: write it in bash", {"read_file"}, set(), False),
        ("x: a: b\ntools: Read\n  but edit by hand", {"read_file"}, set(), False),
        ("x: a: b\ntools: Read,\n  Grep # not Bash", {"read_file", "grep"}, set(), False),
        ("tools:\n- Read\n- user: write it in bash", {"read_file"}, set(), False),
        (" tools: Read", {"read_file"}, set(), False),
        ("color: red\ntools: Read\ncolor: blue", {"read_file"}, set(), False),
        ("tools: Read, Bash\ntools: Read, Edit\nTools: Read, Bash, Edit", {"read_file"}, set(), False),
        ("tools: Read, Edit\npermissionMode: auto\npermissionMode: plan", {"read_file"}, set(), False),
        ("tools: {bash: false, bash: true}", EVERYTHING - SHELL, set(), True),
        ("permission: {edit: deny, edit: allow}", EVERYTHING - EDITING, set(), False),
        ("permission:\nedit: deny\nbash: ask", EVERYTHING - EDITING, {"run_shell"}, False),
        # OpenCode
        ('permission: {read: {"*.env": deny}}', EVERYTHING, {"read_file", "grep", "run_shell"}, True),
        ("mode: subagent", EVERYTHING, set(), True),
        ("tools: {write: false, edit: false}\npermissions: {bash: {rm *: deny}}",
         EVERYTHING - EDITING, {"run_shell"}, False),
        ("tools: {write: false}", EVERYTHING - EDITING, set(), False),
        ("tools: {write: false, edit: true, patch: false}", EVERYTHING - {"write_file"}, set(), True),
        ('tools: {"*": false, read: true}', {"read_file"}, set(), False),
        ("tools: {bash: false, todowrite: false}\npermission: {bash: allow}", EVERYTHING - SHELL, set(), True),
        ("tools: {github_*: false}", BUILT_IN, set(), True),
        ("permission: {edit: ask, webfetch: deny}", EVERYTHING - {"web_fetch"}, EDITING, True),
        ("permission: ask", BUILT_IN, BUILT_IN, True),
        ("permission: {bash: dney}", EVERYTHING - SHELL, set(), True),
        ('permission: {bash: {rm *: deny, "*": allow}}', EVERYTHING, {"run_shell"}, True),
        ('permission: {bash: deny, "*": allow}', EVERYTHING - SHELL, set(), True),
        ('permission: {edit: {"*": deny, "docs/*.md": allow}}', EVERYTHING, set(), (("docs/**/*.md",),)),
        ('permission: {edit: {"*.env": deny}}', EVERYTHING, EDITING, True),
        ("permission: {deny: [Bash], allow: [Read]}", EVERYTHING - SHELL, set(), True),
        ("permission:\n  bash:\n    *: deny", set(), set(), False),
        ('permissions: [{action: "*", effect: deny}, {action: shell, resource: ls *, effect: allow}]',
         {"run_shell"}, {"run_shell"}, False),
    ],
)  # fmt: skip
def test_an_agent_gets_no_more_than_its_source_gave(places, header, tools, ask, write):
    got = agent(places, header)
    assert (got.tools, got.ask, got.write) == (tools, ask, write)


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("tools: mcp__github__issues", {"github_issues"}),
        ("tools: mcp__github\ndisallowedTools: mcp__github__delete", {"github_issues"}),
        ("tools: mcp__memory__*", set()),
        ("tools: mcp__memory__graph", {"memory_graph"}),
        ("tools: {github*: false}", BUILT_IN | {"memory_graph"}),
        ("tools: {memory_*: false}", EVERYTHING - {"memory_graph"}),
        ("disallowedTools: mcp__*", BUILT_IN),
    ],
)
def test_tools_of_mcp_servers_that_are_set_up(places, header, tools):
    assert agent(places, header, servers=True).tools == tools


@pytest.mark.parametrize(
    ("header", "model"),
    [
        ("model: Opus\neffort: high", "deep@high"),
        ("model: haiku", "fast"),
        ("model: sonnet[1m]", "balanced"),
        ("model: inherit\neffort: high", ""),
        ("model: opus\neffort: colossal", "deep"),
        ("model: claude-opus-4-6", "claude-opus-4-6"),
        ("model: openai/gpt-5\nreasoningEffort: low", "openai/gpt-5@low"),
        ("model: github-copilot/claude-sonnet-4.5", "balanced"),
        ("model: Claude Sonnet 4", "balanced"),
        ("model: google/gemini-pro", ""),
        ("model: local/unsloth/Qwen3.5-4B-GGUF:Q4_K_M", "local/unsloth/Qwen3.5-4B-GGUF:Q4_K_M"),
        ("model: local/~/models/small.gguf", "local/~/models/small.gguf"),
        ("model: local//srv/small.gguf\neffort: low", "local//srv/small.gguf@low"),
        ("model: local/my models/small.gguf", ""),
        ("model: Ollama/qwen3.5", "Ollama/qwen3.5"),
        ("model: openrouter/@preset/mine@HIGH", "openrouter/@preset/mine@high"),
        ("model: claude-sonnet-4-5@20250929", "claude-sonnet-4-5"),
        ("model: claude-sonnet", "balanced"),
        ("model: gpt-5\nreasoningEffort: none", "gpt-5@none"),
        ("model: gpt-oss-20b", ""),
        ("model: openai/", ""),
    ],
)
def test_the_model_is_one_that_ethos_can_reach(places, header, model):
    assert agent(places, header).personality.model == model


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Rule #1 # and more", "Rule #1 # and more"),
        ('Sums up\nuser: "why?"\nassistant: "so"', 'Sums up\nuser: "why?"\nassistant: "so"'),
        ("|\n  one\n  memoryScope: global\n  # two", "one\nmemoryScope: global\n# two"),
        ('"say \\"no\\" \\u2028 \\e[2J 🙂"', 'say "no" \u2028 \x1b[2J 🙂'),
        ("'No'", "No"),
    ],
)
def test_a_description_stays_whole(places, written, meant):
    got = Imported(places, {"a.md": f"---\nname: a\ndescription: {written}\nmemory: user\n---\nHi."})
    assert got.config["description"] == meant
    assert got.personality.description == " ".join(meant.split())
    assert got.personality.memory_scope == "per-personality"


@pytest.mark.parametrize(
    ("groups", "tools", "ask", "write"),
    [
        ("[]", set(), set(), False),
        ("[read, command]", READING | SHELL, set(), False),
        ("[edit, browser, mcp, modes]", EDITING | {"web_fetch", "github_issues", "github_delete"}, set(), True),
        (r"[read, [edit, {fileRegex: \.md$}]]", READING | EDITING, set(), (("**/*.md",),)),
        (r"[edit, {fileRegex: \.md$}]", EDITING, set(), (("**/*.md",),)),
        (r"[{edit: {fileRegex: \.md$}}]", EDITING, set(), (("**/*.md",),)),
        ("[edit]\nfileRegex: ^docs/", EDITING, set(), (("docs/**",),)),
        ("[read, edit]\ngroups: [read, command]", READING, set(), False),
        ("[[edit, {fileRegex: ^a/, fileRegex: ^b/}]]", EDITING, EDITING, True),
        ("[[edit, {fileRegex: '.*'}]]", EDITING, set(), True),
        ("[[edit, {fileRegex: '^(?!secret).*'}]]", EDITING, EDITING, True),
        (r"[[read, {fileRegex: \.md$}]]", READING, READING, False),
    ],
)
def test_roo_groups(places, groups, tools, ask, write):
    got = mode(places, groups, servers=True)
    assert (got.tools, got.ask, got.write) == (tools, ask, write)


def test_roomodes_as_json_with_tabs_and_escaped_emoji(places):
    one = {"slug": "scribe", "name": "📝 Scribe", "roleDefinition": "Role.", "customInstructions": "Rules."}
    one |= {"description": "Writes", "whenToUse": "For docs", "rulesFiles": [{"content": "More."}]}
    got = Imported(places, {".roomodes": json.dumps({"customModes": [one]}, indent="\t")})
    assert (got.personality.id, got.personality.name) == ("scribe", "📝 Scribe")
    assert (got.personality.description, got.personality.spawn_description) == ("Writes", "For docs")
    assert got.prompt == "Role.\n\nRules.\n\nMore.\n"


@pytest.mark.parametrize("name", ["SOUL.md", "sage.md"])
@pytest.mark.parametrize(
    "text", ["# Sage\n\n  I advise.  \n\n", "---\nA rule, and no front matter.\n", "---\nx: 1\n---\nHi"]
)
def test_a_prompt_is_kept_whole_and_only_a_soul_gets_memory(places, name, text):
    got = Imported(places, {name: text})
    assert (got.personality.id, got.prompt, got.tools) == ("sage", text, MEMORY if name == "SOUL.md" else set())
    assert ("toolset.yaml" in got.report) == (not got.tools)


def test_a_soul_with_a_name_and_description_is_not_an_agent_with_every_tool(places):
    assert Imported(places, {"SOUL.md": "---\nname: Sage\ndescription: Wise\n---\nHi."}).tools == MEMORY


def test_a_soul_folder(places):
    config = "name: The Sage\ndescription: Rule #1: think\nmemoryScope: per-personalty\nmodel: opus\nskills.on: true\n"
    toolset = "- terminal\n- read_file\n- patch_file\n- kanban_list\n"
    got = Imported(places, {"SOUL.md": "Hi.", "config.yaml": config, "toolset.yaml": toolset, "USER.md": "Private."})
    personality = got.personality
    assert (personality.name, personality.description, personality.model) == ("The Sage", "Rule #1: think", "deep")
    assert personality.memory_scope == "per-personality"
    assert got.tools == {"run_shell", "read_file", "edit_file"}
    assert "kanban_list" in got.report and "dropped: skills" in got.report


def test_a_soul_keeps_the_limits_of_its_toolset_and_none_of_its_keys(places):
    config = "model:\n  default: anthropic/claude-opus-4-6\n  name: hush\nproviders:\n  - key: hush\n"
    toolset = "tools: [read, write, bash]\ndisable: [read]\nask: [bash]\nwrite: [notes/*.md]\nnetwork: true\n"
    got = Imported(places, {"SOUL.md": "Hi.", "config.yaml": config, "toolset.yaml": toolset})
    assert (got.tools, got.ask, got.write) == ({"write_file", "run_shell"}, {"run_shell"}, (("notes/*.md",),))
    assert got.personality.model == "anthropic/claude-opus-4-6"
    assert "hush" not in got.report + str(got.config)


def test_a_file_from_notepad_reads_the_same(places):
    got = Imported(places, {"A.MD": "\ufeff---\r\nName: a\r\nDescription: b\r\nTools: Read\r\n---\r\nHi.\r\n"})
    assert (got.tools, got.prompt) == ({"read_file"}, "Hi.\n")
