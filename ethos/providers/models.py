"""From `[provider/]model[@effort]` to a model, its address and its key. This is on the start-up path."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from ethos.errors import EthosError, UsageError, suggest
from ethos.library.settings import Api, ProviderSettings, Settings
from ethos.providers.request import Model
from ethos.text import encodable

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
TIERS = {
    "deep": {"anthropic": "claude-opus-5-6", "openai": "gpt-6.3-astra"},
    "balanced": {"anthropic": "claude-sonnet-5-6", "openai": "gpt-6.2-sol"},
    "fast": {"anthropic": "claude-haiku-5-5", "openai": "gpt-6-luna"},
}
DEFAULT_MODELS = {
    "anthropic": "anthropic/claude-sonnet-5-6",
    "openai": "openai/gpt-6.2-sol",
    "openrouter": "openrouter/anthropic/claude-sonnet-5.6",
}
LOCAL_DEFAULT = "local/unsloth/Qwen3.5-4B-GGUF:Q4_K_M"

HOSTED_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY",),
}
BUILTIN_PROVIDERS = (*HOSTED_URLS, "ollama", "local")
SHORTEST_SECRET = 8  # Anything shorter is a dummy, and hiding it would mangle ordinary text.
KEY_MARK = "[provider key]"
KEY_FRAGMENT = 20  # Longer than the prefix that all of a provider's keys share.
OLLAMA_SECONDS = 0.5
OLLAMA_CANDIDATES = 10

_UNSET = ProviderSettings()


def resolve(reference: str, settings: Settings, base: Model | None, effort: str = "") -> Model:
    """The model that a reference means. `effort` is the current one, kept unless the reference pins another."""
    pinned = ""
    followed: list[str] = []
    while True:
        name, pin = _split_effort(reference.strip())
        pinned = pinned or pin
        if name in followed[:-1]:
            raise UsageError(f"The aliases under models: go round in a circle: {' -> '.join([*followed, name])}.")
        if name in settings.models and name not in followed:
            followed.append(name)
            reference = settings.models[name]
        elif (reference := _qualify(name, settings, base)) == name:
            provider, _, name = name.partition("/")
            return locate(provider, name, pinned or effort, settings)


def _split_effort(reference: str) -> tuple[str, str]:
    name, at, effort = reference.rpartition("@")
    if not at or (effort and not effort.isalpha()):  # Ids hold an @ too: claude@20260101, @cf/meta/llama.
        return reference, ""
    if effort.lower() not in EFFORTS:
        raise UsageError(f"Unknown effort {effort!r} in {reference}.{suggest(effort, EFFORTS)}")
    return name.strip(), effort.lower()


def _qualify(name: str, settings: Settings, base: Model | None) -> str:
    """The name with its provider in front."""
    providers = {provider.lower(): provider for provider in (*BUILTIN_PROVIDERS, *settings.providers)}
    head, slash, rest = name.partition("/")
    if not name or not name.isprintable():
        raise UsageError(f"{name!r} is not a model. Write provider/model, such as {DEFAULT_MODELS['anthropic']}.")
    if provider := head if head in settings.providers else providers.get(head.lower()):
        if not rest:
            example = DEFAULT_MODELS.get(provider, f"{provider}/MODEL")
            raise UsageError(f"{provider} is a provider. Name one of its models, as in {example}.")
        return f"{provider}/{rest}"
    if name.lower().endswith(".gguf") and not (base and not slash and base.provider in ("local", *settings.providers)):
        raise UsageError(f"To run a GGUF file, write local/{name}.")
    if slash and not (base and base.provider == "openrouter"):
        raise UsageError(
            f"Unknown provider {head!r} in {name}.{suggest(head, providers.values())} "
            "Others go under providers: in config.yaml."
        )
    if not slash and (provider := maker(name)):
        return f"{provider}/{name}"
    if base is None:
        hint = suggest(name, settings.models) if settings.models else ""
        raise UsageError(f"No provider is known for {name}. Write provider/model, as in ollama/qwen3.5.{hint}")
    if tier := TIERS.get(name.lower()):
        # A compatible server behind OPENAI_BASE_URL does not have OpenAI's models.
        makers_own = base.provider in tier and (is_hosted(base) or maker(base.name) == base.provider)
        return f"{base.provider}/{tier[base.provider]}" if makers_own else base.id
    return f"{base.provider}/{name}"


def locate(provider: str, name: str, effort: str, settings: Settings) -> Model:
    """The model with the address and API that the settings and the environment give its provider now."""
    own = settings.providers.get(provider, _UNSET)
    if provider == "local":
        return Model(provider, name, "chat", "", effort, own.context_window)
    url = own.base_url
    if not url and provider == "ollama":
        url = ollama_url() + ("" if own.api == "anthropic" else "/v1")
    elif not url and provider in HOSTED_URLS:
        url = os.environ.get(f"{provider.upper()}_BASE_URL", "").strip() or HOSTED_URLS[provider]
    url = url.rstrip("/")
    if not _is_address(url):
        variable = "OLLAMA_HOST" if provider == "ollama" else f"{provider.upper()}_BASE_URL"
        where = f"providers.{provider}.baseUrl" if own.base_url or provider not in BUILTIN_PROVIDERS else variable
        raise UsageError(f"Set {where} to an address such as http://127.0.0.1:8080/v1. {url!r} is not one.")
    api: Api = "anthropic" if provider == "anthropic" else "responses" if url == HOSTED_URLS["openai"] else "chat"
    return Model(provider, name, own.api or api, url, effort, own.context_window)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def ollama_url() -> str:
    """OLLAMA_HOST, read as Ollama reads it: the scheme, the host and the port may each be left out."""
    scheme, _, rest = os.environ.get("OLLAMA_HOST", "").strip(" \t\r\n\"'").rpartition("://")
    address, slash, path = rest.partition("/")
    if address.count(":") > 1 and not address.startswith("["):
        address = f"[{address}]"
    host, port = address.rsplit(":", 1) if re.search(r":\d*$", address) else (address, "")
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    port = port or ("" if scheme else "11434")
    return f"{scheme or 'http'}://{host}{':' if port else ''}{port}{slash}{path}".rstrip("/")


def maker(name: str) -> str | None:
    """The provider that makes and hosts a model of this name. OpenAI does not host gpt-oss."""
    return "anthropic" if name.startswith("claude-") else "openai" if re.match("gpt-(?!oss)", name) else None


def is_hosted(model: Model) -> bool:
    """Whether requests go to a built-in provider's own service."""
    return model.base_url in HOSTED_URLS.values()


