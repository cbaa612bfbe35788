"""Landlock: the kernel's own access rules, which need no privileges and so work in containers."""

import ctypes
import os
import signal
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

from ethos.sandbox import seccomp
from ethos.sandbox.paths import within
from ethos.sandbox.policy import Backend, Launch, Policy

# The versions that first govern truncation (Linux 6.2), signals, and connections to Unix sockets.
_OLDEST_ABI, _SIGNAL_ABI, _UNIX_ABI = 3, 6, 9
_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_ON_FILES = _READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
_DEVICES = ("null", "zero", "full", "random", "urandom")
_ROOT_KEEPS = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER: enough to work in someone else's folder.
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, _CAPABILITY_VERSION = 1, 22, 2, 0x20080522


def load(_workspace: Path) -> Backend | None:
    try:
        abi = abi_version()
    except OSError:
        return None
    if abi < _OLDEST_ABI or not seccomp.supported():
        return None
    gaps = [
        "Git hooks, git config and rule files in the workspace are put back after each command, not locked.",
        "The names of files in hidden folders can be listed, though the files cannot be read.",
        "In a writing mode, a command can change the permissions and times of files outside the workspace.",
        "In a read-only mode, builds in the workspace fail, and chmod does nothing even in the temp folder.",
        "With the network off, a command cannot use a loopback server, not even its own.",
        "/tmp and ~/.cache are read-only (commands get $TMPDIR and $XDG_CACHE_HOME), and /dev/shm is shared.",
        "A command cannot open a pseudo-terminal.",
        "No file can be created directly in a folder above a hidden one, such as the user's home.",
        "Other processes and their arguments are visible.",
        "A process can outlive its command, still confined, if it hides its origin or Ethos is killed.",
    ]
    if abi < _SIGNAL_ABI:
        gaps.append("On this kernel, a command can signal the user's other processes.")
    if abi < _UNIX_ABI:
        gaps.append("On this kernel, a command cannot open Unix sockets of its own, but can send datagrams to others.")
    return Backend("landlock", tuple(gaps), partial(_confine, abi))


@contextmanager
def _confine(abi: int, policy: Policy) -> Iterator[Launch]:
    with Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        # Many tools list the folders above the workspace, and a right on a folder holds for all below it.
        rules.allow_path("/", AccessFS.READ_DIR)
        # /proc may stay: Landlock itself keeps a command out of the memory and environment of other processes.
        _allow(rules, Path("/"), _READ, (*policy.hidden, Path("/dev")))
        for device in _DEVICES:
            _allow(rules, Path("/dev", device), _ON_FILES, ())
        _allow(rules, Path("/dev/shm"), _READ, policy.hidden)
        _allow(rules, Path("/dev/shm"), _WRITE, (*policy.hidden, policy.workspace))
        for folder in (*policy.writable, policy.temp):
            kernel = [path for path in map(Path, ("/dev", "/proc", "/sys", "/run")) if within(path, [folder])]
            _allow(rules, folder, _WRITE, (*policy.hidden, *kernel))
        code = seccomp.program(network=policy.network, unix_sockets=abi >= _UNIX_ABI, attributes=bool(policy.writable))
        enter = partial(_enter, ctypes.CDLL(None, use_errno=True), rules, code)
        yield Launch(enter=enter, unguarded=policy.protected)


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


def _enter(libc: ctypes.CDLL, rules: Ruleset, code: bytes) -> None:
    """Runs in the forked child, so it only makes system calls. If it raises, the command does not start."""
    rules.restrict()
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    failed = libc.capget(header, sets)
    kept = struct.unpack_from("I", sets)[0] & _ROOT_KEEPS
    failed |= libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
    failed |= libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program)
    failed |= libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
