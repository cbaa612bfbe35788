"""Finding the programs that Ethos itself runs outside the sandbox."""

import os
import shutil
from pathlib import Path


def find_program(name: str, workspace: Path) -> str | None:
    """Like `which`, but never from the workspace: a command could plant it in a `.venv/bin` that is on PATH."""
    system = os.defpath.split(os.pathsep)
    folders = [
        folder
        for folder in os.get_exec_path()
        if folder in system or (os.path.isabs(folder) and not Path(os.path.realpath(folder)).is_relative_to(workspace))
    ]
    return shutil.which(name, path=os.pathsep.join(folders))


def shell_program() -> str:
    """The one that runs commands, whichever the user's own is."""
    return shutil.which("bash", path=os.defpath) or "/bin/sh"
