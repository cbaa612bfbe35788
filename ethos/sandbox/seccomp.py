"""A system call filter for what Landlock does not govern: sockets and the attributes of files."""

import errno
import platform
import socket
import struct
from typing import Literal

from msgspec import Struct


class Call(Struct, frozen=True):
    """A system call that changes a file's attributes."""

    numbers: tuple[int, int | None]
    change: str  # The C function that does the same to a path.
    form: Literal["path", "link", "fd", "at"]  # How it names the file. A link is not followed.
    flags: int = 0  # Which argument holds the AT_ flags, if any does.


# By machine: the kernel's name for it, and its column in the tables below.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_SOCKET, _IOCTL, _SECCOMP = (41, 198), (16, 29), (317, 277)
# io_uring_setup, which would get round this filter, and add_key, request_key and keyctl.
_ABSENT = ((425, 248, 249, 250), (425, 217, 218, 219))
_ATTRIBUTES = (
    *(Call((90, None), "chmod", "path"), Call((91, 52), "chmod", "fd")),
    *(Call((268, 53), "chmod", "at"), Call((452, 452), "chmod", "at", flags=3)),
    *(Call((92, None), "chown", "path"), Call((93, 55), "chown", "fd")),
    *(Call((94, None), "chown", "link"), Call((260, 54), "chown", "at", flags=4)),
    *(Call((132, None), "utime", "path"), Call((235, None), "utimes", "path")),
    *(Call((261, None), "utimes", "at"), Call((280, 88), "utimensat", "at", flags=3)),
    *(Call((188, 5), "setxattr", "path"), Call((189, 6), "setxattr", "link"), Call((190, 7), "setxattr", "fd")),
    *(Call((197, 14), "removexattr", "path"), Call((198, 15), "removexattr", "link")),
    Call((199, 16), "removexattr", "fd"),
)
_NEWEST = (463, 466, 469)  # setxattrat, removexattrat and file_setattr. Programs fall back on the calls above.
_CHATTR = (0x40086602, 0x401C5820)  # The ioctls FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR.

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_FAIL = 0x00050000
# What becomes of a call that changes attributes. Error 0 skips it and reports success.
ALLOW, SUPERVISE, SKIP = 0x7FFF0000, 0x7FC00000, _FAIL | 0
_X32 = 0x40000000


def supported() -> bool:
    return platform.machine() in _MACHINES and struct.calcsize("P") == 8


def attribute_calls() -> dict[int, Call]:
    column = _MACHINES[platform.machine()][1]
    return {number: call for call in _ATTRIBUTES if (number := call.numbers[column]) is not None}


def own_number() -> int:
    """That of seccomp(2), for which the C library has no function."""
    return _SECCOMP[_MACHINES[platform.machine()][1]]


def program(*, network: bool, unix_sockets: bool, attributes: int) -> bytes:
    """Classic BPF, eight bytes an instruction."""
    machine, column = _MACHINES[platform.machine()]
    absent = _step(_RETURN, _FAIL | errno.ENOSYS)
    # Calls made as another machine have other numbers.
    code = _step(_LOAD, _MACHINE) + _step(_IF_EQUAL, machine, yes=1) + absent
    code += _step(_LOAD, _NUMBER) + _step(_IF_AT_LEAST, _X32, no=1) + absent
    code += _answer((*_ABSENT[column], *_NEWEST), _FAIL | errno.ENOSYS)
    code += _answer(tuple(attribute_calls()), attributes)
    code += _on_argument(_IOCTL[column], _SECOND_ARGUMENT, _answer(_CHATTR, _FAIL | errno.EPERM), ALLOW)
    families = [16]  # AF_NETLINK, through which the C library lists interfaces.
    families += [socket.AF_INET, socket.AF_INET6] * network + [socket.AF_UNIX] * unix_sockets
    code += _on_argument(_SOCKET[column], _FIRST_ARGUMENT, _answer(tuple(families), ALLOW), _FAIL | errno.EACCES)
    return code + _step(_RETURN, ALLOW)


def _answer(values: tuple[int, ...], verdict: int) -> bytes:
    return b"".join(_step(_IF_EQUAL, value, no=1) + _step(_RETURN, verdict) for value in values)


def _on_argument(call: int, argument: int, answers: bytes, otherwise: int) -> bytes:
    body = _step(_LOAD, argument) + answers + _step(_RETURN, otherwise)
    return _step(_IF_EQUAL, call, no=len(body) // 8) + body


def _step(operation: int, value: int, yes: int = 0, no: int = 0) -> bytes:
    """`yes` and `no` are how many instructions a comparison skips."""
    return struct.pack("HBBI", operation, yes, no, value)
