"""Package settings hold without their tokens, and downloads last without touching the user's own."""

import asyncio
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from ethos.personality.rights import Access
from ethos.sandbox import process
from ethos.sandbox.scrubbing import scrub
from tests.sandbox.test_reading import link, outputs
from tests.sandbox.test_sandbox import put, state

RUSTUP = Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("//r.test/:_authToken=T\n_auth = T\n//r.test/:_password=T\nalways-auth=true\n", "always-auth=true\n"),
        ("@secret:registry=https://r.test/@x/\n; old _authToken=T\n", "@secret:registry=https://r.test/@x/\n"),
        ('"//r.test/:_authToken" "T"\nregistry "https://r.test"\n', 'registry "https://r.test"\n'),
        ("a:\n  npmAuthToken: T\n  npmAuthIdent: T\n  npmAlwaysAuth: true\n", "a:\n  npmAlwaysAuth: true\n"),
        ("index-url = https://me:T@T@r.test/simple\n", "index-url = https://r.test/simple\n"),
        ('[registry]\ntoken = """\nT\n"""\ncredential-provider = "x"\n', '[registry]\ncredential-provider = "x"\n'),
        ('r = { index = "i", token = "T" }\n', 'r = { index = "i" }\n'),
        ("<server><id>r</id><password>\nT\n</password></server>\n", "<server><id>r</id></server>\n"),
        ("gpr.key=T\nrepoPassword=T\\\n  T\norg.gradle.daemon=false\n", "org.gradle.daemon=false\n"),
        (
            '[url "https://T@r.test/"]\ninsteadOf = ssh://git@r.test/\n',
            '[url "https://r.test/"]\ninsteadOf = ssh://git@r.test/\n',
        ),
        ('extraHeader = Bearer T\nhelper = "!echo password=T"\nsigningkey = AB\n', "signingkey = AB\n"),
        ("_authToken=${GIVEN}\n_authToken=${OTHER}\n", "_authToken=${GIVEN}\n"),
    ],
)
def test_scrubbing(text, left):
    assert scrub(text, ["GIVEN"], git="helper" in text) == left


def test_git_has_its_settings_but_not_their_tokens(box):
    box.commit()
    put(box.user / "dotfiles/git", "[user]\nname = Ada\n[include]\npath = ~/.work\n[core]\nexcludesFile = ~/.ignored\n")
    (box.user / ".gitconfig").unlink()
    link(box.user / ".gitconfig", "dotfiles/git")
    put(box.user / ".work", "[user]\nemail = ada@work.test\n[http]\nextraHeader = Bearer MARKER\n")
    put(box.user / ".config/git/config", "[alias]\nst = status --short\n")
    put(box.user / ".config/git/attributes", "*.txt ours\n")
    put(box.user / ".ignored", "*.log\n")
    put(box.work / "debug.log", "")
    assert box.ok("git st; git config user.email; git check-attr ours a.txt") == "ada@work.test\na.txt: ours: set"
    assert "MARKER" not in box.sh("git config -l; cat ~/.work; grep -r MARK $TMPDIR/..").text


