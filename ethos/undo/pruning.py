"""Keeping the store within its age and its size. The oldest goes first."""

import marshal
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from ethos.undo.baseline import Row
from ethos.undo.store import Store
from ethos.undo.versions import digest_of

KEEP_DAYS = 14
STORE_BYTES = 10 * 1024**3
DAY = 24 * 3600


def is_due(store: Store) -> bool:
    """Once a day, and sooner after much was stored."""
    if not (mark := store.folder / "pruned").exists():
        mark.touch(0o600)
    return store.added > STORE_BYTES // 10 or mark.stat().st_mtime < time.time() - DAY


def prune(store: Store, undone: Path) -> None:
    """Only while no call is running, as one may need any version."""
    db, now = store.db, int(time.time())
    oldest = now - KEEP_DAYS * DAY
    (store.folder / "pruned").touch()
    store.added = 0

    # What a workspace holds now counts as used whenever the workspace was.
    roots = dict(db.execute("select path, used from roots where used >= ?", [oldest]))
    used, sizes = dict[str, int](), dict[str, int]()
    for digest, size, last in db.execute("select digest, size, used from contents"):
        used[digest], sizes[digest] = last, size
    needs, held = dict[bytes, set[str]](), set[str]()
    for path, entries in db.execute("select path, entries from folders"):
        row: Row = marshal.loads(entries)
        needs[path] = {digest for _, version, _ in row.values() if (digest := digest_of(version)).isalnum()}
        last = max((last for root, last in roots.items() if (path + b"/").startswith(root + b"/")), default=0)
        used |= {digest: last for digest in needs[path] if used.get(digest, last) < last}
        held |= needs[path] if last else set()

    kept, total = set(), 0
    for digest in sorted(used, key=lambda digest: (used[digest], digest in held), reverse=True):
        if (total := total + sizes[digest]) > STORE_BYTES or used[digest] < oldest:
            break
        kept.add(digest)
    db.executemany("update contents set used = ? where digest = ?", ((used[digest], digest) for digest in kept & held))
    db.executemany("delete from contents where digest = ?", ([digest] for digest in used.keys() - kept))

    # A pack that no workspace has any more is kept for past turns, and nothing is left to it from here on.
    packs = {digest for [digest] in db.execute("select digest from packs")}
    db.executemany("delete from packs where digest = ?", ([digest] for digest in packs - kept))
    lent = packs and packs <= kept & held
    for path, digests in needs.items():
        if not digests <= held or any(digest in used or not lent for digest in digests - kept):
            db.execute("delete from folders where path = ?", [path])
    db.execute("delete from roots where used < ?", [oldest])
    db.execute("delete from commits where time < ?", [now - 365 * DAY])
    db.execute("delete from changes where time < ?", [oldest])
    db.execute(f"pragma user_version = {db.execute('pragma user_version').fetchone()[0] + 1}")
    db.execute("pragma incremental_vacuum").fetchall()

    for file in (store.folder / "large").iterdir():
        if file.name not in kept:
            file.unlink()
    format_1 = [mark.parent for mark in store.folder.glob("*/tidied")]
    for path in (*format_1, *store.folder.glob("packs-*"), *store.folder.glob("alive/*"), *undone.glob("*")):
        with suppress(OSError):
            if os.lstat(path / "tidied" if path in format_1 else path).st_mtime < oldest:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
