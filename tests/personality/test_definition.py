import pytest
from msgspec.structs import replace

from ethos.errors import FileError, UsageError
from ethos.library.library import Library
from ethos.library.registry import advice
from ethos.personality.definition import find_mode
from ethos.personality.model import BUILTIN_TOOLS, Mode
from ethos.personality.rights import grant, narrow
from tests.user_files import GARDENER, put


@pytest.fixture
def load(places):
    def load(**changes):
        files = {name.replace("_", "."): text for name, text in changes.items()}
        put(places.home / "personalities/gardener", GARDENER | files)
        return Library(places).personalities.get("gardener")

    return load


def test_three_files_make_a_personality(load):
    gardener = load()
    assert (gardener.name, gardener.description, gardener.spawn_description) == ("Gardener", *["Plans a garden"] * 2)
    assert (gardener.memory_scope, gardener.toolset.tools) == ("per-personality", ("read_file", "memory_write"))
    assert gardener.identity == "# Gardener\n\nI plan by the season."
    assert (gardener.origin, gardener.warnings) == ("user", ())


def test_files_from_notepad_read_the_same(load):
    saved = {name: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() for name, text in GARDENER.items()}
    assert load() == load(**saved)


@pytest.mark.parametrize("key", ["memory_scope", "Memory-Scope", "MEMORYSCOPE"])
@pytest.mark.parametrize(
    "toolset", ["- Read\n- memory_write  # notes\n", "Tools: read, MemoryWrite", "read memory-write"]
)
def test_casual_spelling_reads_the_same(load, key, toolset):
    config = f"Name: Gardener\n\nDescription: Plans a garden  \n{key}: Per_Personality"
    assert load() == load(config_yaml=config, toolset_yaml=toolset)


@pytest.mark.parametrize("toolset", [None, "", "tools:", "tools: []", "tools: none", "write: true", "# tools: all"])
def test_no_toolset_means_no_tools_and_says_so(load, toolset):
    gardener = load(toolset_yaml=toolset)
    assert grant(gardener.toolset, BUILTIN_TOOLS).tools == ()
    assert "no tools" in gardener.warnings[0]


def test_an_unknown_tool_is_dropped_with_a_suggestion(load):
    gardener = load(toolset_yaml="tools:\n  - memory_write\n  - raed_file\n")
    assert gardener.toolset.tools == ("memory_write",)
    assert gardener.warnings[0].endswith(
        "toolset.yaml:3: Unknown tool 'raed_file' is left out. Did you mean read_file?"
    )


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("config_yaml", "name: G\nmemoryScope: per-personalty", r"config.yaml:2: .*Did you mean per-personality\?"),
        ("config_yaml", "name: G\nmemoryScop: per-personality", r"config.yaml:2: .*Did you mean memoryScope\?"),
        ("config_yaml", "name: G\nmemoryScope:", ":2: memoryScope cannot be ''"),
        ("config_yaml", "name: G\nmemoryScope: none", ":2: memoryScope cannot be 'none'"),
        ("config_yaml", "name: G\nmemoryScope = per-personality", ":2: Expected `key: value`"),
        ("config_yaml", "name: G\nmemoryScope: per-personality\nmemory_scope: global", ":3: memoryScope is set twice"),
        ("config_yaml", "name: G\ntools: [read]", ":2: tools belongs in toolset.yaml"),
        ("config_yaml", "name: G\nmodel: Claude Opus", ":2: model must be one word"),
        ("config_yaml", "name: G\nskipDefaultPrompt: ture", ":2: .*true or false"),
        ("config_yaml", "description: G", "needs a name"),
        ("config_yaml", None, "config.yaml: .*needs a name"),
        ("ETHOS_md", None, "ETHOS.md: The file is missing"),
        pytest.param("ETHOS_md", "x" * (256 * 1024 + 1), "ETHOS.md: .*256 KB", id="long identity"),
        ("toolset_yaml", "tools: all\ndisable: [run_shel]", r":2: .*Did you mean run_shell\?"),
        ("toolset_yaml", "tools: all\nask:\n  - grep\n  - wirte_*", ":4: Unknown tool 'wirte_"),
        ("toolset_yaml", "tools: all\ndisabel: [bash]", r":2: .*Did you mean disable\?"),
        ("toolset_yaml", "tools: all\ndisable: {bash: true}", ":2: disable must be a list"),
        ("toolset_yaml", "tools: all\nwrite: flase", ":2: write must be true, false or"),
        ("toolset_yaml", "tools: all\nwrite:", ":2: write must be true, false or"),
        ("toolset_yaml", "tools: all\nwrite: [../*.md]", ":2: .*within the workspace"),
        ("toolset_yaml", "tools: all\nwrite: [/etc/*]", ":2: .*within the workspace"),
        ("toolset_yaml", "tools: all\nsandbox:", ":2: sandbox must be true or false"),
        ("toolset_yaml", "tools: all\ntoolConcurrency: 0", ":2: .*1 or more"),
        ("toolset_yaml", "tools: all\nspawn: [reveiwer]", r":2: .*Did you mean reviewer\?"),
        pytest.param("toolset_yaml", "- grep\n" * 251, "limit of 250 names", id="many tools"),
        ("modes_yaml", "Plan:\n  prompt: x\n  tools: [bash]", "modes.yaml:3: Mode Plan asks for run_shell"),
        ("modes_yaml", "Plan:\n  write: true", ":2: Mode Plan asks for write"),
        ("modes_yaml", "Plan:\n  network: true", ":2: Mode Plan asks for network"),
        ("modes_yaml", "Plan:\n  sandbox: false", ":2: Mode Plan asks for sandbox: false"),
        ("modes_yaml", "Plan:\nwrite: false", ":2: write belongs to a mode"),
        ("modes_yaml", "Plan:\nplan:", ":2: There are two modes"),
        ("modes_yaml", "a/b:", ":1: .*without a slash"),
        ("modes_yaml", "- Plan", ":1: .*needs a name"),
        pytest.param("modes_yaml", "".join(f"m{n}:\n" for n in range(51)), "limit of 50", id="many modes"),
    ],
)
def test_a_mistake_is_an_error_with_its_place(load, file, text, message):
    with pytest.raises(FileError, match=message):
        load(**{file: text})


