"""Markers in the environment, the home, `.env` and a private memory reach no request, log or screen."""

import pytest

from tests.server import call, say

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
