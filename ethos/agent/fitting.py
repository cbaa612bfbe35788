"""Making outside text fit for a model: a tool's result, or mail."""

from ethos.agent.turn import Turn
from ethos.sandbox.output import cut_and_save


def fit(turn: Turn, text: str) -> str:
    """Masked, and no longer than one result may be. What is cut is saved in the agent's memory scope."""
    return cut_and_save(turn.mask.hide(text), turn.window.result_chars, turn.scope, turn.runtime.places.workspace)
