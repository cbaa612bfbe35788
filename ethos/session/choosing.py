"""Helping the user to a model: the list for `/model`, a doubt about a name, and the trial of a new key."""

import asyncio

from msgspec.structs import replace

from ethos.agent.role import find_model
from ethos.agent.runtime import Runtime
from ethos.errors import EthosError, attempt
from ethos.history.messages import User
from ethos.library.settings import ProviderSettings
from ethos.providers.client import Clients
from ethos.providers.listing import meant_instead, offered
from ethos.providers.models import DEFAULT_MODELS, TIERS, resolve
from ethos.providers.request import Model, ModelError, Request

KEY_SECONDS = 30


async def choices(runtime: Runtime, base: str, current: Model) -> tuple[dict[str, str], list[str]]:
    """What `/model` can be given, each with what it means, and remarks on what is missing."""
    settings = runtime.library.settings()
    models, remarks = await offered(runtime.clients, settings, current.provider)
    rows = {current.id: ""}
    for name in (*settings.models, *TIERS):
        if isinstance(found := attempt(find_model, name, base, settings), Model):
            rows[name] = str(found)
    for model in models:
        if isinstance(found := attempt(find_model, model.id, base, settings), Model) and found.id == model.id:
            rows.setdefault(model.id, "")
        elif model.id not in settings.models and isinstance(found, Model):
            remarks.append(f"{model.provider}/… goes to {found.provider} unless {model.provider} is under providers:.")
    return rows, list(dict.fromkeys(remarks))


def doubts(runtime: Runtime, reference: str) -> list[str]:
    """A warning, if the model looks mistyped."""
    settings = runtime.library.settings()
    model = attempt(find_model, reference, settings.model or DEFAULT_MODELS["anthropic"], settings)
    reference = settings.models.get(reference, reference)
    if reference and isinstance(model, Model) and (meant := meant_instead(reference, model, settings)):
        return [f"The model {reference} is not one that Ethos knows. Did you mean {meant}?"]
    return []


async def try_key(runtime: Runtime, provider: str, key: str) -> None:
    """Raises what the first message would meet. Some providers list their models for anyone, so it sends a word."""

    def give_up(cause: str, seconds: float) -> None:
        if seconds:
            raise ModelError(cause)

    settings = runtime.library.settings()
    own = replace(settings.providers.get(provider, ProviderSettings()), api_key=key)
    settings = replace(settings, providers=settings.providers | {provider: own})
    clients = Clients(lambda: settings, runtime.places.workspace)
    request = Request(resolve(DEFAULT_MODELS[provider], settings, None), "", [User("Say ok.")], max_output=16)
    try:
        async with asyncio.timeout(KEY_SECONDS):
            await clients.complete(request, lambda _: None, give_up)
    except TimeoutError:
        raise EthosError(f"{provider} said nothing in {KEY_SECONDS} s.") from None
    finally:
        await clients.aclose()
