"""Random conversations: the strict server refuses none of their requests, and no memory leaves its scope.

Set SEEDS for a longer run.
"""

import os
import random
from contextlib import suppress

import pytest

from ethos.errors import UsageError
from ethos.events import TextDelta
from ethos.providers.presets import PRESETS
from tests.conversations import add_wait_tool, extends, is_summary, resume
from tests.harness import APIS
from tests.server import call, say
from tests.server_dialects import DIALECTS

SEEDS = int(os.environ.get("SEEDS", 12))
STEPS = 40
SCOPES = {"alice": "alice", "bob": "bob", "carol": "shared", "mute": "shared"}
MODES = "Calm: {prompt: Be calm.}\nBold: {prompt: Be bold.}\nBlind: {disable: [read_file]}"


class Walk:
    """Each method in MOVES is one thing that a user does."""

    def __init__(self, ethos, seed, providers):
        self.providers = providers
        for name in {*providers} - {*APIS}:
            ethos.providers[name] = {"baseUrl": f"{ethos.server.url}/{name}/v1", "apiKey": "key"}
        self.ethos, self.server, self.chance = ethos, ethos.server, random.Random(seed)
        self.waits = add_wait_tool(ethos)
        for id, scope in SCOPES.items():
            config = "" if scope == "shared" else "memoryScope: per-personality"
            tools, modes = ("[]", None) if id == "mute" else ("[read_file, memory_read, memory_write, wait]", MODES)
            ethos.personality(id, tools, config, modes)
        ethos.write("scene.d/terse.yaml", "interlude: Be terse.\nsubagents: false\nafterEach: {assistantPrompt: Less.}")
        ethos.file("big", "a line of some forty characters or so\n" * 150)
        self.server.window = self.chance.choice([None, 4000, 8000])
        ethos.providers[self.chance.choice(providers)]["contextWindow"] = self.server.window or 100_000
        ethos.configure()
        self.session = ethos.session("alice", model=f"{self.chance.choice(providers)}/m")
        self.server.respond, self.replies = self.respond, []
        self.previous = None  # The request that the next one must start with.

    @property
    def id(self):
        return self.session.role.personality.id

    def secret(self):
        return f"secret-{SCOPES[self.id]}-{next(self.server.ids)}"

    def respond(self, request):
        if is_summary(request):
            return "A summary."
        return self.replies.pop(0) if self.replies else say("Done.", reasoning=self.chance.random() < 0.7)

    def message(self):
        self.replies = [say("", reasoning=True)] if self.chance.random() < 0.15 else []
        self.session.send("word " * self.chance.choice([1, 1, 600]))

    def calls(self):
        for _ in range(self.chance.randint(1, 2)):
            made = [call("read_file", path="big"), call("memory_read", query=self.secret()), call("memory_read")]
            made += [call("memory_write", content=self.secret()), call("no_such_tool")]
            text = self.chance.choice(["", "Looking."])
            self.replies.append(say(text, self.chance.sample(made, self.chance.randint(1, 3)), reasoning=True))
        assert self.session.send() == "Done."

    def interrupt(self):
        self.waits.write_text("")
        self.session.events.clear()
        calls = [call("memory_write", content=self.secret()), call("wait"), call("memory_read")]
        reply, when = self.chance.choice([
            (say(delay=30), lambda: not self.replies),
            (say("Half", chunks=1, reasoning=True, stall=True), lambda: TextDelta("Half") in self.session.events),
            (say(calls=calls, reasoning=True), self.waits.read_text),
        ])  # fmt: skip
        self.replies = [reply]
        self.session.interrupt(when)

    def switch(self):
        self.session.switch(self.chance.choice(list(SCOPES)), fresh=self.chance.random() < 0.1)

    def model(self):
        self.session.set_model(f"{self.chance.choice(self.providers)}/{self.chance.choice('mn')}")

    def mode(self):
        self.session.next_mode()

    def scene(self):
        self.session.set_scene(self.chance.choice(["terse", "Default"]))

    def edit(self):
        if self.chance.random() < 0.5:
            self.ethos.write(f"personalities/{self.id}/ETHOS.md", f"I am {self.id}, take {next(self.server.ids)}.")
        else:
            self.session.runtime.memories.of(self.session.role.personality).write(self.secret())

    def compact(self):
        with suppress(UsageError):  # There may be nothing to compact, or to undo.
            self.session.type("/compact")

    def undo(self):
        with suppress(UsageError):
            self.session.type("/undo")

    def resume(self):
        if self.session.log.path.exists():
            before = self.session
            self.session = resume(self.ethos, before)
            assert self.session.log.live == before.log.live and self.session.role.limits == before.role.limits

    def check(self, move, requests):
        assert not self.server.rejected
        if move in REWRITING:
            self.previous = None
        for request in requests:
            foreign = {*SCOPES.values()} - (set() if is_summary(request) else {SCOPES[self.id]})
            assert not [scope for scope in foreign if f"secret-{scope}".encode() in request.raw]
            if self.previous and not is_summary(request) and request.tools == self.previous.tools:
                assert extends(request, self.previous)
            # Straight after a summary, notices may still join the one message that there is.
            self.previous = None if is_summary(request) or len(request.messages) == 1 else request


REWRITING = ("switch", "model", "edit", "compact", "undo")
MOVES = (*("message", "calls") * 3, "interrupt", "interrupt", "mode", "scene", "resume", "switch", *REWRITING)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_conversation(ethos, seed):
    take(Walk(ethos, seed, APIS))


@pytest.mark.parametrize("seed", range(max(SEEDS // 12, 1)))
@pytest.mark.parametrize("provider", [name for name in DIALECTS if name in PRESETS])
def test_a_random_conversation_with_a_preset(ethos, provider, seed):
    """Mostly on that provider, with visits to another, whose calls it then meets."""
    chance = random.Random(name := f"{provider}{seed}")
    take(Walk(ethos, name, (*[provider] * 4, chance.choice([*APIS, "gemini"]))))


def take(walk):
    ethos = walk.ethos
    for move in [*walk.chance.choices(MOVES, k=STEPS), "calls"]:
        print(move, end=" ")
        seen = len(ethos.server.requests)
        getattr(walk, move)()
        walk.check(move, ethos.server.requests[seen:])
