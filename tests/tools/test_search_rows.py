"""The rows that a query gives, from a real worker."""

import asyncio
import os
import subprocess
import sys
from contextlib import aclosing, suppress

import psutil
import pytest

from ethos.tools.search_rows import PASSED_OVER, Query, search_rows
from tests.harness import HUMBLE, until

LINES = ["ab", "aab", "AB", "été", "a b", "x = 42", "a{2}", "c++", "", "tab\there", "٤٢"]
NAMES = ["a.py", "é.py", ".b.py", "A.PY", "[x].md", "1.txt", "src/b.py", "src/c.md", "src/x/c.py", "lib/src/d.py"]


@pytest.fixture
def root(places):
    return places.workspace


def plant(root, *names, content=b"needle\n"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


async def collect(query):
    return sorted([row async for row in search_rows(query)])


def search(root, regex=None, glob=""):
    return asyncio.run(collect(Query(root, glob, regex, ())))


def names(root, regex=None, glob=""):
    return [name for name, _, _ in search(root, regex, glob) if name]


@pytest.mark.parametrize(
    ("regex", "found"),
    [
        ("(?i)^ab$", ["ab", "AB"]),
        ("(?i)ÉTÉ", ["été"]),
        ("^[[:alpha:]]+$", ["ab", "aab", "AB"]),
        (r"^\p{L}+$", ["ab", "aab", "AB", "été"]),
        (r"^\w{3}$", ["aab", "été"]),
        (r"\d\d", ["x = 42", "٤٢"]),
        (r"\Aab\z", ["ab"]),
        (r"\<b\>", ["a b"]),
        (r"\bt", ["tab\there"]),
        ("(?<first>a)(?P<second>a)", ["aab"]),
        ("^[a-c&&[^c]]+$", ["ab", "aab"]),
        (r"\x{e9}", ["été"]),
        ("a{2}", ["aab"]),
        (r"a\{2\}|c\+\+", ["a{2}", "c++"]),
        ("a++ab", ["aab"]),
        ("^a?{2}b$", ["ab", "aab"]),
        ("(?x) a [ a] b # why", ["aab"]),
        ("^$", [""]),
        (r"b\s+a", []),
        (r"ab\naab", []),
        (r"42[^\n]*$", ["x = 42"]),
    ],
)
def test_a_regex_means_one_thing(root, regex, found):
    plant(root, "unix", content="".join(f"{line}\n" for line in LINES).encode())
    plant(root, "windows", content="\r\n".join(LINES).encode("utf-8-sig"))
    expected = [(name, LINES.index(line) + 1, line) for name in ("unix", "windows") for line in found]
    assert search(root, regex) == expected


@pytest.mark.parametrize(
    ("regex", "why"),
    [
        ("(", "unclosed group"),
        ("(?<=a)b", "look-around"),
        ("a(?!b)", "look-around"),
        (r"(a)\1", "backreferences"),
        ("(?P<n>a)(?P=n)", "unrecognized flag"),
        ("(?>a)", "unrecognized flag"),
        (r"a\Z", "unrecognized escape"),
        ("f() {", "repetition"),
        (r"(?:\w{1000}){1000}", "size limit"),
    ],
)
def test_a_regex_outside_the_dialect_is_refused_with_the_reason(root, regex, why):
    with pytest.raises(ValueError, match=why) as refusal:
        search(root, regex)
    assert "validator" not in str(refusal.value)


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("*.py", ".b.py a.py lib/src/d.py src/b.py src/x/c.py é.py"),
        ("c.*", "src/c.md src/x/c.py"),
        ("src/*", "src/b.py src/c.md"),
        ("src/**", "src/b.py src/c.md src/x/c.py"),
        ("**/src/*.py", "lib/src/d.py src/b.py"),
        ("src/**/*.{py,md}", "src/b.py src/c.md src/x/c.py"),
        ("{src/*.py,*.txt}", "1.txt src/b.py"),
        ("?.py", "a.py lib/src/d.py src/b.py src/x/c.py é.py"),
        ("[!a-d].py", "é.py"),
        ("[[:upper:]].*", "A.PY"),
        ("{0..2}.txt", "1.txt"),
        (r"\[x\].md", "[x].md"),
        ("[x*", "[x].md"),
        ("src", ""),
    ],
)
def test_a_glob_means_one_thing(root, glob, found):
    plant(root, *NAMES)
    assert names(root, None, glob) == names(root, "needle", glob) == found.split()


@pytest.mark.parametrize(
    ("content", "found"),
    [
        (b"caf\xe9\nneedle\n", [2]),
        ("needle \ufffd".encode(), [1]),
        (b"needle\n" + b"hay\n" * 100_000 + b"needle", [1, 100_002]),
        (b"needle\n" + b"hay\n" * 100_000 + b"\0", []),
        ("hay\r\nneedle\r\n".encode("utf-16"), [2]),
        ("\ufeffneedle\n".encode("utf-16-be"), [1]),
        ("needle\n".encode("utf-16-le"), []),
        ("needle\n".encode("utf-32"), []),
        (b"hay\rneedle\n", [1]),
    ],
    ids=["latin", "replacement mark", "long", "late NUL", "utf-16", "big-endian", "no BOM", "utf-32", "bare CR"],
)
def test_which_files_count_as_text(root, content, found):
    plant(root, "file", content=content)
    assert [number for _, number, _ in search(root, "needle")] == found


