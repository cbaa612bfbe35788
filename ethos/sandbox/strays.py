"""Finding and killing all that a command started. Finding what left its process group needs Linux's /proc."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress

from ethos.files import entries

_PARENT, _SESSION, _STARTED, _MEMORY = 1, 3, 19, 20  # Fields of /proc/PID/stat, counted from after the name.


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # The second is how macOS says that all have ended.
        os.killpg(leader, signal.SIGKILL)


def kill_tree(session: int, mark: bytes) -> None:
    """Kill what is in the command's session, has its mark in the environment, or descends from either."""
    if not os.path.exists("/proc/self/stat"):
        return
    found: set[int] = set()
    while fresh := set(_members(session, mark, found)) - found:
        found |= fresh
        # Stopped first, so that none forks or orphans its children between a look and the kill.
        _signal(fresh, signal.SIGSTOP)
    _signal(found, signal.SIGKILL)


def open_files(session: int, mark: bytes) -> set[str]:
    """What the processes that `kill_tree` would kill have open, as /proc names it."""
    found: set[int] = set()
    files = set()
    for pid in _members(session, mark, found):  # A parent mostly comes before its children.
        found.add(pid)
        for entry in entries(f"/proc/{pid}/fd"):
            with suppress(OSError):
                files.add(os.readlink(entry))
    return files


def _members(session: int, mark: bytes, known: set[int]) -> Iterator[int]:
    own_start = int(_status("self")[_STARTED])
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            status = _status(pid)
            if int(status[_STARTED]) >= own_start and (
                int(status[_SESSION]) == session or int(status[_PARENT]) in known or mark in _environ(pid, status)
            ):
                yield int(pid)


def _environ(pid: str, status: list[bytes]) -> bytes:
    """It is empty for a moment while a process starts another program."""
    for _ in range(5 if int(status[_MEMORY]) else 0):
        if environ := _read(pid, "environ"):
            return environ
        time.sleep(0.001)
    return b""


def _status(pid: str) -> list[bytes]:
    return _read(pid, "stat").rpartition(b")")[2].split()


def _read(pid: str, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read()


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
