"""Taking a MEMORY.md out of a personality's folder, which may be shared or committed."""

import os
import shlex
from pathlib import Path

from ethos.errors import EthosError
from ethos.memory.notes import Memory


def move_memory(old: Path, memory: Memory, shared: Memory) -> str:
    """Returns what to tell the user. Empty if there was nothing to move."""
    new = memory.path
    if os.path.islink(old):
        return "" if os.path.realpath(old) == os.path.realpath(new) else _link_report(old, new)
    # The user may have linked a memory back to this very file.
    if not os.path.isfile(old) or os.path.realpath(old) in map(os.path.realpath, (new, shared.path)):
        return ""
    had_notes = os.path.exists(new)
    try:
        if not memory.absorb(old):
            return ""
    except EthosError as error:
        return f"The notes in {old} are not in use, as they could not be moved to {new}. {error}"
    where = f"the end of {new}" if had_notes else new
    return f"Moved the private memory {old} to {where}, so that the personality's folder can be shared without it."


def _link_report(old: Path, new: Path) -> str:
    target = os.path.realpath(old)
    link, source, file, folder = (shlex.quote(str(path)) for path in (old, target, new, new.parent))
    # Notes may have been written to the new place by the time that the user runs this.
    keep = f"mkdir -p {folder} && touch {file} && cat {file} >> {source} && ln -sf {source} {file} && rm {link}"
    return (
        f"{old} is a link to {target}, and is not followed. If you did not make it, delete it. "
        f"To keep that file as the memory, run: {keep}"
    )
