"""Where each provider's key is."""

import os
from pathlib import Path

from ethos.errors import EthosError
from ethos.library.settings import ProviderSettings, Settings
from ethos.masking import Mask
from ethos.providers.presets import PLAIN, PRESETS
from ethos.providers.request import Model

_ALSO_READ = ("OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS", "OLLAMA_API_KEY")
_UNSET = ProviderSettings()


def key_variables(provider: str, settings: Settings) -> tuple[str, ...]:
    own = settings.providers.get(provider, _UNSET).api_key_env
    return (own,) if own else PRESETS.get(provider, PLAIN).keys


def api_key(provider: str, settings: Settings) -> str:
    """This provider's own key, never another's. Empty if it has none."""
    from_environment = (os.environ.get(name, "") for name in key_variables(provider, settings))
    keys = (settings.providers.get(provider, _UNSET).api_key, *from_environment)
    return next(filter(None, map(str.strip, keys)), "")


def require_key(model: Model, settings: Settings) -> None:
    key, variables = api_key(model.provider, settings), key_variables(model.provider, settings)
    if variables and not key and not _may_be_keyless(model.provider, settings):
        other = f" To use another model in its place, add to config.yaml:\n  models:\n    {model.id}: PROVIDER/MODEL"
        raise EthosError(f"{model.id} needs a key: set {variables[0]}.{other if model.name else ''}")
    if not can_be_sent(key):
        raise EthosError(
            f"The key for {model.provider} holds a line break or a character that no key has. Copy it again."
        )


def can_be_sent(key: str) -> bool:
    return key.isascii() and key.isprintable()


def _may_be_keyless(provider: str, settings: Settings) -> bool:
    """A server of the user's own may bear a preset's name, such as mistral, and need no key."""
    own, preset = settings.providers.get(provider, _UNSET), PRESETS.get(provider, PLAIN)
    return not preset.original and not own.api_key_env and own.base_url.rstrip("/") not in ("", preset.url)


def key_name(provider: str, settings: Settings) -> str:
    """For messages: where this provider's key is set."""
    variables = key_variables(provider, settings)
    if variables and not settings.providers.get(provider, _UNSET).api_key:
        return next((name for name in variables if os.environ.get(name)), variables[0])
    return f"apiKey or apiKeyEnv under providers.{provider} in config.yaml"


def key_mask(settings: Settings, workspace: Path | None = None) -> Mask:
    """It hides every provider's key, whether or not that provider is in use, and all other secrets."""
    builtin = (name for preset in PRESETS.values() for name in preset.keys)
    own = settings.providers.values()
    named = (provider.api_key_env for provider in own if provider.api_key_env)
    written = frozenset(provider.api_key for provider in own)
    return Mask.of(frozenset((*builtin, *named, *_ALSO_READ)), written, workspace)
