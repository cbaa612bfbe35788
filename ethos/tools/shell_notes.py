"""Telling the model when a command failed because of the sandbox, and how to get what it needs."""

import os
import re
from pathlib import Path

from ethos.personality.rights import Access
from ethos.sandbox.paths import real, unreadable, user_home, within
from ethos.sandbox.policy import Policy
from ethos.sandbox.process import Finished
from ethos.sandbox.sight import DEVICES_AND_PROCESSES
from ethos.text import one_line

# How programs word the errors that a sandbox causes.
_NO_NETWORK = (
    r"network is unreachable|name resolution|resolve host|service not known|nor servname|EAI_AGAIN|ENOTFOUND"
    r"|ECONNREFUSED|connection refused|(?:failed to|couldn't|could not|cannot|unable to) connect|dial (?:tcp|udp)"
    r"|new connection|socket: |socket\.py|urlopen error|(?:connect|listen) E|no matching distribution|ENETUNREACH"
)
_NO_ACCESS = r"read-only file system|permission denied|not permitted|resource busy|EROFS|EACCES|EPERM"
_NOT_THERE = r"no such file|not found|cannot (?:open|find|access)|can't (?:open|find)|not exist|unable to|ENOENT"
_NO_LOGIN = r"\bE?40[13]\b|ENEEDAUTH|unauthori[sz]ed|authentication (?:failed|required)|could not read username"
_PATH = r"""(?<![\w/.:~-])(?:~|\$HOME|\$\{HOME\}|\.\.)?/[^\s'"`:;,|&<>()*?\0]*"""
_QUOTED_PATH = r"""(?<=['"])(?:~|\.\.)?/[^'"\n\0]+(?=['"])"""
_WORKTREE_ELSEWHERE = r"""\bworktree add\b[^;&|\n]* ["']?(?:\.\./|~|/tmp/|\$\{?(?:TMP|HOME))"""
_NOT_CODE = r"""(?s)<<-?\s*["']?(\w+).*?(?:\n\s*\1\b|\Z)|\\.|'[^']*'|"(?:\\.|[^"\\])*"|\(\(.*?\)\)|(?<!\S)#[^\n]*"""
_AMPERSAND = r"(?<![&|<>;])&(?![&>])"
_MOST_PATHS = 200  # Each costs a look at the disk.


def with_notes(output: str, notes: list[str], empty: str = "(no output)") -> str:
    return "\n".join([output.removesuffix("\n") if output.strip() else empty, *(f"[{note}]" for note in notes)])


def ending_notes(command: str, finished: Finished, access: Access, mode: str, background: bool = False) -> list[str]:
    notes = []
    if policy := finished.policy:
        notes = _hidden_notes(command, finished, policy, access) + _sandbox_notes(finished, access, mode, policy)
    if background and _leaves_behind(command):
        notes.append("What it started with & ended with it. Leave out the &.")
    return notes


def left_behind_notes(command: str, can_keep: bool) -> list[str]:
    way = ' To keep it running, use background: true and no &. A server also needs access: "network".' * can_keep
    return [f"What it started with & was killed when the command ended.{way}"] if _leaves_behind(command) else []


def _leaves_behind(command: str) -> bool:
    code = re.sub(_NOT_CODE, "_", command) if "&" in command else ""
    return bool(re.search(_AMPERSAND, code)) and not re.search(r"\b(?:wait|p?kill)\b", code)


