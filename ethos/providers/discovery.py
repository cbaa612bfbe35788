"""Finding a model for a user who has configured none."""

from typing import Any

import msgspec

from ethos.library.settings import Settings
from ethos.providers.keys import api_key
from ethos.providers.models import DEFAULT_MODELS, ollama_url

OLLAMA_SECONDS = 0.5
OLLAMA_CANDIDATES = 10


def discover() -> str | None:
    """By a key in the environment, else from a running Ollama."""
    for provider, reference in DEFAULT_MODELS.items():
        if api_key(provider, Settings()):
            return reference
    try:
        names = [model["name"] for model in _ask_ollama("/api/tags")["models"]]
    except (LookupError, TypeError):
        return None
    talkers = []
    for name in names[:OLLAMA_CANDIDATES]:
        shown = _ask_ollama("/api/show", {"model": name})
        if shown.get("remote_host"):  # One of Ollama's cloud models: the user has not chosen to send anything there.
            continue
        capabilities = shown.get("capabilities") or ["completion"]
        if "tools" in capabilities:
            return f"ollama/{name}"
        if "completion" in capabilities:
            talkers.append(name)
    return f"ollama/{talkers[0]}" if talkers else None


def _ask_ollama(path: str, body: dict[str, str] | None = None) -> dict[str, Any]:
    """Empty if there is no good answer."""
    # These take longer to import than all of providers/, and most starts find a key first.
    from http.client import HTTPException  # noqa: PLC0415
    from urllib.request import ProxyHandler, build_opener  # noqa: PLC0415

    data = msgspec.json.encode(body) if body else None
    try:
        with build_opener(ProxyHandler({})).open(ollama_url() + path, data, OLLAMA_SECONDS) as response:
            return dict(msgspec.json.decode(response.read()))
    except (OSError, ValueError, TypeError, HTTPException):
        return {}
