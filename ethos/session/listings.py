"""The tables and one-line accounts that both the chat and the command line print."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ethos.errors import EthosError
from ethos.personality.model import Personality
from ethos.personality.rights import describe_access
from ethos.text import one_line

if TYPE_CHECKING:  # Not every listing needs these, nor does the first prompt.
    from ethos.agent.compose import Composition
    from ethos.history.archive import Stored


def targets_of(personalities: Mapping[str, Personality | EthosError]) -> dict[str, str]:
    """Every `ID` and `ID/MODE`, with what it is."""
    rows = {}
    for id, found in personalities.items():
        if isinstance(found, EthosError):
            rows[id] = f"broken: {found}"
        else:
            rows[id] = _about(found)
            rows |= {f"{id}/{mode.name}": mode.description for mode in found.modes}
    return rows


def _about(personality: Personality) -> str:
    name, about = personality.name, personality.description or personality.name
    return f"{name}: {about}" if personality.has_own_name and name.lower() != about.lower() else about


def table(rows: Sequence[Sequence[str]]) -> str:
    """One line a row."""
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    lines = ("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip().replace("\n", " ") for line in lines)


def personalities(found: Mapping[str, Personality | EthosError], active: str = "") -> str:
    rows = [("  ID", "MODEL", "MEMORY", "FROM", "DESCRIPTION")]
    for id, personality in found.items():
        marked = f"{'*' if id == active else ' '} {id}"
        if isinstance(personality, EthosError):
            rows.append((marked, "-", "-", "broken", one_line(str(personality), 400)))
        else:
            about = _about(personality)
            tools = "" if personality.toolset.tools else " (no tools)"
            model = personality.model or "base"
            rows.append((marked, model, personality.memory_scope, personality.origin, one_line(about, 120) + tools))
    return table(rows)


def tools(composed: Composition, with_off: bool = True) -> str:
    rights = composed.rights
    rows = [
        (name, "off" if name not in rights.tools else "ask" if rights.asks(name) else "on", why)
        for name, why in composed.decided_by.items()
        if with_off or name in rights.tools
    ]
    return f"{table(rows)}\nAccess: {describe_access(rights, composed.roster)}.".lstrip()


def conversations(found: Sequence[Stored], with_workspace: bool, with_id: bool = True) -> str:
    return table([
        (
            *([stored.path.stem] if with_id else []),
            time.strftime("%Y-%m-%d %H:%M", time.localtime(stored.modified)),
            stored.personality,
            *([stored.workspace] if with_workspace else []),
            stored.excerpt,
        )
        for stored in found
    ])  # fmt: skip
