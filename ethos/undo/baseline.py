"""What each folder held when any Ethos process last looked at it. It is in the store, and cached here."""

import marshal
import os
import sqlite3
from collections.abc import Iterable, Iterator

from ethos.undo.versions import REBUILDABLE, is_folder

Entry = tuple[int, str, int]  # The stamp (0 to read it again), the version, and the size if it is a stored large file.
Row = dict[str, Entry]  # By name.
Difference = tuple[str, str, str]  # A path, and its versions before and after.


class Baseline:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows: dict[str, Row] = {}
        self._serial, self._generation = 0, -1

    def catch_up(self) -> bool:
        """Drop what other processes have changed. False if that could be anything, as after a pruning."""
        [generation] = self._db.execute("pragma user_version").fetchone()
        if whole := generation == self._generation:
            for self._serial, path in self._db.execute(  # noqa: B020
                "select serial, path from folders where serial > ? order by serial", [self._serial]
            ):
                self._rows.pop(os.fsdecode(path), None)
        else:
            self._rows, self._generation = {}, generation
            [self._serial] = self._db.execute("select coalesce(max(serial), 0) from folders").fetchone()
        return bool(whole)

    def forget(self) -> None:
        """After a rollback."""
        self._generation = -1

    def __getitem__(self, folder: str) -> Row:
        if (row := self._rows.get(folder)) is None:
            found = self._db.execute("select entries from folders where path = ?", [os.fsencode(folder)]).fetchone()
            row = self._rows[folder] = marshal.loads(found[0]) if found else {}
        return row

    def version(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        return entry[1] if (entry := self[folder].get(name)) else ""

    def covers(self, root: str, path: str) -> bool:
        """Whether a look at the root comes by the path."""
        if not path.startswith(f"{root}/"):
            return path == root
        while (path := path.rpartition("/")[0]) != root:
            if self.version(path) == REBUILDABLE:
                return False
        return True

    def replace(self, rows: dict[str, Row]) -> Iterator[Difference]:
        for folder, row in rows.items():
            yield from self._replace(folder, row)

    def _replace(self, folder: str, row: Row) -> Iterable[Difference]:
        if row == (old := self[folder]):
            return
        self._rows[folder] = row
        stored = os.fsencode(folder), marshal.dumps(row, 4)
        self._serial = self._db.execute("insert or replace into folders values (null, ?, ?)", stored).lastrowid or 0
        for name in old.keys() | row.keys():
            before, after = old[name][1] if name in old else "", row[name][1] if name in row else ""
            if before != after:
                yield f"{folder}/{name}", before, after
                if is_folder(before) and not is_folder(after):
                    yield from self._replace(f"{folder}/{name}", {})
