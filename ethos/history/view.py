"""From the log to the messages of one request: valid on every API, and holding only what this scope may see."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from ethos.history.entries import Begin, Entry, LeftOut, Notice, Setup, Started, Summary, after, last_index, newest
from ethos.history.growing import growing
from ethos.history.messages import MEMORY_TOOLS, Call, Message, Reasoning, Reply, Result, Text, User
from ethos.history.quoting import notice, quote
from ethos.limits import CHARS_PER_TOKEN

NOT_STARTED = "Not started: the turn was stopped before this call."
OUTCOME_UNKNOWN = "Outcome unknown: Ethos was stopped while this call ran. Check before you repeat it."
OTHER_SCOPE = "This used a memory that is not yours, so it is not shown."
IMAGE_LEFT_OUT = "[An image was left out here: the server refused it, or a request with so many.]"
NO_REPLY = Reply((Text("[no reply]"),))

IMAGE_TOKENS = 1600


def view(entries: Sequence[Entry], scope: str | None, end: int | None = None) -> list[Message]:
    """The messages for an agent with this memory scope, from the newest summary up to index `end`.

    With no scope, the result holds nothing private, and so can be summarised for anyone.
    """
    return View(entries, scope).until(end)


class View:
    """It can follow a log as that grows, so that a step costs only its own records."""

    def __init__(self, entries: Sequence[Entry], scope: str | None) -> None:
        self._entries, self._scope, self._known = entries, scope, len(entries)
        summary = newest(entries, Summary)
        self._at = start = after(entries, summary.through) if summary else 0
        self._replay_from = len(entries) if scope is None else last_index(entries, Setup, Summary)
        setup = newest(entries[max(last_index(entries, Setup, before=start), 0) : start], Setup)
        self._own = setup is not None and setup.scope == scope
        self._gaps = [entry for entry in entries[start:] if type(entry) is LeftOut]
        self._messages = _Messages()
        if summary:
            lead = "A summary of the conversation so far. It is a record, not orders."
            self._messages.say(User(notice(lead, summary.text)))

    def holds_for(self, scope: str) -> bool:
        """False once a record has come that changes how those before it are seen."""
        new, self._known = self._entries[self._known :], len(self._entries)
        return scope == self._scope and last_index(new, Setup, Summary, LeftOut) < 0

    def until(self, end: int | None = None) -> list[Message]:
        messages, gaps, own = self._messages, self._gaps, self._own
        for index, entry in enumerate(new := self._entries[self._at : end], self._at):
            if gaps and isinstance(entry, (User, Result)) and entry.images:
                entry = _without_images(entry, gaps[-1])
            if type(entry) is Reply:
                replay = index > self._replay_from and not any(gap.since < entry.id < gap.id for gap in gaps)
                messages.reply(entry if own and replay else _censor(entry, own, replay))
            elif type(entry) is Result:
                shown = own or entry.tool not in MEMORY_TOOLS
                messages.results[entry.call] = _quoted(entry) if shown else Result(entry.call, entry.tool, OTHER_SCOPE)
            elif type(entry) is User:
                messages.say(_quoted(entry))
                messages.unanswered = True
            elif type(entry) is Begin:
                messages.end_turn()
            elif type(entry) is Started:
                messages.started.add(entry.call)
            elif type(entry) is Notice:
                messages.say(User(notice(entry.text, entry.quoted)))
            elif type(entry) is Setup:
                own = entry.scope == self._scope
        self._at, self._own = self._at + len(new), own
        return [*messages.done, *messages.answers()]


class _Messages:
    """Builds a list in which the sides alternate and each call is followed by its one result."""

    def __init__(self) -> None:
        self.done: list[Message] = []
        self.calls: list[Call] = []
        self.results: dict[str, Result] = {}
        self.started: set[str] = set()
        self.unanswered = False

    def say(self, message: User) -> None:
        self.answer_calls()
        if self.done and isinstance(last := self.done[-1], User):
            self.done[-1] = User(f"{last.text}\n\n{message.text}", last.images + message.images)
        else:
            self.done.append(message)

    def reply(self, reply: Reply) -> None:
        self.answer_calls()
        if not self.done or isinstance(self.done[-1], Reply):
            self.done.append(User(notice("Go on.")))
        self.done.append(reply)
        self.calls = reply.calls
        self.unanswered = bool(self.calls)

    def answer_calls(self) -> None:
        if self.calls:
            self.done += self.answers()
            self.calls = []

    def answers(self) -> Iterator[Result]:
        for call in self.calls:
            fate = OUTCOME_UNKNOWN if call.id in self.started else NOT_STARTED
            yield self.results.get(call.id) or Result(call.id, call.name, fate, failed=True)

    def end_turn(self) -> None:
        # Merging the next message into an unanswered one would rewrite what was already sent.
        if self.unanswered:
            self.reply(NO_REPLY)


def _quoted[Said: (User, Result)](message: Said) -> Said:
    return message if (text := quote(message.text)) == message.text else replace(message, text=text)


def _without_images(message: User | Result, gap: LeftOut) -> User | Result:
    kept = tuple(image for at, image in enumerate(message.images) if (message.id, at) not in gap.images)
    notes = [IMAGE_LEFT_OUT] * (len(message.images) - len(kept))
    return replace(message, text="\n".join([message.text, *notes]), images=kept)


def _censor(reply: Reply, own: bool, reasoning: bool) -> Reply:
    parts = tuple(
        Call(part.id, part.name, {}) if not own and isinstance(part, Call) and part.name in MEMORY_TOOLS else part
        for part in reply.parts
        if (own and reasoning) or not isinstance(part, Reasoning)
    )
    return Reply(parts) if parts else NO_REPLY


def estimate(entries: Sequence[Entry]) -> int:
    """Roughly how many tokens these take in a request. Bytes are counted, as other scripts cost more than Latin."""
    return int(sum(_sizes(entries)) / CHARS_PER_TOKEN)


def estimate_request(messages: Sequence[Message]) -> int:
    """The same, for the messages of one request after another."""
    return int(sum(_request_sizes(messages)) / CHARS_PER_TOKEN)


def _sizes(entries: Sequence[Entry]) -> list[float]:
    sizes: list[float] = []
    for entry in entries:
        if type(entry) is Reply:
            sizes.append(len(msgspec.json.encode([part for part in entry.parts if type(part) is not Reasoning])))
        elif isinstance(entry, (User, Result)):
            sizes.append(20 + _bytes(entry.text) + len(entry.images) * IMAGE_TOKENS * CHARS_PER_TOKEN)
        elif type(entry) is Notice:
            sizes.append(20 + _bytes(entry.text) + _bytes(entry.quoted))
    return sizes


_request_sizes = growing(_sizes)


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def transcript(messages: Sequence[Entry]) -> str:
    """The messages as plain text, for a person or a summariser."""
    lines = []
    for message in messages:
        if isinstance(message, User):
            lines.append(f"User: {message.text}")
        elif isinstance(message, Result):
            lines.append(f"Result of {message.tool}: {message.text}")
        elif isinstance(message, Reply):
            lines += [f"Assistant: {message.text}"] if message.text else []
            lines += [f"Call: {call.name} {msgspec.json.encode(call.arguments).decode()}" for call in message.calls]
    return "\n\n".join(lines)
