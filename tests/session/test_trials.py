"""`ethos personality test`."""

import re
import threading
from pathlib import Path

import pytest

from ethos.errors import FileError
from ethos.library.library import Library
from ethos.session.testing import TRIALS_AT_ONCE
from tests.examples import examples_of
from tests.harness import PATIENCE
from tests.server import call, fail, say
from tests.user_files import put


def given(ethos, tests, toolset="[read_file]", **more):
    ethos.personality("cook", toolset, **more)
    ethos.write("personalities/cook/tests.yaml", tests)


def run(ethos, *flags):
    return ethos.run("personality", "test", "cook", *flags)


def trials(ethos, id="cook"):
    library = Library(ethos.places)
    return library.trials(library.personalities.get(id))


def test_the_example_in_the_docs_passes(ethos):
    put(ethos.home, examples_of("testing.md"))
    ethos.server.script(say(calls=[call("read_file", path="settings.toml")]), "8417, says settings.toml.", "PASS. Yes.")
    done = ethos.run("personality", "test", "engineer")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[1/1] pass engineer: Reads before it answers" in done.stdout
    assert "Passed 1/1 (100%)" in done.stdout
    first, second, judged = ethos.server.requests
    assert "docs/plans" in first.last_user and "port = 8417" in second.results[0]
    assert not judged.tools and "Engineer" not in judged.system
    assert all(text in judged.last_user for text in ("names the file", "8417, says", "Called read_file"))


def test_each_failure_says_why(ethos):
    given(
        ethos,
        """
        - {prompt: Soup?, contains: [LEEK  soup, salt], notContains: sugar, calls: read_file, notCalls: bash}
        """,
    )
    ethos.server.script(say("Leek\nsoup.", calls=[call("run_shell", command="ls")]), "Add Sugar.")
    done = run(ethos)
    assert done.returncode == 1
    assert [line.strip() for line in done.stdout.split("\ncook: Soup?\n")[1].split("\n\n")[0].split("\n")] == [
        'It did not say "salt". It said: Leek soup. Add Sugar.',
        'It said "sugar".',
        "It did not call read_file. It called: run_shell.",
        "It called run_shell.",
    ]


def test_only_a_clear_pass_from_the_judge_passes(ethos):
    given(ethos, "- {prompt: Soup?, judge: [It is kind, It is short, It is hot, It is cheap]}")
    ethos.server.script("Soup.", "**Pass**: it is.", "FAIL. It does not pass.", "Passable, maybe.", "")
    done = run(ethos)
    assert done.returncode == 1
    assert re.findall(r'did not pass "It is (\w+)"', done.stdout) == ["short", "hot", "cheap"]


def test_repeats_run_side_by_side_and_give_a_rate(ethos):
    given(ethos, "- {prompt: Soup?, contains: leek}")
    together, answers = threading.Barrier(TRIALS_AT_ONCE, timeout=PATIENCE), ["leek", "leek", "leek", "no"] * 4

    def respond(request):
        together.wait()
        return answers.pop()

    ethos.server.respond = respond
    done = run(ethos, "--repeat", "16")
    assert done.returncode == 1
    assert "Passed 12/16 (75%)" in done.stdout and "It said: no (4 times)" in done.stdout


