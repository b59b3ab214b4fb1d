"""Storage for apps, which needs no permission, and the owner's hold on it."""

import orjson

from panelhost import wire
from panelhost.errors import HostError
from panelhost.gateway.app_storage import AppStorage, item_of, items_of
from panelhost.gateway.call import Call
from panelhost.gateway.table import method
from panelhost.store.storage import QUOTAS, Item
from panelhost.wire import JsonObject

EXPORT_FORMAT = 1


@method("storage.get", callers="apps")
async def get_value(call: Call) -> list[orjson.Fragment]:
    """A list of the value, or an empty one: a stored null is not a missing key."""
    storage = call.host.part(AppStorage)
    [value] = await storage.store.values(call.caller, "storage", [wire.dumps(call.get("key", str))])
    return [] if value is None else [orjson.Fragment(value)]


@method("storage.set", callers="apps")
async def set_value(call: Call) -> None:
    if "value" not in call.params:
        raise HostError("INVALID_PARAMS", "storage.set: value must be JSON; use storage.delete to remove a key.")
    item = item_of("storage", call.get("key", str), call.params["value"])
    await call.host.part(AppStorage).write(call.caller, "storage", [item])


@method("storage.delete", callers="apps")
async def delete_value(call: Call) -> None:
    await call.host.part(AppStorage).write(call.caller, "storage", [Item(wire.dumps(call.get("key", str)), None, 0)])


@method("storage.keys", callers="apps")
async def list_keys(call: Call) -> list[orjson.Fragment]:
    storage = call.host.part(AppStorage)
    return [orjson.Fragment(key) for key in await storage.store.keys(call.caller, "storage")]


@method("localStorage.write", callers="apps")
async def write_local(call: Call) -> str | None:
    return await call.host.part(AppStorage).write_local(call.caller, call.params)


@method("localStorage.watch", callers="apps", streams=True)
async def watch_local(call: Call) -> None:
    storage, tell = call.host.part(AppStorage), call.emit
    watchers = storage.watchers.setdefault(call.caller, {})
    watchers[tell] = call.get("page", str)
    try:
        tell({"revision": storage.revision(call.caller)})
        await call.stay_open()
    finally:
        del watchers[tell]


@method("appData.sizes", callers="owner")
async def data_sizes(call: Call) -> dict[str, int]:
    storage = call.host.part(AppStorage)
    return await storage.store.sizes()


async def export_data(storage: AppStorage, app_id: str) -> bytes:
    areas = {area: orjson.Fragment(await storage.store.as_json(app_id, area)) for area in QUOTAS}
    return wire.dumps({"panelhostAppData": EXPORT_FORMAT, "appId": app_id, **areas})


async def import_data(storage: AppStorage, app_id: str, exported: JsonObject) -> None:
    """Replaces all that the app has stored, or, on any error, nothing."""
    version = exported.get("panelhostAppData")
    if not isinstance(version, int):
        raise HostError("INVALID_PARAMS", "This file is not an export of an app's data.")
    if version > EXPORT_FORMAT:
        raise HostError("DATA_TOO_NEW", f"This export has format {version}. Upgrade panelhost to import it.")
    await storage.replace_all(app_id, {area: items_of(area, exported.get(area)) for area in QUOTAS})


@method("appData.erase", callers="owner")
async def erase_data(call: Call) -> None:
    await call.host.part(AppStorage).replace_all(call.get("appId", str), {})
