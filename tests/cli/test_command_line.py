"""The installed command, with nobody at the keyboard."""

import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import pytest

from tests.examples import ROOT
from tests.harness import APIS, COMMAND
from tests.server import Server, call, fail, say


@pytest.mark.parametrize("api", APIS)
def test_run_prints_the_answer_alone_on_standard_output(ethos, api):
    ethos.file("a.txt", "hello\n")
    ethos.server.script(say("Let me look.", calls=[call("read_file", path="a.txt")]), "It says hello.")
    done = ethos.run("run", "--model", f"{api}/m", "What is", "this?", input="PIPED @a.txt\n")
    assert (done.returncode, done.stdout) == (0, "It says hello.\n")
    assert "Let me look." in done.stderr and "read_file a.txt" in done.stderr
    assert ethos.server.requests[0].last_user == "What is this?\n\nPIPED @a.txt\n"


def test_the_first_request_is_small(ethos):
    ethos.session().send("hi")
    assert len(ethos.server.requests[0].tools) == 15 and len(ethos.server.requests[0].raw) < 6000


def test_a_retried_reply_is_printed_once(ethos):
    ethos.server.script(say("Half an ans", cut=True), "A whole answer.")
    done = ethos.run("run", "Hi")
    assert done.stdout == "A whole answer.\n" and "Trying again" in done.stderr


def test_json_is_one_event_a_line(ethos):
    ethos.server.script(say(calls=[call("list_dir")]), say("Empty\x9b.", chunks=1))
    output = ethos.run("run", "--json", "Hi").stdout
    events = [json.loads(line) for line in output.splitlines()]
    assert [event["type"] for event in events] == ["usage", "reply", "call", "result", "text", "usage", "reply", "done"]
    assert events[-1]["text"] == "Empty\x9b." and events[-1]["usage"]["input"] > 0 and output.isascii()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["Hi"], 1, "401"),
        (["--model", "openai/gpt-6-luna", "Hi"], 1, "OPENAI_API_KEY"),
        (["-p", "enginer", "Hi"], 2, "engineer?"),
        (["--model", "antropic/x", "Hi"], 2, "anthropic?"),
        (["--resume", "nothing", "Hi"], 2, "ethos sessions"),
        (["--budget", "nan", "Hi"], 2, "--budget"),
        (["--budget", "five", "Hi"], 2, "'five' is not a number of dollars"),
        (["--budget", "$0", "Hi"], 3, "budget"),
        ([], 2, "no prompt"),
        (["--budget", "0", "Hi"], 3, "budget"),
    ],
)
def test_a_failure_has_its_exit_code_and_names_the_cause(ethos, arguments, code, words):
    ethos.server.script(fail(401))
    done = ethos.run("run", *arguments)
    assert (done.returncode, done.stdout) == (code, "") and words in done.stderr


