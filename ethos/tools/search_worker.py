"""The search that defines what `find` and `grep` mean.

A script, so that it can be killed in the middle of a match. A marshalled request comes in, and rows go out: a path, a
line number and a line, each ended by a NUL. The walk is ripgrep's `ignore` crate, from rignore. The regular expressions
are its `regex` crate, from pydantic-core, which has wheels everywhere.

On a small tree, starting is most of a search. So whatever is slow to import waits until it is needed.
"""

# ruff: noqa: PLC0415

import marshal
import os
import signal
import stat
import sys
from itertools import chain, compress, count, dropwhile, islice
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    Test = Callable[[str], object]

BLOCK = 1 << 16  # Bytes or characters.
WHOLE_BYTES = 1 << 22  # A larger file is read by the block.
ROWS_A_FILE = 1000  # More than a result can show.
WIDTH = 1000  # Likewise.
FIRST_BATCH, LARGEST_BATCH = 256, 2048  # Paths. A process of its own costs about as much as 100 small files.
MOST_CORES = 8  # One walk cannot feed more.
LIFE_SECONDS = 300  # In case Ethos is killed before it can kill this.

_UTF16_MARKS = b"\xff\xfe", b"\xfe\xff"


class Regex:
    """Raises `ValueError` for what is not in the dialect."""

    def __init__(self, source: str) -> None:
        from pydantic_core._pydantic_core import SchemaError, SchemaValidator

        try:
            # First as it was written, so that the error quotes nothing else. The flags let a bare CR end a line too.
            for pattern in (source, f"(?mR){source}"):
                validator = SchemaValidator({"type": "str", "pattern": pattern, "regex_engine": "rust-regex"})
        except SchemaError as error:
            raise ValueError(str(error).partition("SchemaError: ")[2] or str(error)) from None
        self.matches = validator.isinstance_python
        # Only these can tell a line's edge from a line break: `\A`, `\z`, and `^` or `$` once a flag is turned off.
        flag_off = any(part.lstrip("imsuxRU").startswith("-") for part in source.split("?")[1:])
        self._needs_lines = flag_off or r"\A" in source or r"\z" in source
        # For a word boundary, one character beyond ASCII sends the crate to its slowest engine for the whole text.
        self._needs_ascii = any(boundary in source for boundary in (r"\b", r"\B", r"\<", r"\>"))

    def may_match(self, block: str) -> bool:
        """False only if none of its lines matches."""
        return self._needs_lines or (self._needs_ascii and not block.isascii()) or self.matches(block)


