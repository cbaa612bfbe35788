"""Real conversations with real models: through `local/`, llama-server and Ollama. `make test-live` runs it.

The model is too small to follow an identity, so identities are checked on what Ethos shows and logs.
"""

import json
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

from tests.examples import ROOT
from tests.harness import PATIENCE

pytestmark = pytest.mark.live
MODEL = ROOT / "build" / "small.gguf"
PLAIN = ROOT / "build" / "smollm2-360M.gguf"  # With its own template, which has no tools.
LLAMA, OLLAMA = ROOT / "build/llama.cpp/bin/llama-server", ROOT / "build/ollama/bin/ollama"


@pytest.fixture(autouse=True)
def small_model(ethos):
    assert MODEL.is_file(), "Run `make test-live`, which builds the model."
    ethos.write("config.yaml", f"model: local/{MODEL}")


def test_a_conversation_with_a_tool_call_a_switch_and_a_live_edit(ethos):
    ethos.file("notes.txt", "Water the ferns.\n")
    ethos.personality("pirate", config="memoryScope: per-personality", identity="I am a pirate.")
    terminal = ethos.terminal()

    def logged(kind):
        lines = [line for path in ethos.home.glob("sessions/*.jsonl") for line in path.read_text().split("\n")[:-1]]
        return [entry for entry in map(json.loads, lines) if entry["type"] == kind]

    def ask(text, label, replies=1):
        expected = len(logged("reply")) + replies
        terminal.enter(text)
        terminal.wait_for(lambda: len(logged("reply")) >= expected)
        terminal.wait_for_prompt(label)
        return terminal.text.rpartition(text)[2]

    assert "Paris" in ask("What is the capital of France?", "default")

    shown = ask("Read the file notes.txt", "default", replies=2)
    assert "· read_file notes.txt" in shown and "Water the ferns" in shown
    assert ["Water the ferns." in result["text"] for result in logged("result")] == [True]

    terminal.enter("/personality pirate")
    terminal.wait_for_prompt("pirate")
    assert "Madrid" in ask("What is the capital of Spain?", "pirate")

    ethos.write("personalities/pirate/ETHOS.md", "I am a pirate. " + "I love the sea. " * 100)
    assert "Reloaded pirate/ETHOS.md." in ask("What is the capital of Japan?", "pirate")

    # The server's own count of tokens shows that the tools went with the switch, and that the edit reached it.
    *_, with_tools, switched, edited = spent = logged("spent")
    assert [entry["personality"] for entry in spent] == ["default"] * 3 + ["pirate"] * 2
    assert switched["usage"]["input"] < with_tools["usage"]["input"]
    assert edited["usage"]["input"] > switched["usage"]["input"] + 400
    terminal.enter("/exit")
    assert terminal.exit_code() == 0


def test_the_answer_streams(ethos):
    done = ethos.run("run", "--json", "What is the capital of France?")
    *events, last = map(json.loads, done.stdout.splitlines())
    pieces = [event["text"] for event in events if event["type"] == "text"]
    assert len(pieces) > 1 and "".join(pieces).strip() == last["text"] and "Paris" in last["text"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serve(ethos, port, page, *command, env=None):
    server = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    ethos.callback(server.wait)
    ethos.callback(server.terminate)
    for _ in range(PATIENCE * 10):
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}{page}"):
            return
        time.sleep(0.1)
    pytest.fail(f"{command[0]} did not start.")


def reads_a_file_and_goes_on(ethos, tools, question="What does notes.txt say?"):
    ethos.file("notes.txt", "Water the ferns.\n")
    ethos.personality("reader", "[read_file]", identity="I am a helpful assistant.")
    done = ethos.run("run", "--json", "-p", "reader", question)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and events[-1]["text"], done.stdout
    assert "Water the ferns." in next(event["text"] for event in events if event["type"] == "result")
    again = ethos.run("run", "--continue", "What is the capital of France?")
    assert again.returncode == 0 and again.stdout.strip(), again.stderr
    assert tools in ethos.run("doctor").stdout


@pytest.mark.parametrize(("api", "path"), [("chat", "/v1"), ("responses", "/v1"), ("anthropic", "")])
def test_llama_server_with_a_template_that_has_tools(ethos, api, path):
    serve(ethos, port := free_port(), "/health", LLAMA, "-m", MODEL, "--port", str(port), "--jinja", "-n", "200")
    ethos.configure(model="own/m", providers={"own": {"api": api, "baseUrl": f"http://127.0.0.1:{port}{path}"}})
    reads_a_file_and_goes_on(ethos, "Tools: its own", "Read the file notes.txt")


def test_llama_server_with_a_template_that_has_none(ethos):
    serve(ethos, port := free_port(), "/health", LLAMA, "-m", PLAIN, "--port", str(port), "--jinja", "-n", "200")
    ethos.configure(model="own/m", providers={"own": {"baseUrl": f"http://127.0.0.1:{port}/v1"}})
    reads_a_file_and_goes_on(ethos, "Tools: described in its prompt")


def test_ollama_with_a_model_that_has_no_tools(ethos, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{(port := free_port())}")
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("OLLAMA_NO_CLOUD", "1")
    serve(ethos, port, "/api/version", OLLAMA, "serve")
    (recipe := tmp_path / "Modelfile").write_text(f"FROM {PLAIN}\nPARAMETER top_k 1\n")
    subprocess.run([OLLAMA, "create", "plain", "-f", recipe], check=True, capture_output=True)
    (ethos.home / "config.yaml").unlink()  # Ethos finds it by itself.
    reads_a_file_and_goes_on(ethos, "Tools: described in its prompt")


@pytest.mark.parametrize(
    ("model", "question"),
    [(MODEL, "Read the file notes.txt"), (PLAIN, "What does notes.txt say?")],
    ids=["own_tools", "prompted_tools"],
)
def test_a_schema_holds_the_answer_after_a_tool_call(ethos, model, question):
    ethos.file("notes.txt", "Water the ferns.\n")
    ethos.personality("reader", "[read_file]", identity="I am a helpful assistant.")
    task = {"task": {"type": "string", "maxLength": 60}}
    schema = {"type": "object", "properties": task, "required": ["task"], "additionalProperties": False}
    flags = "-p", "reader", "--model", f"local/{model}", "--schema", str(ethos.file("s.json", json.dumps(schema)))
    done = ethos.run("run", *flags, question)
    assert done.returncode == 0 and list(json.loads(done.stdout)) == ["task"], done.stderr
    assert "· read_file notes.txt" in done.stderr
