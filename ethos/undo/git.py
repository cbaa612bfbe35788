"""Asking git about an index or some objects, without opening a repository: its config could name programs to run."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path

from ethos.files import private_folder
from ethos.patterns import pattern
from ethos.programs import find_program

SECONDS = 120

_ENTRY = pattern(
    r"(?a) ([0-9a-f]{40}) 0\t([^\0]*)\0  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\tflags: 0\n"
)


class Git:
    """Where git is missing or fails, each answer is the one that says nothing."""

    def __init__(self, empty: Path, workspace: Path) -> None:
        self._empty, self._workspace = empty, workspace

    def unfiltered(self, index: str, top: str) -> list[tuple[str, ...]]:
        """The files that no filter applies to: digest, name, ctime and mtime (seconds, nanoseconds each) and size."""
        plain = ":(attr:!filter !working-tree-encoding !ident)"
        listing = self._run("ls-files", "-z", "--stage", "--debug", "--", plain, index=index, top=top)
        return _ENTRY.findall(os.fsdecode(listing or b""))

    def staged(self, index: str) -> bytes | None:
        """What an index says, less the file times that any `git status` may refresh."""
        return self._run("ls-files", "-z", "--stage", "-v", index=index)

    def sizes(self, objects: str, digests: Iterable[str]) -> list[str]:
        """In the order given."""
        ask = "cat-file", "--buffer", "--batch-check=%(objectsize)"
        return os.fsdecode(self._run(*ask, objects=objects, feed=os.fsencode("\n".join(digests) + "\n")) or b"").split(
            "\n"
        )[:-1]

    def blobs(self, objects: str, digests: Sequence[str]) -> dict[str, bytes]:
        feed = "".join(f"{digest}\n" for digest in digests).encode()
        answers, found = BytesIO(self._run("cat-file", "--buffer", "--batch", objects=objects, feed=feed) or b""), {}
        while words := answers.readline().split():
            if words[1] == b"blob":
                found[words[0].decode()] = answers.read(int(words[2]))
                answers.readline()
        return found

    def commits(self, objects: str, tips: Iterable[str], without: Iterable[str]) -> list[str] | None:
        feed = "\n".join([*tips, *(f"^{other}" for other in without), ""]).encode()
        listing = self._run("rev-list", "--ignore-missing", "--stdin", objects=objects, feed=feed)
        return None if listing is None else listing.decode().split()

    def digests_at(self, objects: str, path: str, commits: Iterable[str]) -> list[str]:
        """It passes over the id of a tag or a tree, which says nothing of who made what is in it."""
        feed = os.fsencode("".join(f"{commit}\n{commit}:{path}\n" for commit in commits))
        answers = self._run("cat-file", "--buffer", "--batch-check", objects=objects, feed=feed)
        return re.findall(r"(?m)^\w{40} commit \d+\n(\w{40}) blob ", os.fsdecode(answers or b""))

    def commits_that_set(self, objects: str, path: str, digest: str, tips: Iterable[str]) -> list[str]:
        ask = "log", "--ignore-missing", "--stdin", "--full-history", "--root", "--raw", "--no-abbrev", "--no-renames"
        shape = "--no-show-signature", "--no-color", "--format=%H"
        listing = self._run(
            *ask, *shape, "--", f":(literal){path}", objects=objects, feed="\n".join([*tips, ""]).encode()
        )
        return re.findall(rf"(?m)^(\w{{40}})\n+:\d+ \d+ \w+ {re.escape(digest)} ", os.fsdecode(listing or b""))

    def _run(self, *words: str, index: str = "", objects: str = "", top: str = "", feed: bytes = b"") -> bytes | None:
        if not (program := find_program("git", self._workspace)):
            return None
        if not (self._empty / "HEAD").exists():
            for name in ("objects", "refs"):
                private_folder(self._empty / name)
            (self._empty / "HEAD").touch(0o600)
            (self._empty / "HEAD").write_text("ref: refs/heads/none\n")
        places = {"GIT_DIR": str(self._empty), "GIT_WORK_TREE": top or str(self._empty)}
        places |= {"GIT_INDEX_FILE": index, "GIT_OBJECT_DIRECTORY": objects}
        places["GIT_SHALLOW_FILE"] = objects and f"{objects}/../shallow"
        own = {name: os.environ.get(name, "") for name in ("HOME", "XDG_CONFIG_HOME")}  # For the user's attributes.
        try:
            done = subprocess.run(
                [program, "-c", "core.fsmonitor=", *words],
                cwd=places["GIT_WORK_TREE"],
                env={name: value for name, value in (own | places).items() if value},
                input=feed,
                capture_output=True,
                timeout=SECONDS,
                start_new_session=True,  # Ctrl-C is for the turn.
            )
        except OSError, subprocess.TimeoutExpired:
            return None
        return None if done.returncode else done.stdout