def test_modes_keep_their_order_and_an_empty_list_of_tools_is_none(load):
    gardener = load(
        toolset_yaml="tools: all",
        modes_yaml="""
            Plan: {tools: [read, write], write: [./docs/*.md, notes/], tool-concurrency: 2}
            On: {ask: all, spawn: [Reviewer, run_tests]}
            Quiet: {tools: }
            Free:
        """,
    )
    plan, on, quiet, free = (replace(mode, source="") for mode in gardener.modes)
    assert plan == Mode("Plan", tools=("read_file", "write_file"), write=("docs/*.md", "notes/**"), tool_concurrency=2)
    assert on == Mode("On", ask=("*",), spawn=("reviewer", "run_tests"))
    assert narrow(grant(gardener.toolset, BUILTIN_TOOLS), quiet).tools == ()
    assert free == Mode("Free")


def test_a_mode_is_found_in_any_case(load):
    assert find_mode(load(), "") == Mode()
    gardener = load(modes_yaml="Plan:\nExecute:")
    assert (find_mode(gardener, "").name, find_mode(gardener, "EXECUTE").name) == ("Plan", "Execute")
    with pytest.raises(UsageError, match=r"Did you mean Execute\?"):
        find_mode(gardener, "exec")


def test_tools_of_a_configured_mcp_server_can_be_named(load, places):
    put(places.home, {"config.yaml": "mcpServers: {github: {command: serve}}"})
    gardener = load(
        toolset_yaml="tools: [GitHub_*, gitlab_*]\nask: ['*_delete', github_repo.drop]",
        modes_yaml="Look: {tools: [github_getIssue]}",
    )
    assert (gardener.toolset.tools, gardener.toolset.ask) == (("github_*",), ("*_delete", "github_repo_drop"))
    assert gardener.modes[0].tools == ("github_getIssue",)
    assert "gitlab_*" in gardener.warnings[0]


def test_a_shell_that_is_read_only_by_default_is_pointed_out(load):
    assert "run_shell is read-only" in advice(load(toolset_yaml="[bash]"))[0]
    assert advice(load(toolset_yaml="tools: [bash]\nwrite: false")) == []
    assert advice(load(toolset_yaml="[bash, edit]")) == []


def test_front_matter_in_the_identity_is_said_to_set_nothing(load):
    assert "sets nothing" in load(ETHOS_md="---\nname: G\ntools: Read\n---\nI garden.").warnings[0]


def test_the_built_ins_are_what_the_manual_says(places):
    library = Library(places)
    found = library.personalities.all()
    assert {id: (one.model, one.memory_scope) for id, one in found.items()} == {
        "coach": ("deep", "global"),
        "default": ("", "global"),
        "engineer": ("balanced", "global"),
        "operator": ("balanced", "per-personality"),
        "researcher": ("deep", "global"),
        "reviewer": ("balanced", "per-personality"),
    }
    rights = {id: grant(one.toolset, BUILTIN_TOOLS) for id, one in found.items()}
    assert set(BUILTIN_TOOLS) - set(rights["default"].tools) == {"spawn"}
    assert {id for id in found if rights[id].write} == {"default", "engineer", "operator"}
    assert {id for id in found if not rights[id].sandbox} == {"operator"}
    assert {id for id in found if "web_fetch" not in rights[id].tools} == {"operator", "reviewer"}
    writes = {mode.name: narrow(rights["engineer"], mode).write for mode in found["engineer"].modes}
    assert list(writes.items()) == [("Execute", True), ("Plan", (("docs/plans/*.md",),))]
    assert not [remark for one in found.values() for remark in (*one.warnings, *advice(one))]
    assert len(found["default"].identity.encode()) < 600
    assert library.problems() == []
