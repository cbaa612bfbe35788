"""A program under a pseudo-terminal. Output is searched as raw bytes: an emulator would be what is measured."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

PATIENCE = 60.0
ROWS, COLUMNS = 30, 120
_ASK_CURSOR, _TELL_CURSOR = b"\x1b[6n", b"\x1b[1;1R"


class BenchError(Exception):
    """A program did not do the job that it was to be timed on."""


class Terminal:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str], folder: Path) -> None:
        self._name = " ".join(command)
        self._fd, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        os.set_blocking(self._fd, False)
        self.unread = bytearray()  # The output since the last thing that was waited for.
        self.started = time.monotonic()
        self._process = subprocess.Popen(command, env=environment, cwd=folder, preexec_fn=lambda: os.login_tty(theirs))
        os.close(theirs)

    def type(self, keys: str) -> float:
        """Returns the time at which the typing began."""
        data, began = memoryview(keys.encode()), time.monotonic()
        while data:
            try:
                data = data[os.write(self._fd, data) :]
            except BlockingIOError:
                self.read(0.001)
        return began

    def wait_for(self, *markers: str) -> float:
        """Returns the time at which the last of the markers appeared, each after the one before."""
        deadline = time.monotonic() + PATIENCE
        for marker in map(str.encode, markers):
            searched = 0
            while (at := self.unread.find(marker, max(searched - len(marker), 0))) < 0:
                searched = len(self.unread)
                if self.read(1) is None or time.monotonic() > deadline:
                    raise self._failure(f"did not print {marker!r}")
            del self.unread[: at + len(marker)]
        return time.monotonic()

    def wait_for_exit(self) -> float:
        while self.read(1) is not None:
            if time.monotonic() > self.started + PATIENCE:
                raise self._failure("did not end")
        if code := self._process.wait():
            raise self._failure(f"ended with code {code}")
        return time.monotonic()

    def settle(self, seconds: float = 0.02) -> None:
        """Drop the output until there has been none for this long."""
        while self.read(seconds):
            pass
        self.unread.clear()

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.read(left)

    def wait_until_idle(self) -> None:
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.02:
            before = now
            self.pause(0.3)

    def read(self, seconds: float) -> bytes | None:
        """None once the program has closed the terminal."""
        if not select.select([self._fd], [], [], seconds)[0]:
            return b""
        try:
            data = os.read(self._fd, 1 << 16)
        except OSError:  # This is how Linux reports the end.
            return None
        if _ASK_CURSOR in data:
            self.type(_TELL_CURSOR.decode())
        self.unread += data
        return data or None

    def cpu_seconds(self) -> float:
        """User and system time, with that of its children."""
        process, total = psutil.Process(self._process.pid), 0.0
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(member.cpu_times()[:4])
        return total

    def peak_bytes(self) -> int:
        """Of resident memory. Only Linux keeps the peak for a running process; elsewhere this is the present size."""
        if sys.platform != "linux":
            return int(psutil.Process(self._process.pid).memory_info().rss)
        return int(Path(f"/proc/{self._process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024

    def _failure(self, what: str) -> BenchError:
        return BenchError(f"`{self._name}` {what}. Its last output: {bytes(self.unread[-600:])!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        os.close(self._fd)
        self._process.wait()