def matching_lines(path: str, size: int, regex: Regex) -> list[tuple[int, str]]:
    """Nothing from a binary file, which is one with a NUL."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)  # It may have been swapped since its stat.
    try:
        content = os.read(descriptor, BLOCK)
        if not content or (0 in content and not content.startswith(_UTF16_MARKS)):
            return []
        if len(content) < size <= WHOLE_BYTES:
            content += os.read(descriptor, size)
        if len(content) == size:
            try:
                text = content.decode().removeprefix("\ufeff")
            except UnicodeDecodeError:
                pass
            else:
                return _hits([text], regex) if text and regex.may_match(text) else []
        return _hits(_blocks(descriptor), regex)
    finally:
        os.close(descriptor)


def _blocks(descriptor: int) -> Iterator[str]:
    """Whole lines, of a file of any size and encoding."""
    from ethos.decoding import decoding, legible

    with open(descriptor, "rb", closefd=False) as raw, decoding(raw) as file:
        while block := file.read(BLOCK):
            yield block if "\0" in block else legible(block + file.readline())


def _hits(blocks: Iterable[str], regex: Regex) -> list[tuple[int, str]]:
    found: list[tuple[int, str]] = []
    first = 1
    for block in blocks:
        if "\0" in block:
            return []
        if len(found) < ROWS_A_FILE and regex.may_match(block):
            lines = block.replace("\r\n", "\n").removesuffix("\n").split("\n")
            hits = islice(compress(count(), map(regex.matches, lines)), ROWS_A_FILE - len(found))
            found += [(first + hit, lines[hit].rstrip("\r")[:WIDTH]) for hit in hits]
        first += block.count("\n")
    return found


def _walk(root: str, overrides: list[str], ignore: bool) -> Iterator[str]:
    """Folders too. An empty path stands for a folder that cannot be opened, or a name that is not UTF-8."""
    import rignore

    entries = rignore.walk(
        root,  # type: ignore[arg-type]
        ignore_hidden=False,
        read_ignore_files=ignore,
        read_git_ignore=ignore,
        read_global_git_ignore=ignore,
        read_git_exclude=ignore,
        require_git=False,
        additional_ignore_paths=[".rgignore"] if ignore else [],
        overrides=overrides,
    )
    while True:
        try:
            yield from map(str, entries)
            return
        except OSError, ValueError:
            yield ""


def _paths(root: str, overrides: list[str]) -> Iterator[str]:
    paths = dropwhile(_is_folder, _walk(root, overrides, ignore=True))
    # Where a rule such as the `*` of a virtual environment hides every file, "no matches" would mislead.
    first = next(paths, None)
    return _walk(root, overrides, ignore=False) if first is None else chain([first], paths)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _glob_test(source: str) -> Test | None:
    if not source:
        return None
    import re

    return re.compile(source).fullmatch


def _write_rows(paths: list[str], start: int, regex: Regex | None) -> None:
    for path in paths:
        try:
            status = os.lstat(path) if path else None
            if status is None:
                found = [(0, "")]
            elif regex is None:
                found = [(0, "")] * (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode))
            else:  # Even to open a FIFO or a device can disturb whoever uses it.
                found = matching_lines(path, status.st_size, regex) if stat.S_ISREG(status.st_mode) else []
        except FileNotFoundError:
            continue
        except OSError:
            path, found = "", [(0, "")]
        if found:
            rows = "".join(f"{path[start:]}\0{number}\0{line}\0" for number, line in found)
            _write(rows.encode(errors="surrogateescape"))


def _write(content: bytes) -> None:
    while content:
        content = content[os.write(1, content) :]


def _batches(paths: Iterator[str]) -> Iterator[list[str]]:
    """They grow, so that a common word is answered before much is walked, and a large tree takes few processes."""
    size = FIRST_BATCH
    while batch := list(islice(paths, size)):
        yield batch
        size = min(2 * size, LARGEST_BATCH)


def _share_out(work: Callable[[list[str]], None], batches: Iterator[list[str]], cores: int) -> None:
    """Each batch but the first gets a process. What they write is passed on in order, so a cut result is repeatable."""
    work(next(batches, []))
    running: list[tuple[int, int]] = []
    for batch in batches:
        if len(running) > cores:
            _pass_on(*running.pop(0))
        if cores > 1 and (helper := _fork(work, batch)):
            running.append(helper)
            continue
        while running:
            _pass_on(*running.pop(0))
        work(batch)
    for helper in running:
        _pass_on(*helper)


def _fork(work: Callable[[list[str]], None], batch: list[str]) -> tuple[int, int] | None:
    """The process and its output, unless the system has no process to spare."""
    reader, writer = os.pipe()
    try:
        if not (process := os.fork()):
            os.close(reader)
            os.dup2(writer, 1)
            _exit_after(lambda: work(batch))
    except OSError:
        os.close(reader)
        return None
    finally:
        os.close(writer)
    return process, reader


def _pass_on(process: int, output: int) -> None:
    while content := os.read(output, BLOCK):
        _write(content)
    os.close(output)
    if os.waitpid(process, 0)[1]:
        raise RuntimeError("one of its processes ended early")


def _shorten_imports() -> None:
    """Only a process that does nothing else can afford these."""
    # rignore makes a Path of every entry. That, and making it a string again, takes four times as long as its walk.
    sys.modules["pathlib"] = pathlib = ModuleType("pathlib")
    vars(pathlib)["Path"] = str
    # The Python half of pydantic-core takes longer to import than all the rest to start, and none of it is used.
    for finder in sys.meta_path:
        if (spec := finder.find_spec("pydantic_core", None)) and spec.submodule_search_locations:
            package = sys.modules.setdefault(spec.name, ModuleType(spec.name))
            package.__path__ = spec.submodule_search_locations
            break


def _search() -> None:
    _shorten_imports()
    root, overrides, name_glob, path_glob, source = marshal.loads(sys.stdin.buffer.read())
    try:
        regex = None if source is None else Regex(source)
    except ValueError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(os.EX_DATAERR)
    if not os.path.isdir(root):
        _write_rows([root], root.rindex("/") + 1, regex)
        return
    start = len(os.path.join(root, ""))
    name_fits, path_fits = _glob_test(name_glob), _glob_test(path_glob)

    def work(paths: list[str]) -> None:
        if name_fits:
            paths = [path for path in paths if name_fits(path.rpartition("/")[2]) or not path]
        if path_fits:
            paths = [path for path in paths if path_fits(path[start:]) or not path]
        _write_rows(paths, start, regex)

    # Names alone are matched in less time than a fork takes.
    cores = min(os.process_cpu_count() or 1, MOST_CORES) if regex else 1
    _share_out(work, _batches(_paths(root, overrides)), cores)


def _exit_after(work: Callable[[], None]) -> None:
    signal.alarm(LIFE_SECONDS)  # A fork does not inherit it.
    try:
        work()
        os._exit(0)
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _exit_after(_search)
