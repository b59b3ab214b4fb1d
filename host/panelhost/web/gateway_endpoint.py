"""The gateway's one endpoint: JSON-RPC 2.0 by WebSocket or by POST. `?app=ID` calls as that app."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache

from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from panelhost import wire
from panelhost.errors import HostError
from panelhost.gateway.host import Host
from panelhost.gateway.session import Session
from panelhost.limits import MESSAGE_BYTES
from panelhost.services.connection import OWNER
from panelhost.web.access import host_of, is_owner
from panelhost.web.bodies import error_response, json_response, not_signed_in, read_body

PATH = "/-/gateway"
REMEMBERED_REQUESTS = 50_000
SLOW_SECONDS = 0.25
UNBUFFERED = {"cache-control": "no-store", "x-accel-buffering": "no"}


class SeenRequests:
    """A browser sends a POST again when a kept-alive socket drops. Its id starts with the epoch it was meant for."""

    def __init__(self, host: Host) -> None:
        self._prefix = f"{host.epoch}.".encode()
        self._recent: set[bytes] = set()
        self._older: set[bytes] = set()

    def admit(self, request_id: bytes) -> bool:
        if not request_id.startswith(self._prefix) or request_id in self._recent or request_id in self._older:
            return False
        if len(self._recent) >= REMEMBERED_REQUESTS:
            self._older, self._recent = self._recent, set()
        self._recent.add(request_id)
        return True


async def over_socket(socket: WebSocket) -> None:
    caller = _caller(socket)
    if caller is None:
        await socket.close(1008)
        return
    host = host_of(socket)
    await socket.accept("panelhost")
    await host.is_loaded.wait()
    session = Session(host, caller, can_stream=True)

    async def write() -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await socket.send({"type": "websocket.send", "text": (await session.next_batch()).decode()})

    writer = asyncio.create_task(write())
    try:
        with host.events.listening(session.hear):
            while (message := await socket.receive())["type"] == "websocket.receive" and not session.is_hopeless:
                await session.receive(message.get("text") or message.get("bytes") or "")
    finally:
        writer.cancel()
        session.close()


async def epoch(request: Request) -> Response:
    return json_response(wire.dumps({"epoch": host_of(request).epoch})) if _caller(request) else not_signed_in()


async def over_http(scope: Scope, receive: Receive, send: Send) -> None:
    response = await _answer(Request(scope, receive))
    await response(scope, receive, send)


async def _answer(request: Request) -> Response:
    host, caller = host_of(request), _caller(request)
    if caller is None:
        return not_signed_in()
    request_id = request.scope["header_values"].get(b"panelhost-request")
    if request_id is not None and not host.part(SeenRequests).admit(request_id):
        return error_response(HostError("NETWORK_ERROR", "The connection dropped; the call may have run."), 409)
    try:
        body = await read_body(request, MESSAGE_BYTES)
    except HostError as error:
        return error_response(error, 413)
    except ClientDisconnect:
        return Response(status_code=400)
    await host.is_loaded.wait()
    session = Session(host, caller, can_stream=False)
    await session.receive(body)
    if request_id is not None:
        return StreamingResponse(_receipt_then_replies(session), headers=UNBUFFERED, media_type="application/json")
    # Watching for a disconnection costs a task, which only a slow call is worth.
    timer = asyncio.get_running_loop().call_later(SLOW_SECONDS, lambda: host.spawn(_close_on_leaving(request, session)))
    replies = await session.all_replies()
    timer.cancel()
    if not replies:
        return Response(status_code=204)
    return Response(b"[%b]" % b",".join(replies) if session.was_batch else replies[0], media_type="application/json")


async def _receipt_then_replies(session: Session) -> AsyncIterator[bytes]:
    """The first byte tells the shell that its next batch cannot overtake this one."""
    try:
        yield b"["
        yield b",".join(await session.all_replies()) + b"]"
    finally:
        session.close()


async def _close_on_leaving(request: Request, session: Session) -> None:
    await request.receive()
    session.close()


def _caller(connection: HTTPConnection) -> str | None:
    return _caller_named_in(connection.scope["query_string"]) if is_owner(connection) else None


@lru_cache(1024)
def _caller_named_in(query: bytes) -> str | None:
    app_id = QueryParams(query).get("app", OWNER)
    return None if query and app_id == OWNER else app_id


routes = [WebSocketRoute(PATH, over_socket), Route(PATH, epoch)]
