"""Which memory a personality has."""

from pathlib import Path

from ethos.library.library import Library
from ethos.memory.notes import Memory
from ethos.personality.model import Personality


class Memories:
    def __init__(self, library: Library, home: Path) -> None:
        """`home` differs from the library's own in a personality's test, which must not see the user's notes."""
        self._library, self._home = library, home
        self._open: dict[Path, Memory] = {}

    def of(self, personality: Personality) -> Memory | None:
        if personality.memory_scope == "none":
            return None
        folder, scope = self._home, "global"
        if personality.memory_scope == "per-personality":
            folder /= self._library.user_folder(personality.id).relative_to(self._library.places.home)
            scope = f"personality:{personality.id}"
        return self._open.setdefault(folder, Memory(folder / "MEMORY.md", scope))
