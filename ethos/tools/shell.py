"""The shell tool: when a command needs a yes, and what the model is told about how it ended."""

from functools import partial
from typing import Literal

from ethos.personality.rights import Access
from ethos.sandbox import backend
from ethos.sandbox.paths import user_home
from ethos.sandbox.process import run
from ethos.text import clip
from ethos.tools.base import Action, Context, Output, ToolError, tool
from ethos.tools.shell_notes import hidden_notes, sandbox_notes

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600

Wanted = Literal["network", "host"] | None


@tool()
async def run_shell(context: Context, command: str, timeout: float | None = None, access: Wanted = None) -> Action:
    """Run a command in a new sandboxed shell in the workspace. timeout is in seconds (120). Set access only if the
    sandbox blocks it; that asks the user."""
    limits = context.access
    if not command.strip():
        raise ToolError("The command is empty.")
    if timeout is not None and not 0 < timeout <= MAX_SECONDS:
        raise ToolError(f"The timeout is in seconds: more than 0 and at most {MAX_SECONDS}.")
    cause = _host_cause(context, access)
    network = access == "network" or limits.network
    work = partial(_run, context, command, limits, timeout or DEFAULT_SECONDS, network, on_host=bool(cause))
    if cause:
        reason = f"{cause}, so it runs on the host, beyond all of Ethos's limits"
        return Action(work, command, reason, f"on the host, exactly: {command}", on_host=True, changes=None)
    needs = {}
    if access == "network" and not limits.network:
        needs["with the network"] = "it asks for the network"
    if limits.write is True and user_home().is_relative_to(limits.workspace):
        needs["in your home folder"] = "it can change files in your home folder"
    scope = " ".join(["in the sandbox", *needs])
    changes = None if limits.write is True else ()
    return Action(work, command, " and ".join(needs.values()), scope, online=network, changes=changes)


async def _run(context: Context, command: str, limits: Access, seconds: float, network: bool, on_host: bool) -> Output:
    with context.output() as show:
        finished = await run(command, limits, timeout=seconds, network=network, on_host=on_host, on_output=show)
    notes = []
    if finished.timed_out:
        notes.append(f"Timed out and killed after {seconds:g} seconds.")
    elif finished.exit_code:
        notes.append(f"Exit code {finished.exit_code}.")
    if finished.policy:
        notes += hidden_notes(command, finished, finished.policy, limits)
        notes += sandbox_notes(finished, limits, context.mode, network)
    output = clip(finished.output, await context.room(len(finished.output)))
    lines = [output.removesuffix("\n") if output.strip() else "(no output)"]
    lines += [f"[{note}]" for note in notes]
    return Output("\n".join(lines), failed=bool(finished.exit_code or finished.timed_out or finished.put_back))


def _host_cause(context: Context, wanted: Wanted) -> str:
    """Why the command would run outside the sandbox, or "" if it would not. Only a writing mode may do that."""
    writing = context.access.write is True
    if wanted == "host":
        if not writing:
            raise ToolError(f"The shell is read-only in {context.mode}, so nothing runs on the host. Leave out access.")
        return "it asks to leave the sandbox"
    if writing and not context.access.sandbox:
        return f"{context.mode} has no sandbox"
    if backend(context.access.workspace) is None:
        if not writing:
            raise ToolError(f"The shell is read-only in {context.mode}, and no sandbox works here to enforce that.")
        return "no sandbox works on this machine"
    return ""
