"""The folders that undo leaves out, because a tool can make them again."""

import os
from contextlib import suppress

NAMES = frozenset({
    "node_modules", "__pycache__", ".tox", ".nox", ".gradle", ".next", ".nuxt", ".svelte-kit",
    ".turbo", ".parcel-cache", ".zig-cache", ".dart_tool", ".stack-work", "dist-newstyle",
})  # fmt: skip
# By the standard for cache folders (cargo's target, pytest, mypy, ruff), and of a conda environment.
_MARKS = ("CACHEDIR.TAG", "conda-meta")
_IN_A_VENV = frozenset({
    "pyvenv.cfg", "bin", "include", "lib", "lib64", "share", "etc", "man", ".gitignore", ".lock", "CACHEDIR.TAG",
})  # fmt: skip


def has_its_name(folder: str, name: str) -> bool:
    named = name in NAMES or (name == "site-packages" and "/lib/python" in folder)
    return named and "/.git/" not in folder  # A branch can have any name.


def is_marked(folder: str) -> bool:
    if os.path.lexists(f"{folder}/pyvenv.cfg"):
        with suppress(OSError):
            return _IN_A_VENV.issuperset(os.listdir(folder))  # Some people keep their code in one.
    return any(os.path.lexists(f"{folder}/{mark}") for mark in _MARKS)
