"""Running one shell command, so that it always ends and its output always fits."""

import asyncio
import codecs
import os
import shutil
import signal
import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from ethos.errors import EthosError
from ethos.files import private_folder
from ethos.limits import TOOL_RESULT_CHARS
from ethos.personality.rights import Access
from ethos.sandbox import backend
from ethos.sandbox.paths import in_home, real, within
from ethos.sandbox.policy import Launch, Policy, policy_for
from ethos.sandbox.putback import putting_back
from ethos.sandbox.scratch import Scratch, scratch_for
from ethos.sandbox.strays import kill_tree
from ethos.text import left_out
from ethos.threads import in_background

COMMAND_BYTES = 120_000  # Linux refuses a single argument over 128 KiB.
_MARK = "ETHOS_COMMAND"  # Set to a value of its own for each command, to find the processes that stray from it.
_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_EDITOR": "false", "GIT_TERMINAL_PROMPT": "0", "TERM": "dumb"}


class Finished(Struct, frozen=True):
    output: str  # Standard output and error as they came. Of a long one, the head and the tail.
    exit_code: int  # As a shell reports it: 128 + N after signal N.
    timed_out: bool = False
    discarded: bool = False  # It ran in a throw-away layer.
    put_back: tuple[Path, ...] = ()  # Protected paths that it changed, and that are now as they were.
    policy: Policy | None = None  # What held it, unless it ran on the host.


async def run(
    command: str,
    access: Access,
    *,
    timeout: float | None,
    network: bool = False,
    on_host: bool = False,
    on_output: Callable[[str], None] | None = None,
) -> Finished:
    """Run the command in the workspace, in the sandbox unless `on_host`. Raises EthosError if it cannot start."""
    if "\0" in command:
        raise EthosError("A command cannot hold a NUL character.")
    if len(command.encode(errors="replace")) > COMMAND_BYTES:
        raise EthosError(f"The command is over {COMMAND_BYTES:,} bytes. Put it in a file and run that.")
    network = network or access.network
    environment = access.mask.environment() if on_host else access.mask.sandbox_environment(access.env, network)
    environment |= _UNATTENDED | {"PWD": str(access.workspace), _MARK: os.urandom(12).hex()}
    output = _Output(on_output)
    put_back: list[Path] = []
    launch, policy = Launch(), None
    try:
        with ExitStack() as stack:
            if not on_host:
                sandbox = backend(access.workspace)
                if sandbox is None:
                    raise EthosError("No sandbox works on this machine. `ethos doctor` says more.")
                private_folder(access.home)  # Only what exists can be hidden.
                scratch = scratch_for(access.scope, access.workspace)
                policy = policy_for(access, scratch, network)
                if within(access.workspace, policy.hidden):
                    raise EthosError(f"{access.workspace} is hidden from commands. Start Ethos in another folder.")
                await _fill(scratch, command, policy)
                launch = stack.enter_context(sandbox.confine(policy))
                put_back = stack.enter_context(putting_back(launch.unguarded, access.home / "blocked"))
                environment = _redirected(environment, scratch, policy, launch)
            code, timed_out = await _supervise(command, access.workspace, environment, launch, timeout, output, on_host)
    except (OSError, UnicodeError, subprocess.SubprocessError) as error:
        raise EthosError(f"The command could not be run: {error}") from None
    code = code if code >= 0 else 128 - code
    return Finished(output.text(), code, timed_out, launch.discards, tuple(put_back), policy)


async def _supervise(
    command: str,
    folder: Path,
    environment: dict[str, str],
    launch: Launch,
    timeout: float | None,
    output: "_Output",
    on_host: bool,
) -> tuple[int, bool]:
    """The command is over when its shell exits, not when the pipe closes: a background job may hold that open."""
    loop = asyncio.get_running_loop()
    shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
    with subprocess.Popen(
        [*launch.prefix, shell, "-c", "--", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # No controlling terminal, so nothing can prompt on it or type into it.
        preexec_fn=launch.enter,
    ) as process:
        assert process.stdout
        pipe = process.stdout.fileno()
        os.set_blocking(pipe, False)

        def read() -> bool:
            try:
                chunk = os.read(pipe, 1024 * 1024)
            except BlockingIOError:
                return False
            if not chunk:
                loop.remove_reader(pipe)
            output.add(chunk)
            return bool(chunk)

        loop.add_reader(pipe, read)
        exited = in_background(process.wait)
        try:
            await asyncio.wait([exited], timeout=timeout)
        finally:
            cut_short = not exited.done()
            # On the host, a daemon that a finished command started on purpose (ssh-agent, tmux) may stay.
            if (cut_short or not on_host) and not launch.own_processes:
                kill_tree(process.pid, f"{_MARK}={environment[_MARK]}".encode())
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            loop.remove_reader(pipe)
        await exited
        read()  # One read empties a pipe.
    return process.returncode, cut_short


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
    """The head and the tail of a stream of any length."""

    def __init__(self, on_output: Callable[[str], None] | None) -> None:
        self._half, self._on_output = TOOL_RESULT_CHARS // 2, on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._head = self._tail = ""
        self._length = 0

    def add(self, chunk: bytes) -> None:
        text = self._decoder.decode(chunk, final=not chunk)
        self._length += len(text)
        room = self._half - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-self._half :]
        if text and self._on_output:
            self._on_output(text)

    def text(self) -> str:
        missing = self._length - len(self._head) - len(self._tail)
        return self._head + (left_out(missing) if missing else "") + self._tail
