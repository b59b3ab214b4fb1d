import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, cast

from panelhost.catalog.entries import PanelApp
from panelhost.errors import HostError
from panelhost.gateway.host import Host
from panelhost.wire import JsonObject

Value = TypeVar("Value")

KIND_NAMES = {str: "a string", bool: "true or false", dict: "an object", list: "a list", int: "a whole number"}


@dataclass(slots=True, eq=False)
class Call:
    """One request. `caller` is an app's id or OWNER, and comes from the connection, never from the request."""

    host: Host
    caller: str
    id: int | str | None
    method: str
    params: JsonObject
    notify: Callable[["Call", str, Any], None]
    can_stream: bool
    permission: str | None = None
    is_streaming: bool = False

    @property
    def app(self) -> PanelApp:
        return self.host.catalog.panel(self.caller)

    def get(self, name: str, kind: type[Value], default: Value | None = None) -> Value:
        """A parameter of the given type. Without a default, it is required."""
        value = self.params.get(name)
        if value is None and default is not None:
            return default
        if type(value) is kind or (kind is float and type(value) is int):
            return cast(Value, value)
        raise HostError("INVALID_PARAMS", f"{self.method}: {name} must be {KIND_NAMES.get(kind, 'a number')}.")

    def texts(self, name: str) -> list[str]:
        values = self.get(name, list, [])
        if not all(isinstance(value, str) for value in values):
            raise HostError("INVALID_PARAMS", f"{self.method}: {name} must be a list of strings.")
        return values

    async def require(self, permission: str) -> None:
        decision = await self.host.consent.require(self.caller, permission, self.params.get("input"))
        if decision != "granted":
            self.notify(self, "decision", decision)

    def emit(self, value: Any) -> None:
        """Send the caller an event that belongs to this call. It never waits; a caller too far behind is cut off."""
        self.notify(self, "event", value)

    async def stay_open(self) -> NoReturn:
        """For a stream: say that it has begun, and wait until the caller leaves."""
        self.is_streaming = True
        self.notify(self, "opened", None)
        await asyncio.Event().wait()
        raise AssertionError
