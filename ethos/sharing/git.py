"""Reading a repository's newest commit. Nothing is checked out, so no hook, filter or submodule has a turn."""

import io
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ethos.errors import EthosError
from ethos.files import file_size
from ethos.programs import find_program
from ethos.sharing.trees import MOST_BYTES, Tree, too_large
from ethos.text import one_line

SECONDS = 120
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",  # Not `ext::`, which is a command.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Within a hook, these would point git at the user's own repository.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE")


def read_repository(url: str, workspace: Path) -> Tree:
    with TemporaryDirectory(prefix="ethos-") as scratch:

        def git(*arguments: str, input: bytes = b"") -> bytes:
            return _run(("--git-dir=clone", *arguments), Path(scratch), workspace, input)

        clone = ("clone", "--quiet", "--bare", "--no-local", "--template=")
        # A plain web server cannot send less than the whole history.
        try:
            _run((*clone, "--depth=1", "--", url, "clone"), Path(scratch), workspace)
        except EthosError as error:
            if "shallow" not in str(error):
                raise
            _run((*clone, "--", url, "clone"), Path(scratch), workspace)
        if not git("for-each-ref", "--count=1"):
            raise EthosError("The repository has no commit yet.")
        tree, blobs = Tree(commit=git("rev-parse", "--verify", "HEAD").decode().strip()), {}
        for row in filter(None, git("ls-tree", "-r", "-l", "-z", "HEAD").split(b"\0")):
            about, _, path = row.partition(b"\t")
            mode, _, id, size = about.split()
            if tree.admit(name := os.fsdecode(path), int(size) if size.isdigit() else 0):
                if mode.startswith(b"100"):
                    blobs[name] = id
                else:
                    tree.links.append(name)
        contents = io.BytesIO(git("cat-file", "--batch=%(objectsize)", input=b"\n".join([*blobs.values(), b""])))
        for name in blobs:
            if not (size := contents.readline().strip()).isdigit():
                raise EthosError(f"The repository is damaged: it lacks {one_line(name)}.")
            tree.files[name] = contents.read(int(size) + 1)[:-1]
        return tree


def head_of(folder: Path, workspace: Path) -> str:
    """The commit of a working folder, asked from outside so that its own settings run nothing."""
    with suppress(EthosError), TemporaryDirectory(prefix="ethos-") as scratch:
        return _run(("ls-remote", "--", str(folder), "HEAD"), Path(scratch), workspace).partition(b"\t")[0].decode()
    return ""


def _run(arguments: tuple[str, ...], scratch: Path, workspace: Path, input: bytes = b"") -> bytes:
    """All that git writes goes to `scratch`, so one measure bounds the download and the output."""
    if not (program := find_program("git", workspace)):
        raise EthosError("git is not installed. Install it, or name a folder or a zip.")
    (scratch / "in").write_bytes(input)
    with (scratch / "in").open("rb") as stdin, (scratch / "out").open("wb") as out, (scratch / "err").open("wb") as err:
        process = subprocess.Popen(
            [program, "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", *arguments],
            stdin=stdin,
            stdout=out,
            stderr=err,
            cwd=scratch,
            env={name: value for name, value in os.environ.items() if name not in _ELSEWHERE} | _ENVIRONMENT,
            start_new_session=True,  # With no terminal, ssh cannot ask anything either.
        )
    try:
        _wait(process, scratch)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if process.returncode:
        why = one_line((scratch / "err").read_text(errors="replace"), 300)
        raise EthosError(f"git could not read it: {why} If it needs a password, clone it and install the folder.")
    return (scratch / "out").read_bytes()


def _wait(process: subprocess.Popen[bytes], scratch: Path) -> None:
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
            return
        if sum(file_size(Path(at, name)) for at, _, names in os.walk(scratch) for name in names) > 3 * MOST_BYTES:
            raise too_large()
    raise EthosError(f"git did not finish in {SECONDS} seconds. Clone it yourself, and install the folder.")