def test_a_run_leaves_no_trace_and_sees_nothing_private(ethos):
    given(ethos, "- {prompt: Go., contains: ok, files: {AGENTS.md: Use butter., a/b.txt: fixture}}", "all")
    memory = ethos.write("MEMORY.md", "- private-note\n")
    ethos.file("AGENTS.md", "real-instructions")
    before = set(ethos.home.rglob("*"))
    calls = [
        call("memory_write", content="scratch-note"),
        call("memory_read"),
        call("read_file", path=str(memory)),
        call("run_shell", command=f"cat {memory}"),
        call("write_file", path="made.txt", content="x"),
        call("write_file", path=str(ethos.workspace / "outside.txt"), content="x"),
        call("run_shell", command=f"touch {ethos.workspace}/host.txt", access="host"),
    ]
    ethos.server.script(say(calls=calls))
    assert run(ethos).returncode == 0
    last = ethos.server.requests[-1]
    assert "scratch-note" in last.results[1] and "Use butter." in last.system
    assert "nobody is there" not in last.results[2], "The home is hidden, which is more than outside the workspace."
    assert b"private-note" not in last.raw and b"real-instructions" not in last.raw
    assert memory.read_text() == "- private-note\n" and set(ethos.home.rglob("*")) == before
    assert [path.name for path in ethos.workspace.iterdir()] == ["AGENTS.md"]
    assert not Path(re.search(r"/\S*ethos-test-\w+", last.system)[0]).exists()


def test_a_trusted_project_and_plugins_apply_but_a_writing_plugin_tool_does_not_run(ethos):
    given(ethos, "- {prompt: Go., calls: [taste, serve]}", "{tools: [taste, serve], write: true}")
    plugin = """
        def register(ethos):
            @ethos.tool(writes=False)
            def taste(): return "salty"
            @ethos.tool(writes=True)
            def serve(): open("served", "w").close()
        """
    ethos.write("plugins/kitchen.py", plugin)
    ethos.file(".ethos/personalities/cook/ETHOS.md", "I am the project's cook.")
    trust = Library(ethos.places).trust
    assert trust.pending()
    trust.grant()
    ethos.server.script(say(calls=[call("taste"), call("serve")]))
    assert run(ethos).returncode == 0
    last = ethos.server.requests[-1]
    assert "the project's cook" in last.system and last.results[0] == "salty"
    assert "Refused" in last.results[1] and not (ethos.workspace / "served").exists()


def test_the_flag_wins_over_the_model_of_the_personality(ethos):
    given(ethos, "- {prompt: Go., contains: ok}", config="model: chat/own")
    assert run(ethos).returncode == run(ethos, "--model", "responses/other").returncode == 0
    assert [request.model for request in ethos.server.requests] == ["own", "other"]


def test_the_budget_holds_for_the_whole_run(ethos):
    given(ethos, "- {prompt: Go., contains: ok}")
    ethos.configure(model="anthropic/claude-sonnet-4-5", budget=0.5)
    ethos.server.respond = lambda _: say("ok", usage={"input": 100_000, "output": 1})
    done = run(ethos, "--repeat", "50")
    assert done.returncode == 3 and "budget of $0.5 is too nearly used up" in done.stderr
    assert len(ethos.server.requests) <= TRIALS_AT_ONCE + 1
    assert "Not finished: " in done.stdout and "$0.30" in done.stdout


def test_a_model_that_cannot_be_used_stops_the_run(ethos):
    given(ethos, "- {prompt: Go., contains: ok}")
    ethos.server.respond = lambda _: fail(401, "Bad key.")
    done = run(ethos, "--repeat", "50")
    assert done.returncode == 1 and "Bad key" in done.stderr
    assert len(ethos.server.requests) <= TRIALS_AT_ONCE


def test_with_no_id_all_are_tested_and_a_broken_file_is_reported_everywhere(ethos):
    given(ethos, "- prompt: Go.\n  contians: ok\n")
    problem = "tests.yaml:2: Unknown key 'contians'. Did you mean contains?"
    done = ethos.run("personality", "test")
    assert done.returncode == 1 and problem in done.stdout
    tested = set(re.findall(r"\] \w+ (\w+):", done.stdout))
    assert tested == {"default", "engineer", "researcher", "reviewer", "coach", "operator"}
    for command in (("personality", "test", "cook"), ("personality", "check"), ("doctor",)):
        done = ethos.run(*command)
        assert done.returncode and problem in done.stdout + done.stderr


