"""Keeps a catalog current as files change."""

import asyncio
import logging
import threading
from collections.abc import Iterable
from pathlib import Path

from watchfiles._rust_notify import RustNotify

from panelhost.catalog.catalog import Catalog
from panelhost.catalog.sources import FOLDERS, MCP_CONFIG, list_sources

logger = logging.getLogger(__name__)

QUIET_MS = 50
LONGEST_WAIT_MS = 150
POLL_MS = 1000


class Watcher:
    """The workspace itself may be a whole home folder, so only its app folders are watched in depth.

    A watch is in place before its folder is read, so no change falls between the two. `watchfiles.awatch` cannot
    say when that is, hence the class beneath it.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.is_loaded = asyncio.Event()
        self._catalog = catalog
        self._workspace = catalog.workspace
        self._changed: asyncio.Queue[set[Path]] = asyncio.Queue()
        self._roots: dict[Path, Path] = {}  # a real folder, and the path by which the workspace knows it
        self._watches: list[_Watch] = []

    async def run(self) -> None:
        top = await asyncio.to_thread(_Watch, [self._workspace], False, self._changed, asyncio.get_running_loop())
        try:
            await self._watch_roots()
            await self._catalog.reload()
            self.is_loaded.set()
            while True:
                paths = await self._changed.get()
                while not self._changed.empty():
                    paths |= self._changed.get_nowait()
                try:
                    await self._handle(paths)
                except Exception:
                    logger.exception("A change to the workspace could not be applied")
        finally:
            for watch in (top, *self._watches):
                watch.stop()

    async def _handle(self, paths: set[Path]) -> None:
        touched: dict[Path, set[Path]] = {}
        has_folder_changed = False
        for path in self._as_known(paths):
            match path.relative_to(self._workspace).parts:
                case (name,) if name == MCP_CONFIG:
                    touched[path] = {path}
                case (name,) if name in FOLDERS:
                    has_folder_changed = True
                case (name, child, *_) if name in FOLDERS and not child.startswith("."):
                    touched.setdefault(self._workspace / name / child, set()).add(path)
        has_new_link = any(source.is_symlink() and source.resolve() not in self._roots for source in touched)
        if has_folder_changed or has_new_link:
            await self._watch_roots()
        if has_folder_changed:  # it may have been swapped whole, so every app in it counts as touched
            sources = {*self._catalog.sources, *await asyncio.to_thread(list_sources, self._workspace)}
            touched |= {source: {source} for source in sources if source.parent in paths}
        if touched:
            await self._catalog.reload(touched)

    def _as_known(self, paths: Iterable[Path]) -> set[Path]:
        links = {real: known for real, known in self._roots.items() if real != known}
        found = set()
        for path in paths:
            found |= {known / path.relative_to(real) for real, known in links.items() if path.is_relative_to(real)}
            if path.is_relative_to(self._workspace):
                found.add(path)
        return found

    async def _watch_roots(self) -> None:
        self._roots = await asyncio.to_thread(self._find_roots)
        old, self._watches = self._watches, []
        if self._roots:
            loop = asyncio.get_running_loop()
            self._watches = [await asyncio.to_thread(_Watch, list(self._roots), True, self._changed, loop)]
        for watch in old:
            watch.stop()

    def _find_roots(self) -> dict[Path, Path]:
        links = filter(Path.is_symlink, list_sources(self._workspace))
        return {
            path.resolve(): path for path in (*(self._workspace / name for name in FOLDERS), *links) if path.exists()
        }


class _Watch:
    def __init__(
        self, paths: list[Path], is_deep: bool, changed: asyncio.Queue[set[Path]], loop: asyncio.AbstractEventLoop
    ) -> None:
        names = [str(path) for path in paths if path.exists()]
        try:
            notify = RustNotify(names, False, False, POLL_MS, is_deep, True)
        except (OSError, RuntimeError) as error:
            logger.warning("File events are unavailable (%s), so changes are looked for once a second.", error)
            notify = RustNotify([name for name in names if Path(name).exists()], False, True, POLL_MS, is_deep, True)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(notify, changed, loop), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _run(self, notify: RustNotify, changed: asyncio.Queue[set[Path]], loop: asyncio.AbstractEventLoop) -> None:
        with notify:
            while not self._stopped.is_set():
                try:
                    events = notify.watch(LONGEST_WAIT_MS, QUIET_MS, 0, self._stopped)
                except (OSError, RuntimeError) as error:
                    logger.warning("A file change was missed: %s", error)
                    self._stopped.wait(1)
                    continue
                if isinstance(events, set):
                    loop.call_soon_threadsafe(changed.put_nowait, {Path(path) for _, path in events})
