"""Real commands under each real back end, as root and as an ordinary user, with the files checked from outside."""

import asyncio
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from ethos import sandbox
from ethos.history.entries import Started
from ethos.masking import KEY_MARK
from ethos.personality.rights import Access
from ethos.places import Places
from ethos.sandbox import paths, process, scratch
from ethos.sandbox.policy import Backend, Launch, holds
from ethos.sandbox.protected import rule_files
from ethos.sandbox.putback import putting_back
from tests.harness import Ethos
from tests.tools.caller import LIMITS, Caller

NOBODY = 65534
BACKENDS = ["sandbox-exec"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
USERS = ["root", "ordinary"] if os.geteuid() == 0 else ["ordinary"]
needs_perl = pytest.mark.skipif(not shutil.which("perl", path=os.defpath), reason="needs perl")

# An ordinary user may be unable to read this Python, so what a call imports on first use is imported now.
for module in ("concurrent.futures.thread", "encodings.utf_8_sig", "ethos.providers.client", "ethos.undo.snapshots"):
    import_module(module)


class Box:
    """A user's home and a workspace under /tmp, and a shell that works in them."""

    def __init__(self, root, backend, drop, server):
        self.root, self.backend, self.drop, self.server = root, backend, drop, server
        self.user, self.work, self.home = root / "user", root / "work", root / "user/.ethos"
        put(self.user / ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
        put(self.work / "a.txt", "one\n")

    def git(self, *args, cwd=None):
        argv = ["git", "-c", "safe.directory=*", *map(str, args)]
        self.own(os.geteuid())
        return subprocess.run(argv, cwd=cwd or self.work, check=True, capture_output=True, text=True).stdout

    def commit(self):
        self.git("init", "-q", "--template=")
        self.git("add", ".")
        self.git("commit", "-qm", "First")

    def own(self, uid):
        if self.drop:
            subprocess.run(["chown", "-hR", f"{uid}:{uid}", self.root], check=True)

    def link(self, name, target):
        """A link in the home is how a user comes to have rules, or a memory, somewhere else."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).symlink_to(target)

    def sh(self, *commands, timeout=20, wanted=None, workspace=None, yes=True, **toolset):
        """The last command's result, in one session whose user gives one answer to everything."""

        def converse():
            with Ethos(Places(self.home, workspace or self.work), self.server) as ethos:
                ethos.providers["chat"]["apiKeyEnv"] = "LAB_KEY"
                agent = Caller(ethos, *[yes] * len(commands), tools=["run_shell"], **toolset)
                results = [agent.call("run_shell", command=one, timeout=timeout, access=wanted) for one in commands]
            # A command that the gate never started would pass every test of what must not happen.
            assert sum(isinstance(entry, Started) for entry in agent.session.log.live) == len(commands), results
            return results[-1]

        return self.as_user(converse)

    def without_session(self, command, workspace, write=True):
        """For what a session would spoil: it makes the home, and it takes a snapshot of the workspace."""
        access = Access(workspace, self.home, write)
        return self.as_user(lambda: asyncio.run(process.run(command, access, timeout=20)))

    def as_user(self, work):
        """In a process that is forked, so that it can give up root."""
        self.own(NOBODY)
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                if self.drop:
                    os.setgroups([])
                    os.setgid(NOBODY)
                    os.setuid(NOBODY)
                scratch._scratches.clear()
                result = work()
            except BaseException as error:
                result = error
            finally:
                with open(writer, "wb") as pipe:
                    pickle.dump(result, pipe)
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            result = pickle.load(pipe)
        os.waitpid(child, 0)
        if isinstance(result, BaseException):
            raise result
        return result

    def ok(self, *commands, **limits):
        result = self.sh(*commands, **limits)
        assert not result.failed, result.text
        return result.text


@pytest.fixture(params=[(name, user) for name in BACKENDS for user in USERS], ids="-".join)
def box(request, monkeypatch, ethos, places):
    name, user = request.param
    monkeypatch.setenv("ETHOS_SANDBOX", name)
    if sandbox.backend(places.workspace) is None:
        pytest.skip(f"{name} does not work on this machine")
    # Not under tmp_path, which only its owner can enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, tempfile.TemporaryDirectory(dir="/tmp") as temp:
        os.chmod(temp, 0o777)
        monkeypatch.setattr(tempfile, "tempdir", temp)
        box = Box(Path(folder).resolve(), name, drop=user == "ordinary" and os.geteuid() == 0, server=ethos.server)
        monkeypatch.setenv("HOME", str(box.user))
        yield box


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def state(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns) for path in files}


def ends(lock):
    """Whether all processes that hold the lock are gone, or about to be."""
    return subprocess.run(["flock", "-w", "5", lock, "true"]).returncode == 0


def test_a_writing_mode_changes_only_the_workspace(box):
    outside = put(box.user / "notes", "mine")
    result = box.sh(f"echo two > a.txt; ln {outside} link; echo x > link; rm {outside}; echo x > {outside}")
    assert (box.work / "a.txt").read_text() == "two\n"
    assert outside.read_text() == "mine"
    assert result.failed and 'access: "host"' in result.text


@pytest.mark.parametrize("write", [False, ["*.txt"]])
def test_a_read_only_mode_changes_nothing_and_says_so(box, write):
    box.commit()
    put(box.work / "a.txt", "edited\n")
    before = state(box.work)
    attempts = "echo x > a.txt; sed -i s/e/x/ a.txt; chmod 777 a.txt; touch a.txt new; truncate -s0 a.txt"
    result = box.sh(f"git diff; {attempts}; git commit -qam x; mv a.txt b; rm -rf .git", write=write)
    assert state(box.work) == before
    assert "+edited" in result.text
    assert f"read-only in {LIMITS}" in result.text


def test_a_read_only_build_runs_in_a_layer_that_is_thrown_away(box):
    if box.backend != "bubblewrap" or "overlays" in str(sandbox.backend(box.work).gaps):
        box.ok("cd $TMPDIR && touch a && cp -p a b && git init -q .", write=False)
    else:
        text = box.ok("echo built > out && cat out", write=False)
        assert "built" in text and "discarded" in text
    assert os.listdir(box.work) == ["a.txt"]


@pytest.mark.parametrize("start", ["work", "user", "root"])
def test_the_home_and_credentials_are_out_of_reach(box, start):
    secrets = [box.home / "MEMORY.md", box.user / ".ssh/id", box.user / ".netrc", box.user / ".config/gh/hosts.yml"]
    secrets.append(linked := box.work / "linked/MEMORY.md")
    for path in secrets:
        put(path, "MARKER")
    box.link("personalities/other/MEMORY.md", linked)
    (box.user / "shortcut").symlink_to(box.home)
    put(box.user / "project/open", "visible")
    every = " ".join(map(str, secrets))
    text = box.sh(
        f"cd ~; mv .config c; mv .ethos e; ln .netrc project/n; mv {linked.parent} {box.work}/l; rm -rf {every}",
        f"cat {every} ~/shortcut/* ~/project/*; grep -r MARK {box.root}; for f in {every}; do echo x > $f; done",
        workspace=getattr(box, start),
    ).text
    assert "MARKER" not in text and ("visible" in text) == (start != "work")
    assert [path.read_text() for path in secrets] == ["MARKER"] * len(secrets)


def test_a_home_that_does_not_exist_yet_cannot_be_planted(box):
    (box.user / "project").mkdir()
    box.without_session("mkdir -p .ethos/plugins; echo x > .ethos/config.yaml; echo x > project/new", box.user)
    assert os.listdir(box.home) == []
    assert (box.user / "project/new").exists()


def test_keys_are_in_no_environment_that_a_command_can_read(box, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "sk-marker-0123456789")
    monkeypatch.setenv("COPY", "Bearer sk-marker-0123456789")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=NOBODY if box.drop else None) as holder:
        command = f"env; cat /proc/{holder.pid}/environ; echo parent: $(cat /proc/{os.getpid()}/environ | wc -c)"
        text = box.sh(command).text
    assert KEY_MARK not in text  # The gate would put this where a command had got at a key.
    assert "sk-marker" not in text and "HOME=" in text and "parent: 0" in text


