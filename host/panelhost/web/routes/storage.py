"""Storage where the gateway cannot serve: reads that must be synchronous, writes as a page unloads, whole exports."""

import json

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from panelhost import wire
from panelhost.errors import HostError
from panelhost.gateway.app_storage import AppStorage
from panelhost.gateway.frames import PREFIX
from panelhost.gateway.methods.storage import export_data, import_data
from panelhost.limits import MEGABYTE, MESSAGE_BYTES
from panelhost.web.access import host_of, is_owner
from panelhost.web.bodies import error_response, json_response, not_signed_in, read_body
from panelhost.web.frame_files import app_of, base_of
from panelhost.web.frame_policy import frame_headers

IMPORT_BYTES = 256 * MEGABYTE


async def local_storage(request: Request) -> Response:
    """The path alone is not enough: the ticket travels only in the frame's name."""
    host, app = host_of(request), await app_of(request)
    try:
        message = wire.loads(await read_body(request, MESSAGE_BYTES))
        if not isinstance(message, dict) or not host.keys.is_signed(str(message.get("ticket")), "storage", app.id):
            raise HostError("UNAUTHORIZED", "This page has no ticket for the app's storage.")
        storage, body = host.part(AppStorage), b"null"
        if isinstance(batch := message.get("unsaved"), dict):
            await storage.write_local(app.id, batch)
        if message.get("wantsItems"):
            revision = wire.dumps(storage.revision(app.id))
            items = await storage.store.as_json(app.id, "localStorage")
            body = b'{"revision":%b,"items":%b}' % (revision, items)
        response = json_response(body)
    except ValueError:
        response = error_response(HostError("PARSE_ERROR", "The request is not JSON."))
    except HostError as error:
        response = error_response(error)
    response.headers.update(frame_headers(request, base_of(request), []))
    return response


async def app_data(request: Request) -> Response:
    if not is_owner(request):
        return not_signed_in()
    app_id = request.query_params.get("app", "")
    try:
        storage = host_of(request).part(AppStorage)
        if request.method != "PUT":
            return json_response(await export_data(storage, app_id))
        exported = json.loads(await read_body(request, IMPORT_BYTES))
        await import_data(storage, app_id, exported if isinstance(exported, dict) else {})
    except (ValueError, RecursionError) as error:
        return error_response(HostError("PARSE_ERROR", f"The file is not JSON: {error}"))
    except HostError as error:
        return error_response(error)
    return json_response(b"null")


routes = [
    Route(PREFIX + "{token}/.storage", local_storage, methods=["POST"]),
    Route("/-/app-data", app_data, methods=["GET", "PUT"]),
]
