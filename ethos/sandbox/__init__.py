"""Running commands within an agent's limits. Each back end is one module with a `load()`."""

import os
import sys
from functools import cache
from importlib import import_module

from ethos.errors import UsageError, suggest
from ethos.sandbox.policy import Backend

__all__ = ["Backend", "backend"]

_BACKENDS = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}.get(sys.platform, ())


def backend() -> Backend | None:
    """The best back end that passes a real trial on this machine. ETHOS_SANDBOX restricts the choice."""
    return _choose(os.environ.get("ETHOS_SANDBOX", "").strip().lower().replace("sandbox-exec", "seatbelt"))


@cache
def _choose(wanted: str) -> Backend | None:
    from ethos.sandbox.policy import passes_trial

    choices = ("bubblewrap", "landlock", "seatbelt", "none")
    if wanted and wanted not in choices:
        raise UsageError(f"ETHOS_SANDBOX names no sandbox: {wanted!r}.{suggest(wanted, choices)}")
    for name in _BACKENDS:
        if wanted in ("", name):
            found: Backend | None = import_module(f"{__name__}.{name}").load()
            if found and passes_trial(found):
                return found
    return None
