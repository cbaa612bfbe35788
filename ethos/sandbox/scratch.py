"""Where the commands of one memory scope keep temporary files and downloads, apart from the user's own caches."""

import atexit
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ethos.sandbox.paths import in_home, real


class _Store(Struct, frozen=True):
    """A tool's own folder. It starts with what the user has downloaded, so that a build works offline."""

    name: str  # In the home, and in the scratch folder.
    variable: str  # Moves it.
    downloads: tuple[str, ...]  # Folders directly in it.
    command: str  # A pattern for the commands that need it,
    projects: tuple[str, ...]  # and the files of the projects that do.


_STORES = (
    _Store(".cargo", "CARGO_HOME", ("registry", "git"), r"\bcargo\b", ("Cargo.toml",)),
    _Store(".m2", "MAVEN_USER_HOME", ("repository", "wrapper"), r"\bmvnw?\b", ("pom.xml",)),
    _Store(".gradle", "GRADLE_USER_HOME", ("wrapper",), r"\bgradlew?\b", ("gradlew",)),
    _Store("go/pkg/mod", "GOMODCACHE", ("cache",), r"\bgo (build|test|run|vet|mod|get|list)\b", ("go.mod",)),
)
_UNPACKED = ("registry/src", "git/checkouts")  # Cargo makes these again from the archives.
# A download never changes, so a link will do. The rest is bookkeeping, which the tool rewrites in place.
_FIXED = (".crate", ".jar", ".pom", ".sha1", ".zip", ".gz", ".pack", ".idx", ".aar", ".so", ".exe")
_CACHE_VARIABLES = (
    *("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache", "YARN_CACHE_FOLDER"),
    *("YARN_GLOBAL_FOLDER", "PNPM_HOME", "BUN_INSTALL_CACHE_DIR", "GOCACHE", "GOPATH", "CCACHE_DIR"),
)
# Caches that a tool can use without writing to them, and the variable that names each.
_READ_ONLY = {".gradle/caches": "GRADLE_RO_DEP_CACHE", ".cache/ms-playwright": "PLAYWRIGHT_BROWSERS_PATH"}


class Scratch:
    """Commands read `root` and write only within `folders`, so no link of theirs can misdirect a write from here."""

    def __init__(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="ethos-", ignore_cleanup_errors=True)
        atexit.register(folder.cleanup)
        self.root = real(Path(folder.name))
        self.temp = self.root / "tmp"
        self.saved = self.root / "output"  # Results that were cut.
        self.folders = (self.temp, *(self.root / store.name for store in _STORES))
        for path in self.folders:
            path.mkdir(parents=True)
        self._unfilled = list(_STORES)

    def intact(self) -> bool:
        return all(os.path.isdir(path) and os.path.realpath(path) == str(path) for path in self.folders)

    def write(self, name: str, text: str) -> Path:
        """No text, no file."""
        path, draft = self.root / name, self.root / "draft"
        with suppress(IsADirectoryError, PermissionError):  # A command put a folder there, to its own loss.
            if text:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(os.fsencode(text))
                draft.replace(path)
            else:
                path.unlink(missing_ok=True)
        return path

    def environment(self) -> dict[str, str]:
        found = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self.temp))
        found |= {name: f"{self.temp}/.cache/{name.lower()}" for name in _CACHE_VARIABLES}
        found |= {store.variable: f"{self.root}/{store.name}" for store in _STORES}
        for name, variable in _READ_ONLY.items():
            if variable not in os.environ and os.path.isdir(path := in_home(name)):
                found[variable] = str(path)
        # Maven has no variable for its settings or its repository.
        maven = f"-Duser.home={self.root} -Dmaven.repo.local={self.root}/.m2/repository"
        return found | {"MAVEN_OPTS": f"{os.environ.get('MAVEN_OPTS', '')} {maven}".strip()}

    def wanted(self, command: str, workspace: Path) -> list[str]:
        """The downloads to `fill`, each once. That can take seconds, so it waits for a command that may use them."""
        stores = [
            store
            for store in self._unfilled
            if re.search(store.command, command) or any(os.path.exists(f"{workspace}/{one}") for one in store.projects)
        ]
        self._unfilled = [store for store in self._unfilled if store not in stores]
        return [f"{store.name}/{name}" for store in stores for name in store.downloads]

    def fill(self, name: str) -> None:
        source, draft = real(in_home(name)), Path(tempfile.mkdtemp(dir=self.root))

        def unpacked(folder: str, names: list[str]) -> list[str]:
            return [one for one in names if f"{os.path.basename(folder)}/{one}" in _UNPACKED]

        def place(old: str, new: str) -> None:
            (os.symlink if old.endswith(_FIXED) else shutil.copy2)(old, new)

        with suppress(OSError):  # The tool downloads whatever is missing.
            shutil.copytree(source, draft, symlinks=True, ignore=unpacked, copy_function=place, dirs_exist_ok=True)
            draft.rename(self.root / name)


def users_downloads() -> list[str]:
    return [*_READ_ONLY, *(f"{store.name}/{name}" for store in _STORES for name in store.downloads)]


_scratches: dict[tuple[str, Path], Scratch] = {}


def scratch_for(scope: str, workspace: Path) -> Scratch:
    """It lasts as long as the process, and is made anew if something removed or replaced it."""
    found = _scratches.get((scope, workspace))
    if not (found and found.intact()):
        found = _scratches[scope, workspace] = Scratch()
    return found


def temp_folders(scope: str, workspace: Path) -> list[Path]:
    """That scope's $TMPDIR and saved output, if it has any."""
    return [found.temp, found.saved] if (found := _scratches.get((scope, workspace))) else []


def saved_output(scope: str, workspace: Path) -> Path | None:
    return found.saved if (found := _scratches.get((scope, workspace))) else None


def is_saved_output(path: Path) -> bool:
    return any(path.parent == one.saved for one in _scratches.values())


def other_scratches(own: Scratch) -> list[Path]:
    return [one.root for one in _scratches.values() if one is not own]
