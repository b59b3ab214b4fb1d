"""The code that a grant belongs to."""

import asyncio
import hashlib
from pathlib import Path

from panelhost.catalog.entries import PanelApp, ServiceApp
from panelhost.catalog.files import digest


class Digests:
    """Files are read once, off the event loop, and again only after the watcher reports a change."""

    def __init__(self) -> None:
        self._known: dict[Path, asyncio.Task[str]] = {}

    async def of_app(self, app: PanelApp | None) -> str:
        """A view's page comes from its service, whose settings stand for it."""
        return await self._of_path(app.path, False) if app and app.kind != "view" else ""

    async def of_service(self, service: ServiceApp | None) -> str:
        if service is None or service.launch is None:
            return ""
        package = await self._of_path(service.package.folder, True) if service.package else ""
        return hashlib.sha256(ascii((service.launch.describe(), package)).encode()).hexdigest()

    def forget(self, path: Path) -> None:
        self._known.pop(path, None)

    async def _of_path(self, path: Path, include_hidden: bool) -> str:
        if path not in self._known:
            self._known[path] = asyncio.create_task(asyncio.to_thread(digest, path, include_hidden=include_hidden))
        return await asyncio.shield(self._known[path])
