"""Running one shell command, so that it always ends and its output always fits."""

import asyncio
import codecs
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import EthosError
from ethos.files import private_folder
from ethos.limits import TOOL_RESULT_CHARS
from ethos.personality.rights import Access
from ethos.programs import shell_program
from ethos.sandbox import backend
from ethos.sandbox.output import Ends
from ethos.sandbox.paths import in_home, real, within
from ethos.sandbox.policy import Address, Backend, Launch, Policy, policy_for
from ethos.sandbox.putback import putting_back
from ethos.sandbox.scratch import Scratch, scratch_for
from ethos.sandbox.spare import Process, Spare
from ethos.sandbox.strays import kill_group, kill_tree
from ethos.threads import in_background

COMMAND_BYTES = 120_000  # Linux refuses a single argument over 128 KiB.
TIDYING_SECONDS = 5
_TRICKLE_BYTES, _GATHER_SECONDS = 4096, 0.05
_MARK = "ETHOS_COMMAND"  # Set to a value of its own for each command, to find the processes that stray from it.
_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "false", "GIT_TERMINAL_PROMPT": "0", "TERM": "dumb"}


class Finished(Struct, frozen=True):
    output: str  # Standard output and error as they came. Of a long one, the head and the tail.
    exit_code: int  # As a shell reports it: 128 + N after signal N.
    timed_out: bool = False
    discarded: bool = False  # It ran in a throw-away layer.
    put_back: tuple[Path, ...] = ()  # Protected paths that it changed, and that are now as they were.
    policy: Policy | None = None  # What held it, unless it ran on the host.

    @property
    def failed(self) -> bool:
        return bool(self.exit_code or self.timed_out or self.put_back)


class Running:
    """What a command that runs on in the background tells of itself while it runs."""

    def __init__(self) -> None:
        self.on_write: Callable[[str], None] | None = None  # As in Policy.
        self.started: asyncio.Future[None] = asyncio.Future()
        self.session, self.mark = 0, b""  # They find its processes.
        self.launch = Launch()


async def run(
    command: str,
    access: Access,
    *,
    timeout: float | None,
    network: bool = False,
    on_host: bool = False,
    on_output: Callable[[str], None] | None = None,
    servers: tuple[Address, ...] = (),
    background: Running | None = None,
    spare: Spare | None = None,
) -> Finished:
    """Run the command in the workspace, in the sandbox unless `on_host`. Raises EthosError if it cannot start."""
    if "\0" in command:
        raise EthosError("A command cannot hold a NUL character.")
    if len(command.encode(errors="replace")) > COMMAND_BYTES:
        raise EthosError(f"The command is over {COMMAND_BYTES:,} bytes. Put it in a file and run that.")
    network = network or access.network
    environment = access.mask.environment() if on_host else access.mask.sandbox_environment(access.env, network)
    environment |= _UNATTENDED | {"PWD": str(access.workspace)}
    if background:
        environment.setdefault("PYTHONUNBUFFERED", "1")  # Or nothing could be read of it before it ends.
    output = _Output(on_output)
    put_back: list[Path] = []
    launch, policy, sandbox = Launch(), None, None
    try:
        with ExitStack() as stack:
            if not on_host:
                sandbox = backend(access.workspace)
                if sandbox is None:
                    raise EthosError("No sandbox works on this machine. `ethos doctor` says more.")
                private_folder(access.home)  # Only what exists can be hidden.
                scratch = scratch_for(access.scope, access.workspace)
                servers = servers if sandbox.reaches_servers and not network else ()
                on_write = background.on_write if background else None
                policy = replace(policy_for(access, scratch, network), servers=servers, on_write=on_write)
                if within(access.workspace, policy.hidden):
                    raise EthosError(f"{access.workspace} is hidden from commands. Start Ethos in another folder.")
                await _fill(scratch, command, policy)
                launch = stack.enter_context(sandbox.confine(policy))
                put_back = stack.enter_context(putting_back(launch.unguarded, access.home / "blocked"))
                environment = _redirected(environment, scratch, policy, launch)
            mark = os.urandom(12).hex()
            start = partial(_start, access.workspace, environment | {_MARK: mark})
            ready = spare.take(launch, environment, command) if spare else None
            process = ready or start(subprocess.DEVNULL, launch, [shell_program(), "-c", "--", command])
            code, timed_out = await _supervise(
                process, f"{_MARK}={mark}".encode(), launch, timeout, output, on_host, background
            )
            if spare and policy and sandbox and launch.mounted:
                spare.prepare(partial(_launch, sandbox, policy), environment, partial(start, subprocess.PIPE))
    except (OSError, UnicodeError, subprocess.SubprocessError) as error:
        raise EthosError(f"The command could not be run: {error}") from None
    code = code if code >= 0 else 128 - code
    return Finished(output.ends.text(), code, timed_out, launch.discards, tuple(put_back), policy)


