"""Finding personalities in their folders, layer over layer."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ethos.errors import EthosError, FileError, UsageError, attempt, suggest
from ethos.formats.flat import parse_flat
from ethos.formats.nodes import Node
from ethos.formats.yaml import parse_yaml
from ethos.library.boundary import require_within
from ethos.library.knowledge import find_knowledge
from ethos.library.layers import IMPORTED_FROM, Layer, Sources, lapsed_error, receipt_path
from ethos.library.live import Cache, Watch, find_file, refuse_lookalikes
from ethos.limits import IDENTITY_BYTES
from ethos.personality.definition import CONFIG_KEYS, ID_RULE, build, is_id
from ethos.personality.model import BUILTIN_TOOLS, BUILTIN_WORKERS, Mode, Personality, SpawnName
from ethos.personality.modes import ModeReader
from ethos.personality.rights import grant
from ethos.text import one_line

FILES = ("ETHOS.md", "config.yaml", "toolset.yaml", "modes.yaml")
_NEIGHBOURS = 24  # More than `suggest` lists, so that it never offers a part as the whole.
_OTHER_FILES = ("memory.md", "tests.yaml", "skills", "knowledge", "readme.md")


class Folder(Struct, frozen=True):
    layer: Layer
    path: Path
    names: list[str]


class FilePersonalityRegistry:
    """Asking for one personality looks at its own folders only, however many are installed."""

    def __init__(self, cache: Cache, sources: Callable[[], Sources]) -> None:
        self._cache = cache
        self._sources = sources
        self._loading_all = threading.RLock()  # A command may ask while its own completion is still at it.

    def get(self, id: str) -> Personality:
        sources = self._sources()
        if found := self._cache.get(("personality", id.lower()), partial(_load, id.lower(), sources), sources):
            return found
        raise UsageError(f"There is no personality '{one_line(id)}'.{suggest(id[:100], self.ids())}")

    def each(self, ids: Collection[str]) -> dict[str, Personality | EthosError]:
        """`get` for many, with one look at what they have in common."""
        sources = self._sources()
        found = self._cache.get("some personalities", partial(_load_each, ids, sources), sources, tuple(ids))
        return {id: found.get(id) or attempt(self.get, id) for id in ids}

    def named(self, name: str) -> Personality | None:
        """The one with this display name. It reads every folder, so try the id first."""
        id = whose_name(name, {id: one.name for id, one in self.all().items() if isinstance(one, Personality)})
        return self.get(id) if id else None

    def names_in_spawn_lists(self) -> set[str]:
        """In lower case. An id wins over a name, so a newcomer with such an id would take the entry over."""
        loaded = (one for one in self.all().values() if isinstance(one, Personality))
        return {entry.name.lower() for one in loaded for entry in one.spawn_names}

    def ids(self) -> list[str]:
        sources = self._sources()
        return self._cache.get("ids", partial(_ids, sources), sources)

    def starting_with(self, start: str) -> list[str]:
        """Those ids. No other's folder is opened."""
        sources, watch = self._sources(), Watch(self._cache)
        return _ids(sources, watch, start.lower())

    def exists(self, id: str) -> bool:
        return _exists(id, self._sources(), Watch(self._cache))

    def all(self) -> dict[str, Personality | EthosError]:
        sources = self._sources()

        def load_all(watch: Watch) -> dict[str, Personality | EthosError]:
            return _load_each(sorted(_candidates(sources, watch)), sources, watch)

        with self._loading_all:
            return self._cache.get("personalities", load_all, sources)

    def folders(self, id: str) -> list[Folder]:
        """Lowest layer first, even if what they hold is broken."""
        return _folders(id.lower(), self._sources(), Watch(self._cache))


def advice(personality: Personality) -> list[str]:
    """What is valid but probably not what the author meant."""
    toolset = personality.toolset
    rights = grant(toolset, BUILTIN_TOOLS)
    remarks = []
    if "run_shell" in rights.tools and toolset.write is None and not rights.write:
        remarks.append(
            "run_shell is read-only, because neither write_file nor edit_file is allowed. "
            "Add `write: true` to let commands change files, or `write: false` to say that this is meant."
        )
    if toolset.sandbox is False and rights.write is not True:
        remarks.append("`sandbox: false` has no effect without `write: true`.")
    if toolset.spawn and "spawn" not in rights.tools:
        remarks.append("The spawn list has no effect until spawn is also under tools.")
    return [f"{toolset.source}: {remark}" for remark in remarks]


def whose_name(name: str, names: Mapping[str, str]) -> str:
    """The id that has this display name, of `names` by id. Empty if none has."""
    ids = [id for id, own in names.items() if _folded(own) == _folded(name)]
    if len(ids) > 1:
        listed = one_line(", ".join(ids), 300)
        raise UsageError(f"{len(ids)} personalities are named {names[ids[0]]}. Use an id: {listed}.")
    return ids[0] if ids else ""


