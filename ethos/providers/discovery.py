"""Finding a model for a user who has configured none."""

from typing import Any

import msgspec

from ethos.errors import EthosError, attempt
from ethos.library.settings import Settings
from ethos.providers.keys import api_key
from ethos.providers.models import default_model, locate, ollama_url
from ethos.providers.presets import PRESETS

OLLAMA_SECONDS = 0.5
OLLAMA_CANDIDATES = 10
_NO_SETTINGS = Settings()


def discover(settings: Settings = _NO_SETTINGS, named: str = "") -> str | None:
    """`named` is the model of a resumed conversation or a personality.

    The later presets come last, so that a key which was set for another program moves nobody's conversations.
    """
    for provider, preset in PRESETS.items():
        if preset.original and api_key(provider, _NO_SETTINGS):
            return default_model(provider, settings)
    later = (_offer(provider, settings) for provider, preset in PRESETS.items() if not preset.original)
    return _from_ollama() or named or next(filter(None, later), None)


def _offer(provider: str, settings: Settings) -> str:
    """The provider's default model, if it is ready for use."""
    server = attempt(locate, provider, "", "", settings)
    if isinstance(server, EthosError):
        return ""
    if PRESETS[provider].keys:
        return api_key(provider, settings) and default_model(provider, settings)
    try:
        names = [model["id"] for model in _ask(f"{server.base_url}/models")["data"] if "embed" not in model["id"]]
        return default_model(provider, settings) or f"{provider}/{names[0]}"
    except LookupError, TypeError:
        return ""


def _from_ollama() -> str | None:
    try:
        names = [model["name"] for model in _ask(f"{ollama_url()}/api/tags")["models"]]
    except LookupError, TypeError:
        return None
    talkers = []
    for name in names[:OLLAMA_CANDIDATES]:
        shown = _ask(f"{ollama_url()}/api/show", {"model": name})
        if shown.get("remote_host"):  # One of Ollama's cloud models: the user has not chosen to send anything there.
            continue
        capabilities = shown.get("capabilities") or ["completion"]
        if "tools" in capabilities:
            return f"ollama/{name}"
        if "completion" in capabilities:
            talkers.append(name)
    return f"ollama/{talkers[0]}" if talkers else None


def _ask(url: str, body: dict[str, str] | None = None) -> dict[str, Any]:
    """Empty if there is no good answer."""
    # These take longer to import than all of providers/, and most starts find a key first.
    from http.client import HTTPException  # noqa: PLC0415
    from urllib.request import ProxyHandler, build_opener  # noqa: PLC0415

    data = msgspec.json.encode(body) if body else None
    try:
        with build_opener(ProxyHandler({})).open(url, data, OLLAMA_SECONDS) as response:
            return dict(msgspec.json.decode(response.read()))
    except OSError, ValueError, TypeError, HTTPException:
        return {}
