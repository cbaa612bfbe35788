"""Conversations of format 1 open whole, go on, and can be undone."""

import fcntl
import json
import random
import time

import pytest

from ethos.history.entries import Begin, Mail
from ethos.history.log import Log
from tests.format1 import ID, STORED, unpack


def test_every_kind_of_record_opens(ethos):
    path = ethos.write("sessions/old.jsonl", (STORED / "every-record.jsonl").read_text())
    session = ethos.session(log=Log.resume(path))
    assert not session.log.remarks and session.role.label == "engineer/Plan"
    assert (str(session.role.model), session.shared.ledger.total.dollars) == ("chat/m@high", 0.25)
    session.send()
    request = ethos.server.requests[-1]
    assert all(kept in request.raw for kept in (b"The user likes tea.", b"Draw it.", b"aGk=", b"Job done."))
    assert not any(gone in request.raw for gone in (b"Before fresh.", b"Summarised.", b"Undone."))
    assert request.results == ["Saved.", "Not run."]


def test_it_is_listed_resumed_and_stored_as_format_2(ethos):
    path = unpack(ethos)
    old = path.read_text()
    assert ID in ethos.run("sessions", "waiting").stdout and path.read_text() == old
    ethos.chat("Go on.", flags=["--continue"])
    ethos.chat("And on.", flags=["--continue"])
    raw = ethos.server.requests[-1].raw.decode()
    assert all(kept in raw for kept in ("planning a garden", "Third.", "Water daily.", "Tidy up.", "Go on."))
    assert not any(gone in raw for gone in ("Before fresh.", "Summarised.", "Undone.", "<notice>You may now"))
    assert [raw.count(f"\\n{mail}\\n") for mail in ("EARLY", "WAITING")] == [1, 1]
    assert raw.count("answered (a report") == 1
    records = [json.loads(line) for line in path.read_text().splitlines()]
    ids = [record["id"] for record in records[1:]]
    assert records[0]["format"] == 2 and ids == sorted(set(ids)) and path.stat().st_mode & 0o777 == 0o644
    assert "Undone." in path.read_text()


def test_its_turns_can_be_undone_one_by_one(ethos):
    session = ethos.session(log=Log.resume(unpack(ethos)))

    def after_undo():
        session.type("/undo")
        return {str(file.relative_to(ethos.workspace)) for file in ethos.workspace.rglob("*")}

    assert after_undo() == {"n.txt", "old.txt", "plan.txt", "report.txt"}
    assert after_undo() == {"n.txt", "old.txt", "plan.txt"}
    assert [letter.quoted for letter in session.log.inbox] == ["WAITING\n"]
    after_undo()
    assert (ethos.workspace / "plan.txt").read_text() == "The first plan.\n"
    assert not (ethos.home / "MEMORY.md").read_text()
    assert "the compaction" in session.type("/undo")
    session.send()
    assert all(said in ethos.server.requests[-1].raw for said in (b"Summarised.", b"EARLY", b"WAITING"))


def test_its_turns_get_a_time_a_scope_and_a_place(ethos):
    path = unpack(ethos)
    began = int(time.mktime((2027, 1, 4, 12, 32, 18, 0, 0, -1)))
    for address, local in (("127.0.0.1", True), ("models.example", False)):
        copy = ethos.write(f"{address}/{ID}.jsonl", path.read_text().replace("127.0.0.1", address))
        log = Log.resume(copy)
        log.close()
        assert {(one.time, one.scope, one.local) for one in log.live if type(one) is Begin} == {
            (began, "global", local)
        }


def test_one_that_another_process_holds_is_forked_and_left_alone(ethos):
    path = unpack(ethos)
    old = path.read_bytes()
    with path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        session = ethos.session(log=Log.resume(path))
        assert session.send() == "ok" and b"Tidy up." in ethos.server.requests[-1].raw
    assert path.read_bytes() == old and session.log.path != path


@pytest.mark.parametrize("seed", range(15))
def test_a_damaged_one_goes_on_with_its_latest_turns(ethos, seed):
    path, chance = unpack(ethos), random.Random(seed)
    content = path.read_bytes()
    start = chance.randrange(content.index(b"\n") + 1, content.index(b'"summary"') - 20)
    end = min(start + chance.choice([10, 300, 3000]), content.index(b'{"type":"summary"') - 1)
    path.write_bytes(content[:start] + bytes(end - start) + content[end:])
    session = ethos.session(log=Log.resume(path))
    assert "damaged" in session.log.remarks[0] and session.send() == "ok"
    assert all(said in ethos.server.requests[-1].raw for said in (b"Change the plan.", b"Tidy up.", b"WAITING"))
    assert not [entry for entry in session.log.inbox if type(entry) is Mail]