def _hidden_notes(command: str, finished: Finished, policy: Policy, access: Access) -> list[str]:
    """What the command seems to have missed because the sandbox keeps it back, and how to get it."""
    lines = finished.output.splitlines()
    complaints = [line for line in lines if re.search(f"{_NOT_THERE}|{_NO_ACCESS}", line, re.IGNORECASE)]
    host = ', or run it again with access: "host"' if access.write is True else ""
    notes = []
    text = "\n".join([command, *complaints]) if finished.exit_code or complaints or not lines else ""
    if closed := _closed(text, policy, access):
        private = unreadable(access)
        if names := [str(path) for path in closed if not within(path, private)]:
            notes.append(
                f"The sandbox hides {one_line(', '.join(names), 300)}. Use read_file, which asks the user, or ask the "
                f"user to add it to `read:` in toolset.yaml{host}."
            )
        if any(within(path, private) for path in closed):
            notes.append(f"The sandbox hides credentials and the Ethos home, whatever `read:` says. Do without{host}.")
    if access.write is True and re.search(_WORKTREE_ELSEWHERE, command):
        notes.append("The sandbox keeps only what is in the workspace. Put a worktree there, such as in .worktrees/.")
    # The output of `env` names none of them, so only a variable that was asked for by name is spoken of.
    words = set(re.findall(r"\w+", f"{command}\n{finished.output if finished.exit_code else ''}"))
    named = words.intersection(os.environ)
    if named and (named := named.difference(access.mask.sandbox_environment(access.env, policy.network))):
        keys = named.difference(access.mask.environment())  # Nothing lets a provider's key through.
        if names := sorted(named - keys):
            notes.append(
                f"The sandbox leaves out {', '.join(names)}, as a likely secret. Ask the user to add it to `env:` in "
                f"toolset.yaml{host}."
            )
    if finished.exit_code and policy.network and re.search(_NO_LOGIN, finished.output, re.IGNORECASE):
        notes.append(
            "The sandbox hides tokens and passwords, those in package settings too. If that is the cause, ask the "
            f"user to name a variable that holds one under `env:` in toolset.yaml{host}."
        )
    return notes


def _closed(text: str, policy: Policy, access: Access) -> list[Path]:
    """The paths in the text that exist, and that the command could not read."""
    names = list(dict.fromkeys(re.findall(_QUOTED_PATH, text) + re.findall(_PATH, text)))[:_MOST_PATHS]
    paths = (real(access.workspace / os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", name))) for name in names)
    # A file that is yet to be made counts as its folder, unless the command could see that much.
    seen = (user_home(), *access.workspace.parents)
    paths = (path if os.path.exists(path) or path.parent in seen else path.parent for path in paths)
    return [
        path
        for path in dict.fromkeys(paths)
        if os.path.exists(path)
        and not policy.shows(path)
        and not within(path, DEVICES_AND_PROCESSES)
        and path not in (Path("/"), Path("/tmp"))
    ]


def _sandbox_notes(finished: Finished, access: Access, mode: str, policy: Policy) -> list[str]:
    # A pipeline can hide a failure behind exit code 0, so there the last lines are looked at too.
    evidence = finished.output if finished.exit_code else finished.output[-300:]
    denied = re.search(_NO_ACCESS, evidence, re.IGNORECASE)
    notes = []
    if not policy.network and re.search(_NO_NETWORK, evidence, re.IGNORECASE):
        ports = ", ".join(dict.fromkeys(f"localhost:{port}" for _, port in policy.servers))
        but = f" but for {ports}" if ports else ""
        notes.append(f'The sandbox has no network{but}. If that is the cause, run it again with access: "network".')
    if finished.put_back:
        names = one_line(", ".join(map(str, finished.put_back)), 400)
        notes.append(
            f"The sandbox protects {names}: the change was taken back, and kept in {access.home / 'blocked'}. "
            'If it is needed, run it again with access: "host".'
        )
    if access.write is not True:
        if finished.discarded:
            notes.append(f"The shell is read-only in {mode}: any changes to the workspace were discarded.")
        elif denied:
            notes.append(f"The shell is read-only in {mode}: the sandbox lets it write only in $TMPDIR.")
    elif denied:
        notes.append(
            "The sandbox hides credentials and allows writes only in the workspace and $TMPDIR. "
            'If that is the cause, run it again with access: "host".'
        )
    return notes