@pytest.mark.parametrize("command", [["run", "Hi"], ["chat"]])
def test_an_interrupt_exits_130(ethos, command):
    ethos.server.script(say("Thinking", stall=True))
    pipe = subprocess.PIPE
    with subprocess.Popen([COMMAND, *command], stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdin.write(b"Hi\n")
        process.stdin.flush() if command == ["chat"] else process.stdin.close()
        while not ethos.server.requests and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130 and b"Traceback" not in process.stderr.read()


def test_a_piped_chat_answers_each_line_as_it_comes_and_survives_a_failure(ethos):
    ethos.server.script(fail(401), "Second answer.")
    with subprocess.Popen([COMMAND], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for line, expected in ((b"FIRST \xff\r\n", b"401"), (b"again\n", b"Second answer.")):
            process.stdin.write(line)
            process.stdin.flush()
            assert expected in process.stdout.readline()
        process.stdin.close()
        assert process.wait(20) == 0
    assert b"FIRST" in ethos.server.requests[-1].raw


def test_attachments_and_shell_output_reach_the_model(ethos):
    ethos.file("a b.txt", "FILE-TEXT")
    shown = ethos.chat("!echo SHELL-$((1+1))", '/etc/hosts and @"a b.txt", says @nobody', f"@{ethos.home}/config.yaml")
    (request,) = ethos.server.requests
    assert "SHELL-2" in shown and "SHELL-2" in request.last_user and "FILE-TEXT" in request.last_user
    assert "cannot be attached" in shown


def test_with_nothing_set_up_a_running_ollama_is_used_or_the_choices_are_named(ethos, monkeypatch):
    (ethos.home / "config.yaml").unlink()
    monkeypatch.setenv("OLLAMA_HOST", ethos.server.url)
    done = ethos.run("run", "Hi")
    assert done.returncode == 2 and "ANTHROPIC_API_KEY" in done.stderr and "local/" in done.stderr
    ethos.server.pages |= {"/api/tags": {"models": [{"name": "qwen"}]}, "/api/show": {"capabilities": ["tools"]}}
    assert ethos.run("run", "Hi").stdout == "ok\n" and ethos.server.requests[-1].model == "qwen"


def test_show_prints_exactly_what_the_model_gets(ethos):
    ethos.write("MEMORY.md", "- A note.\n")
    shown = json.loads(ethos.run("personality", "show", "engineer/Plan", "--json").stdout)
    ethos.session("engineer/Plan").send()
    request = ethos.server.requests[0]
    assert (shown["system"], shown["tools"], shown["model"]) == (request.system, request.tools, "chat/base")
    assert shown["notice"] in request.last_user and shown["memoryFile"] == str(ethos.home / "MEMORY.md")
    assert "engineer/ETHOS.md ──\n# Engineer" in ethos.run("personality", "show", "engineer").stdout


def test_new_edit_check_and_list(ethos, monkeypatch):
    assert ethos.run("personality", "new", "poet").returncode == 0
    monkeypatch.setenv("EDITOR", "sh -c 'echo I rhyme. > \"$0\"'")
    assert ethos.run("personality", "edit", "poet").returncode == 0
    assert (ethos.home / "personalities/poet/ETHOS.md").read_text() == "I rhyme.\n"
    assert ethos.run("personality", "check").returncode == 0

    ethos.write("personalities/poet/config.yaml", "name: Poet\nmemoryScop: global")
    checked = ethos.run("personality", "check")
    assert checked.returncode == 2 and "config.yaml:2" in checked.stdout and "engineer: ok" in checked.stdout
    listed = {row["id"]: row for row in json.loads(ethos.run("personality", "list", "--json").stdout)}
    assert len(listed) == 7 and "memoryScope" in listed["poet"]["error"]


def test_doctor_reports_the_model_the_sandbox_and_broken_files(ethos):
    done = ethos.run("doctor")
    assert done.returncode == 0 and all(words in done.stdout for words in ("chat/base", "It answers", "Sandbox:"))
    ethos.personality("odd", config="model: antropic/x")
    ethos.write("scene.d/bad.yaml", "tols: all")
    with Server() as gone:
        ethos.providers["chat"]["baseUrl"] = gone.url
    ethos.configure()
    done = ethos.run("doctor")
    assert done.returncode == 1 and all(words in done.stdout for words in ("No answer", "bad.yaml:1", "antropic"))


@pytest.mark.parametrize(
    ("arguments", "absent"), [(["--help"], "yaml"), (["personality", "list"], "asyncio"), (["chat"], "httpx2")]
)
def test_a_command_imports_only_what_it_needs(ethos, arguments, absent):
    imported = ethos.run(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "click" in imported and not {absent, "anthropic", "openai", "prompt_toolkit", "mcp"} & set(imported)


def test_a_wheel_runs_with_its_built_ins(ethos, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site := tmp_path.resolve() / "site")
    show = [sys.executable, "-m", "ethos", "personality", "show", "reviewer", "--scene", "Orchestrator"]
    shown = subprocess.run(show, cwd=site, capture_output=True, text=True, check=True).stdout
    assert str(site / "ethos/builtin/personalities/reviewer/ETHOS.md") in shown and (site / "ethos/py.typed").exists()


def test_what_a_plugin_prints_stays_out_of_the_answer(ethos):
    ethos.write(
        "plugins/p.py",
        "print('LOADING')\ndef register(ethos):\n  @ethos.tool(writes=False)\n  def noisy(): print('NOISE')",
    )
    ethos.server.script(say(calls=[call("noisy")]))
    done = ethos.run("-p", "default", "run", "Hi")
    assert done.stdout == "ok\n" and "LOADING" in done.stderr and "NOISE" in done.stderr


@pytest.mark.parametrize(
    ("command", "code"), [("run Hi >&-", 0), ("chat <&-", 0), ("run Hi 1</dev/null </dev/null", 1)]
)
def test_a_stream_that_cannot_be_used_gives_no_traceback(ethos, command, code):
    done = subprocess.run(["sh", "-c", f'"$0" {command}', COMMAND], input="", capture_output=True, text=True)
    assert done.returncode == code and "Error" not in done.stderr


def test_a_locale_that_lacks_a_character_gets_a_question_mark(ethos):
    ethos.server.script("Zoë")
    assert ethos.run("run", "Hi", env={**os.environ, "PYTHONIOENCODING": "ascii"}).stdout == "Zo?\n"


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        ("help", 0, "Commands:"),
        ("help run", 0, "--max-steps"),
        ("list", 2, "ethos personality list"),
        ("personality create chef", 2, "Did you mean 'new'?"),
        ("run -y hi", 0, "ok"),
    ],
)
def test_a_newcomers_guess_works_or_names_the_command(ethos, words, code, said):
    done = ethos.run(*words.split())
    assert done.returncode == code and said in done.stdout + done.stderr
