"""`serviceActions.subscribe`: what a service has to tell the apps that use it."""

from contextlib import suppress

from panelhost.consent import permissions
from panelhost.errors import HostError
from panelhost.gateway.call import Call
from panelhost.gateway.pool import runtime_failure
from panelhost.gateway.table import method
from panelhost.services.connection import ServiceFailure
from panelhost.services.service import Service
from panelhost.wire import JsonObject

MAX_RESOURCES = 200


def any_action_of_service(call: Call) -> str:
    """A subscription rides on one of the service's actions: a reading one if there is any, and one already granted."""
    service_id = call.get("serviceId", str)
    names = [name for prefix, _, name in (action.partition(".") for action in call.app.actions) if prefix == service_id]
    if not names:
        raise HostError("SERVICE_APP_ACTION_NOT_DECLARED", f"panel app declared no action of the service {service_id}")
    service, granted = call.host.catalog.service(service_id), call.host.consent.grants.of(call.caller)

    def rank(name: str) -> tuple[bool, bool, bool]:
        action = service.action(name)
        is_granted = permissions.action(f"{service_id}.{name}") in granted
        return action is None, not is_granted, not action or action.risk != "read"

    return permissions.action(f"{service_id}.{min(names, key=rank)}")


@method("serviceActions.subscribe", callers="apps", needs=any_action_of_service, streams=True)
async def subscribe(call: Call) -> None:
    service_id, uris = call.params["serviceId"], call.texts("uris")[:MAX_RESOURCES]
    service = call.host.services.get(service_id)

    async def tell_if_readable(change: JsonObject) -> None:
        for name in change["readableBy"]:
            with suppress(HostError):
                if await call.host.consent.holds(call.caller, permissions.action(f"{service_id}.{name}")):
                    call.emit(change["event"])
                    return

    def hear(event: str, params: JsonObject) -> None:
        if event == "panelhost/changed" and call.host.catalog.services[service_id].kind == "fold":
            call.host.spawn(tell_if_readable(params))
        elif event == "notifications/resources/updated" and (not uris or params.get("uri") in uris):
            call.emit({"type": "resource-updated", "uri": params.get("uri")})
        elif event == "notifications/resources/list_changed":
            call.emit({"type": "resources-changed"})
        elif event == "notifications/tools/list_changed":
            call.emit({"type": "actions-changed"})
        elif event == "status" and params["status"] == "running":
            call.host.spawn(_watch_resources(service, uris, call.caller))

    try:
        await service.connect()
    except ServiceFailure as failure:
        raise runtime_failure(f"{service_id}.subscribe", failure, failure.details) from None
    service.listeners.add(hear)
    try:
        await _watch_resources(service, uris, call.caller)
        await call.stay_open()
    finally:
        service.listeners.discard(hear)


async def _watch_resources(service: Service, uris: list[str], caller: str) -> None:
    """A server tells of a resource only when asked to, and forgets that when it restarts."""
    with suppress(ServiceFailure):
        resources = (await service.connect()).capabilities.get("resources")
        if not isinstance(resources, dict) or not resources.get("subscribe"):
            return
        if not uris:
            listed = (await service.request("resources/list", {}, caller=caller)).get("resources") or []
            uris = [item["uri"] for item in listed[:MAX_RESOURCES] if isinstance(item, dict) and "uri" in item]
        for uri in uris:
            await service.request("resources/subscribe", {"uri": uri}, caller=caller)
