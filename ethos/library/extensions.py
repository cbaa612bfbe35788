"""Skills, slash commands and plugin files."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from ethos.errors import EthosError, FileError, attempt
from ethos.formats.flat import parse_flat
from ethos.formats.front_matter import front_matter, split_front_matter
from ethos.library.boundary import require_within
from ethos.library.live import Watch, find_file
from ethos.limits import IDENTITY_BYTES
from ethos.personality.definition import ID_RULE, is_id
from ethos.personality.model import Command, Skill
from ethos.text import one_line

SKILL_DESCRIPTION_CHARS = 1_024


def agents_folders(workspace: Path) -> tuple[Path, Path]:
    """The user's and the project's, which other agents share. Only their skills are read."""
    return Path(os.path.expanduser("~"), ".agents"), workspace / ".agents"


def find_skills(roots: Iterable[Path], watch: Watch, owners: Sequence[Path] = ()) -> list[Skill | EthosError]:
    """`owners` are personalities' folders, out of which no skill may be linked."""

    def load(root: Path, folder: Path) -> Skill | None:
        if root in owners:
            watch.see(folder)
            require_within(folder, root, "Put a copy in its place, or link it in the skills folder of your Ethos home.")
        return watch.get(("skill", folder), partial(_skill, folder))

    def load_all(root: Path) -> list[Skill | EthosError]:
        # A folder that cannot be listed, such as another agent's dangling link, must not stop the turn.
        if isinstance(names := attempt(watch.names, root / "skills"), EthosError):
            return [names]
        return [skill for name in names if (skill := attempt(load, root, root / "skills" / name))]

    return [skill for root in (*roots, *owners) for skill in load_all(root)]


def find_commands(roots: Iterable[Path], watch: Watch) -> dict[str, Command | EthosError]:
    paths = {path.stem.lower(): path for path in find_files(roots, "commands", ".md", watch)}
    return {name: attempt(_command, name, paths[name], watch) for name in sorted(paths) if name != "readme"}


def find_files(roots: Iterable[Path], folder: str, suffix: str, watch: Watch) -> list[Path]:
    """Of two with one name, the higher layer's."""
    paths = {name: root / folder / name for root in roots for name in watch.names(root / folder)}
    return [path for path in paths.values() if path.suffix.lower() == suffix]


def _skill(folder: Path, watch: Watch) -> Skill | None:
    if not (path := find_file(folder, watch.names(folder), "SKILL.md")):
        return None
    if path.name != "SKILL.md":
        raise FileError(path, None, "Rename it to SKILL.md, in those letters.")
    require_within(path, folder, "Put a copy in its place, or link the whole folder instead.")
    header, _ = front_matter(watch.read(path, IDENTITY_BYTES), path)
    header = {key.lower(): value for key, value in header.items()}
    if not header.get("description"):
        raise FileError(path, 1, "A skill needs a `description:` in its front matter, to say when to use it.")
    description = one_line(str(header["description"]), SKILL_DESCRIPTION_CHARS)
    name = str(header.get("name") or "")
    return Skill(name if is_id(name) else folder.name, description, folder)


def _command(name: str, path: Path, watch: Watch) -> Command:
    if not is_id(name):
        raise FileError(path, None, f"The file's name is the command's. {ID_RULE}")
    header, first_line, prompt = split_front_matter(watch.read(path, IDENTITY_BYTES), path)
    fields = parse_flat(header, path, first_line).fields(("description", "personality", "background", "argumentHint"))
    if not prompt.strip():
        raise FileError(path, None, "The command has no prompt. Write one below the front matter.")
    description = " ".join(fields.text("description").split())
    return Command(name, prompt.strip(), description, fields.text("personality"), bool(fields.flag("background")))
