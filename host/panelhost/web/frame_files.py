"""An app's own files, under its signed path."""

import asyncio
import mimetypes
import posixpath
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route

from panelhost.catalog.entries import PanelApp
from panelhost.catalog.files import find_file, names_for, public_file
from panelhost.catalog.markup import uses_root_addresses
from panelhost.consent.permissions import CLIENT
from panelhost.diagnostics import read_text
from panelhost.errors import HostError
from panelhost.gateway.frames import PREFIX, app_id_of
from panelhost.gateway.host import Host
from panelhost.paths import shipped
from panelhost.web.access import host_of
from panelhost.web.bundle import bridge_tag
from panelhost.web.frame_policy import frame_headers
from panelhost.web.rewriting import Root, rewrite_code, rewrite_page

SMALL_FILE_BYTES = 128 * 1024
# The system's table differs by machine, and a wrong type stops a module or a stylesheet.
MEDIA_TYPES = {
    ".html": "text/html",
    ".htm": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".cjs": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".wasm": "application/wasm",
    ".webp": "image/webp",
    ".woff2": "font/woff2",
}


async def app_of(request: Request) -> PanelApp:
    """The app whose signed path a request came under."""
    host = host_of(request)
    app_id = app_id_of(host.keys, request.path_params["token"])
    if app_id is None:
        raise HTTPException(404)
    await host.is_loaded.wait()
    try:
        return host.catalog.panel(app_id)
    except HostError:
        raise HTTPException(404) from None


def base_of(request: Request) -> str:
    return f"{PREFIX}{quote(request.path_params['token'])}/"


async def serve_file(request: Request) -> Response:
    host, app, address = host_of(request), await app_of(request), request.path_params["address"]
    base, destination = base_of(request), request.headers.get("sec-fetch-dest")
    host.live_reload.note_request(app.id, names_for(app, address), is_data=destination == "empty")
    headers = frame_headers(request, base, await host.consent.origins(app.id))
    file = find_file(app, address)
    if file is None:
        host.events.publish("missingFile", appId=app.id, name=address[:300])
        return PlainTextResponse(f"This app has no file called {address}.", 404, headers)
    is_entry = address == app.entry
    media_type = "text/html" if is_entry else _media_type(posixpath.splitext(address)[1].lower() or file.suffix)
    is_small = file.stat().st_size < SMALL_FILE_BYTES
    if media_type == "text/html" and (is_entry or destination != "empty"):
        settings = {"base": base, "origin": request.scope["origin"], "entry": quote(app.entry)}
        bridge = bridge_tag(await _bridge_modules(host, app), settings)

        def content() -> bytes:
            return rewrite_page(read_text(file, errors="replace").encode(), bridge, _root(app, base))
    elif media_type in ("text/javascript", "text/css") and (root := _root(app, base)):

        def content() -> bytes:
            return rewrite_code(file.read_bytes(), root)
    elif is_small and "range" not in request.headers:
        content = file.read_bytes
    else:
        return FileResponse(file, headers=headers, media_type=media_type)
    return Response(content() if is_small else await asyncio.to_thread(content), 200, headers, media_type)


async def _bridge_modules(host: Host, app: PanelApp) -> tuple[str, ...]:
    has_client = app.client and await host.consent.holds(app.id, CLIENT)
    return _modules_in("always") + (_modules_in("with-client") if has_client else ()) + _modules_in(app.kind)


@lru_cache
def _modules_in(folder: str) -> tuple[str, ...]:
    return tuple(f"frame/{folder}/{file.name}" for file in sorted(shipped("bridge_js").glob(f"frame/{folder}/*.js")))


@lru_cache(maxsize=256)
def _media_type(suffix: str) -> str:
    return MEDIA_TYPES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0] or "application/octet-stream"


def _root(app: PanelApp, base: str) -> Root | None:
    """None unless the app's entry uses root-absolute addresses."""
    entry = app.path / app.entry
    if app.kind != "folder" or not entry.is_file() or not _is_built_for_root(entry, entry.stat().st_mtime_ns):
        return None
    folder = posixpath.dirname(app.entry)

    def has_file(name: bytes) -> bool:
        return b"." in name and bool(public_file(app.path, posixpath.join(folder, unquote(name))))

    return Root((base + quote(folder)).rstrip("/").encode(), has_file)


@lru_cache(maxsize=256)
def _is_built_for_root(entry: Path, _modified_at: int) -> bool:
    return uses_root_addresses(read_text(entry, errors="replace").encode())


routes = [Route(PREFIX + "{token}/{address:path}", serve_file, methods=["GET", "POST"])]
