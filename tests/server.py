"""A strict model server on loopback. It speaks the three real wire formats and refuses what real servers refuse.

with Server() as server:
    server.script(say(calls=[call("read_file", path="x")]), "It says hello.")
    ...  # The base URL is server.url for Anthropic, and server.url + "/v1" for the other two.
    assert server.requests[-1].results == ["hello"] and not server.rejected

At server.url + "/gemini/v1", and so on, it has that provider's rules and habits too.
"""

import itertools
import json
import socket
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from tests.server_dialects import dialect_violation
from tests.server_rules import Recorded, violation
from tests.server_streams import STREAMS, error_body, overflow_body, whole_chat_reply

APIS = {"/messages": "anthropic", "/responses": "responses", "/chat/completions": "chat"}


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: bool | str = False  # Or its text.
    delay: float = 0  # Seconds before the first byte.
    usage: object = None  # A Usage, or a dict of its fields. By default a token is four bytes.
    chunks: list | int | None = None  # The pieces of text, or how many to cut it into. By default, two.
    pace: float = 0  # Seconds between events.
    stop: str = "done"  # Or length, refusal, paused.
    # Ways for the stream to go wrong, after its text and calls:
    cut: bool | str = False  # True ends the response tidily; "drop" closes the socket.
    stall: bool | threading.Event = False  # Only keep-alives: for ever, or until the event is set.
    error: str = ""  # An error event with this message.
    # How a compatible server bends calls: same_index, no_index, no_ids, same_id, fresh_ids, repeat_name, whole,
    # object or interleaved. Several may be given, with spaces between. Responses knows only whole.
    odd: str = ""


@dataclass
class Fail:
    status: int
    message: str = "Scripted failure."
    headers: dict | None = None


say, fail = Say, Fail


def call(name, /, **arguments):
    return name, json.dumps(arguments)


def raw_call(name, arguments):
    """A call whose arguments are this very text, which need not be JSON."""
    return name, arguments


class Server:
    def __init__(self, window=None):
        self.window = window  # In tokens of four bytes of the body. None is no limit.
        self.respond = lambda request: "ok"  # Answers once the script has run out.
        self.requests = []  # Every model request, refused ones too.
        self.rejected = []  # Why each malformed request got its 400.
        self.overflows = 0  # Requests over the window. These are not in `rejected`: a client cannot always know.
        self.thoughts = set()  # Shared with each request.
        self.connections = 0
        self.pages = {}  # Other paths, such as /api/tags: JSON, or a function from the request's JSON to it.
        self.lookups = []  # The other paths that were asked for.
        self.closing = threading.Event()
        self.ids = itertools.count(1)
        self._steps = deque()
        self._sockets = set()
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.owner = self
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self.url = f"http://127.0.0.1:{self._listener.server_address[1]}"

    def script(self, *steps):
        """Queue replies. Each is a str, say(...), fail(...), or a function from the request to one of those."""
        self._steps.extend(steps)

    def next_step(self, request):
        try:
            step = self._steps.popleft()
        except IndexError:
            step = self.respond
        while callable(step):
            step = step(request)
        return say(step) if isinstance(step, str) else step

    def hang_up(self):
        """Close every open connection, as a server does with idle ones."""
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        while True:
            connection, address = self._listener.get_request()
            if self.closing.is_set():
                return connection.close()
            self.connections += 1
            self._sockets.add(connection)
            self._listener.process_request(connection, address)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        if self.closing.is_set():
            return
        self.closing.set()
        with suppress(OSError):
            socket.create_connection(self._listener.server_address).close()  # Wakes the accepting thread.
        self._thread.join()
        self._listener.server_close()
        self.hang_up()


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(OSError):  # A client may leave at any moment.
            super().handle()

    def do_GET(self):
        owner, path = self.server.owner, self.path.partition("?")[0]
        length = int(self.headers.get("Content-Length", 0))
        if len(raw := self.rfile.read(length)) < length:
            raise ConnectionResetError
        if api := next((api for ending, api in APIS.items() if path.endswith(ending)), None):
            headers = {name.lower(): value for name, value in self.headers.items()}
            return self.answer(owner, Recorded(api, path, raw, headers, time.monotonic()))
        owner.lookups.append(path)
        page = owner.pages.get(path)
        page = page(json.loads(raw or "{}")) if callable(page) else page
        return self.send_json(404, {"error": "not found"}) if page is None else self.send_json(200, page)

    do_POST = do_GET

    def answer(self, owner, request):
        owner.requests.append(request)
        request.thoughts, status = owner.thoughts, 400
        try:
            status, problem = dialect_violation(request) or (400, violation(request))
            if not problem and owner.window and request.tokens > owner.window:
                owner.overflows += 1
                return self.send_json(400, overflow_body(request, owner.window))
            step = None if problem else owner.next_step(request)
        except Exception:  # A body of the wrong shape, or a failed assertion in a scripted function.
            problem = traceback.format_exc()
        if problem:
            owner.rejected.append(problem)
            step = fail(status, problem)
        if isinstance(step, Fail):
            return self.send_json(step.status, error_body(request.api, step.status, step.message), step.headers)
        if step.delay:
            owner.closing.wait(step.delay)
        if request.api == "chat" and not request.body.get("stream"):
            return self.send_json(200, whole_chat_reply(request, step))
        return self.stream(owner, request, step)

    def stream(self, owner, request, step):
        content, ending, error = STREAMS[request.api](request, step, owner.ids)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in content:
            self.send_chunk(event)
            if step.pace:
                owner.closing.wait(step.pace)
        release = step.stall if isinstance(step.stall, threading.Event) else owner.closing
        while step.stall and not release.wait(0.02):
            self.send_chunk('event: ping\ndata: {"type": "ping"}\n\n' if request.api == "anthropic" else ": wait\n\n")
        if step.cut == "drop" or owner.closing.is_set():
            self.close_connection = True
            return
        for event in [] if step.cut else [error] if step.error else ending:
            self.send_chunk(event)
        self.send_chunk("")

    def send_chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
