"""Letting a command in bubblewrap, which has a network of its own, reach some servers on the machine's.

Before the command starts, Ethos opens the same ports in its network, and then passes each connection on.
"""

import array  # noqa: F401 - Or `socket.send_fds` would import it in the forked child, which can hang.
import ctypes
import fcntl
import json
import os
import select
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from ethos.sandbox.policy import PROBE_SECONDS, Address

_NS_GET_USERNS = 0xB701
_CONNECTIONS = 200  # At once. Each costs Ethos two threads and two descriptors.


@contextmanager
def relaying(servers: Sequence[Address]) -> Iterator[tuple[int, int]]:
    """Yields descriptors for `--json-status-fd`, which names the sandbox, and `--block-fd`, which makes it wait."""
    ours, theirs = socket.socketpair()
    _beside(partial(_serve, ours, {port: host for host, port in servers}))
    with theirs, theirs.dup() as copy:
        yield theirs.fileno(), copy.fileno()


def _serve(bubblewrap: socket.socket, hosts: dict[int, str]) -> None:
    room = threading.Semaphore(_CONNECTIONS)
    with bubblewrap, ExitStack() as stack:
        doors = []
        # If this fails, the command runs all the same, and its requests are refused.
        with suppress(OSError, ValueError, KeyError, subprocess.SubprocessError), bubblewrap.makefile("rb") as status:
            doors = [stack.enter_context(one) for one in _listen_in(json.loads(status.readline())["child-pid"], hosts)]
        bubblewrap.sendall(b".")
        waiting, by_file = select.poll(), {door.fileno(): door for door in doors}
        for one in (bubblewrap, *doors):
            waiting.register(one, select.POLLIN)
        while door := by_file.get(waiting.poll()[0][0]):  # The next word from bubblewrap is that the command ended.
            room.acquire()
            port = door.getsockname()[1]
            _beside(partial(_pass_on, door.accept()[0], (hosts[port], port), room))
        while bubblewrap.recv(4096):  # It must be able to finish that word.
            pass


def _listen_in(pid: int, ports: dict[int, str]) -> list[socket.socket]:
    """Only a process with one thread may enter a user namespace, so a child makes the sockets and hands them over."""
    libc = ctypes.CDLL(None)
    ours, theirs = socket.socketpair()
    with ours, theirs, open(f"/proc/{pid}/ns/net", "rb") as network:

        def enter() -> None:
            libc.setns(fcntl.ioctl(network, _NS_GET_USERNS), 0)  # Root is in that one already.
            if libc.setns(network.fileno(), 0):
                raise OSError
            both = socket.has_dualstack_ipv6()
            family = socket.AF_INET6 if both else socket.AF_INET
            doors = [socket.create_server(("", port), family=family, dualstack_ipv6=both) for port in ports]
            socket.send_fds(theirs, [b"."], [door.fileno() for door in doors])
            os._exit(0)

        subprocess.run(["/bin/sh"], preexec_fn=enter, timeout=PROBE_SECONDS, check=True)
        files = socket.recv_fds(ours, 1, len(ports), socket.MSG_CMSG_CLOEXEC)[1]
    return [socket.socket(fileno=file) for file in files]


def _pass_on(client: socket.socket, address: Address, room: threading.Semaphore) -> None:
    try:
        with client, socket.create_connection(address) as server:
            back = _beside(partial(_copy, server, client))
            _copy(client, server)
            back.join()
    finally:
        room.release()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    target.shutdown(socket.SHUT_WR)


def _beside(work: Callable[[], None]) -> threading.Thread:
    def run() -> None:
        with suppress(OSError):  # One end went away.
            work()

    (thread := threading.Thread(target=run, daemon=True)).start()
    return thread
