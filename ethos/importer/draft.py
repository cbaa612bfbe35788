"""A persona that has been read and not yet written."""

import os
import re
import sys
import unicodedata
from pathlib import Path

from msgspec import Struct

from ethos.importer.toolset import Toolset

ID_CHARS = 60  # Even at four bytes a letter, that is a valid file name.


class Draft(Struct, frozen=True):
    source: Path
    kind: str
    id: str  # The one that it asks for. The writer settles clashes.
    name: str
    prompt: str
    toolset: Toolset
    description: str = ""
    spawn_description: str = ""
    model: str = ""
    private_memory: bool = False
    modes: str = ""  # The text of modes.yaml.
    knowledge: dict[str, str] = {}  # The text of each file, by its path below `knowledge/`.
    companions: tuple[Path, ...] = ()  # The other files that went into the prompt or the knowledge.
    notes: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # Keys of the source that had no effect.


def make_id(*names: str) -> str:
    """From the first name that has letters or digits. Nothing else survives, so an id is never a path."""
    for name in names:
        letters = unicodedata.normalize("NFKC", name[:500]).lower().encode(sys.getfilesystemencoding(), "replace")
        if words := re.findall(r"[^\W_]+(?:[._][^\W_]+)*", os.fsdecode(letters)):
            return "-".join(words)[:ID_CHARS].rstrip("-_.")
    return "imported"
