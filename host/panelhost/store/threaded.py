import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from panelhost.errors import HostError
from panelhost.store.database import open_database

Result = TypeVar("Result")


class ThreadedDatabase:
    """A database with a thread of its own, opened at first use. Work runs in the order in which it was handed over."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self._path = path
        self._migrations = migrations
        self._thread = ThreadPoolExecutor(1, path.name)
        self._connection: sqlite3.Connection | None = None

    def run(self, work: Callable[[sqlite3.Connection], Result], is_synced: bool = True) -> asyncio.Future[Result]:
        """Do `work` as one transaction. It goes ahead even if whoever waits for it is cancelled.

        A write that is not synced outlasts a killed process at once, and a power cut after the next synced one.
        """
        return asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work, is_synced))

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._disconnect)

    def _transact(self, work: Callable[[sqlite3.Connection], Result], is_synced: bool) -> Result:
        try:
            if self._connection is None:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._connection = open_database(self._path, self._migrations)
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if is_synced else 'NORMAL'}")
            with self._connection:
                return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            raise HostError("STORAGE_FAILED", f"{self._path.name} could not be read or written: {error}.") from None

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
