"""On seeded random input, each shortcut of the search gives what the plain way gives."""

import os
import re
from random import Random

import pytest
from wcmatch import glob

from ethos.decoding import decode, legible
from ethos.tools import search_worker
from ethos.tools.search_rows import glob_regexes
from ethos.tools.search_worker import Regex, matching_lines

ATOMS = r"""a b é . \s \S \w \W \r \n [^a] \x{fffd} \x{feff} ^ $ ^ $ \A \z \b \B \< \> \b{start-half} \b{end-half}
* + ? | (?i) (?s) (?-m) (?-R) (?i-m) (?-m:^) (?-m:$) (?-R:$) (?-R:.) (a|$) (^|b) (?x)(\t?-m)""".replace(r"\t", "\t")
PIECES = ["a", "a", "b", "A", "é", " ", "\n", "\n", "\n", "\r\n", "\r\n", "\r", "\ufeff", "\u2028"]
GLOB_PARTS = ["a", "b", ".", "*", "*", "**", "**/", "/", "/", "?", "{a,b}", "{a,}", "{", ",", "}", "[", "]", "!", "\\"]


def some_regex(random):
    while True:
        source = "".join(random.choices(re.split("[ \n]", ATOMS), k=random.randint(1, 4)))
        try:
            return source, Regex(source)
        except ValueError:
            continue


def some_content(random):
    text = "".join(random.choices(PIECES, k=random.choice([0, 1, 3, 6, 12, 40])))
    content = text.encode(random.choice(["utf-8"] * 6 + ["utf-8-sig", "utf-16"]))
    at = random.randint(0, len(content))
    return content[:at] + random.choice([b""] * 12 + [b"\xe9", b"\0"]) + content[at:]


def line_by_line(content, regex):
    if not (text := legible(decode(content))) or "\0" in text:
        return []
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return [(number, line.rstrip("\r")) for number, line in enumerate(lines, 1) if regex.matches(line)]


@pytest.mark.parametrize(("block", "whole"), [(1 << 16, 1 << 22), (4, 1 << 22), (4, 8)])
def test_a_file_gives_the_rows_that_its_lines_give_one_by_one(tmp_path, monkeypatch, block, whole):
    monkeypatch.setattr(search_worker, "BLOCK", block)
    monkeypatch.setattr(search_worker, "WHOLE_BYTES", whole)
    random = Random(block + whole)
    files = {tmp_path / str(number): some_content(random) for number in range(60)}
    files[tmp_path / "only a mark"] = "".encode("utf-8-sig")
    for file, content in files.items():
        file.write_bytes(content)
    for _ in range(400):
        source, regex = some_regex(random)
        for file, content in files.items():
            assert matching_lines(str(file), len(content), regex) == line_by_line(content, regex), (source, content)


@pytest.mark.parametrize("size", [0, 3, 1000])
def test_a_file_is_read_to_its_end_whatever_size_it_had(tmp_path, size):
    (tmp_path / "file").write_text("hay\nneedle\n")
    assert matching_lines(str(tmp_path / "file"), size, Regex("needle")) == [(2, "needle")]


def test_the_two_tests_of_a_glob_pass_the_paths_that_it_matches():
    random = Random(1)
    names = ["a", "b", "ab", ".a", "a.b", "b,a", "{a", "]", "!", "a\n", "\nb"]
    paths = {"/".join(random.choices(names, k=random.randint(1, 3))) for _ in range(200)}
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.MATCHBASE | glob.CASE
    for _ in range(1500):
        source = "".join(random.choices(GLOB_PARTS, k=random.randint(1, 5)))
        name, whole = (re.compile(regex or "(?s).*").fullmatch for regex in glob_regexes(source))
        passed = {path for path in paths if name(os.path.basename(path)) and whole(path)}
        assert passed == set(filter(glob.compile(source, flags=flags).match, paths)), source
