"""Which models there are: those that the user's providers offer, and those that the price list knows."""

import asyncio
import re
from difflib import get_close_matches

from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.gateways import closed_model
from ethos.library.settings import Settings
from ethos.providers.client import Clients
from ethos.providers.keys import api_key
from ethos.providers.models import DEFAULT_MODELS, TIERS, default_model, is_hosted, locate, maker, resolve
from ethos.providers.presets import PRESETS
from ethos.providers.request import Model

LIKENESS = 0.8
LATEST_LIKENESS = 0.9  # The ending alone makes such names alike.
_NO_TALKER = re.compile(r"embed|rerank|whisper|tts|transcribe|dall-e|imagen|-image|moderation|realtime|sora|veo-", re.I)


async def offered(clients: Clients, settings: Settings, current: str) -> tuple[list[Model], list[str]]:
    """The models of each provider that is set up, the current one first, and why any could not be asked."""
    named = [current, *settings.providers, *(name for name in PRESETS if api_key(name, settings))]
    running = [name for name, preset in PRESETS.items() if preset.start]  # They need no setting up, if they answer.
    problems = []

    async def of(provider: str) -> list[Model]:
        names = [default_model(provider, settings).partition("/")[2]]
        try:
            server = locate(provider, "", "", settings)
        except EthosError as error:
            problems.extend([str(error)] * (provider in named))
            return []
        try:
            names += sorted(await (await clients.connect(server)).models())
        except EthosError as error:
            problems.extend([str(error)] * (provider in named))
        talkers = (name for name in dict.fromkeys(names) if name and not _NO_TALKER.search(name))
        return [locate(provider, name, "", settings) for name in talkers]

    providers = [name for name in dict.fromkeys([*named, *running]) if name != "local"]
    return [model for found in await asyncio.gather(*map(of, providers)) for model in found], problems


def meant_instead(reference: str, model: Model, settings: Settings) -> str:
    """The name that a mistyped reference most likely stands for, else "". It asks no server."""
    if reference.rpartition("@")[0] in TIERS or reference in TIERS or model.provider == "local":
        return ""
    from genai_prices.data_snapshot import get_snapshot  # noqa: PLC0415 - Its import is slow.

    bare = "/" not in reference
    listed = {provider.id: provider for provider in get_snapshot().providers}
    own = [one for one in listed.values() if is_hosted(model) and re.match(one.api_pattern, model.base_url)]
    # Only the user knows what their own server has. A bare name, though, may have been meant for a maker's.
    makers = [listed["anthropic"], listed["openai"]] if bare or (not own and closed_model(model.name)) else []
    known = [one.id for provider in own for one in provider.models]
    known += [one.id for provider in makers for one in provider.models if maker(one.id)]
    known += [name for tier in TIERS.values() for name in tier.values()] if makers else []
    known += [name.partition("/")[2] for name in DEFAULT_MODELS.values() if name.startswith(f"{model.provider}/")]
    if model.provider == "openrouter":
        known += [resolve(tier, Settings(), base).name for tier in TIERS for base in _routed_bases(model)]
    known += [*TIERS, *settings.models] if bare else []
    if is_hosted(model) and (home := _home(model)):
        return f"{home}/{model.name}"
    name = re.sub(r"-(latest|\d{8}|\d{4}-\d\d-\d\d)$|:[a-z]+$", "", model.name)
    if {name, f"{name}-0", model.name} & {*known}:  # The price list calls Claude 4 by its alias, 4-0.
        return ""
    if any(one.endswith(f"/{name}") or name.endswith(f"/{one}") for one in known):
        return ""
    current = [one for tier in TIERS.values() for one in tier.values() if own and maker(one) == model.provider]
    guesses = [one for one in current if f"-{name.lower()}-" in f"-{one}-"]  # As `sonnet`, or `gpt-6.2`.
    guesses += [tier for tier in TIERS if bare and sorted(tier) == sorted(name)]  # Too short to be much alike.
    guesses += get_close_matches(model.name, [one for one in known if one.endswith("-latest")], 1, LATEST_LIKENESS)
    return next(iter(guesses + get_close_matches(name, known, 1, LIKENESS)), "")


def _routed_bases(model: Model) -> list[Model]:
    """One for each maker whose tiers OpenRouter has."""
    return [replace(model, name=f"{made_by}/{name}") for made_by, name in TIERS["deep"].items()]


def _home(model: Model) -> str:
    """The provider to which a model belongs, if it is asked of Anthropic or OpenAI, who host only their own."""
    families = (name for name, preset in PRESETS.items() if preset.family and re.search(preset.family, model.name))
    home = maker(model.name) or next(families, "")
    return home if model.provider in TIERS["deep"] and home != model.provider else ""
