"""Slash commands: their declared arguments, and which of them a script may run."""

import json

import pytest

from ethos.errors import UsageError
from ethos.session.commands.catalogue import BUILTIN
from ethos.session.typed import completions
from tests.conversations import PLANNER
from tests.server import fail

PLUGIN = """
def register(ethos):
    @ethos.command("echo")
    def echo(context, arguments):
        context.print(f"[{arguments}]")

    @ethos.command("hand")
    def hand(context, arguments):
        context.spawn("coach", arguments)
"""


def state(session):
    return list(session.log.live), session.log.id, session.role, session.ended, len(session.jobs)


@pytest.mark.parametrize("name", BUILTIN)
def test_help_only_helps(ethos, name):
    session = ethos.session("engineer")
    session.send()
    before = state(session)
    for line in (f"/{name} --help", f"/{name.upper()} -h", f"/help {name}", f"/help /{name}"):
        assert [row.split("  ")[0] for row in session.type(line).split("\n")] == [one.usage for one in BUILTIN[name]]
    assert state(session) == before and len(ethos.server.requests) == 1


@pytest.mark.parametrize(
    "line",
    [
        *(f"/{name} --force" for name in BUILTIN if name not in ("compact", "init")),
        *("/exit now", "/quit now", "/new coach", "/memory edit now", "/tools all", "/help undo new"),
        *("/personality list --fresh", "/personality --fresh", "/personality coach --frsh", "/personality list all"),
        *("/jobs wait 1", "/jobs stop", "/jobs 1 2", "/spawn", "/spawn coach", "/panel coach, reviewer", "/panel ,"),
    ],
)
def test_no_argument_is_ignored(ethos, line):
    session = ethos.session("engineer")
    session.send()
    before = state(session)
    with pytest.raises(UsageError):
        session.type(line)
    assert state(session) == before


def test_an_error_shows_how_the_command_is_used(ethos):
    shown = ethos.chat("/new now", "/jobs stop", "/spawn coach")
    assert shown.splitlines() == [
        "/new does not take 'now'. Use /new.",
        "/jobs needs N. Use /jobs stop N.",
        "/spawn needs TASK. Use /spawn ID TASK.",
    ]


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("/per", ["/personality"]),
        ("/personality l", ["list"]),
        ("/personality engineer/", ["engineer/Execute", "engineer/Plan"]),
        ("/personality coach --", ["--fresh"]),
        ("/panel coach,rev", ["reviewer"]),
        ("/spawn coach rev", []),
        ("/jobs ", ["show", "stop", "wait"]),
        ("/memory ", ["edit"]),
        ("/mode e", ["Execute"]),
        ("/help und", ["undo"]),
        ("/nothing ", []),
    ],
)
def test_completion_reads_the_same_declaration(ethos, line, offered):
    session = ethos.session("engineer")
    assert [one.text for one in session.wait(completions(session.session, line))] == offered


def test_run_takes_a_file_command(ethos):
    ethos.write("commands/audit.md", "---\npersonality: reviewer\n---\nAudit $ARGUMENTS.")
    ethos.file("a.txt", "ATTACHED"), ethos.file("b.txt", "PRIVATE")
    done = ethos.run("run", "/audit", "@a.txt", input="And @b.txt")
    [request] = ethos.server.requests
    assert done.stdout == "ok\n" and "# Reviewer" in request.system
    assert request.last_user.endswith("Audit @a.txt.\n\nAnd @b.txt")
    assert b"ATTACHED" in request.raw and b"PRIVATE" not in request.raw


def test_run_waits_for_a_background_command_and_passes_on_its_failure(ethos):
    ethos.write("commands/later.md", "---\nbackground: true\n---\nThink.")
    ethos.server.script("Thought.", "Again.", fail(401))
    assert ethos.run("run", "/later").stdout == "Thought.\n"
    assert json.loads(ethos.run("run", "--json", "/later").stdout.splitlines()[-1])["text"] == "Again."
    done = ethos.run("run", "/later")
    assert (done.returncode, done.stdout) == (1, "") and "401" in done.stderr


def test_run_takes_a_plugin_command_and_its_piped_text_attaches_nothing(ethos):
    ethos.write("plugins/p.py", PLUGIN)
    ethos.file("b.txt", "PRIVATE")
    assert ethos.run("run", "/echo a b").stdout == "[a b]\n" and not ethos.server.requests
    assert ethos.run("run", "/hand this", input="@b.txt").stdout == "ok\n"
    assert ethos.server.requests[0].last_user.endswith("this\n\n@b.txt")
    assert b"PRIVATE" not in ethos.server.requests[0].raw


def test_a_plugins_job_gets_the_files_that_its_task_names_but_no_private_one(ethos):
    ethos.write("plugins/p.py", PLUGIN)
    ethos.file("b.txt", "NAMED")
    done = ethos.run("run", "/hand @b.txt @gone.txt")
    assert b"NAMED" in ethos.server.requests[0].raw and "@gone.txt is not attached" in done.stderr
    done = ethos.run("run", f"/hand @{ethos.places.home / 'config.yaml'}")
    assert done.returncode == 2 and "is private" in done.stderr and len(ethos.server.requests) == 1


@pytest.mark.parametrize(
    ("flag", "command", "ran_as"),
    [
        ("coach", "planner", None),
        ("planner/Plan", "planner/Execute", None),
        ("planner/Execute", "Planner", "Execute"),
        ("planner", "planner/Execute", "Execute"),
        ("planner/Execute", "", "Execute"),
    ],
)
@pytest.mark.parametrize("background", ["true", "false"])
def test_a_command_never_strays_from_the_personality_that_a_script_chose(ethos, flag, command, ran_as, background):
    ethos.personality("planner", "[write_file]", modes=PLANNER)
    ethos.write("commands/go.md", f"---\npersonality: {command}\nbackground: {background}\n---\nGo.")
    done = ethos.run("run", "-p", flag, "/go")
    if ran_as:
        assert done.returncode == 0 and f"Mode: {ran_as}." in ethos.server.requests[0].last_user
    else:
        assert done.returncode == 2 and "-p says" in done.stderr and not ethos.server.requests


def test_nor_does_a_plugin(ethos):
    ethos.write("plugins/p.py", PLUGIN)
    assert ethos.run("run", "-p", "reviewer", "/hand it").returncode == 2 and not ethos.server.requests


@pytest.mark.parametrize(
    ("prompt", "piped"),
    [
        ("/undo", ""),
        ("/personality coach", ""),
        ("/quit", ""),
        ("!touch ran", ""),
        ("/unknown x", ""),
        ("", "/audit x"),
    ],
)
def test_all_else_is_plain_text_to_run(ethos, prompt, piped):
    for name in ("audit", "undo"):
        ethos.write(f"commands/{name}.md", "The command ran.")
    assert ethos.run("run", prompt, input=piped).stdout == "ok\n"
    assert ethos.server.requests[0].last_user == (prompt or piped) and not (ethos.workspace / "ran").exists()


@pytest.mark.parametrize("header", ["personality: poet", "personality: poet\nbackground: true", "background: true"])
def test_a_script_keeps_the_model_that_it_named(ethos, header):
    ethos.personality("poet", config="model: chat/own")
    ethos.write("commands/go.md", f"---\n{header}\n---\nGo.")
    ethos.run("run", "-p", "poet", "--model", "chat/flag", "/go"), ethos.run("run", "--model", "chat/flag", "/go")
    assert [request.model for request in ethos.server.requests] == ["flag", "flag"]
