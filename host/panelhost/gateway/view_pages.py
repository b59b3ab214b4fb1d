"""Fetching a view's page from its server, and keeping it where the frame is served from."""

import base64
from pathlib import Path

from panelhost.catalog.origins import origin_of
from panelhost.limits import MEGABYTE
from panelhost.services.connection import OWNER, Connection, ServiceFailure
from panelhost.services.listings import part
from panelhost.services.private import read_record, write_file, write_record
from panelhost.services.service import DEFAULT_TIMEOUT_SECONDS
from panelhost.wire import JsonObject

PAGE_BYTES = 16 * MEGABYTE
MAX_DOMAINS = 50
DOMAIN_KINDS = ("connectDomains", "resourceDomains", "frameDomains", "baseUriDomains")


async def fetch_page(connection: Connection, uri: str) -> tuple[bytes, JsonObject]:
    """The page, and its `_meta.ui`. Raises ServiceFailure."""
    contents = await _ask(connection, "resources/read", {"uri": uri}, "contents")
    item = next((item for item in contents if str(item.get("mimeType")).startswith("text/html")), None)
    if item is None:
        raise ServiceFailure(f"{uri} is not of the type text/html;profile=mcp-app")
    try:
        text = item.get("text")
        page = text.encode(errors="replace") if isinstance(text, str) else base64.b64decode(item["blob"])
    except (KeyError, TypeError, ValueError):
        raise ServiceFailure(f"{uri} has neither text nor a base64 blob") from None
    if len(page) > PAGE_BYTES:
        raise ServiceFailure(f"{uri} is larger than {PAGE_BYTES // MEGABYTE} MB")
    wishes = part(item, "_meta", "ui") or await _listed_wishes(connection, uri)
    if len(declared_origins(wishes)) > MAX_DOMAINS:
        raise ServiceFailure(f"{uri} declares more than {MAX_DOMAINS} domains")
    return page, wishes


def keep_page(path: Path, page: bytes, wishes: JsonObject) -> None:
    if kept_wishes(path) != wishes or path.read_bytes() != page:
        write_file(path, page)
        write_record(path.with_suffix(".json"), wishes)


def kept_wishes(path: Path) -> JsonObject | None:
    """None if the page has not been fetched yet."""
    return read_record(path.with_suffix(".json")) if path.exists() else None


def declared_origins(wishes: JsonObject) -> list[str]:
    """They end up in a header, so whatever is no plain origin is dropped."""
    lists = (part(wishes, "csp").get(kind) for kind in DOMAIN_KINDS)
    domains = (str(domain) for listed in lists if isinstance(listed, list) for domain in listed)
    return sorted(set(filter(None, (origin_of(name if "://" in name else f"https://{name}") for name in domains))))


async def _listed_wishes(connection: Connection, uri: str) -> JsonObject:
    try:
        listed = await _ask(connection, "resources/list", {}, "resources")
    except ServiceFailure:  # a view need not be listed
        return {}
    return next((part(item, "_meta", "ui") for item in listed if item.get("uri") == uri), {})


async def _ask(connection: Connection, method: str, params: JsonObject, key: str) -> list[JsonObject]:
    listed = (await connection.request(method, params, DEFAULT_TIMEOUT_SECONDS, None, OWNER)).get(key)
    return [part(item) for item in listed] if isinstance(listed, list) else []
