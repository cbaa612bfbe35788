"""Giving the user files to start from, for `ethos personality new` and `edit`."""

from pathlib import Path

from ethos.errors import UsageError
from ethos.formats.text_file import read_text, write_text
from ethos.library.boundary import require_within
from ethos.library.layers import BUILTIN_LAYER
from ethos.library.library import Library
from ethos.library.live import find_file
from ethos.limits import IDENTITY_BYTES
from ethos.personality.definition import ID_RULE, is_id
from ethos.personality.model import BUILTIN_TOOLS
from ethos.places import Places
from ethos.text import one_line

_IDENTITY = """\
# {name}

I am {name}. I find out what you are really after before I answer, and I give one recommendation, not a list of options.
I say so when I do not know, and when I think you are wrong.
"""
_CONFIG = """\
name: {name}
description: A personality of my own
# global shares one memory with the others; per-personality keeps a private one.
memoryScope: global
# deep, balanced, fast or provider/model. Left out, it is your base model.
# model: balanced
"""
_TOOLSET = """\
# Only what is listed here can run. There are:
# {tools}
tools: [read_file, list_dir, find, grep, memory_read, memory_write, recall, question]
"""


def scaffold(places: Places, id: str) -> Path:
    """A new folder of three files that works as it stands."""
    if not is_id(id):
        raise UsageError(f"'{one_line(id)}' cannot be a personality's id. {ID_RULE}")
    library = Library(places)
    if taken := library.personalities.folders(id):
        raise UsageError(f"{id} is already in {taken[-1].path}. Change it with `ethos personality edit {id}`.")
    folder, name = library.user_folder(id), id.replace("-", " ").replace("_", " ").title()
    for file, template in {"ETHOS.md": _IDENTITY, "config.yaml": _CONFIG, "toolset.yaml": _TOOLSET}.items():
        write_text(folder / file, template.format(name=name, tools=", ".join(BUILTIN_TOOLS)))
    return folder


def editable(library: Library, id: str) -> Path:
    """The ETHOS.md in force, even of a broken personality. A built-in one is first copied to the user's layer."""
    folders = library.personalities.folders(id)
    if not folders:
        raise UsageError(f"{library.personalities.get(id).id} comes from a plugin. Edit it there.")
    for folder in reversed(folders):
        if path := find_file(folder.path, folder.names, "ETHOS.md"):
            if folder.layer != BUILTIN_LAYER:
                require_within(path, folder.path)
                return path
            return write_text(library.user_folder(id) / "ETHOS.md", read_text(path, IDENTITY_BYTES))
    return folders[-1].path / "ETHOS.md"
