"""The second line of defence for protected paths that a back end cannot lock: undo what a command did to them."""

import os
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ethos.errors import EthosError
from ethos.files import private_folder

_Tree = dict[Path, tuple[int, bytes]]  # By path: the mode, and the content or the link's target.

# Commands that overlap share one record. Otherwise the second would take the first one's change for the original.
_originals: dict[Path, _Tree] = {}
_users: Counter[Path] = Counter()


@contextmanager
def putting_back(paths: Sequence[Path], keep_in: Path) -> Iterator[list[Path]]:
    """Yields a list that, on exit, holds the paths that had changed.

    What is displaced goes to a new folder in `keep_in`, since it may have been the user's own edit.
    """
    for path in paths:
        if not _users[path]:
            _originals[path] = _read(path)
    _users.update(paths)
    changed: list[Path] = []

    def check(path: Path) -> None:
        _users[path] -= 1
        try:
            if _put_back(path, _originals[path], keep_in):
                changed.append(path)
        except OSError as error:
            raise EthosError(f"The command changed {path}, and that could not be taken back: {error}") from None

    with ExitStack() as stack:  # Each is checked, even if another fails.
        for path in paths:
            stack.callback(check, path)
        yield changed


def disturbed(paths: Sequence[Path]) -> bool:
    """Whether any would be put back if its command ended now."""
    return not all(_matches(path, _originals[path]) for path in paths)


def _put_back(root: Path, original: _Tree, keep_in: Path) -> bool:
    # This runs outside the sandbox, so it must not follow a link that the command put in place of a folder.
    strays = [parent for parent in reversed(root.parents) if os.path.islink(parent) or os.path.isfile(parent)][:1]
    if strays and not original and not os.path.lexists(root):
        return False
    if not strays and _matches(root, original):
        return False
    for parent in reversed(root.parents):
        if not parent.is_symlink() and parent.is_dir() and not os.access(parent, os.X_OK):
            parent.chmod(parent.stat().st_mode | stat.S_IRWXU)
    displaced = strays[0] if strays else root
    if os.path.lexists(displaced):
        for folder in (displaced.parent, displaced):
            if not folder.is_symlink() and folder.is_dir() and not os.access(folder, os.W_OK):
                folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        # The rename disarms it at once, even if it then cannot be copied to another file system.
        aside = displaced.rename(displaced.with_name(f"{displaced.name}.blocked-{os.urandom(4).hex()}"))
        with suppress(OSError):
            shutil.move(aside, Path(tempfile.mkdtemp(dir=private_folder(keep_in)), displaced.name))
    for path, (mode, content) in original.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(content))
        elif stat.S_ISDIR(mode):
            path.mkdir()
        else:
            with path.open("xb") as file:
                file.write(content)
    for path, (mode, _) in reversed(original.items()):
        if not stat.S_ISLNK(mode):
            path.chmod(stat.S_IMODE(mode))
    return True


def _matches(root: Path, original: _Tree) -> bool:
    """Sizes come first, so that nothing huge that a command left is read."""
    try:
        for path, status in _walk(root):
            if path not in original or (stat.S_ISREG(status.st_mode) and status.st_size != len(original[path][1])):
                return False
        return _read(root) == original
    except OSError:
        return False


def _read(root: Path) -> _Tree:
    tree = {}
    for path, status in _walk(root):
        if stat.S_ISLNK(status.st_mode):
            tree[path] = status.st_mode, os.fsencode(os.readlink(path))
        else:
            tree[path] = status.st_mode, path.read_bytes() if stat.S_ISREG(status.st_mode) else b""
    return tree


def _walk(path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    try:
        status = path.lstat()
    except FileNotFoundError, NotADirectoryError:
        return
    yield path, status
    if stat.S_ISDIR(status.st_mode):
        for child in path.iterdir():
            yield from _walk(child)
