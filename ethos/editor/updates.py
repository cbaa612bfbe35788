"""Events as the protocol's updates."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from acp import schema
from pydantic import BaseModel

from ethos import events
from ethos.editor import calls
from ethos.history.messages import Reply, Result, User
from ethos.history.quoting import unquote
from ethos.text import clip

TAIL_CHARS = 4000
TAIL_SECONDS = 0.25  # An update replaces all of a call's content, so one for each piece would be a flood.
OWN_OUTPUT_CHARS = 100_000


class Updates:
    def __init__(self, workspace: Path, send: Callable[[BaseModel], None]) -> None:
        self.running: dict[str, events.CallStarted] = {}
        self._workspace, self._send = workspace, send
        self._tails: dict[str, tuple[str, float]] = {}  # By call: the end of its output, and when that was last sent.
        self._own_output = ""
        self._gap = ""  # Editors join chunks as they are, so a new paragraph has to be asked for.

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextDelta(who="", text=text):
                self._send(schema.AgentMessageChunk(content=calls.block(text)))
                self._gap = "\n\n"
            case events.ReasoningDelta(who="", text=text):
                self._send(schema.AgentThoughtChunk(content=calls.block(text)))
            case events.CallStarted():
                self.running[calls.call_id(event.who, event.id)] = event
                self._send(calls.started(event, self._workspace))
            case events.OutputDelta(id="", text=text):
                self._own_output = clip(self._own_output + text, OWN_OUTPUT_CHARS)
            case events.OutputDelta():
                self._print(calls.call_id(event.who, event.id), event.text)
            case events.CallEnded():
                self._end(calls.call_id(event.who, event.id), event.text, event.failed, event.shown)
            case _ if text := _in_words(event):
                self.say(calls.labelled(event.who, text))

    def say(self, text: str) -> None:
        self._send(schema.AgentMessageChunk(content=calls.block(f"{self._gap}{text}\n\n")))
        self._gap = ""

    def settle(self, jobs_run: bool) -> None:
        """The work is over, however it ended. A call that was cancelled before it ran has no event for its end."""
        if self._own_output:
            self.say(calls.fenced(self._own_output))
        for id in [id for id, call in self.running.items() if not (call.who and jobs_run)]:
            self._end(id, "Not started.", failed=True)
        self._own_output = self._gap = ""

    def replay(self, entries: Iterable[object]) -> None:
        for entry in entries:
            if type(entry) is User:
                self.settle(jobs_run=False)
                self._send(schema.UserMessageChunk(content=calls.block(unquote(entry.text))))
                for image in entry.images:
                    picture = schema.ImageContentBlock(data=image.base64, mime_type=image.media_type)
                    self._send(schema.UserMessageChunk(content=picture))
            elif type(entry) is Reply:
                if entry.text:
                    self.show(events.TextDelta(unquote(entry.text)))
                for call in entry.calls:
                    self.show(events.CallStarted(call.id, call.name, call.arguments))
            elif type(entry) is Result:
                self._end(entry.call, entry.text, entry.failed)
        self.settle(jobs_run=False)

    def _print(self, id: str, text: str) -> None:
        tail, sent = self._tails.get(id, ("", 0.0))
        tail = (tail + text)[-TAIL_CHARS:]
        if time.monotonic() - sent > TAIL_SECONDS:
            sent = time.monotonic()
            self._send(schema.ToolCallProgress(tool_call_id=id, content=[calls.prose(calls.fenced(tail))]))
        self._tails[id] = tail, sent

    def _end(self, id: str, text: str, failed: bool, shown: str = "") -> None:
        self._tails.pop(id, None)
        if call := self.running.pop(id, None):
            content = calls.changes(call, self._workspace, shown) or [calls.prose(calls.fenced(unquote(text)))]
            status: schema.ToolCallStatus = "failed" if failed else "completed"
            self._send(schema.ToolCallProgress(tool_call_id=id, status=status, content=content))


def _in_words(event: events.Event) -> str:
    """For what the protocol has no update of its own."""
    match event:
        case events.Info(text=text):
            return text
        case events.Shown(text=text, diff=diff):
            return calls.fenced(text, "diff" * diff)
        case events.Retrying(cause=cause, seconds=seconds):
            return cause + f" Trying again in {seconds:.1f} s." * bool(seconds)
        case events.Remembered(scope=scope, added=added, removed=removed):
            notes = (("Forgot", removed), ("Remembered", added))
            return "\n\n".join(f"{verb} ({scope} memory): {note.strip()}" for verb, note in notes if note)
        case events.JobEnded(title=title, text=text, failed=failed):
            return f"**{title}{' failed' * failed}**\n\n{text}"
        case events.Drafted(text=text):
            return f"To change and send again:\n{calls.fenced(text)}"
        case events.Resumed(id=id):
            return f"Resumed {id}."
        case events.Forgotten():
            return "The editor may keep its own copy of this conversation. Delete that there."
    return ""
