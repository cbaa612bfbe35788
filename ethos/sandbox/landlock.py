"""Landlock: the kernel's own access rules, which need no privileges and so work in containers."""

import ctypes
import errno
import os
import signal
import socket
import struct
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

from ethos.sandbox import seccomp
from ethos.sandbox.attributes import change_attribute
from ethos.sandbox.paths import PROC, real, within
from ethos.sandbox.policy import PROBE_SECONDS, Backend, Launch, Policy
from ethos.sandbox.supervisor import Request, install, supervise
from ethos.sandbox.tracing import note_write
from ethos.sandbox.view import system_view

# The versions that first govern truncation (Linux 6.2), TCP ports, signals, and connections to Unix sockets.
_OLDEST_ABI, _PORT_ABI, _SIGNAL_ABI, _UNIX_ABI = 3, 4, 6, 9
_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_ON_FILES = _READ | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
_DEVICES = ("null", "zero", "full", "random", "urandom")
_ROOT_KEEPS = 0b1011  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER: enough to work in someone else's folder.
_PR_SET_PDEATHSIG, _CAPABILITY_VERSION = 1, 0x20080522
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
        gaps.append("Here, what a background process writes during a command counts as that command's.")
    if not (reaches_servers := supervised and abi >= _PORT_ABI):
        gaps.append("Here, a command needs the whole network to reach a server in the background.")
    return Backend("landlock", tuple(gaps), partial(_confine, abi, supervised), reaches_servers)


def _can_supervise(abi: int) -> bool:
    """Not under another supervisor, as in some containers, nor where no process may read its child's memory."""
    try:
        with TemporaryDirectory(prefix="ethos-probe-") as name:
            folder = real(Path(name))
            with _confine(abi, True, Policy(folder, system_view(), (folder,))) as launch:
                argv = ["/bin/sh", "-c", 'command -p chmod 700 "$0"', str(folder)]
                done = subprocess.run(argv, capture_output=True, env={}, preexec_fn=launch.enter, timeout=PROBE_SECONDS)
            return done.returncode == 0
    except OSError, subprocess.SubprocessError:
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
        tcp = AccessNet.BIND_TCP | AccessNet.CONNECT_TCP if policy.servers else AccessNet.NONE
        rules = stack.enter_context(Ruleset(handled_net=tcp, scoped=scoped))
        for _, port in policy.servers:
            rules.allow_port(port, AccessNet.CONNECT_TCP)
        # /proc may stay: Landlock itself keeps a command out of the memory and environment of other processes.
        for path in (*policy.view.readable, PROC):
            _allow(rules, path, AccessFS.READ_DIR, ())
            _allow(rules, path, _READ, (*policy.hidden, Path("/dev")))
        for folder in policy.skills.folders:
            _allow(rules, folder, AccessFS.READ_DIR, ())
            _allow(rules, folder, _READ, policy.skills.hidden)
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
            threading.Thread(target=_supervise, args=(ours, libc, writable, policy.on_write), daemon=True).start()
            attributes = seccomp.SUPERVISE
        code = seccomp.program(
            network=policy.network,
            unix_sockets=abi >= _UNIX_ABI,
            attributes=attributes,
            servers=bool(policy.servers),
            writes=bool(supervised and policy.on_write),
        )
        yield Launch(enter=partial(_enter, libc, rules, code, channel), unguarded=policy.protected)


def _supervise(
    channel: socket.socket,
    libc: ctypes.CDLL,
    writable: dict[Path, tuple[Path, ...]],
    on_write: Callable[[str], None] | None,
) -> None:
    attributes = seccomp.attribute_calls()

    def may_change(path: Path) -> bool:
        return any(within(path, [folder]) and not within(path, holes) for folder, holes in writable.items())

    def answer(request: Request) -> None:
        if call := attributes.get(request.number):
            request.reply(change_attribute(libc, request, call, may_change))
        elif on_write and request.number in seccomp.writing_calls():
            note_write(on_write, request)
        else:
            _give_socket(request)

    # Capabilities belong to a thread, and this one must be able to do no more than the command.
    if _drop_capabilities(libc):
        channel.close()
    else:
        supervise(channel, answer)


def _give_socket(request: Request) -> None:
    """Landlock limits the port, and not the host. So a socket is tied to loopback, which takes a capability to undo."""
    family, kind, protocol = (ctypes.c_int(one).value for one in request.arguments[:3])
    if kind & ~(os.O_NONBLOCK | os.O_CLOEXEC) != socket.SOCK_STREAM or protocol not in (0, socket.IPPROTO_TCP):
        return request.reply(errno.EACCES)
    try:
        with socket.socket(family) as made:
            made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            made.setblocking(not kind & os.O_NONBLOCK)
            return request.give(made.fileno(), kind & os.O_CLOEXEC)
    except OSError as error:
        return request.reply(error.errno or errno.EACCES)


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
    failed = _drop_capabilities(libc) | libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if failed or not install(libc, code, channel):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _drop_capabilities(libc: ctypes.CDLL) -> int:
    """Not 0 if it failed."""
    header, sets = struct.pack("Ii", _CAPABILITY_VERSION, 0), ctypes.create_string_buffer(24)
    failed: int = libc.capget(header, sets)
    kept = struct.unpack_from("I", sets)[0] & _ROOT_KEEPS
    return failed or int(libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))
