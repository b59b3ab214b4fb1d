"""Each app's stored values. Keys and values are kept as JSON, which holds any string that JavaScript can make."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from panelhost.errors import HostError
from panelhost.limits import MEGABYTE
from panelhost.store.database import open_database

Area = Literal["localStorage", "storage"]
QUOTAS: dict[Area, int] = {"localStorage": 10 * MEGABYTE, "storage": 64 * MEGABYTE}

MIGRATIONS = [
    """CREATE TABLE items (
        app_id TEXT NOT NULL, area TEXT NOT NULL, key BLOB NOT NULL, size INTEGER NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (app_id, area, key)
    );
    CREATE TABLE sizes (app_id TEXT NOT NULL, area TEXT NOT NULL, size INTEGER NOT NULL, PRIMARY KEY (app_id, area))"""
]
WHERE_AREA = "WHERE app_id = ? AND area = ?"
ROWS_A_STATEMENT = 500


@dataclass(frozen=True, slots=True)
class Item:
    key: bytes
    value: bytes | None  # None removes it
    size: int


class StorageStore:
    """Not for use from two threads at once."""

    def __init__(self, folder: Path) -> None:
        self._database = open_database(folder / "storage.db", MIGRATIONS)

    def get(self, app_id: str, area: Area, key: bytes) -> bytes | None:
        row = self._database.execute(
            f"SELECT value FROM items {WHERE_AREA} AND key = ?", (app_id, area, key)
        ).fetchone()
        return bytes(row[0]) if row else None

    def keys(self, app_id: str, area: Area) -> list[bytes]:
        rows = self._database.execute(f"SELECT key FROM items {WHERE_AREA} ORDER BY key", (app_id, area))
        return [key for (key,) in rows]

    def as_json(self, app_id: str, area: Area) -> bytes:
        """A list of [key, value] pairs."""
        rows = self._database.execute(f"SELECT key, value FROM items {WHERE_AREA}", (app_id, area))
        return b"[%b]" % b",".join(b"[%b,%b]" % row for row in rows)

    def sizes(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT app_id, sum(size) FROM sizes WHERE size > 0 GROUP BY app_id"))

    def write_each(self, writes: Iterable[tuple[str, Area, list[Item]]]) -> list[HostError | None]:
        """Many writes in one commit. One that would pass its quota is left out, and gets its error."""
        outcomes: list[HostError | None] = []
        with self._database:
            for (app_id, area), group in groupby(writes, lambda write: write[:2]):
                batches = [items for _, _, items in group]
                if self._try(app_id, area, [item for items in batches for item in items]) is None:
                    outcomes += [None] * len(batches)
                else:
                    outcomes += [self._try(app_id, area, items) for items in batches]
        return outcomes

    def replace_all(self, app_id: str, areas: dict[Area, list[Item]]) -> None:
        with self._database:
            self._database.execute("DELETE FROM items WHERE app_id = ?", (app_id,))
            self._database.execute("DELETE FROM sizes WHERE app_id = ?", (app_id,))
            for area, items in areas.items():
                self._write(app_id, area, items)

    def close(self) -> None:
        self._database.close()

    def _try(self, app_id: str, area: Area, items: list[Item]) -> HostError | None:
        try:
            self._write(app_id, area, items)
        except HostError as error:
            return error
        return None

    def _write(self, app_id: str, area: Area, items: list[Item]) -> None:
        """Many rows to a statement: each statement gives up the interpreter's lock, and must wait to get it back."""
        execute, scope = self._database.execute, (app_id, area)
        items = list({item.key: item for item in items}.values())
        (size,) = execute(f"SELECT size FROM sizes {WHERE_AREA}", scope).fetchone() or (0,)
        size += sum(item.size for item in items)
        for keys, marks in _chunks([(item.key,) for item in items]):
            query = f"SELECT total(size) FROM items {WHERE_AREA} AND key IN ({marks})"
            size -= int(execute(query, (*scope, *keys)).fetchone()[0])
        if size > QUOTAS[area]:
            raise HostError("QUOTA_EXCEEDED", f"An app's {area} holds at most {QUOTAS[area] // MEGABYTE} MB.")
        for keys, marks in _chunks([(item.key,) for item in items if item.value is None]):
            execute(f"DELETE FROM items {WHERE_AREA} AND key IN ({marks})", (*scope, *keys))
        for values, marks in _chunks([(*scope, item.key, item.size, item.value) for item in items if item.value]):
            execute(f"REPLACE INTO items VALUES {marks}", values)
        execute("REPLACE INTO sizes VALUES (?, ?, ?)", (*scope, size))


def _chunks(rows: Sequence[tuple[object, ...]]) -> Iterator[tuple[list[object], str]]:
    """The values of some rows, and the placeholders for them."""
    for start in range(0, len(rows), ROWS_A_STATEMENT):
        chunk = rows[start : start + ROWS_A_STATEMENT]
        yield [value for row in chunk for value in row], ",".join([f"({','.join('?' * len(chunk[0]))})"] * len(chunk))
