"""The owner's side of Fold services."""

from panelhost.errors import HostError
from panelhost.gateway.call import Call
from panelhost.gateway.fold_approvals import FoldApprovals
from panelhost.gateway.host import Host, on_start
from panelhost.gateway.table import method
from panelhost.services.connection import ServiceFailure
from panelhost.wire import JsonObject


@on_start
async def ask_for_approvals(host: Host) -> None:
    host.part(FoldApprovals)


@method("fold.inspect", callers="owner")
async def inspect(call: Call) -> JsonObject:
    """One table and the log, as they were after the entry at `position`, or now."""
    service_id = call.get("serviceId", str)
    if call.host.catalog.service(service_id).kind != "fold":
        raise HostError("INVALID_PARAMS", f"{service_id} is not a Fold service.")
    query = {
        "position": None if call.params.get("position") is None else max(call.get("position", int), 0),
        "collection": call.get("collection", str, ""),
        "offset": max(call.get("offset", int, 0), 0),
        "search": call.get("search", str, ""),
    }
    try:
        return await call.host.services.get(service_id).request("fold/inspect", query)
    except ServiceFailure as failure:
        raise HostError("SERVICE_APP_RUNTIME_FAILED", f"The service cannot be read: {failure}") from None
