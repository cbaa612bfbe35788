"""bubblewrap: the command gets its own mounts, processes and network. Later mounts cover earlier ones."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from ethos.programs import find_program
from ethos.sandbox.paths import real, repository, user_home, within
from ethos.sandbox.policy import PROBE_SECONDS, Backend, Launch, Policy

_TMP, _RUN = Path("/tmp"), Path("/run")
# Folders in the user's home that build tools expect both to find filled and to write to.
_CACHES = (".cache", ".cargo", ".gradle", ".m2", "go/pkg")
# Root keeps only what it needs to work in a folder that belongs to someone else.
_ROOT_KEEPS = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")


def load(workspace: Path) -> Backend | None:
    program = find_program("bwrap", workspace)
    if not program:
        return None
    gaps = [
        "A protected path that is a symlink or does not exist yet is put back after each command, not locked.",
        "A Unix socket that is opened outside /run and /tmp while a command runs can be reached by it.",
        "With the network on, abstract Unix sockets (X11, some D-Bus set-ups) can be reached.",
    ]
    if not _can_overlay(program, Path("/usr/bin")):
        gaps.append("There are no overlays (bubblewrap 0.11), so builds in the workspace fail in read-only modes.")
    return Backend("bubblewrap", tuple(gaps), partial(_confine, program))


@contextmanager
def _confine(program: str, policy: Policy) -> Iterator[Launch]:
    args = [program, "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    if os.geteuid() == 0:
        args += [word for name in _ROOT_KEEPS for word in ("--cap-add", name)]
    if not policy.network:
        args.append("--unshare-net")
    args += _system(policy)

    for folder in (real(user_home() / name) for name in _CACHES):
        if os.path.isdir(folder) and not within(folder, [policy.workspace]) and _can_overlay(program, folder):
            args += _overlay(folder)
            if folder.name == ".cache":
                args += ["--setenv", "XDG_CACHE_HOME", str(folder)]

    discards = not policy.writable and _can_overlay(program, policy.workspace)
    args += _overlay(policy.workspace) if discards else _bind("--ro-bind", policy.workspace)
    locked = [path for path in policy.protected if os.path.exists(path) and not path.is_symlink()]
    # A mount point cannot be renamed, so no folder above a locked or hidden path can be swapped for another.
    pinned = {parent for path in (*locked, *policy.hidden) for parent in path.parents}
    for folder in sorted({*policy.writable, *(path for path in pinned if within(path, policy.writable))}):
        args += _bind("--bind", folder)
    args += _bind("--bind", policy.temp)
    for path in locked:
        args += _bind("--ro-bind", path)
    for path in (*policy.hidden, *_sockets(policy)):
        folder_cover = ["--tmpfs", str(path), "--remount-ro", str(path)]
        args += folder_cover if path.is_dir() else ["--ro-bind", os.devnull, str(path)]
    if policy.workspace == Path("/"):  # Mounting it covered the system's own mounts.
        args += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", str(_RUN), *_bind("--ro-bind-try", Path("/sys"))]
    args += ["--remount-ro", str(_RUN)]
    unguarded = tuple(path for path in policy.protected if path not in locked)
    yield Launch((*args, "--chdir", str(policy.workspace), "--"), unguarded=unguarded, discards=discards)


def _system(policy: Policy) -> list[str]:
    """The machine, read-only, without the two folders where its services listen."""
    args = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", str(_RUN)]
    for needed in (real(Path("/etc/resolv.conf")), _RUN / "current-system"):
        if within(needed, [_RUN]):
            args += _bind("--ro-bind-try", needed)
    args += ["--bind", str(policy.temp), str(_TMP)]
    for folder in _kept_in_tmp(policy):
        args += _bind("--ro-bind-try", folder)
    return args


def _kept_in_tmp(policy: Policy) -> set[Path]:
    """The folders in the real /tmp that hold the project, the user's home or programs, and so stay in view."""
    found = repository(policy.workspace)
    needed = [policy.workspace, user_home(), *(real(Path(folder)) for folder in os.get_exec_path())]
    needed += [found.common] if found else []
    return {Path(*path.parts[:3]) for path in needed if _TMP in path.parents}


def _sockets(policy: Policy) -> set[Path]:
    """The machine's Unix sockets that are still in view. A read-only mount does not stop a connection."""
    found: set[Path] = set()
    with suppress(OSError):
        rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        names = {os.fsdecode(row[7]) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
        found = {real(Path(name)) for name in names if os.path.exists(name)}
    kept = [policy.workspace, *_kept_in_tmp(policy)]
    shown = (path for path in found if within(path, kept) or not within(path, [_TMP, _RUN, Path("/dev")]))
    return {path for path in shown if path.is_socket() and not within(path, [policy.temp, *policy.hidden])}


@cache
def _can_overlay(program: str, folder: Path) -> bool:
    """It depends on the folder's file system too, and an overlay would not show what is mounted below it."""
    try:
        if b" " + os.fsencode(folder).rstrip(b"/").replace(b" ", rb"\040") + b"/" in Path("/proc/mounts").read_bytes():
            return False
        argv = [program, "--ro-bind", "/", "/", *_overlay(folder), "/bin/sh", "-c", ":"]
        return subprocess.run(argv, capture_output=True, env={}, timeout=PROBE_SECONDS).returncode == 0
    except (OSError, subprocess.SubprocessError):
        return False


def _bind(option: str, path: Path) -> list[str]:
    return [option, str(path), str(path)]


def _overlay(folder: Path) -> list[str]:
    return ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
