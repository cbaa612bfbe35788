"""chmod, chown, utime and xattr, which Landlock does not govern. The kernel hands each such call to a thread here.

The thread opens the file, looks where it really lies, and makes the change itself through that descriptor. The
command's own call never goes on, so swapping a path or a link after the check gains nothing.
"""

import ctypes
import errno
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ethos.sandbox.seccomp import Call
from ethos.sandbox.supervisor import AT_FDCWD, Request, string_at

_AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = 0x100, 0x1000
_LONGEST_VALUE = 65536


def change_attribute(libc: ctypes.CDLL, request: Request, call: Call, may_change: Callable[[Path], bool]) -> int:
    """The call's error number, or 0."""
    try:
        with ExitStack() as stack:
            memory = os.open(f"/proc/{request.pid}/mem", os.O_RDONLY)
            stack.callback(os.close, memory)
            file = _open(request, memory, call)
            stack.callback(os.close, file)
            request.require_waiting()
            handle = f"/proc/self/fd/{file}"
            if (place := os.readlink(handle)) == os.devnull:
                return 0
            if os.fstat(file).st_nlink and not may_change(Path(place)):
                return errno.EPERM
            values = request.arguments[(call.form == "at") + 1 :]
            return ctypes.get_errno() if _change(libc, call.change, handle.encode(), memory, values) else 0
    except OSError as error:
        return errno.EFAULT if error.errno == errno.EIO else error.errno or errno.EPERM
    except OverflowError, ValueError:
        return errno.EFAULT


def _open(request: Request, memory: int, call: Call) -> int:
    """The file that the call names, as its caller sees it."""
    pid, arguments = request.pid, request.arguments
    start = ctypes.c_int(arguments[0]).value if call.form in ("fd", "at") else AT_FDCWD
    base = request.folder(start)
    flags = arguments[call.flags] if call.flags else _AT_SYMLINK_NOFOLLOW * (call.form == "link")
    address = arguments[call.form == "at"]
    if call.form == "fd" or (not address and start != AT_FDCWD):
        return os.open(base, os.O_PATH)
    if not (name := os.fsdecode(string_at(memory, address))):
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
        arguments = AT_FDCWD, handle, data(first, 32), 0
    elif change in ("utime", "utimes"):
        arguments = handle, data(first, 16 if change == "utime" else 32)
    elif change == "removexattr":
        arguments = handle, string_at(memory, first)
    elif third > _LONGEST_VALUE:
        raise OSError(errno.E2BIG, "")
    else:
        arguments = handle, string_at(memory, first), data(second, third), ctypes.c_size_t(third), ctypes.c_int(fourth)
    return int(getattr(libc, change)(*arguments))
