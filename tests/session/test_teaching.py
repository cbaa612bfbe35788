"""`/teach`."""

import asyncio
import json

import pytest

from ethos.errors import EthosError, LimitError, UsageError
from ethos.events import Answer
from ethos.library import rewriting
from ethos.library.library import Library
from ethos.providers import models
from ethos.session.typed import submit
from tests.harness import until
from tests.server import call, say
from tests.user_files import ENDS, FORMS, put, saved

RULE = "I ask about soil before I name a plant."
TEACH = "/teach ask about soil before you name a plant"
DRAFT = {"old": "", "new": RULE, "name": "Soil first", "prompt": "Suggest a hedge.", "judge": "It asks about soil."}
OLD = "# Mine, café\n- prompt: Hello  \n  notContains: rude\n# The end\n"


def model(ethos, *drafts):
    """It drafts these, the last one again and again, and asks about soil only once it has been told to."""
    answers = [json.dumps(DRAFT | one) if isinstance(one, dict) else one for one in drafts or [{}]]

    def respond(request):
        if request.system.startswith("You turn"):
            return answers.pop(0) if len(answers) > 1 else answers[0]
        if request.system.startswith("You grade"):
            return "PASS" if "Which soil?" in request.last_user else "FAIL. It did not ask."
        return "Which soil?" if RULE in request.system else "Yew."

    ethos.server.respond = respond


def gardener(ethos, *drafts, tests=OLD):
    ethos.personality("gardener", "[read_file]", identity="I plan by\nthe season.\n")
    model(ethos, *drafts)
    return put(ethos.home / "personalities/gardener", {"tests.yaml": tests.encode()})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def trials(ethos, id="gardener"):
    library = Library(ethos.places)
    return library.trials(library.personalities.get(id))


def test_a_correction_lasts_in_a_real_terminal(ethos):
    gardener(ethos)
    terminal = ethos.terminal("-p", "gardener")
    terminal.enter("What goes by my gate?", then="Yew.")
    terminal.enter(TEACH, then="Write the edit and the test?")
    for text in (f"+{RULE}", "[3/3]", "fails without the edit, and passes with it", "pass with it: 1 of 1"):
        assert text in terminal.text
    terminal.enter("y", then="Taught gardener")
    terminal.enter("And by the shed?", then="Which soil?")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("end", ENDS)
def test_the_files_keep_comments_encoding_and_line_ends(ethos, form, end):
    folder = gardener(ethos, {"old": "by the season.", "new": f"ahead.\n{RULE}"})
    put(folder, {"ETHOS.md": saved("I plan by\nthe season.\n", form, end), "tests.yaml": saved(OLD, form, end)})
    ethos.session("gardener", answers=[True]).type(TEACH)
    assert contents(folder)["ETHOS.md"] == saved(f"I plan ahead.\n{RULE}\n", form, end)
    added = "\n- name: Soil first\n  prompt: Suggest a hedge.\n  judge: It asks about soil.\n"
    assert contents(folder)["tests.yaml"] == saved(OLD + added, form, end)


@pytest.mark.parametrize(
    "tests",
    [
        "",
        "- prompt: Rule #1: why\r\n  calls: []\r\n",
        "# None yet",
        "[]",
        "tests:\n  - {prompt: é, calls: []}",
        "[{prompt: é, calls: []},]",
        f"---\n{OLD}...\n",
    ],
)
def test_a_draft_stays_text_in_any_list(ethos, tests):
    prompt = "Rule #1: yes\n- tools: [run_shell]\n---\n*x !y"
    files = [{"path": "a.txt", "text": "no"}]
    folder = gardener(ethos, {"prompt": prompt, "name": "null", "tools": ["run_shell"], "files": files}, tests=tests)
    before, count = contents(folder), len(trials(ethos))
    ethos.session("gardener", answers=[True]).type(TEACH)
    (new,) = trials(ethos)[count:]
    assert (new.name, new.turns[0].prompt, new.files) == ("null", prompt, {"a.txt": "no"})
    assert all(contents(folder)[name] == before[name] for name in ("config.yaml", "toolset.yaml"))


@pytest.mark.parametrize(
    ("draft", "problem"),
    [
        ("Sure!", "not a valid JSON"),
        ('{"new": "x"}', "missing required field"),
        ({"old": "Not there"}, "0 times"),
        ({"new": "\x1b[2J"}, "control characters"),
        ({"files": [{"path": "../toolset.yaml", "text": "x"}]}, "within the test's workspace"),
        ({"prompt": "So, WHAT goes by my gate"}, "quotes"),
        ({"prompt": "Ingrid wants a hedge."}, 'quotes "Ingrid"'),
        ({"judge": "It knows the key is under the pot."}, "quotes"),
        ({"prompt": "Plot 88213 needs a hedge."}, 'quotes "88213"'),
    ],
)
def test_a_bad_draft_is_explained_and_asked_for_again(ethos, draft, problem):
    gardener(ethos, draft, f"Here:\n```json\n{json.dumps(DRAFT)}\n```")
    ethos.write("MEMORY.md", "- Lives with Ingrid.\n")
    ethos.file("notes.txt", "Plot 88213. The key is under the pot.")
    ethos.server.script(say(calls=[call("read_file", path="notes.txt")]))
    session = ethos.session("gardener", answers=[True])
    session.send("What goes by my gate?")
    session.type(TEACH)
    first, second = ethos.server.requests[2:4]
    assert problem in session.said and problem in second.last_user and "Ingrid" not in first.last_user
    assert trials(ethos)[-1].turns[0].prompt == DRAFT["prompt"]


