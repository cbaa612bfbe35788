"""Learning which paths a background process writes, to tell its changes from those of a command that runs beside it.

It only watches. A process that wants to can mislead it, so no limit rests on this.
"""

import ctypes
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ethos.sandbox import seccomp
from ethos.sandbox.supervisor import AT_FDCWD, Request, install, string_at, supervise

_PR_SET_NO_NEW_PRIVS = 38


@contextmanager
def watching(on_write: Callable[[str], None]) -> Iterator[Callable[[], None]]:
    """For a back end with no filter of its own. Yields what the child must run. If that fails, nothing is learnt."""
    libc, code = ctypes.CDLL(None), seccomp.watching_program()
    ours, channel = socket.socketpair()

    def enter() -> None:
        libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        install(libc, code, channel)

    with channel:
        threading.Thread(target=supervise, args=(ours, partial(note_write, on_write)), daemon=True).start()
        yield enter


def note_write(on_write: Callable[[str], None], request: Request) -> None:
    """Each end of a move is also given with a final slash, which stands for all below it."""
    call, arguments = seccomp.writing_calls()[request.number], request.arguments
    with suppress(OSError, OverflowError), open(f"/proc/{request.pid}/mem", "rb", buffering=0) as memory:
        for at in call.paths:
            path = os.fsdecode(string_at(memory.fileno(), arguments[at])).rstrip("/")
            if not path.startswith("/"):
                path = f"{os.readlink(request.folder(arguments[at - 1] if call.relative else AT_FDCWD))}/{path}"
            folder, name = os.path.split(path)
            on_write(path := os.path.realpath(path) if call.opens else os.path.join(os.path.realpath(folder), name))
            if len(call.paths) > 1:
                on_write(f"{path}/")
    request.go_on()
