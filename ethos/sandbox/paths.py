"""What no tool may read. The file tools and every back end take their lists from here."""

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
            return Repository(top, own) if real(own / git_setting(own, "worktree")) == top else None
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


def git_setting(git_folder: Path, key: str) -> str:
    values = re.findall(rf'(?im)^[ \t]*{key}[ \t]*=[ \t]*"?([^"\r\n]*)', _text(git_folder / "config"))
    return values[-1].strip() if values else ""


def _text(path: Path) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(1024 * 1024)).replace("\0", "").strip()
