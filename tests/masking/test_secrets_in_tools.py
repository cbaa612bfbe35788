"""Secrets on their way through a session. Every value here is made up."""

import pytest

from tests.masking.test_mask import PEM, PEM_LINES, VALUE
from tests.server import call, say
from tests.tools.caller import Caller

MARK = "[secret SHOP_SECRET_KEY]"
ENV = f"PORT=8417\nSHOP_SECRET_KEY={VALUE}\nDB=pg://me:postgres@db/a\n"


def leaked(caller):
    return VALUE[:8] in repr((caller.events, caller.asked, caller.session.log.live))


def test_the_port_reaches_the_provider_and_the_key_does_not(ethos):
    ethos.file(".env", ENV)
    ethos.file("AGENTS.md", f"Use {VALUE}.")
    ethos.server.script(say(calls=[call("read_file", path=".env")]), "Done.")
    shown = ethos.chat(f"Is {VALUE} in @.env ?", "!cat .env")
    sent = ethos.server.requests[-1].raw.decode()
    kept = "".join(log.read_text() for log in ethos.home.rglob("*.jsonl"))
    for text in (sent, kept, shown):
        assert "PORT=8417" in text and MARK in text and VALUE not in text


@pytest.mark.parametrize("name", [".env.local", "prod.env", "apps/web/.env", ".devcontainer/.env", ".env.example"])
def test_which_files_hold_secrets(ethos, name):
    ethos.file(".gitignore", "*env*\napps\n")
    ethos.file(name, ENV)
    ethos.file("copy", VALUE)
    assert Caller(ethos).read("copy") == (VALUE if "example" in name else MARK)


def test_a_command_that_deletes_or_makes_the_file_that_it_prints(ethos):
    caller = Caller(ethos, True, True, sandbox=False)
    ethos.file("old/.env", ENV)
    ethos.file("source", f"NEW_TOKEN={VALUE[::-1]}\n")
    assert MARK in caller.ok("run_shell", command="cat old/.env; rm -r old")
    assert "[secret NEW_TOKEN]" in caller.ok("run_shell", command="mkdir new; cp source new/.env; cat new/.env")
    assert not leaked(caller) and VALUE[::-1] not in repr(caller.events)


def test_grep_masks_a_line_before_it_cuts_it(ethos):
    ethos.file(".env", ENV)
    ethos.file("long", "x " * 145 + VALUE + " y" * 50)
    assert VALUE[:4] not in Caller(ethos).ok("grep", pattern="x x")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("8417", "9000"),
        (f"8417\nSHOP_SECRET_KEY={MARK}\n", f"1\nSHOP_SECRET_KEY={MARK}\nA=2\n"),
        (f"SHOP_SECRET_KEY={MARK}", f"# SHOP_SECRET_KEY={MARK}"),
        ("SHOP_SECRET_KEY", "STORE_KEY"),
        (MARK, "other"),
        (VALUE, "other"),
        ("me:[secret DB]@db/a", "me:[secret DB]@localhost/b"),
    ],
)
def test_edits_beside_and_around_a_mask_keep_the_values(ethos, old, new, encoding):
    def real(text):
        return text.replace(MARK, VALUE).replace("[secret DB]", "postgres")

    (file := ethos.workspace / ".env").write_text(ENV, encoding, newline="\r\n")
    caller = Caller(ethos, True, ask=["edit_file"])
    caller.ok("edit_file", path=".env", old_text=old, new_text=new)
    assert file.read_bytes() == ENV.replace(real(old), real(new)).replace("\n", "\r\n").encode(encoding)
    assert old == VALUE or not leaked(caller)


def test_a_file_that_is_written_back_whole_keeps_its_values(ethos):
    file = ethos.file(".env", text := f'{ENV}SIGNING="{PEM}"\n')
    caller = Caller(ethos)
    caller.ok("write_file", path=".env", content=caller.read(".env").replace("8417", "1"))
    assert file.read_text() == text.replace("8417", "1") and PEM_LINES[0] not in repr(caller.events)


@pytest.mark.parametrize(
    ("path", "content"),
    [(".env", "A=[secret OTHER]\n"), (".env", "SHOWN=[secret DB]\n"), (".env.local", f"SHOP_SECRET_KEY={MARK}\n")],
)
def test_a_mask_that_cannot_be_resolved_is_refused_with_the_way_forward(ethos, path, content):
    file, caller = ethos.file(".env", ENV), Caller(ethos)
    caller.ok("read_file", path=".env")
    assert "use the shell" in caller.fails("write_file", path=path, content=content)
    assert file.read_text() == ENV and not (ethos.workspace / ".env.local").exists()


def test_an_edit_cannot_be_used_to_guess_a_value(ethos):
    ethos.file(".env", ENV)
    assert "not in the file" in Caller(ethos).fails("edit_file", path=".env", old_text=VALUE[:5], new_text="x")


def test_diff_masks_a_value_that_only_an_earlier_process_saw(ethos):
    ethos.file(".env", ENV)
    ethos.server.script(say(calls=[call("edit_file", path=".env", old_text=MARK, new_text="gone")]), "Done.")
    ethos.chat("Go.")
    shown = ethos.chat("/diff", flags=["--continue"])
    assert f"-SHOP_SECRET_KEY={MARK}" in shown and VALUE not in shown


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".git/config", f'[remote "origin"]\n\turl = https://me:{VALUE}@git.example/a\n'),
        (".npmrc", f"//npm.example/:_authToken={VALUE}\n"),
        (".yarnrc.yml", f'npmAuthToken: "{VALUE}"\n'),
    ],
)
def test_the_logins_in_a_projects_settings_are_masked(ethos, name, text):
    ethos.file(name, text)
    assert "[secret " in (shown := Caller(ethos).ok("read_file", path=name)) and VALUE not in shown


def test_no_file_tool_writes_a_mask_as_if_it_were_the_value(ethos):
    ethos.file(".env", ENV)
    caller = Caller(ethos)
    assert "cp, sed" in caller.fails("write_file", path="settings.py", content=f'KEY = "{MARK}"')
    caller.ok("write_file", path="notes.md", content="A mask reads [secret NAME] or [provider key].")
    assert not (ethos.workspace / "settings.py").exists()
