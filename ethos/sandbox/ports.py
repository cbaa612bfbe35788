"""The addresses on this machine at which a background process listens."""

import ipaddress
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress

from ethos.files import path_text
from ethos.sandbox.policy import PROBE_SECONDS, Address
from ethos.sandbox.strays import open_files

_LISTENING = "0A"


def listening(session: int, mark: bytes) -> list[Address]:
    """Only what loopback reaches, by port."""
    found = []
    for host, port in _from_proc(session, mark) if sys.platform == "linux" else _from_lsof(session):
        if (address := ipaddress.ip_address(host)).version == 6:
            address = ipaddress.IPv6Address(host).ipv4_mapped or address
        if address.is_loopback:
            found.append((str(address), port))
        elif address.is_unspecified:
            found.append(("127.0.0.1" if address.version == 4 else "::1", port))
    return sorted(set(found), key=lambda address: address[::-1])


def _from_proc(session: int, mark: bytes) -> Iterator[tuple[bytes | str, int]]:
    files = open_files(session, mark)
    for table in ("tcp", "tcp6"):
        for row in map(str.split, path_text(f"/proc/net/{table}").splitlines()):
            if row[3] == _LISTENING and f"socket:[{row[9]}]" in files:
                host, port = row[1].split(":")
                yield b"".join(struct.pack("I", int(word, 16)) for word in re.findall(".{8}", host)), int(port, 16)


def _from_lsof(group: int) -> Iterator[tuple[bytes | str, int]]:
    argv = ["/usr/sbin/lsof", "-anP", "-g", str(group), "-iTCP", "-sTCP:LISTEN", "-Fn"]
    with suppress(OSError, subprocess.SubprocessError):
        listing = subprocess.run(argv, capture_output=True, text=True, timeout=PROBE_SECONDS).stdout
        for host, port in re.findall(r"(?m)^n\[?([\da-f.:*]+)]?:(\d+)$", listing):
            yield host.replace("*", "0.0.0.0"), int(port)
