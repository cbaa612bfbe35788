"""A personality as one folder that stands alone, for `export` and `copy`."""

import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

import yaml

from ethos.decoding import decode, encoding_of
from ethos.diffs import lines_of
from ethos.errors import FileError, UsageError
from ethos.files import temporary_name, write_atomically
from ethos.formats.flat import parse_flat
from ethos.formats.text_file import read_text
from ethos.importer.ids import reserved_ids
from ethos.library.layers import receipt_path
from ethos.library.library import Library
from ethos.memory.scopes import memory_files
from ethos.personality.definition import CONFIG_KEYS
from ethos.personality.model import ALL, BUILTIN_WORKERS, Mode, Personality, SpawnName
from ethos.sharing.contents import load_one, read_personality, travels, usual_name
from ethos.sharing.ids import Ids
from ethos.sharing.trees import Files, delete, replacing, write_files
from ethos.sharing.zips import zipped


def export(library: Library, id: str, path: Path, force: bool) -> list[str]:
    """Returns remarks."""
    one = library.personalities.get(id)
    files, remarks = flattened(library, one)
    is_zip = path.suffix.lower() == ".zip"
    if path.resolve().is_relative_to(library.places.home) or path.resolve() in map(Path.resolve, one.folders):
        raise FileError(path, None, "Ethos loads its own files from there. Export elsewhere, or use `copy`.")
    visible = [name for name in os.listdir(path) if travels(name)] if path.is_dir() else []
    if (visible or (os.path.lexists(path) and not path.is_dir())) and not force:
        raise FileError(path, None, "It is there already. Name a new path, or replace an export with --force.")
    if is_zip and path.is_dir():
        raise FileError(path, None, "It is a folder, so no zip can take its place. Name a new path.")
    if is_zip:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, zipped(one.id, files))
    elif path.is_file() or (visible and "ETHOS.md" not in visible):
        raise FileError(path, None, "It is no personality's folder, so it is not replaced. Name a new path.")
    else:
        _fill(path.resolve(), files)
    if needs := sorted({other for other in named_ids(one) if other != one.id and other not in reserved_ids()}):
        remarks.append(f"It names {', '.join(needs)}, which the other machine needs too.")
    if one.id in reserved_ids():
        remarks.append(f"{one.id} is a built-in's id, so install it with --as NEW.")
    return remarks


def copy(library: Library, id: str, new: str) -> list[str]:
    files, remarks = flattened(library, library.personalities.get(id))
    Ids(library).require_free(new)
    load_one(new, files, library)
    delete(receipt_path(library.places.home, new))
    with replacing(library.user_folder(new)) as draft:
        write_files(draft, files)
    return remarks


def named_ids(one: Personality) -> set[str]:
    modes = (one.toolset, *one.modes)
    ids = {id for mode in modes for id in (*(mode.spawn or ()), mode.then.partition("/")[0])}
    return ids - {"", *BUILTIN_WORKERS}


def flattened(library: Library, one: Personality) -> tuple[Files, list[str]]:
    if not one.folders:
        raise UsageError(f"{one.id} comes from a plugin, and has no folder. Share the plugin.")
    files: Files = {}
    remarks = []
    # A memory may be a link to a file of any name in the folder.
    notes = {path.resolve() for path in memory_files(library.places.home)}
    for folder in one.folders:
        found, left_out = read_personality(folder)
        layer = {usual_name(name): content for name, content in found.items() if (folder / name).resolve() not in notes}
        skills = tuple(name.removesuffix("SKILL.md") for name in layer if re.fullmatch("skills/[^/]+/SKILL.md", name))
        files = {name: content for name, content in files.items() if not name.startswith(skills)} | layer
        remarks += left_out
    in_force = {usual_name(path.name): path for path in one.files}
    if len(configs := [path for path in one.files if usual_name(path.name) == "config.yaml"]) > 1:
        files["config.yaml"] = _merged_config(configs)
    if modes := in_force.get("modes.yaml"):
        # Modes from below the toolset are cut to it on loading. In one folder, the same files would be an error.
        level = {name: one.folders.index(path.parent) for name, path in in_force.items()}
        inherited = level["modes.yaml"] < level.get("toolset.yaml", 0)
        files["modes.yaml"] = _written_modes(one) if inherited else modes.read_bytes()
    for entry in one.spawn_names:
        if (name := usual_name(Path(entry.source).name)) != "modes.yaml" or not inherited:
            files[name] = _with_id(files[name], entry)
    load_one(one.id, files, library)
    return files, remarks


