"""System call filters: for sockets and the attributes of files, which Landlock does not govern, and to watch writes."""

import errno
import os
import platform
import socket
import struct
from functools import cache
from typing import Literal

from msgspec import Struct


class Call(Struct, frozen=True):
    """A system call that changes a file's attributes."""

    numbers: tuple[int, int | None]
    change: str  # The C function that does the same to a path.
    form: Literal["path", "link", "fd", "at"]  # How it names the file. A link is not followed.
    flags: int = 0  # Which argument holds the AT_ flags, if any does.


class Write(Struct, frozen=True):
    """A system call that changes what is at a path."""

    numbers: tuple[int, int | None]
    paths: tuple[int, ...]  # Which arguments hold them.
    relative: bool = False  # Each follows the descriptor of a folder.
    opens: bool = False  # Its flags follow the path, and say whether it writes.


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
_WRITES = (
    *(Write((2, None), (0,), opens=True), Write((257, 56), (1,), relative=True, opens=True)),
    *(Write((85, None), (0,)), Write((76, 45), (0,))),  # creat and truncate
    *(Write((82, None), (0, 1)), Write((264, 38), (1, 3), True), Write((316, 276), (1, 3), True)),  # rename
    *(Write((87, None), (0,)), Write((84, None), (0,)), Write((263, 35), (1,), True)),  # unlink and rmdir
    *(Write((83, None), (0,)), Write((258, 34), (1,), True)),  # mkdir
    *(Write((86, None), (1,)), Write((265, 37), (3,), True)),  # link
    *(Write((88, None), (1,)), Write((266, 36), (2,), True)),  # symlink
)
_SENDS = (((44, 206), 3), ((46, 211), 2), ((307, 269), 3))  # sendto, sendmsg and sendmmsg, and where their flags are.
_FAST_OPEN = 0x20000000  # With this flag they connect, and Landlock does not see it.
_NEWEST = (463, 466, 469)  # setxattrat, removexattrat and file_setattr. Programs fall back on the calls above.
_CHATTR = (0x40086602, 0x401C5820)  # The ioctls FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR.

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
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


@cache
def writing_calls() -> dict[int, Write]:
    column = _MACHINES[platform.machine()][1]
    return {number: call for call in _WRITES if (number := call.numbers[column]) is not None}


def own_number() -> int:
    """That of seccomp(2), for which the C library has no function."""
    return _SECCOMP[_MACHINES[platform.machine()][1]]


def program(*, network: bool, unix_sockets: bool, attributes: int, servers: bool, writes: bool) -> bytes:
    """Classic BPF, eight bytes an instruction. With `servers`, the supervisor makes the sockets for the internet."""
    machine, column = _MACHINES[platform.machine()]
    absent = _step(_RETURN, _FAIL | errno.ENOSYS)
    # Calls made as another machine have other numbers.
    code = _step(_LOAD, _MACHINE) + _step(_IF_EQUAL, machine, yes=1) + absent
    code += _step(_LOAD, _NUMBER) + _step(_IF_AT_LEAST, _X32, no=1) + absent
    code += _answer((*_ABSENT[column], *_NEWEST), _FAIL | errno.ENOSYS)
    code += _answer(tuple(attribute_calls()), attributes)
    code += _on_argument(_IOCTL[column], _SECOND_ARGUMENT, _answer(_CHATTR, _FAIL | errno.EPERM), ALLOW)
    code += _watching() if writes else b""
    families = [16]  # AF_NETLINK, through which the C library lists interfaces.
    sockets = _answer((*families, *[socket.AF_UNIX] * unix_sockets), ALLOW)
    if network or servers:
        sockets += _answer((socket.AF_INET, socket.AF_INET6), ALLOW if network else SUPERVISE)
    code += _on_argument(_SOCKET[column], _FIRST_ARGUMENT, sockets, _FAIL | errno.EACCES)
    for numbers, flags in _SENDS if servers else ():
        code += _on_flags(numbers[column], flags, _FAST_OPEN, _FAIL | errno.EOPNOTSUPP)
    return code + _step(_RETURN, ALLOW)


def watching_program() -> bytes:
    """It refuses nothing."""
    allow, machine = _step(_RETURN, ALLOW), _MACHINES[platform.machine()][0]
    code = _step(_LOAD, _MACHINE) + _step(_IF_EQUAL, machine, yes=1) + allow
    return code + _step(_LOAD, _NUMBER) + _watching() + allow


def _watching() -> bytes:
    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    return b"".join(
        _on_flags(number, call.paths[0] + 1, writing, SUPERVISE) if call.opens else _answer((number,), SUPERVISE)
        for number, call in writing_calls().items()
    )


def _on_flags(call: int, index: int, bits: int, verdict: int) -> bytes:
    answer = _step(_IF_ANY_BIT, bits, no=1) + _step(_RETURN, verdict)
    return _on_argument(call, _FIRST_ARGUMENT + 8 * index, answer, ALLOW)


def _answer(values: tuple[int, ...], verdict: int) -> bytes:
    return b"".join(_step(_IF_EQUAL, value, no=1) + _step(_RETURN, verdict) for value in values)


def _on_argument(call: int, argument: int, answers: bytes, otherwise: int) -> bytes:
    body = _step(_LOAD, argument) + answers + _step(_RETURN, otherwise)
    return _step(_IF_EQUAL, call, no=len(body) // 8) + body


def _step(operation: int, value: int, yes: int = 0, no: int = 0) -> bytes:
    """`yes` and `no` are how many instructions a comparison skips."""
    return struct.pack("HBBI", operation, yes, no, value)
