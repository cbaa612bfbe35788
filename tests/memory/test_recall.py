"""`recall`, through the gate."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ethos.history.log import Log
from ethos.memory.index import discard
from ethos.memory.notes import Memory
from ethos.memory.recall import NOTHING
from ethos.memory.words import terms
from ethos.personality.model import BUILTIN_TOOLS, Mode
from ethos.personality.rights import grant, narrow
from ethos.places import Places
from ethos.providers import models
from tests.conversations import does
from tests.documents import pdf
from tests.harness import COMMAND, HUMBLE, Driver

TODAY = time.strftime("%Y-%m-%d")


def recalled(ethos, session, query, **more):
    ethos.server.script(does("recall", query=query, **more), "Done.")
    session.send("Look.")
    return session.results[-1].text


def tell(ethos, session, text, answer="Fine."):
    ethos.server.script(answer)
    session.send(text)
    return session


def test_talk_is_found_once_with_its_neighbours_and_its_date(ethos):
    first = tell(ethos, ethos.session("coach"), "Where is the café?", "In Ghent.")
    first.log.fork().close()
    found = recalled(ethos, ethos.session("coach"), "cafes")
    assert found.startswith(f"[{TODAY} chat ") and found.splitlines()[1:] == [
        "User: Where is the café?",
        "AI: In Ghent.",
    ]
    assert "Ghent" in recalled(ethos, ethos.session("coach"), TODAY)


@pytest.mark.parametrize(
    ("said", "query"),
    [
        ("我对花生过敏", "花生"),
        ("東京に猫がいる", "猫"),
        ("ฉันชอบกินข้าวผัด", "ข้าว"),
        ("मुझे किताब चाहिए", "किताब"),
        ("Łódź", "lodz"),
    ],
)
def test_any_script_is_found(ethos, said, query):
    assert said in recalled(ethos, tell(ethos, ethos.session("coach"), said), query)


def test_any_text_is_a_query_and_the_answer_is_bounded(ethos):
    session = tell(ethos, ethos.session("coach"), " ".join(f"rose {number}." for number in range(3000)))
    for query in ("", '"', "a AND (", "NEAR(*", "own:x -y ^", "\0", "😀", "\u0e31"):
        assert recalled(ethos, session, query) == NOTHING
    assert 3000 < len(recalled(ethos, session, "rose")) <= 4000


def test_a_scope_finds_only_its_own_turns_and_sees_no_other_scope_s_results(ethos):
    tell(ethos, ethos.session("reviewer"), "plum EARLIER")
    session = tell(ethos, ethos.session("coach"), "plum SHARED")
    session.switch("reviewer")
    found = recalled(ethos, tell(ethos, session, "plum PRIVATE"), "plum")
    assert "PRIVATE" in found and "EARLIER" in found and "SHARED" not in found and "Look." not in found
    session.switch("coach")
    assert "PRIVATE" not in recalled(ethos, session, "plum") and b"EARLIER" not in ethos.server.requests[-1].raw


def test_a_hand_over_changes_the_scope_within_the_turn(ethos):
    ethos.personality("planner", "{tools: [recall], then: coach/}", "memoryScope: per-personality")
    ethos.server.script(does("hand_over", plan="Go"), "plum AFTER")
    ethos.session("planner", answers=[True]).send("plum BEFORE")
    assert recalled(ethos, ethos.session("coach"), "plum").splitlines()[1:] == ["AI: plum AFTER"]
    assert recalled(ethos, ethos.session("planner"), "plum").splitlines()[1:] == ["User: plum BEFORE"]


def test_local_talk_goes_to_a_remote_model_only_once_one_has_read_it(ethos, monkeypatch):
    monkeypatch.setattr(models, "is_loopback", lambda url: "localhost" not in url)
    ethos.providers["far"] = {"api": "chat", "baseUrl": f"{ethos.server.url}/v1".replace("127.0.0.1", "localhost")}
    ethos.configure()
    diary = tell(ethos, ethos.session("coach", answers=[True]), "My diary")
    assert recalled(ethos, ethos.session("coach", model="far/big"), "diary") == NOTHING
    assert "My diary" in recalled(ethos, ethos.session("coach"), "diary")
    diary.set_model("far/big")
    tell(ethos, diary, "Go on")
    assert "My diary" in recalled(ethos, ethos.session("coach", model="far/big"), "diary")


def test_piped_attached_and_undone_text_is_left_out(ethos):
    ethos.file("a.txt", "plum ATTACHED")
    ethos.server.script("Fine.")
    ethos.run("run", "plum TYPED @a.txt", input="plum PIPED")
    session = tell(ethos, ethos.session(), "plum UNDONE")
    assert "UNDONE" in recalled(ethos, ethos.session(), "plum")
    session.type("/undo")
    assert recalled(ethos, session, "plum").splitlines()[1:] == ["User: plum TYPED @a.txt", "AI: Fine."]


def test_piped_text_stays_out_after_a_retry(ethos):
    session = ethos.session()
    ethos.server.script("Fine.", "Again.")
    session.wait(session.session.send("Sum up\n\nplum", typed="Sum up"))
    session.type("/retry")
    assert recalled(ethos, session, "plum") == NOTHING


def test_another_project_is_searched_only_with_a_yes(ethos, tmp_path):
    (tmp_path / "other").mkdir()
    ethos.callback((other := Driver(Places(ethos.home, tmp_path / "other"), "")).close)
    tell(ethos, other, "plum CLIENT")
    session = ethos.session(answers=[False, True])
    assert recalled(ethos, session, "plum") == NOTHING
    assert "Refused" in recalled(ethos, session, "plum", everywhere=True)
    assert "CLIENT" in recalled(ethos, session, "plum", everywhere=True)
    assert "CLIENT" in recalled(ethos, ethos.session("coach"), "plum")


@pytest.mark.parametrize("command", ["/spawn coach Look.", "/panel coach,coach Look."])
@pytest.mark.parametrize(("active", "found"), [("default", False), ("coach", True)])
def test_a_job_keeps_to_the_project_of_the_one_it_reports_to(ethos, tmp_path, command, active, found):
    (tmp_path / "other").mkdir()
    ethos.callback((other := Driver(Places(ethos.home, tmp_path / "other"), "")).close)
    tell(ethos, other, "plum CLIENT")
    ethos.server.respond = lambda request: request.results[-1] if request.results else does("recall", query="plum")
    session = ethos.session(active)
    session.type(command)
    session.type("/jobs wait")
    reports = session.log.content().decode()
    assert ("CLIENT" in reports, NOTHING in reports) == (found, not found)


def test_the_index_follows_the_logs_and_survives_damage(ethos):
    first = tell(ethos, ethos.session("coach"), "plum")
    path, index = first.log.path, ethos.home / "cache/recall/1.sqlite"
    first.close()
    session = ethos.session("coach")
    for harm in (lambda: None, lambda: discard(ethos.home), lambda: index.write_text("junk" * 999)):
        harm()
        assert "plum" in recalled(ethos, session, "plum") and index.stat().st_mode & 0o777 == 0o600
    path.write_text(path.read_text().replace("plum", "pear"))
    assert recalled(ethos, session, "plum") == NOTHING != recalled(ethos, session, "pear")
    path.unlink()
    assert recalled(ethos, session, "pear") == NOTHING


def test_discarding_beside_searches_loses_nothing(ethos):
    session = tell(ethos, ethos.session("coach"), "plum")
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: [(discard(ethos.home), time.sleep(0.002)) for _ in range(100)])
        assert all("plum" in recalled(ethos, session, "plum") for _ in range(5))


def test_format_1_counts_and_is_left_as_it_is_and_progress_is_shown(ethos):
    old = shutil.copytree(Path(__file__).parents[1] / "format-1/sessions", ethos.home / "sessions")
    before = {path: path.read_bytes() for path in old.iterdir()}
    for _ in range(20):
        (log := Log(ethos.workspace, old)).save()
        log.close()
    found = recalled(ethos, session := ethos.session("coach"), "second undone")
    assert "Second." in found and "Undone." not in found and "Indexing for recall: 0 of" in session.said
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_buried_note_comes_first_everywhere(ethos):
    ethos.write("MEMORY.md", "- Allergic to peanuts\n" + "".join(f"- The user likes {n}\n" for n in range(2000)))
    session, query = ethos.session("coach"), "what is the user allergic to?"
    assert recalled(ethos, session, query).startswith("[notes]\n- Allergic to peanuts")
    assert session.type(f"/memory {query}").startswith(("- Allergic", "[Page 1"))


def test_a_note_is_dated_stored_once_and_kept_in_the_prompt_by_a_pin(ethos):
    writes = [{"content": "Café"}, {"content": "cafe\u0301 "}, {"content": "Café", "pin": True}]
    ethos.server.script(*(does("memory_write", **one) for one in writes), "Done.")
    (session := ethos.session("coach")).send()
    notes = (ethos.home / "MEMORY.md").read_text()
    assert notes == f"- Café ({TODAY}, pinned)\n"
    ethos.write("MEMORY.md", notes + "- Something newer\n" * 3000)
    assert "Café" in session.type("/memory") and "Café" in session.type("/memory cafe")


def test_knowledge_is_listed_searched_read_on_live_and_private(ethos):
    ethos.personality("editor", "[session_search]")
    guide = ethos.write("personalities/editor/knowledge/style.md", "Use the Oxford comma.\n\n" + "Filler. " * 900)
    (guide.parent / "rules.pdf").write_bytes(pdf("One", "No passive voice"))
    (guide.parent / "bad.pdf").write_bytes(b"%PDF-1.4 junk")
    (guide.parent / "link.md").symlink_to(ethos.file("outside.md", "Oxford OUTSIDE"))
    found = recalled(ethos, session := ethos.session("editor"), "oxford passive")
    assert "#1: Use the Oxford" in found and "page 2: No passive" in found and "OUTSIDE" not in found
    assert "Not searched: knowledge/bad.pdf" in found and "style.md" in ethos.server.requests[0].system
    assert '"style.md#7"' in recalled(ethos, session, "style.md#2")
    guide.write_text("No Oxford comma.")
    assert "No Oxford" in recalled(ethos, session, "oxford")
    assert recalled(ethos, ethos.session("coach"), "oxford") == NOTHING


@pytest.mark.parametrize(
    ("level", "on", "asks"),
    [
        (Mode(disable=("memory_*",)), False, False),
        (Mode(tools=("memory_read",)), False, False),
        (Mode(ask=("memory_read",)), True, True),
        (Mode(tools=("recall",), ask=("memory_read",)), True, False),
    ],
)
def test_a_limit_on_memory_read_holds_for_recall_unless_it_is_named(level, on, asks):
    rights = narrow(grant(Mode(tools=("*",)), BUILTIN_TOOLS), level)
    assert ("recall" in rights.tools, rights.asks("recall")) == (on, asks)


def test_a_note_keeps_a_date_of_its_own_but_not_a_copied_stamp(ethos):
    path = ethos.write("MEMORY.md", "- Runs (2020-01-02)\n- Swims (2020-01-03)\n")
    memory = Memory(path, "global")
    for note in ("Dentist (2020-03-05)", "Dentist (2020-04-09)", "dentist (2020-03-05)", "Runs (2020-01-02)"):
        memory.write(note)
    memory.write("Dives (2020-01-03)", replaces="Swims")
    dentist = [f"- Dentist ({day}) ({TODAY})" for day in ("2020-03-05", "2020-04-09")]
    assert path.read_text().splitlines() == ["- Runs (2020-01-02)", f"- Dives ({TODAY})", *dentist]
    memory.write("Dentist (2020-05-01)", replaces="Dentist (2020-04-09)")
    assert path.read_text().splitlines()[2:] == [dentist[0], f"- Dentist (2020-05-01) ({TODAY})"]


def test_knowledge_is_read_by_its_content_as_other_files_are(ethos):
    ethos.personality("editor", "[recall]")
    manual = ethos.write("personalities/editor/knowledge/manual.doc", "plum TEXT")
    manual.with_name("paper").write_bytes(pdf("plum PAGE"))
    found = recalled(ethos, ethos.session("editor"), "plum")
    assert "#1: plum TEXT" in found and "page 1: plum PAGE" in found


def test_a_message_comes_back_as_it_was_said_on_one_line(ethos):
    session = tell(ethos, ethos.session("coach"), "A plum.  Ripe!\n\n  Sweet.")
    assert "User: A plum.  Ripe! Sweet." in recalled(ethos, session, "plum")


def test_a_day_may_be_asked_for_as_an_ordinal():
    assert {'"3"', '"3rd"', '"june"'} <= set(terms("What happened on the 3rd of June?"))


def test_knowledge_that_failed_for_a_passing_reason_is_tried_again(ethos, monkeypatch):
    ethos.personality("editor", "[recall]")
    ethos.write("personalities/editor/knowledge/a.pdf", "").write_bytes(pdf("plum LATER"))
    time.sleep(0.05)  # A younger file is read again in any case.
    session = ethos.session("editor")
    monkeypatch.setattr("ethos.memory.index.PATIENCE", 0)
    with monkeypatch.context() as patch:
        patch.setattr("ethos.documents.reader._WORKER", ("false",))
        assert "Not searched" in recalled(ethos, session, "plum")
    found = recalled(ethos, session, "plum")
    assert "LATER" in found and "Not searched" not in found


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm-4.6:cloud"])
def test_local_talk_is_not_recalled_to_a_cloud_model_of_ollama(ethos, name):
    tell(ethos, ethos.session("coach"), "plum SECRET")
    session = ethos.session("coach")
    session.set_model(f"chat/{name}")
    assert recalled(ethos, session, "plum") == NOTHING


def test_knowledge_that_cannot_be_looked_at_is_named(ethos):
    ethos.personality("editor", "[recall]")
    folder = ethos.write("personalities/editor/knowledge/sub/style.md", "Commas.").parent
    folder.with_name("gone.md").symlink_to("nothing.md")
    folder.chmod(0o644)
    try:
        done = subprocess.run([*HUMBLE, COMMAND, "personality", "check", "editor"], capture_output=True, text=True)
    finally:
        folder.chmod(0o700)
    said = done.stdout + done.stderr
    assert "style.md: It cannot be read: Permission denied" in said and "gone.md: It links to nothing.md" in said