def _with_id(content: bytes, entry: SpawnName) -> bytes:
    """On another machine, the display name could be anyone's."""
    lines, at = lines_of(decode(content)), (entry.line or 1) - 1
    lines[at] = re.sub(
        rf"""([-:,\[]\s*["']?){re.escape(entry.name)}(?=["']?\s*([],}}#]|$))""", rf"\g<1>{entry.id}", lines[at]
    )
    return encoding_of(content).encode("".join(lines))


def _fill(folder: Path, files: Files) -> None:
    """An existing folder stays, as it may be a repository, and so does all that an export never holds."""
    if not folder.exists():
        with replacing(folder) as draft:
            write_files(draft, files)
        return
    ours = {name.partition("/")[0] for name in files} | {"toolset.yaml", "modes.yaml", "skills", "knowledge"}
    # The folder is a personality only with its config.yaml, which so leaves first and comes last, in case of a kill.
    stale = [name for name in os.listdir(folder) if name in ours or usual_name(name) in (*ours, "tests.yaml")]
    stale.sort(key=lambda name: usual_name(name) != "config.yaml")
    staging = folder / temporary_name()
    try:
        with ExitStack() as undo:
            staging.mkdir()
            undo.callback(staging.rmdir)  # It stays if an old file could not be put back.
            undo.callback(delete, draft := staging / "new")
            write_files(draft, files)
            for name in stale:
                _set_aside(folder, name, staging, undo)
            for name in sorted(os.listdir(draft), key=lambda name: name == "config.yaml"):
                _bring(draft / name, folder / name, undo)
            undo.pop_all()
    except OSError as error:
        raise FileError(folder, None, f"Nothing was exported, as it cannot be written: {error.strerror}.") from None
    delete(staging)


def _set_aside(folder: Path, name: str, staging: Path, undo: ExitStack) -> None:
    """What never travels was not put there by an export, and no export can bring it back."""
    if (path := folder / name).is_dir() and not path.is_symlink():
        for inner in filter(travels, [f"{name}/{entry}" for entry in os.listdir(path)]):
            _set_aside(folder, inner, staging, undo)
        if os.listdir(path):
            return
    undo.callback(path.rename(staging / os.urandom(8).hex()).rename, path)


def _bring(new: Path, place: Path, undo: ExitStack) -> None:
    if new.is_dir() and place.is_dir():
        for name in os.listdir(new):
            _bring(new / name, place / name, undo)
    else:
        undo.callback(new.rename(place).rename, new)


def _merged_config(paths: list[Path]) -> bytes:
    values: dict[str, str] = {}
    for path in paths:
        fields = parse_flat(read_text(path), path).fields(CONFIG_KEYS)
        values |= {key: fields.text(key) for key in fields}
    plain = re.compile(r"\w[^#\n]*")
    return "".join(
        f"{key}: {value if plain.fullmatch(value) else json.dumps(value, ensure_ascii=False)}\n"
        for key, value in values.items()
    ).encode()


def _written_modes(one: Personality) -> bytes:
    def written(mode: Mode) -> dict[str, object]:
        fields: dict[str, object] = {}
        for name in ("description", "prompt", "tools", "disable", "ask", "write", "network", "sandbox", "spawn",
                     "read", "env", "tool_concurrency"):  # fmt: skip
            if (value := getattr(mode, name)) != getattr(Mode(), name):
                fields[name] = "all" if value == ALL and name != "write" else value
        return fields | ({"then": mode.then.removeprefix(f"{one.id}/") or mode.then} if mode.then else {})

    modes = json.loads(json.dumps({mode.name: written(mode) for mode in one.modes}))  # Tuples become lists.
    return yaml.safe_dump(modes, sort_keys=False, allow_unicode=True).encode()
