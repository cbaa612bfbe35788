"""The folders that definitions come from, and what else decides how they are read."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from ethos.errors import UsageError
from ethos.personality.model import Personality
from ethos.personality.tool_names import ToolNames
from ethos.places import BUILTIN, BUILTIN_PERSONALITIES


class Layer(Struct, frozen=True):
    name: str  # "built-in", "user" or "project"
    root: Path
    personalities: Path

    @classmethod
    def at(cls, name: str, root: Path) -> Layer:
        return cls(name, root, root / "personalities")


BUILTIN_LAYER = Layer("built-in", BUILTIN, BUILTIN_PERSONALITIES)
IMPORTED_FROM = "# Imported from "  # Starts the config.yaml of a persona from another product.


class Claims(Struct, frozen=True):
    """What a project had decided when it was trusted. None of it may fall back to a lower layer."""

    personalities: tuple[str, ...] = ()
    scenes: tuple[str, ...] = ()
    default_personality: bool = False
    default_scene: bool = False
    budget: float | None = None


class Sources(Struct, frozen=True):
    layers: tuple[Layer, ...]  # Lowest first.
    lapsed: Claims  # Those of a project that has changed since it was trusted.
    tools: ToolNames
    plugged_in: Mapping[str, Personality]


def lapsed_error(what: str) -> UsageError:
    return UsageError(
        f"This project's .ethos folder set {what}, and has changed since you trusted it. "
        "Run `ethos trust` to see the change."
    )


def receipt_path(home: Path, id: str) -> Path:
    """Where it is recorded that a personality was installed."""
    return home / "installed" / f"{id}.json"
