"""A model server that answers at once, in a process of its own, and notes when each request came and went."""

import itertools
import json
import multiprocessing
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

from msgspec import Struct

from tests.server import APIS, Say
from tests.server_dialects import PLAIN
from tests.server_streams import STREAMS, whole_chat_reply

TITLE_MODEL = "title"  # Requests for this model are answered outside the script, and are not noted.


class Exchange(Struct):
    """One streamed request. Its times are those of `time.monotonic`, which all processes share."""

    arrived: float  # When the last byte of the request had been read.
    size: int
    port: int  # The client's, which tells connections apart.
    result: str  # The start of the newest tool result, or on the other two APIs the end of the body.
    answered: float = 0.0  # When the last event was about to be sent.


class Server:
    def __init__(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._pipe.recv()}"

    def script(self, *replies: Say) -> list[Exchange]:
        """Set the replies to the next streamed requests. Returns the exchanges since the last call."""
        self._pipe.send(replies)
        exchanges: list[Exchange] = self._pipe.recv()
        return exchanges


_replies: deque[Say] = deque()
_exchanges: list[Exchange] = []
_ids = itertools.count(1)


def _serve(pipe: Connection) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.handle_error = lambda *_: None  # type: ignore[method-assign]  # Programs are killed with connections open.
    threading.Thread(target=server.serve_forever, daemon=True).start()
    pipe.send(server.server_port)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            replies = pipe.recv()
            _replies.clear()
            _replies.extend(replies)
            exchanges, _exchanges[:] = _exchanges[:], []
            pipe.send(exchanges)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        """There are no pages. Unlike `send_error`, this leaves the connection open, as real servers do."""
        self.send_response(404)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        arrived, at = time.monotonic(), body.rfind(b'"role":"tool"')
        if at > 0 and body[at - 1] != ord("{"):  # crush puts the content before the role.
            at = body.rfind(b'{"content":', 0, at)
        result = body[at : at + 300] if at >= 0 else body[-300:]
        exchange = Exchange(arrived, len(body), self.client_address[1], result.decode(errors="replace"))
        api = next((api for path, api in APIS.items() if self.path.partition("?")[0].endswith(path)), None)
        if not api:
            return self.do_GET()
        asked = {"stream_options": {"include_usage": True}}
        request = SimpleNamespace(model="mock", tokens=len(body) // 4, body=asked, dialect=PLAIN)
        if b'"stream":true' not in body and b'"stream": true' not in body:  # A peer asking for a title, say.
            return self._send("application/json", [json.dumps(whole_chat_reply(request, Say("Title")))], exchange)
        if f'"model":"{TITLE_MODEL}"'.encode() in body:
            reply = Say("Title")
        else:
            _exchanges.append(exchange)
            reply = _replies.popleft() if _replies else Say("Unscripted.")
        events, closing, _ = STREAMS[api](request, reply, _ids)
        time.sleep(reply.delay)
        return self._send("text/event-stream", events + closing, exchange)

    def _send(self, content_type: str, pieces: list[str], exchange: Exchange) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        *first, last = (b"%x\r\n%b\r\n" % (len(piece), piece) for piece in map(str.encode, pieces))
        for chunk in first:
            self.wfile.write(chunk)
        exchange.answered = time.monotonic()
        self.wfile.write(last + b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass
