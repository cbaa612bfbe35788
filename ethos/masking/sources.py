"""The secrets that a process has met in one workspace: in its environment and in `.env` files. None is forgotten."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import RLock

from ethos.decoding import decode, legible, plain_lines
from ethos.files import Stamp, stamp
from ethos.masking.judging import IDENTIFIER, Secret, secrets_in
from ethos.masking.matching import Matcher

FILE_BYTES = 1024 * 1024
FOLDERS = 20_000  # The workspace can be a whole disk.
NEAR_FOLDERS = 256  # The shallowest, which every search covers.
_REST = 50  # The others are searched again after this many times as long as it took.
_TICK_NS = 20_000_000  # File times move in ticks, so a file this young could change again and keep its stamp.
_UNSETTLED = 0, 0, 0, 0
_SKIPPED = frozenset({".git", ".hg", "node_modules", "site-packages", "__pycache__", ".cache", ".tox", ".gradle"})
_WITH_LOGINS = frozenset({".npmrc", ".yarnrc.yml", ".pypirc"})
_EXAMPLES = frozenset({"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema"})

# Not python-dotenv: its import takes 2 ms, and it drops the commented-out lines and the spelling that must be hidden.
_ASSIGNMENT = r"""(?mx)
    ^[ \t\ufeff]* (?:\#[\# \t]*)? (?:(?:export|set)[ \t]+|//[^\s=]*:)?
    ["']?(?P<name>[A-Za-z_][\w.-]*)["']? [ \t]* (?:=|:[ ])
    (?: [ \t]* (?P<quote>["'`]) (?P<quoted>(?:\\[\s\S]|(?!(?P=quote))[^\\])*) (?P=quote) [ \t;,]* (?:\#.*)? $
      | [ \t]* (?P<block>-----BEGIN[^\n]*\n[^-]*-----END.*)
      | (?P<bare>.*) )"""


def is_env_file(path: Path | str) -> bool:
    name = os.path.basename(path).lower()
    if not (name.endswith(".env") or name.startswith((".env.", ".env-", ".env_")) or name in (".envrc", ".flaskenv")):
        return False
    return _EXAMPLES.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))


class Sources:
    def __init__(self, workspace: Path | None) -> None:
        self._roots = dict.fromkeys([str(workspace)] if workspace else [])
        self._workspace = workspace
        self._secrets: dict[Secret, None] = {}  # In order, so that a value keeps the name that it was first given.
        self._variables: set[tuple[str, str, bool]] = set()
        self._files: dict[str, Stamp] = {}
        self._folders: dict[str, tuple[Stamp, list[str]]] = {}
        self._due = 0.0
        self._matchers: dict[tuple[str, ...], Matcher] = {}
        self._lock = RLock()

    def matcher(self, keys: tuple[str, ...]) -> Matcher:
        """Up to date with the top folder and with every known file, at a `stat` each."""
        with self._lock:
            for folder in self._roots:
                self._list(folder)
            self._read_files()
            if keys not in self._matchers:
                self._matchers[keys] = Matcher(keys, self._secrets)
            return self._matchers[keys]

    def search(self) -> None:
        """Look for new files, shallowest first. A folder is listed only if it changed."""
        with self._lock:
            began = time.monotonic()
            most = FOLDERS if began >= self._due else NEAR_FOLDERS
            for waiting in ([root] for root in self._roots):
                for folder in waiting:
                    waiting += self._list(folder)[: most - len(waiting)]
            if most == FOLDERS:
                self._due = (now := time.monotonic()) + min((now - began) * _REST, 10)
            self._read_files()

    def add_root(self, folder: Path) -> None:
        with self._lock:
            if str(folder) not in self._roots:
                self._roots[str(folder)], self._due = None, 0.0

    def add_file(self, path: Path) -> None:
        with self._lock:
            self._files.setdefault(str(path), None)
            self._read_files()

    def add_content(self, content: bytes, foreign: bool = False) -> None:
        self.add_variables(_assignments(plain_lines(legible(decode(content[:FILE_BYTES])))), foreign)

    def add_variables(self, variables: Iterable[tuple[str, str]], foreign: bool = False) -> None:
        with self._lock:
            count = len(self._secrets)
            is_common = _is_simple if foreign else self._is_a_name
            for name, value in variables:
                if (name, value, foreign) not in self._variables:
                    self._variables.add((name, value, foreign))
                    self._secrets.update(dict.fromkeys(secrets_in(name, value, is_common)))
            if len(self._secrets) > count:
                self._matchers = {}

    def _is_a_name(self, value: str) -> bool:
        """A development password is often the name of the project or of its package."""
        if not self._workspace or "/" in value:
            return False
        places = self._workspace, f"{self._workspace}/src"
        return value == self._workspace.name or any(os.path.lexists(f"{place}/{value}") for place in places)

    def _list(self, folder: str) -> list[str]:
        """Notes its `.env` files, and returns its subfolders."""
        now = stamp(folder)
        if (known := self._folders.get(folder)) and known[0] == now:
            return known[1]
        below = []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    below += [] if entry.name in _SKIPPED else [entry.path]
                    if entry.name == ".git":
                        self._files.setdefault(f"{entry.path}/config", None)
                elif entry.name in _WITH_LOGINS or ("env" in entry.name.lower() and is_env_file(entry.name)):
                    self._files.setdefault(entry.path, None)
        self._folders[folder] = _settled(now), sorted(below)
        return self._folders[folder][1]

    def _read_files(self) -> None:
        for path, known in self._files.items():
            if (now := stamp(path)) != known:
                self._files[path] = _settled(now)
                if os.path.isfile(path):  # Opening a password manager's pipe would prompt, or hang.
                    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                        self.add_content(file.read(FILE_BYTES), not path.startswith(f"{self._workspace}/"))


sources_of = cache(Sources)


def _is_simple(value: str) -> bool:
    """Another project's `password123` must not be masked all through this one's code."""
    return bool(re.fullmatch(rf"[A-Za-z][a-z]*\d{{0,4}}|{IDENTIFIER}", value))


def _settled(seen: Stamp) -> Stamp:
    return _UNSETTLED if seen and abs(time.time_ns() - seen[1]) < _TICK_NS else seen


def env_file_variables(text: str) -> dict[str, str]:
    """What a program would get from a `.env` file."""
    found = re.finditer(_ASSIGNMENT, plain_lines(text))
    return {one["name"]: _value(one) for one in found if "#" not in one.string[one.start() : one.start("name")]}


def _value(found: re.Match[str]) -> str:
    if (quoted := found["quoted"]) is None:
        return found["block"] or re.split(r"\s#", found["bare"])[0].strip().strip("\"'\u201c\u201d")
    return quoted if found["quote"] == "'" else _unescaped(quoted)


def _unescaped(quoted: str) -> str:
    return re.sub(r"""\\([\\"'$])""", r"\1", quoted.replace("\\n", "\n"))


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Each value as it is spelled in the file, and as a program gets it."""
    for found in re.finditer(_ASSIGNMENT, text):
        name, quoted = found["name"], found["quoted"]
        if quoted is None:
            yield name, _value(found)
            continue
        yield name, quoted
        if "PRIVATE KEY" not in quoted:
            yield name, _unescaped(quoted)
        if "\n" in quoted:  # A quote that was left open swallows the assignments after it.
            yield from _assignments(quoted)
