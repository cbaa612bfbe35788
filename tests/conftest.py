"""Every test gets a home, a workspace and an environment of its own, with no way to a real provider."""

import os

import pytest

from ethos.places import Places
from tests.harness import Ethos
from tests.server import Server

PROVIDER_PREFIXES = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "OLLAMA_", "ETHOS_", "XDG_")


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    root = tmp_path.resolve()
    user, workspace = root / "user", root / "work"
    user.mkdir()
    workspace.mkdir()
    for name in list(os.environ):
        if name.startswith(PROVIDER_PREFIXES) or name.lower().endswith("_proxy") or name in ("EDITOR", "VISUAL"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.chdir(workspace)
    return Places(user / ".ethos", workspace)


@pytest.fixture
def ethos(places):
    """A home that is set up for a strict server. Any request that the server had to refuse fails the test."""
    with Server() as server, Ethos(places, server) as ethos:
        yield ethos
    assert not server.rejected
