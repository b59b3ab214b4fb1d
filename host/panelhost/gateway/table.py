"""The method table, and the one place that decides what a caller may do."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from panelhost.errors import HostError
from panelhost.gateway.call import Call
from panelhost.services.connection import OWNER

Callers = Literal["owner", "apps", "both"]
Handler = Callable[[Call], Awaitable[Any]]
AnyHandler = TypeVar("AnyHandler", bound=Handler)


@dataclass(frozen=True, slots=True)
class Row:
    handler: Handler
    callers: Callers
    needs: str | Callable[[Call], str] | None
    streams: bool


METHODS: dict[str, Row] = {}


def method(
    name: str, *, callers: Callers, needs: str | Callable[[Call], str] | None = None, streams: bool = False
) -> Callable[[AnyHandler], AnyHandler]:
    """Add a row. `needs` names the permission that an app must hold; a stream stays open until it is cancelled."""

    def add(handler: AnyHandler) -> AnyHandler:
        assert name not in METHODS, name
        METHODS[name] = Row(handler, callers, needs, streams)
        return handler

    return add


def load_methods() -> dict[str, Row]:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("methods"))]):
        importlib.import_module(f"panelhost.gateway.methods.{module.name}")
    return METHODS


async def dispatch(call: Call) -> Any:
    row = METHODS.get(call.method)
    is_owner = call.caller == OWNER
    if row is None or row.callers == ("apps" if is_owner else "owner"):
        raise HostError("METHOD_NOT_FOUND", f"There is no method {call.method[:100]} for this caller.")
    if row.streams and not call.can_stream:
        raise HostError("SOCKET_REQUIRED", f"{call.method} needs the WebSocket.")
    if not is_owner:
        call.host.catalog.panel(call.caller)
        if row.needs:
            call.permission = row.needs if isinstance(row.needs, str) else row.needs(call)
            if (call.caller, call.permission) not in call.host.consent.confirmed:
                await call.require(call.permission)
    return await row.handler(call)
