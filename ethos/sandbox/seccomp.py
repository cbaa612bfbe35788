"""A system call filter for what Landlock does not govern: sockets and the attributes of files."""

import errno
import platform
import socket
import struct

# By machine: the kernel's name for it, and its column in the tables below.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_SOCKET, _IOCTL = (41, 198), (16, 29)
# io_uring_setup, which would get round this filter, and add_key, request_key and keyctl.
_ABSENT = ((425, 248, 249, 250), (425, 217, 218, 219))
# Every form of chmod, chown, utime, setxattr and removexattr. The newest have one number on all machines.
_ATTRIBUTES = (
    (90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199, 452, 463, 466, 469),
    (52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16, 452, 463, 466, 469),
)
_CHATTR = (0x40086602, 0x401C5820)  # The ioctls FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR.

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL = 0x7FFF0000, 0x00050000
_X32 = 0x40000000


def supported() -> bool:
    return platform.machine() in _MACHINES and struct.calcsize("P") == 8


def program(*, network: bool, unix_sockets: bool, attributes: bool) -> bytes:
    """Classic BPF, eight bytes an instruction. Each argument says whether that thing is allowed."""
    machine, column = _MACHINES[platform.machine()]
    absent = _step(_RETURN, _FAIL | errno.ENOSYS)
    # Calls made as another machine have other numbers.
    code = _step(_LOAD, _MACHINE) + _step(_IF_EQUAL, machine, yes=1) + absent
    code += _step(_LOAD, _NUMBER) + _step(_IF_AT_LEAST, _X32, no=1) + absent
    code += _answer(_ABSENT[column], _FAIL | errno.ENOSYS)
    if not attributes:
        # Error 0 skips the call and reports success. A filter cannot see paths, and a real error would
        # break `touch`, `cp` and `git init` in the temp folder too.
        code += _answer(_ATTRIBUTES[column], _FAIL | 0)
        code += _on_argument(_IOCTL[column], _SECOND_ARGUMENT, _answer(_CHATTR, _FAIL | errno.EPERM), _ALLOW)
    families = [16]  # AF_NETLINK, through which the C library lists interfaces.
    families += [socket.AF_INET, socket.AF_INET6] * network + [socket.AF_UNIX] * unix_sockets
    code += _on_argument(_SOCKET[column], _FIRST_ARGUMENT, _answer(tuple(families), _ALLOW), _FAIL | errno.EACCES)
    return code + _step(_RETURN, _ALLOW)


def _answer(values: tuple[int, ...], verdict: int) -> bytes:
    return b"".join(_step(_IF_EQUAL, value, no=1) + _step(_RETURN, verdict) for value in values)


def _on_argument(call: int, argument: int, answers: bytes, otherwise: int) -> bytes:
    body = _step(_LOAD, argument) + answers + _step(_RETURN, otherwise)
    return _step(_IF_EQUAL, call, no=len(body) // 8) + body


def _step(operation: int, value: int, yes: int = 0, no: int = 0) -> bytes:
    """`yes` and `no` are how many instructions a comparison skips."""
    return struct.pack("HBBI", operation, yes, no, value)
