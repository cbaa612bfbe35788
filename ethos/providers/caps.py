"""How long a model's reply can be, and the cap that holds it to what a budget pays for."""

import re

from ethos.providers.overflow import numbers
from ethos.providers.request import Allowance, Model

LONGEST_OUTPUT = 128_000  # Tokens. No model in common use writes more at once.
USUAL_CAP = 32_000  # For a model that is not known. If its server refuses that, the request goes without.
FRONTIER_CAP = 64_000
SAFE_CAP = 4096

# The price list has no output limits. The first match holds.
_LIMITS = {
    r"gpt-4\.1": 32_768,
    r"gpt-4o(?!-2024-05)|gpt-[\d.]+-chat": 16_384,
    r"claude-opus-4($|[-.][01]$|-(1-)?\d{8})": 32_000,
    r"claude-3[-.]5|gemini-(1|2\.0)": 8192,
    r"gpt-[34]|claude-3-[a-z]": 4096,
}


def longest_reply(model: Model) -> int:
    """The most tokens that the model writes when no budget caps it."""
    known = next((limit for name, limit in _LIMITS.items() if re.search(name, model.name)), None)
    if model.api != "anthropic":
        return known or LONGEST_OUTPUT
    # This API demands a limit.
    longest = known or (FRONTIER_CAP if "claude-" in model.name else USUAL_CAP)
    return min(longest, model.context_window // 4) if model.context_window else longest


def lower_limit(sent: int, said: str) -> int | None:
    """The `max_tokens` to try next, if the server has refused this one as too high."""
    if sent <= SAFE_CAP or "max_tokens" not in said or re.search("thinking|minimum|at least", said):
        return None
    return max((number for number in numbers(said) if number < sent), default=max(sent // 4, SAFE_CAP))


def cap(model: Model, allowance: Allowance, window: int | None) -> int | None:
    """None if the model's own limit or its window ends the reply soon enough."""
    longest = longest_reply(model)
    if allowance.reply >= longest:
        return None
    if longest < LONGEST_OUTPUT:
        return allowance.reply
    if window and allowance.reply >= window:
        return None
    frontier = re.search(r"claude-|gemini-|gpt-[5-9]", model.name)
    return min(allowance.reply, FRONTIER_CAP if frontier else USUAL_CAP)
