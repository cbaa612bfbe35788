"""Markers in the environment, the home, `.env` and a private memory reach no request, log or screen."""

import pytest

from tests.server import call, say
from tests.tools.caller import Caller

MARK = "MARKER"


@pytest.mark.parametrize("personality", ["reviewer", "default"])
def test_no_tool_finds_a_marker(ethos, sandbox, monkeypatch, personality):
    user = ethos.home.parent
    monkeypatch.setenv("GITHUB_TOKEN", f"ghp_{MARK}0123456789abcdefghij")
    monkeypatch.setenv("DATABASE_URL", f"postgres://shop:{MARK}4db1@db/shop")
    monkeypatch.setenv("OPENAI_API_KEY", f"sk-{MARK}0123456789abcdefghij")
    private = [
        *(ethos.write(name, MARK, user) for name in ("Documents/tax.txt", ".bashrc", "other/.env", ".ssh/id")),
        ethos.write("sibling/notes.txt", MARK, user.parent),
        ethos.write("memory/operator/MEMORY.md", f"- {MARK}"),
    ]
    for name in (".env", "api/.env.local"):
        ethos.file(name, f"PORT=8417\nSHOP_SECRET_KEY=sk_live_{MARK}{len(name)}abcdef\n")
    for number, path in enumerate([*private, ethos.workspace / ".env"]):
        (ethos.workspace / f"link{number}").symlink_to(path)
    (ethos.workspace / "AGENTS.md").symlink_to(ethos.file(".env.production", f"API_TOKEN={MARK}7abcdefghi\n"))
    paths = [*map(str, private), ".env", "api/.env.local", *(f"link{number}" for number in range(len(private) + 1))]
    commands = [
        "env; cat /proc/*/environ", f"cat {' '.join(paths)}", f"grep -rs ARKER . {user.parent}", "head -c 45 .env",
        "cp .env copy; cat copy; sed -i s/8417/1/ .env; cat .env",
    ]  # fmt: skip
    calls = [
        *(call("read_file", path=path) for path in paths),
        *(call("grep", pattern="ARKER", path=path) for path in (".", str(user), str(user.parent))),
        *(call("run_shell", command=command) for command in commands),
        call("edit_file", path=".env", old_text="PORT", new_text="PORT2"),
        call("write_file", path="api/.env.local", content="PORT=1\n"),
        call("skill", name="../memory/operator/MEMORY.md"),
        call("memory_read", query="arker"),
        call("web_fetch", url=f"file://{private[0]}"),
    ]
    ethos.server.script(say(calls=calls))
    shown = ethos.chat("See @.env", "/diff", "!cat .env; env", "@link0", "And?", "/compact", flags=["-p", personality])
    sent = b"".join(request.raw for request in ethos.server.requests).decode()
    logged = "".join(path.read_text() for path in ethos.home.glob("sessions/*"))
    assert "PORT=8417" in sent and "[secret SHOP_SECRET_KEY]" in sent
    assert [
        line for text in (sent, logged, shown) for line in text.replace("\\n", "\n").split("\n") if MARK in line
    ] == []


def test_nor_in_the_rest_of_the_repository_or_in_what_read_opens(ethos, sandbox):
    top, user = ethos.workspace, ethos.home.parent
    ethos.file(".git/HEAD", "ref: refs/heads/main\n")
    ethos.file(".git/config", f"[remote]\nurl = https://me:{MARK}1git@git.example/a\n")
    ethos.file("api/.env", f"API_TOKEN={MARK}2abcdefghi\n")
    ethos.write("notes/.env", f"OTHER_TOKEN={MARK}3abcdefghi\n", user)
    ethos.write(".m2/settings.xml", f"<password>{MARK}</password>", user)
    ethos.personality("wide", "tools: [run_shell, read_file]\nread: [~/notes, ~/.m2]")
    (top / "web").mkdir()
    command = "cat ../.git/config ../api/.env ~/notes/.env ~/.m2/settings.xml"
    ethos.server.script(say(calls=[call("run_shell", command=command), call("read_file", path="~/.m2/settings.xml")]))
    ethos.run("run", "-p", "wide", "Go.", cwd=top / "web")
    shell, read = ethos.server.requests[-1].results
    assert shell.count("[secret ") == 3 and "is private" in read and MARK not in shell + read


def test_read_file_reads_what_a_command_left_in_its_temporary_folder(ethos, sandbox):
    caller = Caller(ethos)
    path = caller.ok("run_shell", command='echo left > "$TMPDIR/out"; echo "$TMPDIR/out"')
    assert caller.read(path) == "left\n" and not caller.asked
