"""Landlock: the kernel's own access rules, which need no privileges and so work in containers."""

import ctypes
import os
import signal
import socket
import struct
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

from ethos.sandbox import seccomp
from ethos.sandbox.attributes import supervise
from ethos.sandbox.paths import PROC, real, within
from ethos.sandbox.policy import PROBE_SECONDS, Backend, Launch, Policy
from ethos.sandbox.view import system_view

# The versions that first govern truncation (Linux 6.2), signals, and connections to Unix sockets.
_OLDEST_ABI, _SIGNAL_ABI, _UNIX_ABI = 3, 6, 9
_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_ON_FILES = _READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
_DEVICES = ("null", "zero", "full", "random", "urandom")
_ROOT_KEEPS = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER: enough to work in someone else's folder.
_PR_SET_PDEATHSIG, _SET_MODE_FILTER, _CAPABILITY_VERSION = 1, 1, 0x20080522
_LISTEN = 0b101000  # NEW_LISTENER, and WAIT_KILLABLE_RECV so that no signal makes a chmod fail halfway.
_SHM = Path("/dev/shm")
_KERNEL = (Path("/dev"), PROC, Path("/sys"), Path("/run"))


def load(_workspace: Path) -> Backend | None:
    try:
        abi = abi_version()
    except OSError:
        return None
    if abi < _OLDEST_ABI or not seccomp.supported():
        return None
    gaps = [
        "Git hooks, git config and rule files in the workspace are put back after each command, not locked.",
        "A command can learn that a file exists, and list a hidden folder that lies within a readable one.",
        "A tool that insists on a hidden settings file fails, as Yarn does on ~/.npmrc.",
        "In a read-only mode, builds in the workspace fail.",
        "With the network off, a command cannot use a loopback server, not even its own.",
        "/tmp is closed (commands get $TMPDIR), and /dev/shm is shared.",
        "A command cannot open a pseudo-terminal.",
        "No file can be created directly in a folder above a hidden one, such as the user's home.",
        "Other processes and their arguments are visible.",
        "A process can outlive its command, still confined, if it hides its origin or Ethos is killed.",
    ]
    if abi < _SIGNAL_ABI:
        gaps.append("On this kernel, a command can signal the user's other processes.")
    if abi < _UNIX_ABI:
        gaps.append("On this kernel, a command cannot open Unix sockets of its own, but can send datagrams to others.")
    if not (supervised := _can_supervise(abi)):
        gaps.append("Here, a writing mode can change the permissions and times of files outside the workspace.")
        gaps.append("Here, chmod does nothing in a read-only mode, even in the temp folder.")
    return Backend("landlock", tuple(gaps), partial(_confine, abi, supervised))


def _can_supervise(abi: int) -> bool:
    """Not under another supervisor, as in some containers, nor where no process may read its child's memory."""
    try:
        with TemporaryDirectory(prefix="ethos-probe-") as name:
            folder = real(Path(name))
            with _confine(abi, True, Policy(folder, system_view(), (folder,))) as launch:
                argv = ["/bin/sh", "-c", 'command -p chmod 700 "$0"', str(folder)]
                done = subprocess.run(argv, capture_output=True, env={}, preexec_fn=launch.enter, timeout=PROBE_SECONDS)
            return done.returncode == 0
    except (OSError, subprocess.SubprocessError):
        return False


@contextmanager
def _confine(abi: int, supervised: bool, policy: Policy) -> Iterator[Launch]:
    libc = ctypes.CDLL(None, use_errno=True)
    # By folder: the exceptions within it.
    writable = {
        folder: (*policy.hidden, *(path for path in _KERNEL if within(path, [folder])))
        for folder in (*policy.writable, *policy.scratch)
    }
    writable.setdefault(_SHM, (*policy.hidden, policy.workspace))
    with ExitStack() as stack:
        scoped = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
        rules = stack.enter_context(Ruleset(handled_net=AccessNet.NONE, scoped=scoped))
        # /proc may stay: Landlock itself keeps a command out of the memory and environment of other processes.
        for path in (*policy.view.readable, PROC):
            _allow(rules, path, AccessFS.READ_DIR, ())
            _allow(rules, path, _READ, (*policy.hidden, Path("/dev")))
        for device in _DEVICES:
            _allow(rules, Path("/dev", device), _ON_FILES, ())
        _allow(rules, _SHM, _READ, policy.hidden)
        for folder, holes in writable.items():
            _allow(rules, folder, _WRITE, holes)
        # A filter alone cannot see paths, and an error would break `touch`, `cp` and `git init` in $TMPDIR too.
        attributes, channel = seccomp.ALLOW if policy.writable else seccomp.SKIP, None
        if supervised:
            ours, channel = socket.socketpair()
            stack.enter_context(channel)
            threading.Thread(target=_supervise, args=(ours, libc, writable), daemon=True).start()
            attributes = seccomp.SUPERVISE
        code = seccomp.program(network=policy.network, unix_sockets=abi >= _UNIX_ABI, attributes=attributes)
        yield Launch(enter=partial(_enter, libc, rules, code, channel), unguarded=policy.protected)


def _supervise(channel: socket.socket, libc: ctypes.CDLL, writable: dict[Path, tuple[Path, ...]]) -> None:
    def may_change(path: Path) -> bool:
        return any(within(path, [folder]) and not within(path, holes) for folder, holes in writable.items())

    # Capabilities belong to a thread, and this one must be able to do no more than the command.
    if _drop_capabilities(libc):
        channel.close()
    else:
        supervise(channel, libc, may_change)


def _allow(rules: Ruleset, path: Path, rights: AccessFS, holes: Sequence[Path]) -> None:
    """Landlock has no rule that denies, so a folder with a hole in it is granted entry by entry."""
    if within(path, holes):
        return
    # What vanished or cannot be opened is simply not granted. A symlink would grant its target.
    with suppress(OSError):
        if below := [hole for hole in holes if within(hole, [path])]:
            for entry in path.iterdir():
                _allow(rules, entry, rights, below)
        elif not path.is_symlink():
            rules.allow_path(path, rights if path.is_dir() else rights & _ON_FILES)


def _enter(libc: ctypes.CDLL, rules: Ruleset, code: bytes, channel: socket.socket | None) -> None:
    """Runs in the forked child, so it only makes system calls. If it raises, the command does not start."""
    rules.restrict()
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    failed = _drop_capabilities(libc) | libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    numbers = map(ctypes.c_long, (seccomp.own_number(), _SET_MODE_FILTER, _LISTEN if channel else 0))
    if failed or (listener := libc.syscall(*numbers, program)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if channel:
        socket.send_fds(channel, [b"."], [listener])
        os.close(listener)


def _drop_capabilities(libc: ctypes.CDLL) -> int:
    """Not 0 if it failed."""
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
    failed: int = libc.capget(header, sets)
    kept = struct.unpack_from("I", sets)[0] & _ROOT_KEEPS
    return failed or int(libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))
