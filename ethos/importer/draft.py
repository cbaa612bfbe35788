"""A persona that has been read and not yet written, and the reading of values that all formats share."""

import os
import re
import sys
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from ethos.formats.nodes import fold
from ethos.importer.toolset import Toolset
from ethos.library.settings import Settings

ID_CHARS = 60  # Even at four bytes a letter, that is a valid file name.
EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
_PROVIDERS = ("anthropic", "openai", "ollama", "openrouter")
_TIERS = {"opus": "deep", "sonnet": "balanced", "haiku": "fast"}


class Draft(Struct, frozen=True):
    source: Path
    kind: str
    id: str  # The one that it asks for. The writer settles clashes.
    name: str
    prompt: str
    toolset: Toolset
    description: str = ""
    spawn_description: str = ""
    model: str = ""
    private_memory: bool = False
    modes: str = ""  # The text of modes.yaml.
    notes: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # Keys of the source that had no effect.


class Fields:
    """A source's keys in any case and spelling. What nobody takes is reported as dropped.

    A key can be repeated. One that sets rights is read with `each`, so that the strictest value holds.
    """

    def __init__(self, values: Mapping[Any, Any]) -> None:
        self._values: dict[str, tuple[str, list[Any]]] = {}
        for key, value in values.items():
            self._values.setdefault(_key(key), (str(key), []))[1].append(value)
        self._taken: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return _key(key) in self._values

    def peek(self, key: str) -> Any:
        return self.peek_each(key)[0] if key in self else None

    def peek_each(self, key: str) -> list[Any]:
        return self._values.get(_key(key), (key, []))[1]

    def take(self, key: str) -> Any:
        self._taken.add(_key(key))
        return self.peek(key)

    def each(self, *keys: str) -> list[Any]:
        """Every value under each of these spellings."""
        self._taken.update(map(_key, keys))
        return [value for key in keys for value in self.peek_each(key)]

    def text(self, key: str) -> str:
        return as_text(self.take(key)).strip()

    def rest(self) -> tuple[str, ...]:
        return tuple(written for key, (written, _) in self._values.items() if key not in self._taken)


def plain(word: object) -> str:
    return fold(str(word).strip())


_key = lru_cache(maxsize=1024)(plain)  # The same few keys are looked up in every file.


def as_text(value: object) -> str:
    """Prose that YAML took for a list or a mapping, such as `[draft]`, is still prose."""
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {as_text(item)}" for key, item in value.items())
    return "" if value is None else str(value)


def is_true(value: object) -> bool:
    return plain(value) in ("true", "yes", "on")


def is_false(value: object) -> bool:
    return plain(as_text(value)) in ("false", "no", "off", "none", "")


def make_id(*names: str) -> str:
    """From the first name that has letters or digits. Nothing else survives, so an id is never a path."""
    for name in names:
        letters = unicodedata.normalize("NFKC", name[:500]).lower().encode(sys.getfilesystemencoding(), "replace")
        if words := re.findall(r"[^\W_]+(?:[._][^\W_]+)*", os.fsdecode(letters)):
            return "-".join(words)[:ID_CHARS].rstrip("-_.")
    return "imported"


def choose_model(named: str, effort: str, settings: Settings) -> tuple[str, list[str]]:
    """A model that Ethos can switch to, or none, and what to tell the user about it."""
    notes = []
    name, _, pinned = named.removesuffix("[1m]").partition("@")
    effort = (effort or (pinned if pinned in EFFORTS else "")).lower()
    model = ""
    if name.lower() not in ("", "inherit", "default", "auto"):
        tiers = (alias for word, alias in _TIERS.items() if word in name.lower() or alias == name.lower())
        model = name if _is_reachable(name, settings.models, settings.providers) else next(tiers, "")
        if not model:
            notes.append(f"model {named} is not on a provider that Ethos has, so your own model is used")
        elif model != name and name.lower() not in _TIERS:
            notes.append(f"model {named} became {model}")
        elif variable := _missing_key(model, settings):
            notes.append(f"model {model} needs {variable}, which is not set: set it, or remove `model:` in config.yaml")
    if effort and model and effort in EFFORTS:
        model += f"@{effort}"
    elif effort:
        notes.append(f"effort {effort} dropped: " + ("Ethos has no such level" if model else "it needs a model"))
    return model, notes


def _missing_key(model: str, settings: Settings) -> str:
    """The variable that a hosted model's key would be in, unless it is set or the user has made other plans."""
    provider = {"claude": "anthropic", "gpt": "openai"}.get(head := re.split("[-/]", model)[0], head)
    if provider not in ("anthropic", "openai", "openrouter") or provider in settings.providers:
        return ""
    variables = f"{provider.upper()}_API_KEY", f"{provider.upper()}_AUTH_TOKEN"
    aliased = model in settings.models or f"{provider}/{model}" in settings.models
    return "" if aliased or any(map(os.environ.get, variables)) else variables[0]


def _is_reachable(name: str, aliases: Collection[str], providers: Collection[str]) -> bool:
    if name in aliases or re.fullmatch(r"(claude|gpt(?!-oss))-[a-z0-9.-]*\d[a-z0-9.-]*", name):
        return True
    found = re.fullmatch(r"([\w-]+)/\w[\w./:-]*", name)
    return found is not None and (found[1] in _PROVIDERS or found[1] in providers)
