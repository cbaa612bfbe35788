"""Answering the system calls that a seccomp filter hands to a thread of Ethos."""

import array  # noqa: F401 - Or `socket.send_fds` would import it in the forked child, which can hang.
import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from ethos.sandbox import seccomp

# The ioctls SECCOMP_IOCTL_NOTIF_*.
_RECEIVE, _SEND, _STILL_WAITING, _ADD_FILE = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_REQUEST, _REPLY, _FILE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI"), struct.Struct("QIIII")
_SET_MODE_FILTER, _CONTINUE, _AS_THE_RESULT = 1, 1, 2
_LISTEN = 0b101000  # NEW_LISTENER, and WAIT_KILLABLE_RECV so that no signal makes a call fail halfway.
_LONGEST_PATH = 4096
AT_FDCWD = -100


class Request(Struct, frozen=True):
    """A call that waits for exactly one of `reply`, `go_on` and `give`."""

    listener: int
    ticket: int
    pid: int
    number: int
    arguments: list[int]

    def reply(self, error: int) -> None:
        fcntl.ioctl(self.listener, _SEND, _REPLY.pack(self.ticket, 0, -error, 0))

    def go_on(self) -> None:
        """The caller can still change the arguments, so no limit may rest on what was read of them."""
        fcntl.ioctl(self.listener, _SEND, _REPLY.pack(self.ticket, 0, 0, _CONTINUE))

    def give(self, file: int, flags: int) -> None:
        fcntl.ioctl(self.listener, _ADD_FILE, _FILE.pack(self.ticket, _AS_THE_RESULT, file, 0, flags))

    def require_waiting(self) -> None:
        """Else the pid may be someone else's by now."""
        fcntl.ioctl(self.listener, _STILL_WAITING, struct.pack("Q", self.ticket))

    def folder(self, descriptor: int) -> str:
        """Where a relative path of the caller's starts."""
        start = ctypes.c_int(descriptor).value
        return f"/proc/{self.pid}/cwd" if start == AT_FDCWD else f"/proc/{self.pid}/fd/{start}"


def install(libc: ctypes.CDLL, code: bytes, channel: socket.socket | None) -> bool:
    """In the forked child: apply the filter, and send its listener down the channel. Returns whether it could."""
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    numbers = map(ctypes.c_long, (seccomp.own_number(), _SET_MODE_FILTER, _LISTEN if channel else 0))
    if (listener := libc.syscall(*numbers, program)) < 0:
        return False
    if channel:
        socket.send_fds(channel, [b"."], [listener])
        os.close(listener)
    return True


def supervise(channel: socket.socket, answer: Callable[[Request], None]) -> None:
    """Answer the calls of the command that sends its listener down the channel, until its last process is gone."""
    with channel:
        listeners = socket.recv_fds(channel, 1, 1, socket.MSG_CMSG_CLOEXEC)[1]
    for listener in listeners:
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        try:
            while waiting.poll()[0][1] & select.POLLIN:
                with suppress(OSError):  # The caller was killed meanwhile.
                    request = bytearray(_REQUEST.size)
                    fcntl.ioctl(listener, _RECEIVE, request)
                    ticket, pid, _, number, _, _, *arguments = _REQUEST.unpack(request)
                    answer(Request(listener, ticket, pid, number, arguments))
        finally:
            os.close(listener)


def string_at(memory: int, address: int) -> bytes:
    text, end, _ = os.pread(memory, _LONGEST_PATH, address).partition(b"\0")
    if not end:
        raise OSError(errno.ENAMETOOLONG, "")
    return text
