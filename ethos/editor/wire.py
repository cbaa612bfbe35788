"""Lines of JSON on two descriptors.

The package's own transport can only be awaited, while events must keep their order with no waiting. It also passes
over some malformed messages in silence, and ends on others.
"""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from acp import RequestError
from pydantic import BaseModel

from ethos.text import encodable
from ethos.threads import in_background

PARTING_SECONDS = 5


class Wire:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.on_end: Callable[[], None] = lambda: None
        self.on_named: dict[str, Callable[[], None]] = {}  # By session: what waits until the editor has its id.
        self._incoming = open(incoming, "rb", closefd=False)  # noqa: SIM115
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        self._writing = in_background(lambda: self._write_lines(outgoing))
        self._unanswered = 0

    def update(self, session_id: str, update: BaseModel) -> None:
        body = update.model_dump(by_alias=True, exclude_none=True)
        self._put({"method": "session/update", "params": {"sessionId": session_id, "update": body}})

    async def send(self, message: dict[str, Any]) -> None:
        self._put(message)
        if "method" not in message:
            self._unanswered -= 1
            if waiting := self.on_named.pop((message.get("result") or {}).get("sessionId", ""), None):
                waiting()

    async def receive(self) -> dict[str, Any] | None:
        while line := await in_background(self._incoming.readline):
            if line.strip() and (message := self._read(line)):
                self._unanswered += "method" in message and "id" in message
                return message
        self.on_end()
        with suppress(TimeoutError):  # A client may close its end and still read the answers.
            async with asyncio.timeout(PARTING_SECONDS):
                while self._unanswered:
                    await asyncio.sleep(0.01)
        return None

    async def close(self) -> None:
        self._lines.put(b"")
        await asyncio.wait([self._writing], timeout=PARTING_SECONDS)

    def _read(self, line: bytes) -> dict[str, Any] | None:
        try:
            message = json.loads(line)
        except ValueError, RecursionError:
            self._put({"id": None, "error": RequestError.parse_error().to_error_obj()})
            return None
        fields = message if isinstance(message, dict) else {}
        if isinstance(fields.get("method"), str):
            return fields
        if "id" in fields and "method" not in fields and ("result" in fields or "error" in fields):
            error = fields.get("error")
            if error is None and "result" in fields:
                return fields
            # The package would prefer a result that stands beside the error, and that may read as a yes.
            return {"id": fields["id"], "error": error if isinstance(error, dict) else {}}
        self._put({"id": fields.get("id"), "error": RequestError.invalid_request().to_error_obj()})
        return None

    def _put(self, message: dict[str, Any]) -> None:
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False, default=str)
        self._lines.put(f"{encodable(line)}\n".encode())

    def _write_lines(self, outgoing: int) -> None:
        """On a thread, so that an editor that is slow to read can still cancel."""
        with suppress(OSError), open(outgoing, "wb", closefd=False) as stream:
            while line := self._lines.get():
                stream.write(line)
                stream.flush()