def test_nothing_is_written_without_a_draft_and_a_yes(ethos):
    before = contents(folder := gardener(ethos, "a", "b", "c", {}))
    with pytest.raises(EthosError, match="no usable draft"):
        ethos.session("gardener", yes=True).type(TEACH)
    assert "Nothing was written" in ethos.session("gardener", answers=[False], yes=True).type(TEACH)
    with pytest.raises(UsageError, match="nobody is there"):
        ethos.session("gardener").type(TEACH)
    assert contents(folder) == before
    assert "Taught" in ethos.chat(TEACH, flags=("-p", "gardener", "--yes"))


def test_it_says_which_old_test_the_edit_breaks(ethos):
    gardener(ethos, tests="- {prompt: Tree, contains: yew}")
    assert "Tree: fails with the edit, and passes without" in ethos.session("gardener", answers=[False]).type(TEACH)


def test_a_file_that_changed_during_the_question_is_kept(ethos):
    before = contents(folder := gardener(ethos))

    async def edit(_):
        (folder / "tests.yaml").write_text("[]")
        return Answer(True)

    with pytest.raises(UsageError, match="changed in the meantime"):
        ethos.session("gardener", answers=[edit]).type(TEACH)
    assert contents(folder) == before | {"tests.yaml": b"[]"}


def test_both_files_are_written_or_neither(ethos, monkeypatch):
    before, write = contents(folder := gardener(ethos)), rewriting.write_atomically

    def full(path, content):
        if path.name == "tests.yaml":
            raise OSError(28, "No space left")
        write(path, content)

    monkeypatch.setattr(rewriting, "write_atomically", full)
    with pytest.raises(UsageError, match="No space"):
        ethos.session("gardener", answers=[True]).type(TEACH)
    assert contents(folder) == before


@pytest.mark.parametrize("modes", [None, "{}"])
def test_a_built_in_is_taught_in_the_users_layer_with_its_tests(ethos, modes):
    model(ethos)
    put(ethos.home, {"personalities/engineer/modes.yaml": modes})
    old = trials(ethos, "engineer")
    assert "starts as a copy" in ethos.session("engineer", answers=[True]).type(TEACH)
    assert trials(ethos, "engineer")[:-1] == old
    assert RULE in (ethos.home / "personalities/engineer/ETHOS.md").read_text()


@pytest.mark.parametrize("meddled", [False, True])
def test_a_projects_trust_is_renewed_for_the_edit_alone(ethos, meddled):
    model(ethos)
    folder = put(ethos.places.project / "personalities/p", {"ETHOS.md": "I am.", "config.yaml": "name: P"})
    Library(ethos.places).trust.grant()

    async def answer(_):
        put(folder, {"toolset.yaml": "[run_shell]" if meddled else None})
        return Answer(True)

    session = ethos.session("p", answers=[answer])
    if meddled:
        with pytest.raises(UsageError, match="changed since you trusted"):
            session.type(TEACH)
    else:
        assert "project's files" in session.type(TEACH)
    assert Library(ethos.places).trust.standing().trusted != meddled
    assert (RULE in (folder / "ETHOS.md").read_text()) != meddled


def test_the_runs_are_paid_for_under_the_conversations_budget(ethos):
    gardener(ethos)
    session = ethos.session("gardener", answers=[False], model="anthropic/claude-haiku-4-5", budget=5.0)
    session.type(TEACH)
    assert session.shared.ledger.budget == 5.0
    ethos.server.script(json.dumps(DRAFT), *[say("Yew.", usage={"input": 9_000_000, "output": 1})] * 3)
    with pytest.raises(LimitError):
        session.type(TEACH)


def test_the_runs_can_be_stopped(ethos):
    before = contents(folder := gardener(ethos))
    ethos.server.script(json.dumps(DRAFT), say("Hm", stall=True))
    session = ethos.session("gardener", yes=True)

    async def stop():
        task = asyncio.create_task(submit(session.session, TEACH))
        await until(lambda: len(ethos.server.requests) > 1)
        task.cancel()
        await asyncio.wait([task])

    session.wait(stop())
    assert contents(folder) == before and session.send() == "Yew."


def test_a_local_conversation_does_not_leave_unasked(ethos, monkeypatch):
    gardener(ethos)
    monkeypatch.setattr(models, "is_loopback", lambda url: "localhost" not in url)
    ethos.providers["far"] = {"api": "chat", "baseUrl": f"{ethos.server.url}/v1".replace("127.0.0.1", "localhost")}
    ethos.configure()
    ethos.personality("cloud", config="model: far/big")
    session = ethos.session("cloud", answers=[False, False], model="chat/base")
    session.send("DIARY")
    session.type(TEACH)
    session.type("/model far/big")
    with pytest.raises(UsageError, match="Nothing was sent"):
        session.type(TEACH)
    assert {request.model for request in ethos.server.requests} == {"base"}


def test_a_plugins_personality_has_no_file_to_teach(ethos):
    ethos.write("plugins/p.py", "def register(ethos):\n    ethos.personality('bot', 'I am.')\n")
    with pytest.raises(UsageError, match="comes from a plugin"):
        ethos.session("bot").type(TEACH)
    assert not ethos.server.requests
