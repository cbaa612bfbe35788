"""The folders of the active skills, which tools may read even within the home."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ethos.guarded import DEPENDENCY_FOLDERS
from ethos.masking import is_env_file
from ethos.personality.rights import Access
from ethos.sandbox.paths import real, within
from ethos.sandbox.sight import DEVICES_AND_PROCESSES, mixed_folders, outermost

# In a home, how deep a skill lies below each folder that may hold one. Higher up are notes and others' skills.
_DEPTHS = {"skills": 2, "personalities": 4}


class Opening(Struct, frozen=True):
    """Folders that are read-only exceptions to what is hidden, and the exceptions within those."""

    folders: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()


def skill_folders(access: Access, secrets: Sequence[Path]) -> tuple[Path, ...]:
    """Real paths. One that a link leads to something private, or to a folder such as Documents, is left out."""
    if not access.skills:
        return ()
    mixed = mixed_folders()

    def may_open(folder: Path) -> bool:
        below = (folder.relative_to(secret).parts for secret in secrets if within(folder, [secret]))
        in_place = all(parts and parts[0] in _DEPTHS and len(parts) >= _DEPTHS[parts[0]] for parts in below)
        return in_place and folder not in mixed and not within(folder, DEVICES_AND_PROCESSES)

    return outermost(filter(may_open, filter(os.path.isdir, map(real, access.skills))))


def env_files(folder: Path) -> Iterator[Path]:
    """The real paths within it of its `.env` files, at any depth."""
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - DEPENDENCY_FOLDERS - {".git"}  # Large, and not where a user keeps keys.
        targets = (real(Path(parent, name)) for name in names if is_env_file(name))
        yield from (target for target in targets if within(target, [folder]) and os.path.isfile(target))