def test_a_named_file_is_searched_whatever_its_encoding(root):
    plant(root, "file", content=b"needle\ncaf\xe9 needle\n")
    assert search(root / "file", "needle") == [("file", 1, "needle"), ("file", 2, "caf\ufffd needle")]


@pytest.mark.parametrize("rules", [".gitignore", ".ignore", ".rgignore", ".git/info/exclude"])
def test_rules_hide_files_unless_they_hide_all(root, rules):
    plant(root, "a", "b.log", "logs/c.log")
    plant(root, rules, content=b"*.log\n")
    assert names(root, "needle") == ["a"]
    assert names(root / "logs", "needle") == ["c.log"]


def test_a_file_that_is_named_is_searched_whatever_the_glob(root):
    plant(root, "a.md")
    assert names(root / "a.md", "needle") == names(root / "a.md", "needle", "*.py") == ["a.md"]


if sys.platform == "linux":  # macOS has no such names.

    def test_a_name_that_is_not_utf8_does_not_end_the_search(root):
        plant(root, "a", os.fsdecode(b"caf\xe9"), "z")
        assert names(root) == names(root, "needle") == ["a", "z"]
        assert PASSED_OVER in search(root, None) and PASSED_OVER in search(root, "needle")


@pytest.mark.parametrize(
    ("closed", "mode", "regex", "found"),
    [
        ("m", 0, "e", ["", "a", "z"]),
        ("m", 0, None, ["", "a", "z"]),
        ("m", 0o444, "e", ["", "a", "z"]),
        ("m", 0o444, None, ["", "a", "z"]),
        ("m/file", 0, "e", ["", "a", "z"]),
        ("m/file", 0, None, ["a", "m/file", "z"]),
    ],
)
def test_what_cannot_be_opened_is_reported_and_does_not_end_the_search(root, pytestconfig, closed, mode, regex, found):
    plant(root, "a", "m/file", "z")
    rows = f"search(pathlib.Path(sys.argv[1]), {regex!r})"
    script = f"import sys, pathlib; from {__name__} import search; print(sorted({{row[0] for row in {rows}}}))"
    (root / closed).chmod(mode)
    try:
        shown = subprocess.check_output([*HUMBLE, sys.executable, "-c", script, root], cwd=pytestconfig.rootpath)
    finally:
        (root / closed).chmod(0o700)
    assert shown.decode() == f"{found}\n"


def test_a_large_tree_gives_every_row_once_and_in_one_order(root):
    files = [f"{number % 7}/{number}\n.txt" for number in range(2000)]
    plant(root, *files, content=("hay\n" + "é" * 200 + "needle\n").encode())

    async def in_order(regex):
        return [row async for row in search_rows(Query(root, "", regex, ()))]

    listed = [name for name, _, _ in asyncio.run(in_order(None))]
    assert sorted(listed) == sorted(files)
    assert asyncio.run(in_order("needle")) == [(name, 2, "é" * 200 + "needle") for name in listed]


def test_leaving_early_ends_every_process_of_the_search(root):
    plant(root, *map(str, range(2000)), content=(b"needle" * 100 + b"\n") * 5)

    def ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    async def leave():
        async with aclosing(search_rows(Query(root, "", "needle", ()))) as rows:
            for _ in range(2000):  # Past the first batch.
                await anext(rows)
            started = set(psutil.Process().children(recursive=True)) - others
        assert len(started) > 1 or os.process_cpu_count() == 1
        await until(lambda: all(map(ended, started)))

    others = set(psutil.Process().children(recursive=True))
    asyncio.run(leave())


def test_a_fifo_keeps_what_was_written_to_it(root):
    os.mkfifo(root / "pipe")
    with open(os.open(root / "pipe", os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        pipe.write(b"needle\n")
        assert search(root, "needle") == search(root) == []
        assert pipe.read(100) == b"needle\n"


def test_cancelling_ends_the_worker(root):
    plant(root, "a")
    os.mkfifo(root / ".gitignore")  # Opening it waits for ever.

    def workers():
        return set(psutil.Process().children()) - others

    async def interrupt():
        task = asyncio.create_task(collect(Query(root, "", "needle", ())))
        while not (workers() or task.done()):
            await asyncio.sleep(0.01)
        task.cancel()
        await task

    others = set(psutil.Process().children())
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt())
    assert not workers()


def test_nothing_in_the_workspace_is_run(root, monkeypatch):
    plant(root, "rignore.py", content=b"raise SystemExit('planted')\n")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert names(root, "planted", "?ignore.py") == ["rignore.py"]
