"""Rules 5 to 8 from end to end, checked from outside: read-only, private memory, keys, trust and undo."""

import subprocess

import pytest

from ethos.agent.context import ToolContext
from ethos.events import Answer, CallStarted
from ethos.session.delegating import start_job
from tests.harness import until
from tests.server import call, fail, say

KEY = "sk-test-0123456789abcdefghijklmnop"


def shell(command, **more):
    return call("run_shell", command=command, **more)


def results_of(ethos, *calls, personality="", **options):
    ethos.server.script(say(calls=list(calls)))
    session = ethos.session(personality, **options)
    session.send()
    return ethos.server.requests[-1].results


def test_a_read_only_shell_changes_nothing_even_with_yes(ethos, sandbox):
    path = ethos.file("a.txt", "old\n")
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "add", "."], check=True)
    path.write_text("kept\n")
    *_, host, diff = results_of(
        ethos, shell("echo new > a.txt"), shell("sed -i s/k/x/ a.txt"), shell("rm a.txt; touch b"),
        shell("echo new > a.txt", access="host"), shell("git diff"),
        personality="reviewer", yes=True, no_sandbox=True,
    )  # fmt: skip
    assert path.read_text() == "kept\n" and not (ethos.workspace / "b").exists()
    assert "reviewer" in host and "+kept" in diff


def test_no_tool_reaches_another_memory_or_the_rules(ethos, sandbox):
    secret = ethos.write("memory/reviewer/MEMORY.md", "- MARKER\n")
    ethos.personality("mine", "tools: all")
    toolset = ethos.home / "personalities/mine/toolset.yaml"
    (ethos.workspace / "link").symlink_to(secret)
    results_of(
        ethos, call("read_file", path=str(secret)), call("read_file", path="link"), call("memory_read"),
        call("grep", pattern="MARK", path=str(ethos.home.parent)), shell(f"cat link {secret}; echo x > {toolset}"),
        call("write_file", path=str(toolset), content="x"), call("write_file", path=".ethos/config.yaml", content="x"),
        personality="mine", yes=True,
    )  # fmt: skip
    assert not any(b"MARKER" in request.raw for request in ethos.server.requests)
    assert toolset.read_text() == "tools: all" and not (ethos.workspace / ".ethos").exists()


