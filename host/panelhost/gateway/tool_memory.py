"""Puts the tools that running services list into the catalog, with their risks and their views."""

from panelhost.catalog.seen_tools import SeenTools
from panelhost.catalog.views import view_uri
from panelhost.errors import HostError
from panelhost.gateway.host import Host
from panelhost.wire import JsonObject


class ToolMemory:
    def __init__(self, host: Host) -> None:
        self._host = host
        host.cleanup.enter_context(host.events.listening(self._hear))

    async def remember(self, service_id: str) -> None:
        host = self._host
        entry, service = host.catalog.services.get(service_id), host.services.known[service_id]
        if entry is None or entry.launch != service.launch or entry.kind == "fold":
            return
        is_worth_keeping = entry.kind == "configured" or any(map(view_uri, service.tools.values()))
        seen, source = SeenTools(host.workspace, service_id, service.launch), host.catalog.source_of(entry)
        try:
            if await host.on_disk(seen.remember, service.tools if is_worth_keeping else {}):
                await host.catalog.reload({source: set()})
        except (OSError, HostError) as error:
            service.log(f"[panelhost] its tools could not be remembered: {error}\n")

    def _hear(self, event: JsonObject) -> None:
        if event["topic"] == "tools":
            self._host.spawn(self.remember(event["serviceId"]))
