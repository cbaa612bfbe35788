"""Ethos: a plain-text terminal agent whose personalities are folders."""

# ruff: noqa: F403, F405

from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Agent", "Approval", "CallEnded", "CallStarted", "CommandContext", "EthosError", "Event", "FilesChanged",
    "Info", "JobEnded", "LimitError", "OutputDelta", "Personality", "Plugin", "Progress", "ReasoningDelta",
    "Remembered", "Replied", "Retrying", "Shown", "Switched", "TextDelta", "UsageError", "Used", "run",
]  # fmt: skip

if TYPE_CHECKING:
    from ethos.api import *
else:

    def __getattr__(name: str) -> object:
        """The API is imported on first use, so that the command does not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'ethos' has no attribute {name!r}")
        from ethos import api  # noqa: PLC0415

        return getattr(api, name)
