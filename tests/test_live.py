"""A real conversation with a real model, through `local/` in a real terminal. `make test-live` runs it.

The model is too small to follow an identity, so identities are checked on what Ethos shows and logs.
"""

import json

import pytest

from tests.examples import ROOT

pytestmark = pytest.mark.live
MODEL = ROOT / "build" / "small.gguf"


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
