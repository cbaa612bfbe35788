"""Globs made from a pattern never match a path that the pattern refuses."""

import random
import re

import pytest
from wcmatch import glob

from ethos.importer.globs import from_regex, from_wildcards


def matches(path, globs):
    return glob.globmatch(path, globs, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.CASE)


@pytest.mark.parametrize(
    ("pattern", "globs"),
    [
        (r"\.md$", ["**/*.md"]),
        (r".*\.(mdx?|ya?ml)$", ["**/*.md", "**/*.mdx", "**/*.yml", "**/*.yaml"]),
        (r"^(?:src|lib)/.*\.[ch]$", ["src/**/*.c", "src/**/*.h", "lib/**/*.c", "lib/**/*.h"]),
        (r"^docs/|^README\.md$", ["docs/**", "README.md"]),
        (r"^plans/[^/]*\.md$", ["plans/*.md"]),
        (r"(^|/)Makefile$", ["Makefile", "*/**/Makefile"]),
    ],
)
def test_common_patterns(pattern, globs):
    assert list(from_regex(pattern)) == globs


@pytest.mark.parametrize(
    "pattern",
    ["^(?!a).*", r"\d+", "a{2}", "(a", "a)", "a+", "[^a]", r"^\.\./.*", "^/etc/", "(a|b)" * 9, "(" * 999, "a" * 2000],
)
def test_patterns_that_no_glob_expresses(pattern):
    assert from_regex(pattern) is None


def test_a_wildcard_crosses_folders():
    assert from_wildcards("*.md") == ("**/*.md",)


def test_globs_are_never_wider_than_their_pattern():
    chance = random.Random(6)
    pieces = ["a", "b", "/", r"\.", ".", ".*", ".+", "[^/]*", "[^/]+", "[ab]", "(a|b/)", "?", "|", "^", "$", "(.*/)?"]
    names = ["a", "b", "ab", "a.b", ".a", "ba."]
    paths = {"/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(60)}
    hits = 0
    for _ in range(500):
        pattern = "".join(chance.choices(pieces, k=chance.randint(1, 5)))
        if (globs := from_regex(pattern)) and not re.search(r"[$^?]\?", pattern):
            allowed = [path for path in paths if matches(path, globs)]
            assert [path for path in allowed if not re.search(pattern, path)] == [], (pattern, globs)
            hits += bool(allowed)
    assert hits > 100
