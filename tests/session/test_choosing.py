"""Finding one's way to a model."""

import pytest
import yaml

from ethos.events import Answer
from ethos.session.choosing import doubts
from tests.server import fail


@pytest.fixture(autouse=True)
def no_other_servers(ethos, monkeypatch):
    for name in ("OLLAMA_HOST", "LMSTUDIO_BASE_URL"):
        monkeypatch.setenv(name, f"{ethos.server.url}/absent")


def test_the_picker_has_the_models_of_each_provider_that_is_set_up(ethos):
    ethos.server.pages["/v1/models"] = {"data": [{"id": "big"}, {"id": "text-embedding-9"}]}
    providers = {"chat": ethos.providers["chat"], "broken": {"baseUrl": f"{ethos.server.url}/v2"}}
    providers["keyless"] = {"baseUrl": f"{ethos.server.url}/v1", "apiKeyEnv": "NOT_SET"}
    ethos.configure(providers=providers, models={"mine": "chat/tuned"})
    session = ethos.session(answers=[Answer(True, "chat/big")])
    session.type("/model")
    assert [choice.value for choice in session.asked[0].choices] == [
        "chat/base", "mine", "deep", "balanced", "fast", "chat/big",
    ]  # fmt: skip
    assert session.role.model.id == "chat/big" and session.said.count("broken answered 404") == 1
    assert "keyless needs a key: set NOT_SET." in session.said and "keyless/" not in session.said
    assert "Check the base URL and api of broken" in session.said and "in its place" not in session.said


def test_letters_filter_the_picker_at_a_terminal(ethos):
    ethos.server.pages["/v1/models"] = {"data": [{"id": f"model-{n}"} for n in range(400)]}
    terminal = ethos.terminal(columns=80, rows=24)
    terminal.enter("/model", then="chat/model-0")
    terminal.enter("chat/model-377", then="Now default · chat/model-377")


def test_with_nobody_to_ask_no_server_is_asked(ethos):
    assert "The model is chat/base." in ethos.chat("/model") and not ethos.server.lookups


def test_a_key_is_saved_only_once_it_works(ethos):
    (ethos.home / "config.yaml").unlink()
    ethos.server.script(fail(401, "invalid x-api-key"))
    terminal = ethos.terminal(ready="Enter a key for anthropic", env={"ANTHROPIC_BASE_URL": ethos.server.url})
    terminal.enter("anthropic", then="Key for anthropic")
    terminal.enter("“sk-ant-right-key”", then="no key has, so it was not saved")
    terminal.enter("sk-ant-wrong-key", then="refused that key (invalid x-api-key)")
    assert not (ethos.home / "config.yaml").exists()
    terminal.enter("sk-ant-right-key")
    terminal.wait_for_prompt()
    assert "sk-ant-right-key" in (ethos.home / "config.yaml").read_text()


def test_doctor_sends_what_a_turn_would(ethos):
    assert "Tools: its own." in ethos.run("doctor").stdout
    ethos.run("run", "Say ok.")
    trial, real = ethos.server.requests
    assert trial.body == real.body


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("claude-sonet-5-6", "claude-sonnet-5-6"),
        ("cluade-opus-4-7@high", "claude-opus-4-7"),
        ("anthropic/claude-opus-4.7", "claude-opus-4-7"),
        ("balnced", "balanced"),
        ("fsat", "fast"),
        ("openai/luna", "gpt-6-luna"),
        ("openai/gpt-6.2", "gpt-6.2-sol"),
        ("openai/claude-opus-4-7", "anthropic/claude-opus-4-7"),
        ("openai/gemini-3.8-flash", "gemini/gemini-3.8-flash"),
        ("mistral/mistral-larg-latest", "mistral-large-latest"),
        *((fine, "") for fine in ("openrouter/openai/gpt-6.2-sol", "claude-sonnet-4-20250514")),
        ("deepseek/deepseek-flsh", "deepseek-flash"),
        ("openrouter/anthropic/claude-sonnet-5-6", "anthropic/claude-sonnet-5.6"),
        *((fine, "") for fine in ("", "deep@low", "claude-opus-4-7", "gpt-6.2-sol", "claude-haiku-4-5-20251001")),
        *((fine, "") for fine in ("qwen3.5", "ollama/llama3.2:3b", "chat/gpt-oss-20b", "mistral/mistral-large-latest")),
        *((fine, "") for fine in ("groq/openai/gpt-oss-120b", "openrouter/anthropic/claude-opus-4.7:online")),
    ],
)
def test_a_model_that_looks_mistyped_gets_a_suggestion(ethos, written, meant):
    found = doubts(ethos.session().runtime, written)
    assert [remark.rpartition("Did you mean ")[2] for remark in found] == ([f"{meant}?"] if meant else [])


def test_check_warns_of_it_and_passes(ethos):
    ethos.personality("poet", "[grep]", "model: claude-sonet-5-6")
    done = ethos.run("personality", "check", "poet")
    assert done.returncode == 0 and "warning: The model claude-sonet-5-6" in done.stdout


def test_a_key_for_a_later_preset_moves_no_resumed_conversation(ethos, monkeypatch):
    ethos.run("run", "Hi")
    ethos.write("config.yaml", yaml.safe_dump({"providers": ethos.providers | {"groq": ethos.providers["chat"]}}))
    monkeypatch.setenv("GROQ_API_KEY", "gsk-0123456789")
    ethos.run("run", "--continue", "Again")
    assert [request.body["model"] for request in ethos.server.requests] == ["base", "base"]


def test_the_model_flag_reaches_claude_with_only_an_openrouter_key(ethos):
    ethos.write(
        "config.yaml", f"providers: {{openrouter: {{baseUrl: '{ethos.server.url}/v1', apiKey: sk-or-0123456789}}}}"
    )
    ethos.run("run", "--model", "claude-opus-4-7", "Hi")
    assert ethos.server.requests[0].body["model"] == "anthropic/claude-opus-4.7"
