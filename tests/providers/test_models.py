"""Model references, keys, first-run discovery and prices."""

import pytest

from ethos.errors import EthosError, UsageError
from ethos.history.messages import Usage
from ethos.library.settings import ProviderSettings, Settings
from ethos.providers import models
from ethos.providers.catalogue import price
from ethos.providers.discovery import discover
from ethos.providers.keys import key_mask, require_key
from ethos.providers.models import resolve
from tests.server import Server

SETTINGS = Settings(
    models={
        "big": "anthropic/claude-opus-5-6@high",
        "bigger": "big@max",
        "anthropic/claude-opus-4-7": "lab/stand-in",
        "openai/gpt-6-luna": "gpt-6-luna@low",
        "ping": "pong",
        "pong": "ping",
    },
    providers={
        "lab": ProviderSettings(base_url="http://127.0.0.1:8080/v1/"),
        "far": ProviderSettings(base_url="https://models.example/v1", api_key_env="FAR_KEY"),
        "own": ProviderSettings(base_url="https://own.example/v1", api_key="written-in-the-file"),
        "nowhere": ProviderSettings(api_key="dummy"),
    },
)


def model(reference, base=None, effort=""):
    return resolve(reference, SETTINGS, base and model(base), effort)


@pytest.mark.parametrize(
    ("reference", "base", "meant"),
    [
        (" Anthropic/claude-opus-4-8@HIGH ", None, "anthropic/claude-opus-4-8@high"),
        ("claude-opus-4-8", "lab/m", "anthropic/claude-opus-4-8"),
        ("gpt-6.2-sol", None, "openai/gpt-6.2-sol"),
        ("gpt-oss:20b", "ollama/qwen", "ollama/gpt-oss:20b"),
        ("other", "lab/m", "lab/other"),
        ("big", None, "anthropic/claude-opus-5-6@high"),
        ("bigger", None, "anthropic/claude-opus-5-6@max"),
        ("claude-opus-4-7@low", None, "lab/stand-in@low"),
        ("deep", "claude-haiku-5-5", "anthropic/claude-opus-5-6"),
        ("fast", "gpt-6.2-sol", "openai/gpt-6-luna@low"),
        ("deep@high", "lab/m", "lab/m@high"),
        ("balanced", "local/a.gguf", "local/a.gguf"),
        ("openrouter/anthropic/claude-sonnet-5.6", None, "openrouter/anthropic/claude-sonnet-5.6"),
        ("meta-llama/llama-4:free", "openrouter/a/b", "openrouter/meta-llama/llama-4:free"),
        ("lab/claude@20260101", None, "lab/claude@20260101"),
        ("local//my models/a@b.gguf", None, "local//my models/a@b.gguf"),
    ],
)
def test_a_reference_resolves_and_round_trips(reference, base, meant):
    found = model(reference, base)
    assert str(found) == meant
    assert model(meant) == found


def test_effort_stays_unless_it_is_pinned():
    assert model("lab/m", effort="low").effort == "low"
    assert model("big", effort="low").effort == "high"


@pytest.mark.parametrize(
    ("reference", "hint"),
    [
        ("antropic/claude", "Did you mean anthropic"),
        ("lab/m@hihg", "Did you mean high"),
        ("bigg", "Did you mean big"),
        ("anthropic", "is a provider"),
        ("", "provider/model"),
        ("lab/\x1b[2J", "not a model"),
        ("ping", "circle"),
        ("nowhere/m", "providers.nowhere.baseUrl"),
        ("models/a.gguf", "local/models/a.gguf"),
    ],
)
def test_a_bad_reference_says_what_to_write(reference, hint):
    with pytest.raises(UsageError, match=hint):
        model(reference)


def test_openai_at_another_address_is_a_compatible_server(monkeypatch):
    assert model("openai/qwen").api == "responses"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8080/v1")
    assert model("openai/qwen").api == "chat"
    assert model("deep", "openai/qwen").id == "openai/qwen"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("box", "http://box:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:9", "http://[::1]:9"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert model("ollama/m").base_url == f"{url}/v1"


def test_a_missing_key_names_its_variable_and_the_remap(monkeypatch):
    require_key(model("lab/m"), SETTINGS)
    with pytest.raises(EthosError, match=r"(?s)set FAR_KEY.*models:\n    far/m:"):
        require_key(model("far/m"), SETTINGS)
    monkeypatch.setenv("FAR_KEY", "“pasted-with-quotes”")
    with pytest.raises(EthosError, match="Copy it again"):
        require_key(model("far/m"), SETTINGS)


def test_every_key_is_a_secret_but_a_dummy_is_not(monkeypatch):
    monkeypatch.setenv("FAR_KEY", "far-key-123")
    monkeypatch.setenv("OPENAI_API_KEY", "far-key-123-longer")
    assert {"FAR_KEY", "ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"} <= key_mask(SETTINGS).variables
    assert key_mask(SETTINGS).keys == ("written-in-the-file", "far-key-123-longer", "far-key-123")


def test_discovery_prefers_a_key_then_an_ollama_model_with_tools(monkeypatch):
    monkeypatch.setattr("ethos.providers.discovery.OLLAMA_SECONDS", 10)
    shown = {
        "embed": {"capabilities": ["embedding"]},
        "cloud": {"capabilities": ["tools"], "remote_host": "https://cloud.example"},
        "talker": {"capabilities": ["completion"]},
        "caller": {"capabilities": ["completion", "tools"]},
    }
    with Server() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        assert discover() is None
        server.pages["/api/tags"] = lambda _: {"models": [{"name": name} for name in shown]}
        server.pages["/api/show"] = lambda body: shown[body["model"]]
        assert discover() == "ollama/caller"
        del shown["caller"]
        assert discover() == "ollama/talker"
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        assert discover() == "openai/gpt-6.2-sol"


def test_prices_are_known_free_or_unknown():
    usage = Usage(input=10_000, output=100)
    hosted = price(model("claude-opus-4-8"), usage)
    assert hosted == price(model("lab/claude-opus-4-8"), usage) == pytest.approx(0.0525)
    assert price(model("claude-opus-4-8"), Usage(10_000, 100, cache_read=9000)) < hosted / 4
    assert {price(model(name), usage) for name in ("lab/m", "ollama/gpt-oss", "local/a.gguf")} == {0.0}
    assert {price(model(name), usage) for name in ("far/m", "anthropic/claude-unheard-of")} == {None}
    assert all(price(resolve(name, Settings(), None), usage) for name in list(models.DEFAULT_MODELS.values())[:3])
