"""How far a link in someone else's folder is followed: within that folder, and never to a secret file."""

import os
from pathlib import Path

from ethos.errors import FileError
from ethos.masking import sources


class LinkError(FileError):
    """A link that is not followed."""

    def __init__(self, path: Path, why: str, step: str) -> None:
        super().__init__(path, None, f"It links to {os.path.realpath(path)}, {why}, so it is left out. {step}")


def is_env_file(path: Path) -> bool:
    """A folder of that name is a virtual environment."""
    return sources.is_env_file(path) and not os.path.isdir(path)


def secret_link(path: Path) -> LinkError:
    return LinkError(path, "which may hold secrets", "Remove the link.")


def require_within(path: Path, folder: Path, step: str = "Put a copy in its place.") -> None:
    """The folder may itself be a link. One `lstat` settles it for a plain entry directly in it."""
    if path.parent == folder and not os.path.islink(path):
        return
    target = Path(os.path.realpath(path))
    if is_env_file(target):
        raise secret_link(path)
    if not target.is_relative_to(os.path.realpath(folder)):
        raise LinkError(path, f"outside {folder}", step)


def leads_out(path: Path, folder: Path) -> bool:
    """Whether a link in the folder, which is a real path, carries `path` out of it. `..` is no link."""

    def inside(step: Path) -> bool:
        return Path(os.path.realpath(step)).is_relative_to(folder)

    return not inside(path) and any(
        os.path.islink(step) and inside(step.parent) and not inside(step) for step in (path, *path.parents)
    )


def disguises_secret(path: Path) -> bool:
    """A `.env` that links to another, as in a monorepo, says what it is."""
    return is_env_file(Path(os.path.realpath(path))) and not is_env_file(path)
