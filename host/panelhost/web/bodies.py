from starlette.requests import Request
from starlette.responses import Response

from panelhost.errors import HostError
from panelhost.gateway.session import error_reply
from panelhost.limits import MEGABYTE


async def read_body(request: Request, max_bytes: int) -> bytes:
    chunks, size = [], 0
    too_large = HostError("LIMIT_EXCEEDED", f"The request is larger than {max_bytes // MEGABYTE} MB.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    async for chunk in request.stream():
        if (size := size + len(chunk)) > max_bytes:
            raise too_large
        chunks.append(chunk)
    return b"".join(chunks)


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, {"cache-control": "no-store"}, "application/json")


def error_response(error: Exception, status: int = 400) -> Response:
    """In the gateway's shape, so that the shell reads every error one way."""
    return json_response(error_reply(None, error), status)


def not_signed_in() -> Response:
    return error_response(HostError("UNAUTHORIZED", "Sign in with the link from `panelhost open`."), 401)
