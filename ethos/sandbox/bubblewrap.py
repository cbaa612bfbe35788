"""bubblewrap: the command gets its own mounts, processes and network. Later mounts cover earlier ones."""

import os
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from ethos.files import stamp
from ethos.programs import find_program
from ethos.sandbox.paths import real, user_home, within
from ethos.sandbox.policy import PROBE_SECONDS, Backend, Launch, Policy
from ethos.sandbox.sight import DEVICES_AND_PROCESSES

_ROOT, _TMP, _RUN = Path("/"), Path("/tmp"), Path("/run")
# Root keeps only what it needs to work in a folder that belongs to someone else.
_ROOT_KEEPS = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")


def load(workspace: Path) -> Backend | None:
    program = find_program("bwrap", workspace)
    if not program:
        return None
    gaps = [
        "A protected path that is a symlink or does not exist yet is put back after each command, not locked.",
        "A Unix socket that is opened in a readable folder while a command runs can be reached by it.",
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
    frames = _frames(policy)
    args += _view(policy, frames)

    discards = not policy.writable and _can_overlay(program, policy.workspace)
    if not policy.writable:
        args += _overlay(policy.workspace) if discards else _bind("--ro-bind", policy.workspace)
    locked = [path for path in policy.protected if os.path.exists(path) and not path.is_symlink()]
    # A mount point cannot be renamed, so no folder above a locked or hidden path can be swapped for another.
    pinned = {parent for path in (*locked, *policy.hidden) for parent in path.parents}
    for folder in sorted({*policy.writable, *(path for path in pinned if within(path, policy.writable))}):
        args += _bind("--bind", folder)
    for folder in policy.scratch:
        args += _bind("--bind", folder)
    for path in locked:
        args += _bind("--ro-bind", path)
    sockets, covers = _sockets(policy), list[Path]()
    for path in (*policy.hidden, *(one for one in sockets if not within(one, policy.skills.folders))):
        if path in policy.view.copies:
            args += ["--ro-bind", str(policy.view.copies[path]), str(path)]
        elif within(path, policy.view.readable):
            args += _cover(path, covers)
    for folder in policy.skills.folders:
        args += _bind("--ro-bind-try", folder)
    for path in (*policy.skills.hidden, *(one for one in sockets if within(one, policy.skills.folders))):
        args += _cover(path, covers)
    for folder in covers:  # Only now, as a skill needed a mount point in one.
        args += ["--remount-ro", str(folder)]
    if _ROOT in policy.view.readable:  # Mounting it covered the sandbox's own mounts.
        args += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", str(_RUN), *_bind("--ro-bind-try", Path("/sys"))]
        args += _bind("--ro-bind-try", real(Path("/etc/resolv.conf")))
        frames = [_RUN]
    for folder in frames:
        args += ["--remount-ro", str(folder)]
    unguarded = tuple(path for path in policy.protected if path not in locked)
    own_tmp = not within(_TMP, policy.view.readable)
    with ExitStack() as stack:
        enter, files = _for_background(program, policy, stack) if policy.servers or policy.on_write else (None, {})
        args += [word for option, file in files.items() for word in (option, str(file))]
        prefix = (*args, "--chdir", str(policy.workspace), "--")
        # An overlay would remember what it found below it before the command came.
        mounted = () if discards or policy.servers or policy.on_write else _mounted(args, covers, policy.workspace)
        yield Launch(prefix, enter, tuple(files.values()), unguarded, discards, own_tmp, True, mounted)


def _mounted(args: list[str], covers: list[Path], workspace: Path) -> tuple[object, ...]:
    """A mount is on a file or folder, not on its name. It goes when that does, and the next one may get the same inode.

    So nothing may have changed at all, but for what stays put: the workspace's inode is held as the current folder.
    """
    found: list[object] = [Path("/proc/self/mountinfo").read_bytes(), *map(stamp, covers)]
    held = str(workspace), str(_TMP), os.devnull
    for at, option in enumerate(args):
        for path in dict.fromkeys(args[at + 1 : at + 3]) if option.startswith(("--bind", "--ro-bind")) else ():
            with suppress(OSError):
                status = os.stat(path)
                found.append((path, status.st_dev, status.st_ino, 0 if path in held else status.st_ctime_ns))
    return tuple(found)


def _cover(path: Path, folders: list[Path]) -> list[str]:
    """A folder is added to `folders`, for it is yet to be made read-only."""
    if not path.is_dir():
        return ["--ro-bind", os.devnull, str(path)]
    folders.append(path)
    return ["--tmpfs", str(path)]


def _for_background(program: str, policy: Policy, stack: ExitStack) -> tuple[Callable[[], None] | None, dict[str, int]]:
    """What the child runs first, and descriptors by bubblewrap's option."""
    from ethos.sandbox import relay, seccomp, tracing  # noqa: PLC0415 - Other commands need not wait for ctypes.

    enter, files = None, {}
    # Under a filter, a program gains no privileges.
    if policy.on_write and seccomp.supported() and not os.stat(program).st_mode & stat.S_ISUID:
        enter = stack.enter_context(tracing.watching(policy.on_write))
    if policy.servers:
        files["--json-status-fd"], files["--block-fd"] = stack.enter_context(relay.relaying(policy.servers))
    return enter, files


def _frames(policy: Policy) -> list[Path]:
    """Empty folders to hang the view in. /tmp is the command's own, and no mount may depend on what it leaves there."""
    shown = (
        *policy.view.readable,
        *policy.view.links,
        *policy.view.copies,
        *policy.skills.folders,
        user_home() / "any",
    )
    tops = {Path(*path.parts[:3]) for path in shown if path.parts[:2] == _TMP.parts and len(path.parts) > 3}
    return [_ROOT, *(top for top in tops if not within(top, policy.view.readable))]


def _view(policy: Policy, frames: list[Path]) -> list[str]:
    args = ["--dev", "/dev", "--proc", "/proc", "--bind", str(policy.scratch[0]), str(_TMP)]
    for folder in frames[1:]:
        args += ["--tmpfs", str(folder)]
    args += ["--dir", str(user_home())]
    for path in policy.view.readable:
        if path != policy.workspace:
            args += _bind("--ro-bind-try", path)
    for link, text in policy.view.links.items():
        if link.parent != _TMP and not within(link, DEVICES_AND_PROCESSES):
            args += ["--symlink", text, str(link)]
    return args


def _sockets(policy: Policy) -> set[Path]:
    """The machine's Unix sockets that are in view. A read-only mount does not stop a connection."""
    found: set[Path] = set()
    with suppress(OSError):
        rows = (line.split(None, 7) for line in Path("/proc/net/unix").read_bytes().splitlines())
        names = {os.fsdecode(row[7]) for row in rows if len(row) == 8 and row[7].startswith(b"/")}
        found = {real(Path(name)) for name in names if os.path.exists(name)}
    return {path for path in found if policy.shows(path) and path.is_socket() and not within(path, policy.scratch)}


@cache
def _can_overlay(program: str, folder: Path) -> bool:
    """It depends on the folder's file system too, and an overlay would not show what is mounted below it."""
    try:
        if b" " + os.fsencode(folder).rstrip(b"/").replace(b" ", rb"\040") + b"/" in Path("/proc/mounts").read_bytes():
            return False
        argv = [program, "--ro-bind", "/", "/", *_overlay(folder), "/bin/sh", "-c", ":"]
        return subprocess.run(argv, capture_output=True, env={}, timeout=PROBE_SECONDS).returncode == 0
    except OSError, subprocess.SubprocessError:
        return False


def _bind(option: str, path: Path) -> list[str]:
    return [option, str(path), str(path)]


def _overlay(folder: Path) -> list[str]:
    return ["--overlay-src", str(folder), "--tmp-overlay", str(folder)]