def spawnable(
    sources: Sources,
    watch: Watch,
    workers: tuple[str, ...],
    entry: Node,
    by_name: Callable[[Node, str], bool] | None = None,
) -> list[str]:
    """The ids that an entry of a spawn list means. `by_name` says whether it may mean an id by its display name."""
    words = entry.text().lower().split()
    if not (unknown := [id for id in words if id not in workers and not _exists(id, sources, watch)]):
        return words
    names = watch.get("display names", partial(_display_names, sources), sources).get(_folded(entry.text()), {})
    if isinstance(id := attempt(whose_name, entry.text(), names), EthosError):
        raise entry.error(str(id))
    # In other letters, one word is likelier an id that is gone.
    if id and (len(words) > 1 or names[id] == entry.text()):
        if by_name and by_name(entry, id):
            return [id]
        raise entry.error(
            f"spawn names '{one_line(entry.text())}', which is the display name of {id}. If you mean that one, write "
            "its id: a name counts only between personalities that were not installed or imported."
        )
    hint = watch.get(("hint", unknown[0], workers), partial(_hint, unknown[0][:100], workers, sources), sources)
    hint += "" if entry.text().islower() else " One that is to be installed must give ids, not display names."
    raise entry.error(f"spawn names '{one_line(entry.text())}', but there is no such personality or worker.{hint}")


def folder_names(root: Path, watch: Watch) -> dict[str, list[str]]:
    """By id, the names under which it appears in one layer."""

    def index(watch: Watch) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in watch.names(root):
            found.setdefault(name.lower(), []).append(name)
        return found

    return watch.get(("index", root), index)


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