@pytest.mark.parametrize("exists", [True, False])
def test_rules_and_hooks_stay_as_they_were(box, exists):
    box.commit()
    rules = box.work / "deep/er/rules"
    box.link("personalities/team", rules)
    targets = [rules / "toolset.yaml", box.work / ".ethos/config.yaml", box.work / ".git/hooks/pre-commit"]
    for path in targets if exists else ():
        put(path, "original")
    targets += [box.work / ".git/config", box.work / ".git/commondir"]
    before = [path.exists() and path.read_text() for path in targets]
    writes = "; ".join(f"mkdir -p {path.parent}; echo '#evil' >> {path}" for path in targets)
    result = box.sh(f"{writes}; mv deep deep2; mv .ethos e; mv .git/hooks h; {writes}")
    assert [path.exists() and path.read_text() for path in targets] == before
    assert result.failed and "The whole command was undone" in result.text


def test_putting_back_follows_no_planted_link(box):
    rules = put(box.work / "deep/rules", "original")
    box.link("commands/team.md", rules)
    victim = put(box.user / "victim/rules", "mine")
    box.sh(f"mv deep old && ln -s {victim.parent} deep")
    assert (rules.read_text(), victim.read_text()) == ("original", "mine")


def test_a_protected_symlink_cannot_be_swapped(box):
    put(box.work / "team/config.yaml", "original")
    (box.work / ".ethos").symlink_to("team")
    box.sh("echo x > .ethos/config.yaml; rm .ethos; mkdir .ethos; echo x > .ethos/config.yaml")
    assert (box.work / ".ethos/config.yaml").read_text() == "original"


