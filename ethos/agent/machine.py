"""What a model is told of the machine and the repository. None of it takes a process."""

import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path

from ethos.programs import shell_program
from ethos.sandbox.paths import small_text, writable_repository
from ethos.text import one_line


@cache
def system() -> str:
    """Without a version: an update would rewrite the start of every resumed conversation."""
    name = platform.system().replace("Darwin", "macOS")
    with suppress(OSError):
        name = platform.freedesktop_os_release()["NAME"]
    return f"{name} ({platform.machine()})"


@cache
def shell() -> str:
    return os.path.basename(shell_program())


def head_file(workspace: Path) -> Path | None:
    if not (found := writable_repository(workspace)):
        return None
    mark = found.top / ".git"
    # A linked worktree has a HEAD of its own.
    return (mark if mark.is_dir() else found.top / small_text(mark).removeprefix("gitdir: ")) / "HEAD"


def branch(head: Path | None) -> str:
    """Empty if there is none to tell. A repository that keeps its references in a table has a dummy in HEAD."""
    text = small_text(head) if head and not head.is_symlink() else ""
    if text.startswith("ref: refs/heads/"):
        return one_line(text.removeprefix("ref: refs/heads/").removeprefix(".invalid"))
    return f"(detached at {text[:10]})" if len(text) in (40, 64) and text.isalnum() else ""