def on_this_machine(model: Model) -> bool:
    host = urlsplit(model.base_url).hostname or ""
    return model.provider == "local" or bool(re.fullmatch(r"localhost|::1|0\.0\.0\.0|127(\.\d+){3}", host))


def key_variables(provider: str, settings: Settings) -> tuple[str, ...]:
    own = settings.providers.get(provider, _UNSET).api_key_env
    return (own,) if own else KEY_VARIABLES.get(provider, ())


def api_key(provider: str, settings: Settings) -> str:
    """This provider's own key, never another's. Empty if it has none."""
    from_environment = (os.environ.get(name, "") for name in key_variables(provider, settings))
    keys = (settings.providers.get(provider, _UNSET).api_key, *from_environment)
    return next(filter(None, map(str.strip, keys)), "")


def require_key(model: Model, settings: Settings) -> None:
    key, variables = api_key(model.provider, settings), key_variables(model.provider, settings)
    if variables and not key:
        raise EthosError(
            f"{model.id} needs a key: set {variables[0]}. To use another model in its place, add to config.yaml:\n"
            f"  models:\n    {model.id}: PROVIDER/MODEL"
        )
    if not (key.isascii() and key.isprintable()):
        raise EthosError(
            f"The key for {model.provider} holds a line break or a character that no key has. Copy it again."
        )


def secret_variables(settings: Settings) -> frozenset[str]:
    """The environment variables that hold a provider's key, whether or not that provider is in use."""
    builtin = (name for names in KEY_VARIABLES.values() for name in names)
    named = (provider.api_key_env for provider in settings.providers.values() if provider.api_key_env)
    read_by_sdks = ("OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS")
    return frozenset((*builtin, *named, *read_by_sdks, "OLLAMA_API_KEY"))


def secrets(settings: Settings) -> tuple[str, ...]:
    """Every key, longest first, so that replacing them in order leaves no part of one."""
    values = {os.environ.get(name, "").strip() for name in secret_variables(settings)}
    values |= {provider.api_key.strip() for provider in settings.providers.values()}
    return tuple(sorted((value for value in values if len(value) >= SHORTEST_SECRET), key=len, reverse=True))


def scrub(text: str, keys: Iterable[str]) -> str:
    for key in keys:
        text = text.replace(key, KEY_MARK)
        # Output that was cut to size may hold most of a key.
        head, tail = key[:KEY_FRAGMENT], key[-KEY_FRAGMENT:]
        if head in text or tail in text:
            rest = rf"[\w-]{{0,{len(key) - len(head)}}}"
            text = re.sub(f"{re.escape(head)}{rest}|{rest}{re.escape(tail)}", KEY_MARK, text)
    return encodable(text)


def discover() -> str | None:
    """A model for a user who has configured none: by a key in the environment, else from a running Ollama."""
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
    import json
    from http.client import HTTPException
    from urllib.request import ProxyHandler, build_opener

    data = json.dumps(body).encode() if body else None
    try:
        with build_opener(ProxyHandler({})).open(ollama_url() + path, data, OLLAMA_SECONDS) as response:
            return dict(json.load(response))
    except (OSError, ValueError, TypeError, HTTPException):
        return {}