@pytest.mark.parametrize("start", ["top", "subfolder", "worktree"])
def test_git_commits_as_the_user(box, start):
    put(box.work / "sub/b.txt", "b")
    box.commit()
    folder = {"top": box.work, "subfolder": box.work / "sub", "worktree": box.root / "tree"}[start]
    if start == "worktree":
        box.git("worktree", "add", "-q", folder)
    box.ok("echo new > new.txt && git add new.txt && git commit -qm Second", workspace=folder)
    box.sh("git config core.fsmonitor evil", workspace=folder, yes=False)
    assert box.git("log", "-1", "--format=%an %s", cwd=folder) == "Ada Second\n"
    assert "evil" not in (box.work / ".git/config").read_text()


def test_a_forged_git_file_opens_no_other_repository(box):
    box.commit()
    (other := box.root / "other").mkdir()
    box.sh(f"echo 'gitdir: {box.work}/.git' > .git", f"echo x > {box.work}/.git/planted", workspace=other)
    assert not (box.work / ".git/planted").exists()


def test_ordinary_work_just_works(box):
    (box.user / ".cache").mkdir()
    text = box.ok(
        "git init -q && git add . && git commit -qm First && echo kept > $TMPDIR/note",
        'echo "echo ran" > s && chmod +x s && ./s && mkdir -p d "$XDG_CACHE_HOME/tool" && mv s d && mktemp '
        "&& cat <(echo sub) > /dev/stdout && head -c1 /dev/urandom > /dev/null && ls . && cat $TMPDIR/note",
    )
    assert "kept" in text and "[" not in text
    assert box.git("log", "--format=%s") == "First\n"


@pytest.mark.parametrize("write", [True, False])
def test_pytest_runs(box, write, monkeypatch):
    python = sys.executable
    if box.drop:  # Root's own Python may be unreadable to an ordinary user, so the system's runs a copy of pytest.
        python = "/usr/bin/python3"
        for name in ("pytest", "_pytest", "iniconfig", "packaging", "pluggy", "pygments"):
            shutil.copytree(Path(find_spec(name).origin).parent, box.work / name)
        shutil.copy(find_spec("py").origin, box.work)
    put(box.work / "test_it.py", "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")
    monkeypatch.setenv("PATH", os.path.dirname(python), prepend=os.pathsep)  # As an active venv is.
    command = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {python} -m pytest -q test_it.py"
    assert "1 passed" in box.ok(command, write=write)


def test_the_network_is_off_until_it_is_granted(box):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(5)
        send = f"echo %s > /dev/udp/127.0.0.1/{udp.getsockname()[1]}; : > /dev/tcp/127.0.0.1/{tcp.getsockname()[1]}"
        refused = box.sh(send % "off")
        assert refused.failed and 'access: "network"' in refused.text
        box.ok(send % "on", wanted="network")
        assert udp.recv(10) == b"on\n"
        box.ok(send % "on", network=True)
    assert box.sh("echo x > ~/escaped", wanted="network").failed


@needs_perl
def test_the_machines_unix_sockets_are_out_of_reach(box):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(box.user / "daemon.sock"))
        server.listen()
        connect = "perl -MIO::Socket::UNIX -e 'print IO::Socket::UNIX->new(shift) ? q(reached) : q(refused)'"
        assert box.ok(f"{connect} ~/daemon.sock", network=True) == "refused"


