import sqlite3
from collections.abc import Sequence
from pathlib import Path

from panelhost.errors import HostError


def open_database(path: Path | str, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a database and bring it up to date. Its format version is the number of migrations applied.

    Write inside `with connection:`; a commit is on disk when the block ends.
    """
    try:
        connection = sqlite3.connect(path, check_same_thread=False, isolation_level="IMMEDIATE")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            connection.close()
            raise HostError(
                "DATA_TOO_NEW",
                f"{path} was written by a newer panelhost (format {version}; this one reads up to {len(migrations)}). "
                "Upgrade panelhost to open it.",
            )
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        for number, script in enumerate(migrations[version:], version + 1):
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    except sqlite3.Error as error:
        raise HostError("STORAGE_FAILED", f"{path} cannot be opened: {error}.") from None
    return connection
