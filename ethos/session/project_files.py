"""Finding a file of the project from a few letters of its path."""

import os
import re
import time
from pathlib import Path

from ethos.files import entries

LISTED_FILES = 200_000
FRESH_SECONDS = 5  # Typing one name lists the project once.
SHOWN = 30


class ProjectFiles:
    def __init__(self, workspace: Path) -> None:
        self._workspace = workspace
        self._paths, self._used_at = "", 0.0

    def matching(self, typed: str) -> list[str]:
        """Best first. What simply goes on from the typed text is found outside the project and when ignored too."""
        folder, slash, start = typed.rpartition("/")
        beside = sorted(
            f"{folder}{slash}{entry.name}{'/' * os.path.isdir(entry)}"
            for entry in entries(self._workspace / os.path.expanduser(f"{folder}{slash}".replace("\0", "")))
            if entry.name.lower().startswith(start.lower()) and (start or not entry.name.startswith("."))
        )
        fuzzy = [] if not typed or typed.startswith(("/", "~", "../", "./")) else self._search(typed)
        return [path for path in dict.fromkeys([*beside, *fuzzy]) if "\n" not in path][:SHOWN]

    def _search(self, typed: str) -> list[str]:
        if time.monotonic() - self._used_at > FRESH_SECONDS:
            self._paths = "".join(f"\n{path}" for path in sorted(self._list(), key=len)) + "\n"
        self._used_at = time.monotonic()
        paths, exact = self._paths, re.escape(typed)
        # Each letter takes the first place that it can, so a path is tried once.
        letters = "".join(f"[^\n{letter}]*+{letter}" for letter in map(re.escape, typed))
        in_name = "".join(f"[^\n/{letter}]*+{letter}" for letter in map(re.escape, typed))
        found: dict[str, None] = {}
        rest = "[^\n/]*+(?=\n)"  # Of the file's own name, in which a match counts for more than in a folder's.
        for pattern in (f"[\n/]{exact}{rest}", f"{exact}{rest}", exact, f"[\n/]{in_name}{rest}", f"\n{letters}"):
            for match in re.finditer(pattern, paths, re.IGNORECASE):
                path = paths[paths.rfind("\n", 0, match.end()) + 1 : paths.find("\n", match.end())]
                if os.path.isfile(self._workspace / path):  # Only now, or it would double the time of the listing.
                    found[path] = None
                if len(found) >= SHOWN:
                    return list(found)
        return list(found)

    def _list(self) -> list[str]:
        import rignore  # noqa: PLC0415 - Not needed before the first prompt.

        walk = rignore.walk(self._workspace, ignore_hidden=False, require_git=False, overrides=["!.git"])
        paths, start = [], len(str(self._workspace).rstrip("/")) + 1
        for _ in range(LISTED_FILES):
            try:
                paths.append(str(next(walk))[start:])
            except StopIteration:
                break
            except OSError, ValueError:  # A folder that cannot be opened, or a name that is not UTF-8.
                continue
        return paths