def test_settings_that_name_the_null_device_leave_it_usable(box, monkeypatch):
    put(box.user / ".gitconfig", "[core]\nhooksPath = /dev/null\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    assert box.ok("echo x > /dev/null && git config core.hooksPath") == os.devnull


def test_a_setting_opens_nothing_that_is_hidden(box):
    put(box.user / ".git-credentials", "MARKER")
    put(box.user / "diary", "MARKER")
    put(box.work / "team", "[include]\npath = ~/diary\n[core]\nexcludesFile = ~/diary\n")
    put(box.user / ".gitconfig", f"[include]\npath = .git-credentials\npath = {box.work}/team\n")
    link(box.user / ".npmrc", put(box.home / "MEMORY.md", "MARKER"))
    assert "MARKER" not in box.sh("cat ~/diary ~/.git-credentials ~/.npmrc; grep -r MARK $TMPDIR/..").text


def test_each_tool_is_led_to_its_settings_less_their_tokens(box):
    files = {
        ".npmrc": ("$NPM_CONFIG_USERCONFIG", "kept=1\n//r.test/:_authToken=MARKER\n"),
        ".config/pip/pip.conf": ("$XDG_CONFIG_HOME/pip/pip.conf", "index-url = https://me:MARKER@r.test/kept\n"),
        ".cargo/config.toml": ("$CARGO_HOME/config.toml", 'kept = 1\ntoken = "MARKER"\n'),
        ".m2/settings.xml": ("$MAVEN_USER_HOME/settings.xml", "<id>kept</id><password>MARKER</password>"),
        ".gradle/gradle.properties": ("$GRADLE_USER_HOME/gradle.properties", "kept=1\nrepoPassword=MARKER\n"),
    }
    for name, (_, text) in files.items():
        put(box.user / name, text)
    copies, originals = outputs(
        box,
        (f"cat {' '.join(copy for copy, _ in files.values())}", {}),
        (f"cd ~; cat {' '.join(files)}", {"read": (box.user,)}),
    )
    assert copies.count("kept") == len(files) and "MARKER" not in copies + originals


def test_the_users_downloads_are_there_and_stay_as_they_were(box):
    put(box.user / ".m2/repository/lib/lib.jar", "jar ")
    put(box.user / ".m2/repository/lib/index", "old ")
    put(box.work / "pom.xml", "")
    before = state(box.user / ".m2")
    cd = "cd $MAVEN_USER_HOME/repository/lib"
    text = box.ok(f"{cd}; echo bad > lib.jar; printf 'new ' >> index; printf more > more.jar", f"{cd}; cat *")
    assert text == "old new jar more" and state(box.user / ".m2") == before


if shutil.which("npm", path=os.defpath):

    def test_npm_keeps_its_registry_and_runs_no_scripts(box):
        put(box.user / ".npmrc", "registry=http://r.test/\n//r.test/:_authToken=MARKER\nignore-scripts=true\n")
        put(box.work / "package.json", '{"scripts": {"postinstall": "touch ran"}}')
        text = box.sh("npm config get registry; npm install --offline --no-audit; cat ~/.npmrc").text
        assert text.startswith("http://r.test/") and "up to date" in text and "MARKER" not in text
        assert not (box.work / "ran").exists()


def publish_crate(folder, address):
    files = {"Cargo.toml": '[package]\nname = "tiny"\nversion = "1.0.0"\n', "src/lib.rs": "pub const N: u8 = 7;"}
    with tarfile.open(crate := put(folder / "tiny/1.0.0/download", ""), "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"tiny-1.0.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    checksum = hashlib.sha256(crate.read_bytes()).hexdigest()
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}, "cksum": checksum}
    put(folder / "ti/ny/tiny", json.dumps(entry))
    put(folder / "config.json", json.dumps({"dl": address}))


if shutil.which("cargo"):

    @pytest.mark.parametrize("fetched_by", ["a command", "the user"])
    def test_cargo_builds_offline_from_what_was_fetched(sandbox, places, tmp_path, monkeypatch, fetched_by):
        monkeypatch.setenv("RUSTUP_HOME", str(RUSTUP))
        monkeypatch.delenv("CARGO_HOME", raising=False)
        manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\ntiny = "1"\n'
        put(places.workspace / "Cargo.toml", manifest)
        put(places.workspace / "src/lib.rs", "pub const N: u8 = tiny::N;")
        access = Access(places.workspace, places.home, True)
        with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")) as server:
            publish_crate(tmp_path / "index", address := f"http://127.0.0.1:{server.server_port}")
            config = f'[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+{address}/"\n'
            put(Path.home() / ".cargo/config.toml", config)
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            if fetched_by == "the user":
                subprocess.run(["cargo", "fetch"], check=True)
            before = state(Path.home() / ".cargo")
            if fetched_by == "a command":
                asyncio.run(process.run("cargo fetch", access, timeout=60, network=True))
            server.shutdown()
        checked = asyncio.run(process.run("cargo check", access, timeout=60))
        assert checked.exit_code == 0, checked.output
        assert state(Path.home() / ".cargo") == before


def test_scrubbing_keeps_gits_aliases_and_takes_a_continued_secret_whole():
    aliases = '[alias]\npw = push --force\nshow-secrets = "!f() { \\\n ls; }; f"\n'
    assert scrub(aliases, git=True) == aliases
    assert scrub("githubPat=abc123\\\n def456\nport=1\n") == "port=1\n"
