from dataclasses import dataclass
from pathlib import Path

from panelhost.store.database import open_database

MIGRATIONS = [
    """CREATE TABLE apps (
        app_id TEXT PRIMARY KEY, is_favourite INTEGER NOT NULL, opened_at REAL NOT NULL
    ) WITHOUT ROWID"""
]


@dataclass(frozen=True)
class Preference:
    is_favourite: bool = False
    opened_at: float = 0.0


class PreferenceStore:
    def __init__(self, folder: Path) -> None:
        self._database = open_database(folder / "preferences.db", MIGRATIONS)

    def all(self) -> dict[str, Preference]:
        rows = self._database.execute("SELECT * FROM apps")
        return {app_id: Preference(bool(is_favourite), opened_at) for app_id, is_favourite, opened_at in rows}

    def put(self, app_id: str, preference: Preference) -> None:
        with self._database:
            row = (app_id, preference.is_favourite, preference.opened_at)
            self._database.execute("REPLACE INTO apps VALUES (?, ?, ?)", row)

    def close(self) -> None:
        self._database.close()
