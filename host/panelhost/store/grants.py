from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from panelhost.store.database import open_database

MIGRATIONS = [
    """CREATE TABLE grants (
        app_id TEXT NOT NULL, permission TEXT NOT NULL, risk TEXT NOT NULL,
        app_digest TEXT NOT NULL, service_digest TEXT NOT NULL, granted_at TEXT NOT NULL, seal TEXT NOT NULL,
        PRIMARY KEY (app_id, permission)
    ) WITHOUT ROWID"""
]


@dataclass(frozen=True)
class Grant:
    app_id: str
    permission: str
    risk: str
    app_digest: str  # empty when the grant outlasts changes to the app's files
    service_digest: str
    granted_at: str
    seal: str = ""


class GrantStore:
    def __init__(self, folder: Path) -> None:
        self._database = open_database(folder / "grants.db", MIGRATIONS)

    def all(self) -> list[Grant]:
        return [Grant(*row) for row in self._database.execute("SELECT * FROM grants")]

    def put(self, grants: Iterable[Grant]) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO grants VALUES (?, ?, ?, ?, ?, ?, ?)", map(astuple, grants))

    def delete(self, app_id: str, permissions: Iterable[str]) -> None:
        with self._database:
            rows = ((app_id, permission) for permission in permissions)
            self._database.executemany("DELETE FROM grants WHERE app_id = ? AND permission = ?", rows)

    def close(self) -> None:
        self._database.close()