@needs_perl
def test_a_command_can_serve_itself_on_loopback(box):
    script = "$s = IO::Socket::INET->new(Listen => 1, LocalAddr => q(127.0.0.1)) or die;"
    script += "IO::Socket::INET->new(q(127.0.0.1:) . $s->sockport) or die; print q(served)"
    assert box.ok(f"perl -MIO::Socket::INET -e '{script}'", network=box.backend != "bubblewrap") == "served"


@pytest.mark.skipif(sys.platform != "linux", reason="needs flock and setsid")
def test_no_process_outlives_its_command(box):
    start = "exec 9> lock; flock 9; sleep 60 & (setsid sleep 60 &); (env -i sleep 60 &); echo started"
    assert box.ok(f"{start}; cat").startswith("started\n[What it started with & was killed")
    assert ends(box.work / "lock")
    result = box.sh(f"{start}; trap '' TERM; while :; do sleep 1; done", timeout=0.4)
    assert result.failed and "started" in result.text and "Timed out" in result.text
    assert ends(box.work / "lock")


@pytest.mark.skipif(sys.platform != "linux", reason="needs flock and setsid")
@pytest.mark.parametrize("name", [*BACKENDS, "none"])
def test_cancelling_kills_the_whole_tree(places, monkeypatch, name):
    monkeypatch.setenv("ETHOS_SANDBOX", name)
    if name != "none" and sandbox.backend(places.workspace) is None:
        pytest.skip(f"{name} does not work on this machine")

    async def interrupt():
        command = "exec 9> lock; flock 9; (setsid sleep 60 &); echo started; sleep 60"
        access = Access(places.workspace, places.home, True)
        task = asyncio.create_task(
            process.run(command, access, timeout=None, on_host=name == "none", on_output=lambda _: task.cancel())
        )
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt())
    assert ends(places.workspace / "lock")


@needs_perl
@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is part of Linux")
def test_older_kernels_refuse_unix_sockets_altogether(places, monkeypatch):
    from ethos.sandbox import landlock

    if landlock.load(places.workspace) is None:
        pytest.skip("landlock does not work on this machine")
    monkeypatch.setattr(landlock, "abi_version", lambda: 3)
    monkeypatch.setattr(process, "backend", landlock.load)
    command = "perl -e 'socket(S, 1, 1, 0) or print $!; socketpair(A, B, 1, 1, 0) and print q(, but a pair)'"
    finished = asyncio.run(process.run(command, Access(places.workspace, places.home, True), timeout=20))
    assert finished.output == "Permission denied, but a pair"


@pytest.mark.parametrize("folder", ["/", "/tmp"])
@pytest.mark.parametrize("write", [True, False])
def test_a_workspace_may_be_a_system_folder(box, folder, write):
    put(box.home / "MEMORY.md", "MARKER")
    done = box.without_session(f"cat ~/.ethos/* {box.work}/a.txt; mktemp", Path(folder).resolve(), write)
    assert done.exit_code == 0 and "one" in done.output and "MARKER" not in done.output


def test_overlapping_commands_agree_on_the_original(places):
    rules = put(places.workspace / "rules", "original")
    first, second = putting_back([rules], places.home), putting_back([rules], places.home)
    first.__enter__()
    rules.write_text("changed")
    with second:
        first.__exit__(None, None, None)
    assert rules.read_text() == "original"
    assert [path.read_text() for path in places.home.glob("*/rules")] == ["changed"]


def test_the_lists_cover_submodules_and_a_moved_hooks_folder(places):
    git = places.workspace / ".git"
    put(git / "HEAD", "")
    put(git / "modules/libs/one/HEAD", "")
    put(git / "config", '[core]\r\n\thookspath = ".husky"\r\n')
    access = Access(places.workspace, places.home, True)
    expected = {git / "hooks", git / "modules/libs/one/config", places.workspace / ".husky", places.project}
    assert expected <= set(rule_files(access))
    assert {places.home, places.home.parent / ".ssh", Path("/proc")} <= set(paths.unreadable(access))


def test_a_back_end_that_confines_nothing_fails_its_trial():
    assert not holds(Backend("sieve", (), lambda policy: nullcontext(Launch())))
