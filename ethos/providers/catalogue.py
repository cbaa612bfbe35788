"""Prices and context windows, from the offline data of genai-prices. Its import is slow, so it is put off."""

from typing import TYPE_CHECKING

from ethos.gateways import closed_model, only_relayed
from ethos.history.messages import Usage
from ethos.providers.models import on_this_machine
from ethos.providers.presets import PLAIN, PRESETS
from ethos.providers.request import Model

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def price(model: Model, usage: Usage) -> float | None:
    """US dollars. None if the price is not known."""
    if _is_free(model):
        return 0.0
    found = _look_up(model, usage)
    return float(found.total_price) if found else None


def window(model: Model) -> int | None:
    found = None if _is_free(model) else _look_up(model, Usage())
    return found.model.context_window if found else None


def _is_free(model: Model) -> bool:
    return on_this_machine(model) or (model.provider == "ollama" and not only_relayed(model.provider, model.name))


def _look_up(model: Model, usage: Usage) -> PriceCalculation | None:
    import genai_prices  # noqa: PLC0415

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    preset = PRESETS.get(model.provider, PLAIN)
    try:
        if model.provider == "openrouter" or (preset.original and model.base_url == preset.url):
            return genai_prices.calc_price(tokens, model.name, provider_id=model.provider)
        if closed := closed_model(model.name):
            made_by, short_name = closed
            return genai_prices.calc_price(tokens, short_name, provider_id=made_by)
        return genai_prices.calc_price(tokens, model.name, provider_api_url=model.base_url)
    except LookupError, ValueError:
        return None
