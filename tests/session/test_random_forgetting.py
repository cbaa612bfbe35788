"""Random switches, undo and forgetting: no marker is found outside its scope, nor anywhere once it is forgotten.

Set SEEDS for a longer run.
"""

import os
import random
import re
from contextlib import suppress

import pytest

from ethos.errors import UsageError
from tests.conversations import is_summary, resume
from tests.harness import APIS
from tests.server import call, say

SCOPES = {"alice": "alice", "bob": "bob", "carol": "shared", "dave": "shared"}
MOVES = (
    "talk",
    "talk",
    "note",
    "look",
    "switch",
    "switch",
    "undo",
    "redo",
    "forget",
    "new",
    "fork",
    "compact",
    "resume",
)


class Walk:
    """A noted marker is private to its scope. A said one stays in its conversation, but no other scope recalls it."""

    def __init__(self, ethos, seed):
        self.ethos, self.chance, self.replies = ethos, random.Random(seed), []
        for id, scope in SCOPES.items():
            config = "" if scope == "shared" else "memoryScope: per-personality"
            ethos.personality(id, "[memory_read, memory_write, recall]", config)
        self.session = ethos.session("alice", model=f"{self.chance.choice(APIS)}/m")
        self.markers, self.forgotten = [], set()
        ethos.server.respond = self.respond

    @property
    def scope(self):
        return SCOPES[self.session.role.personality.id]

    def respond(self, request):
        if is_summary(request):
            return "A summary."
        return self.replies.pop(0) if self.replies else say("Done.", reasoning=True)

    def marker(self, kind):
        self.markers.append(f"{kind}x{self.scope}x{len(self.markers):03}")
        return self.markers[-1]

    def talk(self):
        self.session.send(f"The marker is {self.marker('said')}.")

    def note(self):
        self.replies = [say(calls=[call("memory_write", content=f"A marker: {self.marker('noted')}")], reasoning=True)]
        self.session.send()

    def look(self):
        self.replies = [say(calls=[call("recall", query="marker"), call("memory_read")], reasoning=True)]
        self.session.send()
        for result in self.session.results[-2:]:
            assert not result.failed and {*re.findall(r"(?:said|noted)x(\w+)x\d", result.text)} <= {self.scope}

    def switch(self):
        self.session.switch(self.chance.choice(list(SCOPES)))

    def forget(self):
        if self.markers:
            marker = self.chance.choice(self.markers)
            before = self.stored()
            self.session.type(f"/forget {marker.upper()} --yes")
            self.forgotten |= {marker} if f"x{self.scope}x" in marker else set()
            assert self.stored() == before - self.forgotten

    def resume(self):
        if self.session.log.path.exists():
            self.session = resume(self.ethos, self.session)

    def stored(self):
        files = [*self.ethos.home.rglob("*.jsonl"), *self.ethos.home.rglob("MEMORY.md")]
        return {marker for marker in self.markers for file in files if marker in file.read_text()}

    def make(self, move):
        seen = len(self.ethos.server.requests)
        if hasattr(self, move):
            getattr(self, move)()
        else:
            with suppress(UsageError):  # There may be nothing to undo, redo, copy or compact.
                self.session.type(f"/{move}")
        for sent in (request.raw.decode() for request in self.ethos.server.requests[seen:]):
            assert {*re.findall(r"notedx(\w+?)x\d", sent)} <= {self.scope}
            assert not [marker for marker in self.forgotten if marker in sent]
        assert not self.forgotten & self.stored() and not self.ethos.server.rejected


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
def test_no_marker_leaves_its_scope_or_outlasts_forgetting(ethos, seed):
    walk = Walk(ethos, seed)
    for move in ["talk", "note", *walk.chance.choices(MOVES, k=40), "forget", "look"]:
        print(move, end=" ")
        walk.make(move)