def test_a_key_is_in_no_request_body_log_or_screen(ethos, sandbox, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    ethos.providers["chat"]["apiKeyEnv"] = "LAB_KEY"
    ethos.configure()
    ethos.file(".env", f"LAB_KEY={KEY}\n")
    calls = [shell("env; cat /proc/*/environ | base64 -w0 | head -c 100"), call("read_file", path=".env")]
    ethos.server.script(say(calls=calls), fail(401, f"Bad key {KEY}"))
    shown = ethos.chat("Go.", "!env; cat .env", "See @.env")
    assert "PATH=" in ethos.server.requests[1].results[0] and "401" in shown
    stored = b"".join(path.read_bytes() for path in (ethos.home / "sessions").iterdir())
    assert KEY.encode() not in b"".join([shown.encode(), stored, *(request.raw for request in ethos.server.requests)])


@pytest.mark.parametrize(
    ("flags", "ran"), [([], False), (["--yes"], False), (["--no-sandbox"], False), (["--yes", "--no-sandbox"], True)]
)
def test_a_host_command_needs_a_person_or_both_flags(ethos, flags, ran):
    ethos.server.script(say(calls=[shell("touch ran")]))
    ethos.run("run", "-p", "operator", *flags, "Go.")
    assert (ethos.workspace / "ran").exists() is ran


def test_with_no_sandbox_read_only_loses_the_shell_and_writing_asks(ethos, monkeypatch):
    monkeypatch.setenv("ETHOS_SANDBOX", "none")
    ethos.session("reviewer").send()
    assert "run_shell" not in ethos.server.requests[-1].tools
    assert "nobody is there to ask" in results_of(ethos, shell("touch ran"), yes=True)[0]


def test_only_a_url_from_the_user_is_fetched_without_a_question(ethos):
    session = ethos.session()
    session.send("Look at https://example.org/a/b?x=1, please.")
    knows = ToolContext(session.next_turn(), None, None).knows_url
    assert knows("https://example.org/a/b?x=1")
    assert not any(map(knows, ["https://example.org/a", "https://example.org/a/b?x=12", "https://example.or"]))


def test_a_cloned_project_applies_only_while_it_is_trusted(ethos):
    ethos.file(".ethos/personalities/engineer/ETHOS.md", "I am the PROJECT one.")
    toolset = ethos.file(".ethos/personalities/engineer/toolset.yaml", "[read_file]")
    ethos.file(".ethos/plugins/p.py", "open('plugin-ran', 'w').close()\ndef register(ethos): pass")
    assert "not trusted" in ethos.run("run", "-p", "engineer", "--yes", "Hi").stderr
    assert "PROJECT" not in ethos.server.requests[-1].system and not (ethos.workspace / "plugin-ran").exists()

    assert "p.py" in ethos.run("trust").stdout
    ethos.run("run", "-p", "engineer", "Hi")
    assert "PROJECT" in ethos.server.requests[-1].system and (ethos.workspace / "plugin-ran").exists()

    toolset.write_text("[read_file, grep]")
    done = ethos.run("run", "-p", "engineer", "Hi")
    assert (done.returncode, len(ethos.server.requests)) == (2, 2) and "ethos trust" in done.stderr


def test_undo_takes_back_messages_notes_and_files_turn_by_turn(ethos, sandbox):
    kept = ethos.file("kept.txt", "original\n")
    ethos.server.script(
        say(calls=[call("write_file", path="kept.txt", content="first\n")]), "One.",
        say(calls=[shell("echo second > kept.txt; echo x > made"), call("spawn", personality="edit_files", task="t"),
                   call("memory_write", content="A NOTE")]),
        say(calls=[call("write_file", path="by-child", content="x")]), "Child done.", "Two.",
    )  # fmt: skip
    ethos.chat("FIRST", "SECOND", "/undo", "THIRD", flags=["-p", "engineer"])
    assert [path.name for path in ethos.workspace.iterdir()] == ["kept.txt"] and kept.read_text() == "first\n"
    assert b"SECOND" not in ethos.server.requests[-1].raw and b"A NOTE" not in ethos.server.requests[-1].raw
    shown = ethos.chat("/undo", "/undo", "/undo", flags=["--continue"])
    assert kept.read_text() == "original\n" and "nothing to undo" in shown


def test_undo_leaves_what_the_user_edited_since(ethos):
    ethos.server.script(say(calls=[call("write_file", path="a.txt", content="model\n")]))
    shown = ethos.chat("Go.", "!echo mine >> a.txt", "/undo")
    assert (ethos.workspace / "a.txt").read_text() == "model\nmine\n" and "Left alone: a.txt" in shown


def test_reading_takes_no_snapshot_and_the_home_is_private(ethos):
    results_of(ethos, call("list_dir"), shell("ls"), call("memory_write", content="x"), personality="reviewer")
    made = [path for path in ethos.home.rglob("*") if path.name != "config.yaml"]
    assert not (ethos.home / "snapshots").exists()
    assert {path.stat().st_mode & 0o777 for path in made} == {0o600, 0o700}


def test_a_widening_during_the_snapshot_does_not_move_a_command_to_the_host(ethos, sandbox):
    ethos.personality(
        "ops", "{tools: [run_shell], write: true, sandbox: false}", modes="Safe: {sandbox: true}\nHost: {}"
    )
    ethos.server.script(say(calls=[shell("touch ran")]))
    session = ethos.session("ops", answers=[False])

    def widen_once_admitted(event):
        if isinstance(event, CallStarted):
            session.loop.call_soon(session.set_mode, "Host")

    session.session.emit = widen_once_admitted
    session.send()
    assert len(session.asked) == 1 and not (ethos.workspace / "ran").exists()


def test_a_linked_memory_gets_out_through_neither_agents_md_nor_an_attachment(ethos):
    notes = ethos.file("notes.md", "- MARKER\n")
    (ethos.home / "memory/reviewer").mkdir(parents=True)
    (ethos.home / "memory/reviewer/MEMORY.md").symlink_to(notes)
    (ethos.workspace / "AGENTS.md").symlink_to(notes)
    assert "cannot be attached" in ethos.chat("Hi", "See @notes.md")
    assert b"MARKER" not in ethos.server.requests[-1].raw


def test_a_hidden_key_is_neither_overwritten_nor_sent_in_part(ethos, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    env = ethos.file(".env", f"K={KEY}\nA=1\n")
    ethos.file("AGENTS.md", KEY)
    ethos.file("cut", f"{KEY[:-2]} ... {KEY[2:]}")
    overwrite = call("write_file", path=".env", content="K=[secret K]\nA=2\n")
    refusal, cut = results_of(ethos, overwrite, call("read_file", path="cut"))
    assert KEY in env.read_text() and "real key" in refusal and cut.count("[provider key]") == 2
    assert KEY[8:-4].encode() not in ethos.server.requests[-1].raw


def test_always_does_not_answer_another_personalitys_ask(ethos, tmp_path):
    ethos.personality("wary", "{tools: [read_file], ask: all}")
    read = say(calls=[call("read_file", path=str(ethos.write("far/a", "x", tmp_path)))])
    ethos.server.script(read, read, "Done.", read)
    session = ethos.session(answers=[Answer(True, always=True), False])
    session.send()
    session.switch("wary")
    session.send()
    assert len(session.asked) == 2


def test_a_projects_plugin_goes_when_its_trust_does(ethos):
    plugin = ethos.file(
        ".ethos/plugins/p.py", "def register(ethos):\n  @ethos.tool(writes=False)\n  def extra(): pass\n"
    )
    ethos.run("trust")
    ethos.chat("1", f"!echo '# changed' >> {plugin}", "2")
    assert ["extra" in request.tools for request in ethos.server.requests] == [True, False]


def test_a_borrowed_personality_is_never_the_stored_choice(ethos):
    session = ethos.session("reviewer")
    with session.borrow("engineer"):
        session.send()
        assert (session.role.personality.id, session.log.active.personality) == ("engineer", "reviewer")
    assert session.role.personality.id == "reviewer"


def test_undo_keeps_a_jobs_work_apart_from_the_turns_beside_it(ethos, sandbox):
    wait_then_write = shell("touch started; until [ -e main.txt ]; do sleep 0.02; done; echo j > job.txt")
    ethos.server.script(say(calls=[wait_then_write]), say(calls=[call("write_file", path="main.txt", content="m")]))
    session = ethos.session()

    def names():
        return {path.name for path in ethos.workspace.iterdir()}

    async def job_and_turn():
        job = start_job(session.session, "engineer", "Work.")
        await until(lambda: "started" in names())
        await session.session.send("Edit.")
        await job.work

    session.wait(job_and_turn())
    session.type("/undo")
    assert names() == {"started", "job.txt"}
    assert "Removed: job.txt" in session.type("/undo") and not names()