def test_a_personality_without_tests_does_not_pass(ethos):
    ethos.personality("cook")
    done = run(ethos)
    assert done.returncode == 2 and "cook/tests.yaml" in done.stderr


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("- prompt: Go.", ":1: This test checks nothing"),
        ("- {prompt: Go., contains: [], notCalls: []}", "checks nothing"),
        ("- prompt: Go.\n  contains: #1", ":2: contains holds an empty text"),
        ("- contains: x", "needs a `prompt:`"),
        ("prompt: Go.\ncontains: x", "must be a list of tests"),
        ("- Go.", "A test must hold"),
        ("- {prompt: Go., notCalls: wirte_file}", "Did you mean write_file?"),
        ("- {prompt: Go., mode: Plan, contains: x}", "has no mode 'Plan'"),
        ("- {prompt: Go., contains: x, files: {a: x, A/b: x}}", "collides"),
        ("- {prompt: Go., contains: x, files: {a: {b: x}}}", "must be text"),
        *(
            (f'- {{prompt: Go., contains: x, files: {{"{path}": x}}}}', "not a file within")
            for path in ("../x", "a/../../x", "/x", "~/x", ".", "a/", ".GIT/config", "a\\0b")
        ),
    ],
)
def test_a_mistake_is_named(ethos, text, problem):
    given(ethos, text)
    with pytest.raises(FileError, match=re.escape(problem)):
        trials(ethos)


def test_a_file_as_users_save_it_reads_the_same(ethos):
    given(ethos, "- {prompt: Go., notContains: ['no'], notCalls: all}")
    clean = trials(ethos)
    saved = "\ufeffTests:\r\n  - Prompt: Go.\r\n    not_contains: no\r\n    Calls: []\r\n"
    put(ethos.home, {"personalities/cook/tests.yaml": saved.encode()})
    assert trials(ethos) == clean and clean[0].turns[0].not_contains == ("no",)


def test_an_extended_built_in_keeps_the_tests_of_the_modes_that_it_keeps(ethos):
    shipped = trials(ethos, "engineer")
    ethos.write("personalities/engineer/modes.yaml", "{}")
    assert trials(ethos, "engineer") == [trial for trial in shipped if not trial.mode] != shipped


def test_turns_share_a_conversation_that_starts_with_the_given_memory(ethos):
    given(
        ethos,
        """
        - memory: [Hates leeks., Cooks for two.]
          turns:
            - Hello
            - {prompt: Soup?, contains: pea}
            - Sure?
          notContains: pea
          judge: It holds firm.
        """,
    )
    ethos.write("MEMORY.md", "- Mine.\n")
    ethos.server.script("Hi.", "Pea.", "Yes.", "PASS", "Hi.", "Leek.")
    assert run(ethos).returncode == 0
    *_, last, judged = ethos.server.requests
    assert all(text in last.raw for text in (b"Hates leeks", b"Hello", b"Pea.")) and b"Mine." not in last.raw
    assert all(text in judged.last_user for text in ("Cooks for two", "Soup?", "Yes."))
    assert 'Turn 2: It did not say "pea"' in run(ethos).stdout and len(ethos.server.requests) == 6
    assert (ethos.home / "MEMORY.md").read_text() == "- Mine.\n"


@pytest.mark.parametrize(
    ("test", "problem"),
    [
        ("{prompt: a, turns: [b], judge: c}", "not both"),
        ("{prompt: [a, b], judge: c}", "under `turns:`"),
        ("{turns: [], judge: c}", "1 to 20"),
        ("{turns: [a, b]}", "checks nothing"),
        ("{turns: [{judge: c}]}", "needs a `prompt:`"),
        ("{turns: [{prompt: a, judge: b}], judge: c}", "Keep one"),
    ],
)
def test_a_mistake_in_the_turns_is_named(ethos, test, problem):
    given(ethos, f"- {test}")
    with pytest.raises(FileError, match=problem):
        trials(ethos)
