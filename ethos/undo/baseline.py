"""What each folder held when any Ethos process last looked at it. It is in the store, and cached here."""

import marshal
import os
import sqlite3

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

    def replace(self, rows: dict[str, Row]) -> list[Difference]:
        differences: list[Difference] = []
        for folder, row in rows.items():
            if row == (old := self[folder]):
                continue
            self._rows[folder], stored = row, (os.fsencode(folder), marshal.dumps(row, 4))
            self._serial = self._db.execute("insert or replace into folders values (null, ?, ?)", stored).lastrowid or 0
            differences += [(f"{folder}/{name}", "", entry[1]) for name, entry in row.items() if name not in old]
            for name, (_, before, _) in old.items():
                if before != (after := row[name][1] if name in row else ""):
                    differences.append((f"{folder}/{name}", before, after))
                    if is_folder(before) and not is_folder(after):
                        differences += self.replace({f"{folder}/{name}": {}})
        return differences
