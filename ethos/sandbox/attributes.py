"""chmod, chown, utime and xattr, which Landlock does not govern. The kernel hands each such call to a thread here.

The thread opens the file, looks where it really lies, and makes the change itself through that descriptor. The
command's own call never goes on, so swapping a path or a link after the check gains nothing.
"""

import ctypes
import errno
import fcntl
import os
import re
import select
import socket
import struct
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ethos.sandbox.seccomp import Call, attribute_calls

_RECEIVE, _SEND, _STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102  # The ioctls SECCOMP_IOCTL_NOTIF_*.
_REQUEST, _REPLY = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_LONGEST_PATH, _LONGEST_VALUE = 4096, 65536


def supervise(channel: socket.socket, libc: ctypes.CDLL, may_change: Callable[[Path], bool]) -> None:
    """Answer the calls of the command that sends its listener down the channel, until its last process is gone."""
    with channel:
        listeners = socket.recv_fds(channel, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]
    for listener in listeners:
        waiting, calls = select.poll(), attribute_calls()
        waiting.register(listener, select.POLLIN)
        try:
            while waiting.poll()[0][1] & select.POLLIN:
                with suppress(OSError):  # The caller was killed meanwhile.
                    request = bytearray(_REQUEST.size)
                    fcntl.ioctl(listener, _RECEIVE, request)
                    ticket, pid, _, number, _, _, *arguments = _REQUEST.unpack(request)
                    error = _answer(libc, listener, ticket, pid, calls[number], arguments, may_change)
                    fcntl.ioctl(listener, _SEND, _REPLY.pack(ticket, 0, -error, 0))
        finally:
            os.close(listener)


def _answer(
    libc: ctypes.CDLL,
    listener: int,
    ticket: int,
    pid: int,
    call: Call,
    arguments: list[int],
    may_change: Callable[[Path], bool],
) -> int:
    """The call's error number, or 0."""
    try:
        with ExitStack() as stack:
            memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
            stack.callback(os.close, memory)
            file = _open(pid, memory, call, arguments)
            stack.callback(os.close, file)
            fcntl.ioctl(listener, _STILL_WAITING, struct.pack("Q", ticket))  # Else the pid may be someone else's now.
            handle = f"/proc/self/fd/{file}"
            if (place := os.readlink(handle)) == os.devnull:
                return 0
            if os.fstat(file).st_nlink and not may_change(Path(place)):
                return errno.EPERM
            values = arguments[(call.form == "at") + 1 :]
            return ctypes.get_errno() if _change(libc, call.change, handle.encode(), memory, values) else 0
    except OSError as error:
        return errno.EFAULT if error.errno == errno.EIO else error.errno or errno.EPERM
    except (OverflowError, ValueError):
        return errno.EFAULT


def _open(pid: int, memory: int, call: Call, arguments: list[int]) -> int:
    """The file that the call names, as its caller sees it."""
    start = ctypes.c_int(arguments[0]).value if call.form in ("fd", "at") else _AT_FDCWD
    base = f"/proc/{pid}/cwd" if start == _AT_FDCWD else f"/proc/{pid}/fd/{start}"
    flags = arguments[call.flags] if call.flags else _AT_SYMLINK_NOFOLLOW * (call.form == "link")
    address = arguments[call.form == "at"]
    if call.form == "fd" or (not address and start != _AT_FDCWD):
        return os.open(base, os.O_PATH)
    if not (name := os.fsdecode(_string(memory, address))):
        return os.open(base if flags & _AT_EMPTY_PATH else "", os.O_PATH)
    # The C library names an open file in this way.
    name = re.sub(r"^(/proc/self|/proc/thread-self|/dev(?=/fd/))/", f"/proc/{pid}/", name)
    return os.open(os.path.join(base, name), os.O_PATH | (os.O_NOFOLLOW if flags & _AT_SYMLINK_NOFOLLOW else 0))


def _change(libc: ctypes.CDLL, change: str, handle: bytes, memory: int, values: list[int]) -> int:
    def data(address: int, size: int) -> bytes | None:
        found = os.pread(memory, size, address) if address else None
        if found is not None and len(found) < size:
            raise ValueError("It runs past the caller's memory.")
        return found

    first, second, third, fourth = values[:4]
    arguments: tuple[object, ...]
    if change in ("chmod", "chown"):
        arguments = handle, ctypes.c_uint(first), ctypes.c_uint(second)
    elif change == "utimensat":
        arguments = _AT_FDCWD, handle, data(first, 32), 0
    elif change in ("utime", "utimes"):
        arguments = handle, data(first, 16 if change == "utime" else 32)
    elif change == "removexattr":
        arguments = handle, _string(memory, first)
    elif third > _LONGEST_VALUE:
        raise OSError(errno.E2BIG, "")
    else:
        arguments = handle, _string(memory, first), data(second, third), ctypes.c_size_t(third), ctypes.c_int(fourth)
    return int(getattr(libc, change)(*arguments))


def _string(memory: int, address: int) -> bytes:
    text, end, _ = os.pread(memory, _LONGEST_PATH, address).partition(b"\0")
    if not end:
        raise OSError(errno.ENAMETOOLONG, "")
    return text
