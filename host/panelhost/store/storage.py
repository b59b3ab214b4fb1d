"""Each app's stored values. Keys and values are kept as JSON, which holds any string that JavaScript can make."""

from collections.abc import Iterable
from dataclasses import dataclass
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
WHERE_KEY = "WHERE app_id = ? AND area = ? AND key = ?"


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
        row = self._database.execute(f"SELECT value FROM items {WHERE_KEY}", (app_id, area, key)).fetchone()
        return bytes(row[0]) if row else None

    def keys(self, app_id: str, area: Area) -> list[bytes]:
        rows = self._database.execute(
            "SELECT key FROM items WHERE app_id = ? AND area = ? ORDER BY key", (app_id, area)
        )
        return [key for (key,) in rows]

    def as_json(self, app_id: str, area: Area) -> bytes:
        """A list of [key, value] pairs."""
        rows = self._database.execute("SELECT key, value FROM items WHERE app_id = ? AND area = ?", (app_id, area))
        return b"[%b]" % b",".join(b"[%b,%b]" % row for row in rows)

    def sizes(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT app_id, sum(size) FROM sizes WHERE size > 0 GROUP BY app_id"))

    def write_each(self, writes: Iterable[tuple[str, Area, list[Item]]]) -> list[HostError | None]:
        """Many writes in one commit. One that would pass its quota is left out, and gets its error."""
        outcomes: list[HostError | None] = []
        with self._database:
            for app_id, area, items in writes:
                try:
                    self._write(app_id, area, items)
                    outcomes.append(None)
                except HostError as error:
                    outcomes.append(error)
        return outcomes

    def replace_all(self, app_id: str, areas: dict[Area, list[Item]]) -> None:
        with self._database:
            self._database.execute("DELETE FROM items WHERE app_id = ?", (app_id,))
            self._database.execute("DELETE FROM sizes WHERE app_id = ?", (app_id,))
            for area, items in areas.items():
                self._write(app_id, area, items)

    def close(self) -> None:
        self._database.close()

    def _write(self, app_id: str, area: Area, items: list[Item]) -> None:
        execute = self._database.execute
        items = list({item.key: item for item in items}.values())
        (size,) = execute("SELECT size FROM sizes WHERE app_id = ? AND area = ?", (app_id, area)).fetchone() or (0,)
        for item in items:
            (old_size,) = execute(f"SELECT size FROM items {WHERE_KEY}", (app_id, area, item.key)).fetchone() or (0,)
            size += item.size - old_size
        if size > QUOTAS[area]:
            raise HostError("QUOTA_EXCEEDED", f"An app's {area} holds at most {QUOTAS[area] // MEGABYTE} MB.")
        for item in items:
            if item.value is None:
                execute(f"DELETE FROM items {WHERE_KEY}", (app_id, area, item.key))
            else:
                execute("REPLACE INTO items VALUES (?, ?, ?, ?, ?)", (app_id, area, item.key, item.size, item.value))
        execute("REPLACE INTO sizes VALUES (?, ?, ?)", (app_id, area, size))
