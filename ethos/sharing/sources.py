"""From a git URL, a folder or a zip to the personalities that it offers, all in our own format."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from ethos.errors import EthosError, UsageError, attempt
from ethos.formats.text_file import read_bytes
from ethos.importer.draft import make_id
from ethos.importer.pipeline import import_personalities
from ethos.library.config import config_file
from ethos.library.live import Cache, Watch
from ethos.personality.definition import is_id
from ethos.places import Places
from ethos.sharing.contents import scratch_folder, shareable, usual_name
from ethos.sharing.git import head_of, read_repository
from ethos.sharing.trees import Files, Tree, read_folder, write_files
from ethos.sharing.zips import read_zip
from ethos.text import one_line

_URL = re.compile(r"(https?|ssh|git|file)://(?!-)[^\n]+|(\w[\w.-]*@)?\w[\w.-]*:(?![:-]|//)\S+")


class Offer(Struct, frozen=True):
    id: str  # The one that it has in the source.
    files: Files
    remarks: list[str]


class Source(Struct, frozen=True):
    address: str
    commit: str
    offers: dict[str, Offer]
    problems: list[str]  # One for each personality that cannot be taken.

    def __str__(self) -> str:
        return public(self.address) + (f" at commit {self.commit[:12]}" if self.commit else "")


def public(address: str) -> str:
    """Less the token or password that a URL may hold."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", address)


def same_source(one: str, other: str) -> bool:
    def plain(address: str) -> str:
        return public(address).removeprefix("file://").rstrip("/").removesuffix(".git")

    return plain(one) == plain(other)


def is_own_format(names: list[str]) -> bool:
    return {"ETHOS.md", "config.yaml"} <= set(map(usual_name, names))


def fetch(given: str, places: Places) -> Source:
    path = Path(os.path.normpath(places.workspace / os.path.expanduser(given)))
    if given and os.path.exists(path):
        address, tree = str(path), _read_path(path, places.workspace)
    elif _URL.fullmatch(given):
        address, tree = given, read_repository(given, places.workspace)
    else:
        raise UsageError(
            f"'{one_line(public(given), 200)}' is no folder, zip or git URL (https, http, ssh, git, file)."
        )
    name = re.split("[/:]", re.sub(r"(/?\.git|\.zip)?/*$", "", unquote(address)))[-1]
    name = name if is_id(name) else make_id(name)
    offers: dict[str, Offer] = {}
    problems: list[str] = []
    own = _own_folders(tree)
    rest = {path: content for path, content in tree.files.items() if not path.startswith(own)}
    found = [(Path(folder).name or name, _below(tree, folder)) for folder in own]
    for wish, folder in [*found, *_imported(name, rest, places, problems)]:
        id = wish.lower() if is_id(wish) else make_id(wish)
        if isinstance(taken := attempt(shareable, folder), EthosError):
            problems.append(f"{id}: {taken}")
        elif offers.setdefault(id, Offer(id, *taken)).files != taken[0]:
            problems.append(f"{id}: Two folders have this name, and only the first is offered.")
    return Source(address, tree.commit, offers, [one_line(problem, 500) for problem in problems])


def _read_path(path: Path, workspace: Path) -> Tree:
    if (path / "HEAD").is_file() and (path / "objects").is_dir():
        return read_repository(str(path), workspace)
    if path.is_dir():
        tree = read_folder(path)
        tree.commit = head_of(path, workspace) if (path / ".git").exists() else ""
        return tree
    if path.suffix.lower() == ".zip" or read_bytes(path, 4) == b"PK\3\4":
        return read_zip(path)
    tree = Tree()
    tree.admit(path.name, size := path.stat().st_size)
    tree.files[path.name] = read_bytes(path, size)
    return tree


def _own_folders(tree: Tree) -> tuple[str, ...]:
    """Each as a prefix of paths. What lies within one is part of it."""
    names: dict[str, list[str]] = {}
    for path in (*tree.files, *tree.links):
        folder, slash, name = path.rpartition("/")
        names.setdefault(folder + slash, []).append(name)
    own: tuple[str, ...] = ()
    for folder in sorted(names):
        if is_own_format(names[folder]) and not folder.startswith(own):
            own += (folder,)
    return own


def _below(tree: Tree, folder: str) -> Tree:
    files = {path.removeprefix(folder): content for path, content in tree.files.items() if path.startswith(folder)}
    return Tree(files, [path.removeprefix(folder) for path in tree.links if path.startswith(folder)])


def _imported(name: str, files: Files, places: Places, problems: list[str]) -> Iterator[tuple[str, Tree]]:
    """What `import` makes of the files, in a home that is thrown away."""
    if not files:
        return
    with scratch_folder() as scratch:
        home, copy = scratch / "home", scratch / "source" / name
        write_files(copy, files)
        home.mkdir()
        if settings := config_file(places.home, Watch(Cache())):  # They decide which models and tools are known.
            (home / settings.name).symlink_to(settings)
        _, failed = import_personalities([copy], Places(home, copy.parent))
        problems += [problem.replace(f"{copy}/", "") for problem in failed if str(copy) in problem]
        for folder in sorted(home.glob("personalities/*")):
            tree = read_folder(folder)
            # It names the file that it came from, which must read the same at the next update.
            tree.files["config.yaml"] = tree.files["config.yaml"].replace(os.fsencode(f"{copy}/"), b"")
            yield folder.name, tree