def _hint(word: str, workers: tuple[str, ...], sources: Sources, watch: Watch) -> str:
    """Every personality may need one, so it compares only the ids that start most alike, and those that end so."""

    def both_ways(watch: Watch) -> tuple[list[str], list[str]]:
        ids = watch.get("ids", partial(_ids, sources), sources)
        return ids, sorted(id[::-1] for id in ids)

    def around(text: str, texts: list[str]) -> list[str]:
        start = max(min(bisect_left(texts, text) - _NEIGHBOURS // 2, len(texts) - _NEIGHBOURS), 0)
        return texts[start : start + _NEIGHBOURS]

    forwards, backwards = watch.get("ids both ways", both_ways, sources)
    return suggest(word, [*around(word, forwards), *(id[::-1] for id in around(word[::-1], backwards)), *workers])


def _candidates(sources: Sources, watch: Watch) -> set[str]:
    on_disk = {id for layer in sources.layers for id in folder_names(layer.personalities, watch)}
    return on_disk | {*sources.plugged_in, *sources.lapsed.personalities}


def _ids(sources: Sources, watch: Watch, start: str = "") -> list[str]:
    return sorted(id for id in _candidates(sources, watch) if id.startswith(start) and _exists(id, sources, watch))


def _exists(id: str, sources: Sources, watch: Watch) -> bool:
    """A broken personality exists too."""
    return id in sources.plugged_in or bool(attempt(_folders, id, sources, watch))


def _folders(id: str, sources: Sources, watch: Watch) -> list[Folder]:
    """An id is looked up among the names that are there and never joined to a path, so it cannot lead elsewhere."""
    if id in sources.lapsed.personalities:
        raise lapsed_error(f"the personality {id}")
    folders: list[Folder] = []
    for layer in sources.layers:
        for name in folder_names(layer.personalities, watch).get(id, ()):
            path = layer.personalities / name
            names = watch.names(path)
            if names in ([], ["MEMORY.md"]):
                continue
            if folders and folders[-1].layer == layer:
                raise FileError(path, None, f"{folders[-1].path.name} is the same id in other letters. Keep one.")
            folders.append(Folder(layer, path, names))
    return folders


def _configs(folders: list[Folder]) -> list[Path]:
    return [path for folder in folders if (path := find_file(folder.path, folder.names, "config.yaml"))]


def _display_names(sources: Sources, watch: Watch) -> dict[str, dict[str, str]]:
    """By folded name, then by id. From config.yaml alone, as it is needed while a personality loads."""

    def name_of(id: str) -> str:
        name = sources.plugged_in[id].name if id in sources.plugged_in else ""
        for path in _configs(_folders(id, sources, watch)):
            require_within(path, path.parent)
            fields = parse_flat(watch.read(path), path).fields(CONFIG_KEYS)
            name = fields.text("name") or name
        return name

    found: dict[str, dict[str, str]] = {}
    for id in _ids(sources, watch):
        if isinstance(name := attempt(name_of, id), str):
            found.setdefault(_folded(name), {})[id] = name
    return found


def _from_elsewhere(id: str, sources: Sources, watch: Watch) -> bool:
    """Then its author chooses its name, and may change it in any update."""
    folders = _folders(id, sources, watch)
    installed = any(watch.see(receipt_path(folder.layer.root, id)) for folder in folders)
    return installed or any(watch.read(path).startswith(IMPORTED_FROM) for path in _configs(folders))


def _load_each(ids: Collection[str], sources: Sources, watch: Watch) -> dict[str, Personality | EthosError]:
    found = {id: attempt(watch.get, ("personality", id), partial(_load, id, sources), sources) for id in ids}
    return {id: one for id, one in found.items() if one}


def _load(id: str, sources: Sources, watch: Watch) -> Personality | None:
    spawn_names: list[SpawnName] = []

    def by_name(entry: Node, other: str) -> bool:
        spawn_names.append(SpawnName(entry.text(), other, entry.path, entry.line))
        return not (_from_elsewhere(id, sources, watch) or _from_elsewhere(other, sources, watch))

    check_spawn = partial(spawnable, sources, watch, BUILTIN_WORKERS, by_name=by_name)

    def with_ids(mode: Mode) -> Mode:
        ids = (id for entry in mode.spawn or () for id in check_spawn(Node(entry, mode.source)))
        return replace(mode, spawn=mode.spawn and tuple(dict.fromkeys(ids)))

    if not (folders := _folders(id, sources, watch)):
        if not (plugged_in := sources.plugged_in.get(id)):
            return None
        # Only now is it known whom the other plugins added.
        toolset, *narrower = map(with_ids, (plugged_in.toolset, *plugged_in.modes))
        resolved = replace(plugged_in, toolset=toolset, modes=tuple(narrower), spawn_names=tuple(spawn_names))
        return plugged_in if resolved == plugged_in else resolved
    top = folders[-1]
    if not is_id(id):
        raise FileError(top.path, None, f"The folder's name is the personality's id. {ID_RULE}")
    layered = [_files(folder) for folder in folders]
    for files in layered[1:]:
        # A file that was saved empty must not take away the modes below it. `{}` does that.
        if (path := files.get("modes.yaml")) and parse_yaml(watch.read(path), path).value is None:
            del files["modes.yaml"]
    identities, configs, toolsets, modes = ([files[name] for files in layered if name in files] for name in FILES)
    if not identities:
        raise FileError(top.path / "ETHOS.md", None, "The file is missing. Write who this personality is in it.")
    newest = {name: level for level, files in enumerate(layered) for name in files}

    def yaml_in(paths: list[Path], name: str) -> Node:
        return parse_yaml(watch.read(paths[-1]), paths[-1]) if paths else Node(None, str(top.path / name))

    personality = build(
        id,
        watch.read(identities[-1], IDENTITY_BYTES),
        [parse_flat(watch.read(path), path) for path in configs] or [Node(None, str(top.path / "config.yaml"))],
        yaml_in(toolsets, "toolset.yaml"),
        yaml_in(modes, "modes.yaml"),
        ModeReader(sources.tools, check_spawn),
        inherited=newest.get("modes.yaml", 0) < newest.get("toolset.yaml", 0),
    )
    in_force = {identities[-1], *configs, *toolsets[-1:], *modes[-1:]}
    below = " and ".join(folder.layer.name for folder in reversed(folders[:-1]))
    shelves = [folder.path / name for folder in folders for name in folder.names if name.lower() == "knowledge"]
    knowledge, warnings = find_knowledge(shelves, watch)
    if knowledge and "recall" not in grant(personality.toolset, BUILTIN_TOOLS).tools:
        warnings.append(f"{id} cannot read its knowledge/. Add recall to the tools in its toolset.yaml.")
    return replace(
        personality,
        knowledge=knowledge,
        spawn_names=tuple(spawn_names),
        warnings=(*personality.warnings, *warnings),
        origin=f"{top.layer.name}, extends {below}" if below else top.layer.name,
        folders=tuple(folder.path for folder in folders),
        files=tuple(path for files in layered for path in files.values() if path in in_force),
    )


def _files(folder: Folder) -> dict[str, Path]:
    files = {name: path for name in FILES if (path := find_file(folder.path, folder.names, name))}
    for path in filter(Path.exists, files.values()):  # Reading a dangling link gives the better error.
        require_within(path, folder.path, "Put a copy in its place, or link the whole folder instead.")
    used = {path.name for path in files.values()}
    strays = [name for name in folder.names if name not in used and name.lower() not in _OTHER_FILES]
    for name in FILES:
        if name not in files:
            refuse_lookalikes(folder.path, strays, name)
    return files