def _launch(sandbox: Backend, policy: Policy) -> Launch:
    """The policy is as old as the last command, and to hide what has gone since would put an empty file there."""
    if not all(map(os.path.exists, policy.hidden)):
        return Launch()
    with sandbox.confine(policy) as launch:
        return launch


def _start(folder: Path, environment: dict[str, str], stdin: int, launch: Launch, argv: list[str]) -> Process:
    return subprocess.Popen(
        [*launch.prefix, *argv],
        cwd=folder,
        env=environment,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # No controlling terminal, so nothing can prompt on it or type into it.
        preexec_fn=launch.enter,
        pass_fds=launch.files,
    )


async def _supervise(
    process: Process,
    mark: bytes,
    launch: Launch,
    timeout: float | None,
    output: _Output,
    on_host: bool,
    background: Running | None,
) -> tuple[int, bool]:
    """The command is over when its shell exits, not when the pipe closes: a background job may hold that open."""
    loop = asyncio.get_running_loop()
    with ExitStack() as stack, process:
        assert process.stdout
        pipe = process.stdout.fileno()
        os.set_blocking(pipe, False)

        def read() -> None:
            try:
                chunk = os.read(pipe, 1024 * 1024)
            except BlockingIOError:
                return
            # Masking costs much the same for a piece of any size, so a server's log lines gather in the pipe.
            if not chunk or (background and len(chunk) < _TRICKLE_BYTES):
                loop.remove_reader(pipe)
                if chunk:
                    loop.call_later(_GATHER_SECONDS, listen)
            output.add(chunk)

        def listen() -> None:
            if not over:
                loop.add_reader(pipe, read)

        over = False
        listen()
        exited = in_background(process.wait)
        try:
            if background:
                if not launch.own_processes:
                    stack.enter_context(_ending_with_ethos(process.pid))
                background.session, background.mark, background.launch = process.pid, mark, launch
                background.started.set_result(None)
            await asyncio.wait([exited], timeout=timeout)
        finally:
            cut_short = not exited.done()
            if cut_short and background and on_host:  # It may have things to take down, such as containers.
                with suppress(ProcessLookupError, PermissionError, asyncio.CancelledError):
                    os.killpg(process.pid, signal.SIGTERM)
                    await asyncio.wait([exited], timeout=TIDYING_SECONDS)
            # On the host, a daemon that a finished command started on purpose (ssh-agent, tmux) may stay.
            if (cut_short or not on_host) and not launch.own_processes:
                kill_tree(process.pid, mark)
            kill_group(process.pid)
            over = True
            loop.remove_reader(pipe)
            read()  # One read empties a pipe.
        await exited
    return process.returncode, cut_short


@contextmanager
def _ending_with_ethos(group: int) -> Iterator[None]:
    """The pipe closes however Ethos ends, and a shell that waits for that then kills the group."""
    argv = ["/bin/sh", "-c", f"read -r _; kill -s KILL -- -{group}"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True
    ) as one:
        try:
            yield
        finally:
            one.kill()


async def _fill(scratch: Scratch, command: str, policy: Policy) -> None:
    for name in scratch.wanted(command, policy.workspace):
        if os.path.isdir(source := real(in_home(name))) and policy.shows(source):
            await in_background(partial(scratch.fill, name))


def _redirected(environment: dict[str, str], scratch: Scratch, policy: Policy, launch: Launch) -> dict[str, str]:
    """With the variables that send tools to the scratch folder."""
    ours = scratch.environment() | policy.view.environment
    if not launch.own_tmp:  # Java takes no notice of $TMPDIR.
        ours["JAVA_TOOL_OPTIONS"] = f'"-Djava.io.tmpdir={scratch.temp}" {environment.get("JAVA_TOOL_OPTIONS", "")}'
    taken = {name.upper() for name in ours}  # npm reads its variables in either case.
    return {name: value for name, value in environment.items() if name.upper() not in taken} | ours


class _Output:
    def __init__(self, on_output: Callable[[str], None] | None) -> None:
        self.ends, self._on_output = Ends(TOOL_RESULT_CHARS), on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def add(self, chunk: bytes) -> None:
        self.ends.add(text := self._decoder.decode(chunk, final=not chunk))
        if text and self._on_output:
            self._on_output(text)
