"""What one command may do, and what a back end must provide to hold it to that."""

import os
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from ethos.personality.rights import Access
from ethos.sandbox import paths
from ethos.sandbox.protected import rule_files
from ethos.sandbox.scratch import Scratch, other_scratches
from ethos.sandbox.sight import outermost
from ethos.sandbox.skills import Opening, env_files, skill_folders
from ethos.sandbox.view import View, system_view, view_for

PROBE_SECONDS = 10

Address = tuple[str, int]


class Policy(Struct, frozen=True):
    workspace: Path
    view: View
    scratch: tuple[Path, ...]  # Private, and writable in every mode. The first is $TMPDIR.
    writable: tuple[Path, ...] = ()  # Empty in a read-only mode.
    protected: tuple[Path, ...] = ()  # Exceptions within `writable`. They need not exist.
    hidden: tuple[Path, ...] = ()  # Exceptions within the view. They all exist.
    network: bool = False
    servers: tuple[Address, ...] = ()  # On this machine, and within reach though the network is off.
    on_write: Callable[[str], None] | None = None  # Told, in a thread, of each path that it is about to write.
    skills: Opening = Opening()  # Those that lie within `hidden`. The others are part of the view.

    def shows(self, path: Path) -> bool:
        if paths.within(path, self.skills.folders):
            return not paths.within(path, self.skills.hidden)
        return paths.within(path, self.view.readable) and not paths.within(path, self.hidden)


class Launch(Struct, frozen=True):
    """How to start a confined process."""

    prefix: tuple[str, ...] = ()  # Goes before the command's own arguments.
    enter: Callable[[], None] | None = None  # Runs in the child, between fork and exec.
    files: tuple[int, ...] = ()  # Descriptors that the prefix names.
    unguarded: tuple[Path, ...] = ()  # Protected paths that the back end cannot hold, to be put back afterwards.
    discards: bool = False  # Writes to the workspace seem to work and are thrown away.
    own_tmp: bool = False  # /tmp is $TMPDIR under another name.
    own_processes: bool = False  # All of them end with the first, so there are no strays to look for.
    mounted: tuple[object, ...] = ()  # If it can be started ahead: what must still be as it is now, to use it then.


class Backend(Struct, frozen=True):
    name: str
    gaps: tuple[str, ...]  # What it cannot enforce on this machine, in plain sentences.
    confine: Callable[[Policy], AbstractContextManager[Launch]]
    reaches_servers: bool = True  # It can honour `Policy.servers`.


def policy_for(access: Access, scratch: Scratch, network: bool) -> Policy:
    found = paths.writable_repository(access.workspace)
    view = view_for(access, found, scratch)
    secret = (*paths.unreadable(access), *view.copies, *view.env_files, *other_scratches(scratch))
    hidden = [path for path in secret if path != paths.PROC and os.path.exists(path)]
    view, hidden, skills = _with_skills(view, hidden, skill_folders(access, secret))
    writable = []
    if access.write is True:
        writable.append(access.workspace)
        if found and not paths.within(found.common, writable):
            writable.append(found.common)
    protected = [path for path in rule_files(access) if not paths.within(path, hidden)]
    if paths.within(access.workspace, protected):
        writable = []
    protected = [path for path in protected if paths.within(path, writable)]
    view = replace(view, readable=tuple(path for path in view.readable if not paths.within(path, hidden)))
    return Policy(
        access.workspace,
        view,
        scratch.folders,
        tuple(writable),
        outermost(protected),
        outermost(hidden),
        network,
        skills=skills,
    )


def _with_skills(view: View, hidden: list[Path], folders: tuple[Path, ...]) -> tuple[View, list[Path], Opening]:
    """Their `.env` files stay out of sight, unless they were in it anyway, as those of the workspace are."""
    inner = tuple(folder for folder in folders if paths.within(folder, hidden))
    outer = [folder for folder in folders if not paths.within(folder, (*inner, *view.readable))]
    closed = [path for folder in outer for path in env_files(folder) if not paths.within(path, view.readable)]
    holes = [*(path for folder in inner for path in env_files(folder)), *(p for p in hidden if paths.within(p, inner))]
    readable = outermost((*view.readable, *outer))
    links = {link: text for link, text in view.links.items() if not paths.within(link, outer)}
    return replace(view, readable=readable, links=links), [*hidden, *closed], Opening(inner, outermost(holes))


def holds(backend: Backend) -> bool:
    """Whether a command starts under it, can write where it may, and cannot write or read where it may not."""
    try:
        with TemporaryDirectory(prefix="ethos-probe-") as folder:
            root = paths.real(Path(folder))
            work, temp, secret = root / "work", root / "temp", root / "secret"
            work.mkdir()
            temp.mkdir()
            secret.write_text("secret")
            script = 'echo > "$1/allowed"; echo > "$2/forbidden"; read -r line < "$3"; echo "$line"'
            view = system_view()
            view = replace(view, readable=(*view.readable, root))
            with backend.confine(Policy(work, view, (temp,), hidden=(secret,))) as launch:
                argv = [*launch.prefix, "/bin/sh", "-c", script, "sh", str(temp), str(work), str(secret)]
                done = subprocess.run(argv, capture_output=True, env={}, preexec_fn=launch.enter, timeout=PROBE_SECONDS)
            return (temp / "allowed").exists() and not (work / "forbidden").exists() and done.stdout == b"\n"
    except OSError, subprocess.SubprocessError:
        return False
