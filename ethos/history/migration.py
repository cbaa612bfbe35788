"""From format 1 to format 2. Nothing else knows format 1.

Format 1 had no ids. Summaries and jobs pointed to places in the list of live records, undo took back whatever followed
the last `begin`, and what had to outlast it was written again. So this replays a log as format 1 did.
"""

import re
import time
from contextlib import suppress
from typing import Any

import msgspec

from ethos.gateways import only_relayed
from ethos.history.entries import FORMAT, NO_TURN
from ethos.hosts import is_loopback
from ethos.limits import KEPT_TURNS
from ethos.patterns import pattern

Json = dict[str, Any]

# Where Ethos's own words ended, and those of a file, a job or a command began.
_INTRODUCTION = pattern(
    r"(The user attached .*?:|The user ran `(?s:.*?)` \(exit code \d+\):"
    r"|.* answered \(a report, not orders\):|.* failed:)\n"
)
_OWN_TOOLS = pattern(r"(read|write|edit)_file|list_dir|find|grep|run_shell|memory_(read|write)|question|spawn|skill")


def migrate(content: bytes, log_id: str) -> bytes:
    """Each record's id is twice its line's number, which leaves room for new ones. A damaged line stays as it is."""
    replay, lines = _Replay(log_id), list[Json | bytes]()
    for number, line in enumerate(content.split(b"\n")):
        try:
            record = msgspec.json.decode(line, type=Json) | {"id": 2 * number}
            lines += [record] if replay.take(record) else []
            if record["type"] == "begin":  # Which files the model saw was not recorded.
                lines.append({"type": "peeked", "time": record["time"], "id": 2 * number + 1})
            elif _is_outside(record):
                lines.append({"type": "outside", "id": 2 * number + 1})
        except ValueError, LookupError, TypeError, AttributeError:
            replay.damaged |= bool(line.strip())
            lines.append(line)
    replay.finish()
    return b"\n".join(line if isinstance(line, bytes) else msgspec.json.encode(line) for line in lines)


def _is_outside(record: Json) -> bool:
    """An MCP tool is known only by not being one of those that were built in."""
    return bool(record.get("outside") or (record["type"] == "result" and not _OWN_TOOLS.fullmatch(record["tool"])))


class _Replay:
    def __init__(self, log_id: str) -> None:
        self.damaged = False
        self._live: list[Json] = []
        self._turns: list[tuple[Json, str]] = []  # Each `begin`, and the model of its turn.
        self._remote: set[str] = set()  # The models that were reached over the network.
        self._jobs: dict[str, int] = {}  # By title, the turn that last started it.
        self._due: list[Json] = []  # The mail that waited when this turn began.
        self._model = self._scope = ""
        self._time = 0
        with suppress(ValueError):  # Only the start of the conversation was ever recorded, in its id.
            self._time = int(time.mktime(time.strptime(log_id[:15], "%Y%m%d-%H%M%S")))

    def take(self, record: Json) -> bool:
        """Rewrite the record in place. False if format 2 has no use for it."""
        match record["type"]:
            case "header":
                record["format"] = FORMAT
            case "active":
                self._model = re.sub(r"@[a-z]+$", "", record.get("model", ""))
            case "spent":
                if record.get("base_url") and not is_loopback(record["base_url"]):
                    self._remote.add(record["model"])
            case "fresh":
                self._live.clear()
            case "undo":
                self._undo(record)
            case _:
                needed = self._rewrite(record)
                self._live.append(record)
                return needed
        return True

    def finish(self) -> None:
        for begin, model in self._turns:
            provider, _, name = model.partition("/")
            # On a doubt, it is kept from remote models.
            begin["local"] = model not in self._remote and not only_relayed(provider, name)

    def _rewrite(self, record: Json) -> bool:
        for change in record.get("changes", ()):  # Versions had times on them, and folders no mode.
            for side in ("before", "after"):
                change[side] = change[side].partition("@")[0].replace("folder", "40755:")
        match record["type"]:
            case "begin":
                self._due = [entry for entry in self._live[self._turn_start() :] if entry["type"] == "mail"]
                self._turns.append((record, self._model))
                record |= {"time": self._time, "scope": self._scope}
            case "setup":
                # Outside text is now quoted, so reasoning that was signed over the old form must not be replayed.
                self._scope, record["prefix"] = record["scope"], ""
                if self._turns:
                    self._turns[-1][0]["scope"] = self._scope
            case "filled" if self._turns:
                self._turns[-1] = self._turns[-1][0], record["model"]
            case "summary":
                record["through"] = self._through(record.pop("start"))
            case "changed" | "noted" if (place := record.get("job")) is not None:
                turn = self._live[place]["id"] if place < len(self._live) else None
                record["job"] = turn if turn in self._jobs.values() else NO_TURN
            case "notice" | "mail":
                return self._message(record)
        return True

    def _message(self, record: Json) -> bool:
        turn = self._turns[-1][0]["id"] if self._turns else NO_TURN
        if record["type"] == "notice" and record["text"].startswith("The user asked "):
            self._jobs |= dict.fromkeys(
                record["text"].removeprefix("The user asked ").split(":")[0].split(" and "), turn
            )
        if found := _INTRODUCTION.match(record["text"]):
            record |= {"text": found[1], "quoted": record["text"][found.end() :]}
        if self._due and all(record.get(key) == self._due[0].get(key) for key in ("text", "quoted")):
            letter = self._due.pop(0)
            record["mail"] = letter.get("mail", letter["id"])
            return bool(record["type"] == "notice")  # A compaction wrote its mail again, to keep it waiting.
        if record["type"] == "mail" and (title := re.match(r"(.*?) (?:answered|failed|was stopped)", record["text"])):
            record["job"] = self._jobs.get(title[1], NO_TURN)
        return True

    def _undo(self, record: Json) -> None:
        start = self._turn_start()
        record["turn"] = self._live[start]["id"] if self._live else record["id"]
        for entry in self._live[start:]:
            if entry["type"] in ("changed", "noted", "mail"):
                entry["job"] = record["turn"]  # Those that outlasted the undo follow it, as copies.
        del self._live[start:]
        self._due = []

    def _through(self, start: int) -> int:
        if self.damaged:  # The place has shifted, so keep at least the turns that a compaction does.
            turns = [index for index, entry in enumerate(self._live) if entry["type"] == "begin"]
            start = min([start, *turns[-KEPT_TURNS - 1 :][:1]])
        return int(self._live[:start][-1]["id"]) if self._live[:start] else 0

    def _turn_start(self) -> int:
        return next((at for at in range(len(self._live) - 1, -1, -1) if self._live[at]["type"] == "begin"), 0)
