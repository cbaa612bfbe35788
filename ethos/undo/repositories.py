"""Undo within a git folder. To a look it is files like any others, but they mean something only together."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from ethos.undo.baseline import Baseline, Difference
from ethos.undo.store import Store
from ethos.undo.versions import Span, inside, is_folder

_MARKS = ("HEAD", "objects", "refs")  # What makes a folder a repository, to git as well.
_OBJECTS = re.compile(r"(?:lfs/|annex/)?objects(?:/|\Z)")
_CHECKOUTS = re.compile(r"(?:worktrees/[^/]+/)?(HEAD|index)")
_SHARED = (
    "objects",
    "refs",
    "logs",
    "packed-refs",
    "config",
    "shallow",
    "info",
    "hooks",
    "worktrees",
    "lfs",
    "modules",
)


class Repository(Protocol):
    """The one that the workspace is in."""

    @property
    def top(self) -> Path: ...

    @property
    def common(self) -> Path: ...


def witnesses(store: Store, baseline: Baseline, differences: Sequence[Difference]) -> list[Difference]:
    """For each git folder that changed, the files that did not, but that say how the call left it."""
    changed = {path for path, _, _ in differences}
    paths = []
    for folder in _above(changed):
        if all(name in baseline[folder] or f"{folder}/{name}" in changed for name in _MARKS):
            checkouts = [folder, *(f"{folder}/worktrees/{name}" for name in baseline[f"{folder}/worktrees"])]
            heads = (_branch(store.read(baseline.version(f"{checkout}/HEAD"))) for checkout in checkouts)
            paths += [f"{checkout}/{name}" for checkout in checkouts for name in ("HEAD", "index")]
            paths += [f"{folder}/{name}" for name in ("objects", "refs", "packed-refs", *filter(None, heads))]
    return [
        (path, (version := baseline.version(path)), version) for path in dict.fromkeys(paths) if path not in changed
    ]


def by_git_folder(paths: Iterable[str]) -> dict[str, list[str]]:
    """The recorded paths, under the innermost git folder that holds them. The others are under ""."""
    known = dict.fromkeys(paths)
    heads = (path.removesuffix("/HEAD") for path in known if path.endswith("/HEAD"))
    folders = sorted((one for one in heads if all(f"{one}/{name}" in known for name in _MARKS)), key=len, reverse=True)
    found: dict[str, list[str]] = {"": []}
    for path in known:
        found.setdefault(next((folder for folder in folders if inside(path, folder)), ""), []).append(path)
    return found


class Moved(Exception):
    """The argument, such as "the index", is no longer as the turn left it."""


class GitFolder:
    """Decides what to do in one. `steps` lead, by name within it, from the version that was left to the one wanted."""

    def __init__(
        self, store: Store, folder: str, steps: Mapping[str, Span], now: Callable[[str], str], workspace: str
    ) -> None:
        self._store, self._folder, self._steps, self._workspace = store, folder, dict(steps), workspace
        self._version_at = now
        self._goes = "" in steps and not is_folder(steps[""][1])  # Whole, as when the turn made it.
        self.remarks: list[str] = []

    def matters(self) -> bool:
        """Whether the turn did more than add objects and refresh the index, as any `git status` may."""
        changed = (name for name, (left, to) in self._steps.items() if left != to and not _OBJECTS.match(name))
        return any(name.rpartition("/")[2] != "index" or not self._same_index(*self._steps[name]) for name in changed)

    def objects(self) -> dict[str, Span]:
        """Those that are missing or damaged come back whatever else has happened, and none is ever deleted."""
        wanted = {name: to for name, (left, to) in self._steps.items() if _OBJECTS.match(name) and to and to != left}
        return {name: (self._now(name), to) for name, to in wanted.items()}

    def state(self, interruptions: Mapping[str, Sequence[Span]]) -> dict[str, Span]:
        """The steps for all else. `interruptions` are what others did between two of the turn's calls."""
        theirs = self._drop_other_worktrees()
        steps = {name: step for name, step in self._steps.items() if self._goes or not _OBJECTS.match(name)}
        for name, (left, to) in steps.items():
            checkout = _CHECKOUTS.fullmatch(name)
            same = self._same_index if checkout and checkout[1] == "index" else str.__eq__
            counts = checkout or name == "logs/refs/stash" or name.startswith("reftable/")
            gaps = interruptions.get(name, ()) if counts or name.startswith("refs/heads/") else ()
            if name not in theirs and not all(same(*gap) for gap in gaps):
                raise Moved(_in_words(name))
            if (counts or self._goes) and (now := self._now(name)) not in (left, to) and not is_folder(now):
                if not any(same(now, known) for known in (left, to)):
                    raise Moved(_in_words(name))
                steps[name] = now, to
        if self._goes:
            for path, _, files in os.walk(self._folder):
                if new := [one for one in files if os.path.relpath(f"{path}/{one}", self._folder) not in steps]:
                    raise Moved(new[0])
            return steps
        self._plan_refs(steps, theirs)
        # A log that has grown since simply stays.
        return {name: step for name, step in steps.items() if self._now(name) in step or not _is_incidental(name)}

    def _drop_other_worktrees(self) -> set[str]:
        """Forget what belongs to a checkout elsewhere, and return the branches that it has."""
        main = os.path.dirname(self._folder)
        tops = {"": main} if self._folder.endswith("/.git") else {}
        for name in {found[0] for name in self._steps if (found := re.match("worktrees/[^/]+/", name))}:
            if f"{name}gitdir" not in self._steps:  # Else the turn made, moved or removed it.
                tops[name] = os.path.dirname(os.fsdecode(self._read(self._now(f"{name}gitdir"))).strip())
        ours = max((top for top in tops.values() if inside(self._workspace, top)), key=len, default=None)
        branches = set()
        for prefix, top in tops.items():
            if top != ours and not inside(top, self._workspace):
                heads = (*self._steps.get(f"{prefix}HEAD", ()), self._now(f"{prefix}HEAD"))
                branches |= {_branch(self._read(head)) for head in heads}
                for name in list(self._steps):
                    own = name == "logs/HEAD" or name.partition("/")[0] not in _SHARED
                    if name.startswith(prefix) if prefix else name and own:
                        del self._steps[name]
        mine = (step for name, step in self._steps.items() if name.endswith("HEAD") and _CHECKOUTS.fullmatch(name))
        return branches - {_branch(self._read(left)) for left, _ in mine} - {""}

    def _plan_refs(self, steps: dict[str, Span], theirs: set[str]) -> None:
        """A ref is a file, or else a line in packed-refs, and git moves it between the two as it likes."""
        packed_left, packed_to, packed_now = *steps["packed-refs"], self._now("packed-refs")
        undisturbed = packed_now in (packed_left, packed_to)
        packed = {version: _packed(self._read(version)) for version in {packed_left, packed_to, packed_now}}
        repacked = {name for name, _ in packed[packed_left].items() ^ packed[packed_to].items()}
        final = packed_to if undisturbed else packed_now
        steps["packed-refs"], deleted = (packed_now, final), []

        def value(name: str, loose: str, pack: str) -> str:
            return self._read(loose).decode(errors="replace").strip() or packed[pack].get(name, "")

        for name in sorted(repacked | {name for name in steps if name.startswith("refs/")}):
            loose_now = self._now(name)
            loose_left, loose_to = steps.get(name, (loose_now, loose_now))
            if any(map(is_folder, (loose_left, loose_to, loose_now))) and name not in repacked:
                continue
            left, to = value(name, loose_left, packed_left), value(name, loose_to, packed_to)
            now = value(name, loose_now, packed_now)
            if name in theirs or not (undisturbed and loose_now in (loose_left, loose_to)):
                if name in theirs or now not in (left, to):
                    if (
                        name not in theirs
                        and not name.startswith("refs/remotes/")
                        and (left != to or name in self._heads())
                    ):
                        raise Moved(_in_words(name))
                    to = now
                    steps.pop(f"logs/{name}", None)
                if value(name, loose_now, final) == to:
                    steps.pop(name, None)
                else:
                    steps[name] = loose_now, to and self._file(f"{to}\n".encode())
                    deleted += [] if to else [name]
            if now != to and name.startswith("refs/heads/"):
                self._remark(name, now, to)
        if any(name in packed[final] for name in deleted):
            lines = "|".join(map(re.escape, deleted)).encode()
            content = re.sub(rb"(?m)^\w+ (?:%b)\n(?:\^\w+\n)?" % lines, b"", self._read(final))
            steps["packed-refs"] = packed_now, self._file(content)

    def _heads(self) -> set[str]:
        return {
            _branch(self._read(self._now(name)))
            for name in self._steps
            if _CHECKOUTS.fullmatch(name) and name.endswith("HEAD")
        }

    def _remark(self, name: str, now: str, to: str) -> None:
        branch, objects, git = name.removeprefix("refs/heads/"), f"{self._folder}/objects", self._store.git
        if now and to:
            self.remarks.append(f"{branch} went from {now[:8]} to {to[:8]}.")
        elif now:
            self.remarks.append(f"The branch {branch}, at {now[:8]}, is gone.")
        if now and (remote := self._remote_tips()):
            # A branch that is new may stand on commits that were there all along.
            earlier = [to] if to else self._earlier_tips()
            unpushed = set(git.commits(objects, now, [*earlier, *remote]))
            if pushed := [commit for commit in git.commits(objects, now, earlier) if commit not in unpushed]:
                self.remarks.append(f"The commit {pushed[0][:8]} was already pushed, and the remote still has it.")

    def _remote_tips(self) -> list[str]:
        tips = _packed(self._read(self._now("packed-refs")))
        for path in Path(self._folder, "refs/remotes").rglob("*"):
            name = str(path.relative_to(self._folder))
            tips[name] = self._read(self._now(name)).decode(errors="replace").strip()
        return [tip for name, tip in tips.items() if name.startswith("refs/remotes/") and tip.isalnum()]

    def _earlier_tips(self) -> list[str]:
        loose = (
            self._read(to).decode(errors="replace").strip()
            for name, (_, to) in self._steps.items()
            if name.startswith("refs/")
        )
        return [tip for tip in (*loose, *_packed(self._read(self._steps["packed-refs"][1])).values()) if tip.isalnum()]

    def _same_index(self, one: str, other: str) -> bool:
        if one == other or not (one and other):
            return one == other
        with TemporaryDirectory(dir=self._store.folder, prefix="packs-") as folder:
            files = {f"{folder}/{number}": version for number, version in enumerate((one, other))}
            first, second = (
                self._store.write_out(version, file) and self._store.git.staged(file) for file, version in files.items()
            )
        return isinstance(first, bytes) and first == second

    def _now(self, name: str) -> str:
        return self._version_at(f"{self._folder}/{name}".rstrip("/"))

    def _file(self, content: bytes) -> str:
        return f"100644:{self._store.keep(content)}"

    def _read(self, version: str) -> bytes:
        return (self._store.read(version) or b"") if version and not is_folder(version) else b""


def _above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _branch(head: bytes | None) -> str:
    found = re.fullmatch(rb"ref: (refs/[^\0\n]+)\n?", head or b"")
    return os.fsdecode(found[1]) if found and b".." not in found[1] else ""


def _packed(content: bytes) -> dict[str, str]:
    found = re.findall(rb"(?m)^(\w+) (refs/[^\0\n]+)$", content)
    return {os.fsdecode(name): digest.decode() for digest, name in found if b".." not in name}


def _is_incidental(name: str) -> bool:
    return name.startswith("logs/") or name.endswith(("_HEAD", "_EDITMSG"))


def _in_words(name: str) -> str:
    return {"index": "the index", "logs/refs/stash": "the stash"}.get(name, name.removeprefix("refs/heads/"))
