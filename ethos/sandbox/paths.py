"""What no tool may read or write. The file tools and every back end take their lists from here."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from ethos.personality.rights import Access

CREDENTIALS = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains", ".config/op"),
    *(".aws", ".azure", ".config/gcloud", ".kube", ".docker/config.json", ".vault-token"),
    *(".terraform.d/credentials.tfrc.json", ".config/rclone", ".netrc", ".pgpass", ".my.cnf"),
    *(".git-credentials", ".config/git/credentials", ".config/gh", ".config/glab-cli"),
    *(".npmrc", ".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".cache/huggingface/token", ".claude/.credentials.json", ".codex/auth.json", ".config/github-copilot"),
    *(".mozilla", ".config/google-chrome", ".config/chromium", ".bash_history", ".zsh_history"),
)
# The environment of Ethos, provider keys included, can be read there. Back ends give commands a safe view of it.
PROC = Path("/proc")
# What makes git run a program. `commondir` would send git to another folder for all of these.
_GIT_RULES = ("hooks", "config", "config.worktree", "commondir")


class Repository(Struct, frozen=True):
    top: Path  # The folder that holds `.git`.
    common: Path  # The folder that holds the objects, hooks and config.


def unreadable(access: Access) -> tuple[Path, ...]:
    """Real paths that are neither read nor written, with all below them. They need not exist."""
    user = user_home()
    named = [user / name for name in CREDENTIALS]
    if config := os.environ.get("XDG_CONFIG_HOME"):
        named += [Path(config, name.removeprefix(".config/")) for name in CREDENTIALS if name.startswith(".config/")]
    return tuple(dict.fromkeys(map(real, (access.home, *access.hidden, *named, PROC))))


def unwritable(access: Access) -> tuple[Path, ...]:
    """Paths that may be read but not written, with all below them. They need not exist."""
    return _with_targets([*rule_files(access), *(access.workspace / ".git" / name for name in _GIT_RULES)])


def rule_files(access: Access) -> tuple[Path, ...]:
    """`unwritable`, less the files of a repository that is not there yet: a command may run `git init`."""
    user = user_home()
    paths = [*access.protected, access.workspace / ".ethos", user / ".gitconfig", user / ".config/git"]
    if found := repository(access.workspace):
        others = [*found.common.glob("worktrees/*"), *_submodules(found.common)]
        paths += [folder / name for folder in (found.common, *others) for name in _GIT_RULES]
        if found.common != found.top / ".git":
            paths.append(found.top / ".git")
        if hooks := _setting(found.common, "hooksPath"):
            paths.append(found.top / os.path.expanduser(hooks))
    return _with_targets(paths)


def repository(workspace: Path) -> Repository | None:
    """The repository around the workspace. Git is not asked, since it would obey files that a command can write."""
    for top in (workspace, *workspace.parents):
        mark = top / ".git"
        if os.path.isfile(mark / "HEAD") and not mark.is_symlink():
            return Repository(top, mark)
        if pointer := _text(mark).removeprefix("gitdir: "):
            # A command could point `.git` at any repository, so the other side must point back.
            own = real(top / pointer)
            linked = own.parent.name == "worktrees" and os.path.isfile(own.parent.parent / "HEAD")
            if linked and real(own / _text(own / "gitdir")) == mark:
                return Repository(top, own.parent.parent)
            return Repository(top, own) if real(own / _setting(own, "worktree")) == top else None
    return None


def writable_repository(workspace: Path) -> Repository | None:
    """A commit from a subfolder or a linked worktree writes outside the workspace. One of the whole home may not."""
    found = repository(workspace)
    return found if found and not within(user_home(), [found.top]) else None


def user_home() -> Path:
    return real(Path(os.path.expanduser("~")))


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of symlinks."""
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    parts = path.parts
    return any(parts[: len(folder.parts)] == folder.parts for folder in folders)


def _with_targets(paths: Iterable[Path]) -> tuple[Path, ...]:
    """A symlink counts twice: as the link, which could be replaced, and as what it points to."""
    pairs = ((real(path.parent) / path.name if path.name != ".." else real(path), real(path)) for path in paths)
    return tuple(dict.fromkeys(path for pair in pairs for path in pair))


def _submodules(git_folder: Path) -> list[Path]:
    found = []
    for folder, children, files in os.walk(git_folder / "modules"):
        if "HEAD" in files:
            found.append(Path(folder))
            children[:] = {"modules"}.intersection(children)
    return found


def _setting(git_folder: Path, key: str) -> str:
    values = re.findall(rf'(?im)^[ \t]*{key}[ \t]*=[ \t]*"?([^"\r\n]*)', _text(git_folder / "config"))
    return values[-1].strip() if values else ""


def _text(path: Path) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(1024 * 1024)).replace("\0", "").strip()
