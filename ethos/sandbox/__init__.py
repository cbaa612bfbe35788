"""Running commands within an agent's limits. Each back end is one module with a `load(workspace)`."""

import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

from ethos.errors import UsageError, suggest
from ethos.sandbox.policy import Backend, holds

__all__ = ["Backend", "backend"]

_BACKENDS = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}.get(sys.platform, ())


def backend(workspace: Path) -> Backend | None:
    """The best back end that really holds a command on this machine. ETHOS_SANDBOX restricts the choice."""
    return _choose(os.environ.get("ETHOS_SANDBOX", "").strip().lower().replace("sandbox-exec", "seatbelt"), workspace)


@cache
def _choose(wanted: str, workspace: Path) -> Backend | None:
    choices = ("bubblewrap", "landlock", "seatbelt", "none")
    if wanted and wanted not in choices:
        raise UsageError(f"ETHOS_SANDBOX names no sandbox: {wanted!r}.{suggest(wanted, choices)}")
    for name in _BACKENDS:
        if wanted in ("", name):
            found: Backend | None = import_module(f"{__name__}.{name}").load(workspace)
            if found and holds(found):
                return found
    return None
