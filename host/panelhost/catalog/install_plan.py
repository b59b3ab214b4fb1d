"""What installing a file would do to a workspace, worked out before anything changes."""

from dataclasses import dataclass, field
from pathlib import Path

from panelhost.catalog.catalog import Catalog
from panelhost.catalog.entries import Entry, PanelApp, ServiceApp
from panelhost.catalog.manifest import Manifest
from panelhost.catalog.packages import MANIFEST
from panelhost.catalog.targets import all_entries, entries_at
from panelhost.diagnostics import InvalidFile
from panelhost.errors import HostError
from panelhost.wire import JsonObject


@dataclass
class Plan:
    arriving: list[Path] = field(default_factory=list)
    leaving: set[Path] = field(default_factory=set)
    entries: list[Entry] = field(default_factory=list)  # those that will be used, a package's primary panel first
    replaced: list[Entry] = field(default_factory=list)
    overridden: list[Entry] = field(default_factory=list)  # packaged services that give way to the workspace's own


def plan_install(staged: Catalog, live: Catalog) -> Plan:
    """`staged` holds the file's contents. Raises InvalidFile if any of it is broken, or HostError on a clash."""
    entries = all_entries(staged)
    if faults := [fault for entry in entries for fault in entry.faults]:
        raise InvalidFile(*faults)
    if not entries:
        raise HostError("INVALID_PARAMS", "There is no app in the file.")
    plan = Plan(arriving=list(dict.fromkeys(map(staged.source_of, entries))))
    installed = _packages_of(live)
    for package_id in _packages_of(staged).values():
        plan.leaving |= {old for old, old_id in installed.items() if old_id == package_id}
    for source in plan.arriving:
        target = live.workspace / source.parent.name / source.name
        if target.exists() or target.is_symlink():
            plan.leaving.add(target)
    plan.replaced = [entry for source in sorted(plan.leaving) for entry in entries_at(live, source)]
    for entry in entries:
        holder = live.panels.get(entry.id) if isinstance(entry, PanelApp) else live.services.get(entry.id)
        if holder is None or holder.faults or (home := live.source_of(holder)) in plan.leaving:
            plan.entries.append(entry)
        elif entry.package and home.parent.name == "service-apps":
            plan.overridden.append(entry)
        else:
            place = home.relative_to(live.workspace).as_posix()
            raise HostError("APP_ID_TAKEN", f"The id {entry.id} is taken by {place}. Remove that first.")
    return plan


def describe_plan(plan: Plan, live: Catalog) -> JsonObject:
    """What the owner is shown."""
    first = (plan.entries or plan.overridden)[0]
    package = Manifest(first.package.folder / MANIFEST, "package").fields if first.package else {}
    arriving = {entry.id: entry for entry in plan.entries if isinstance(entry, ServiceApp)}
    services = live.services | arriving
    return {
        "name": package.get("name", first.title),
        "version": package.get("version", ""),
        "description": package.get("description", first.description),
        "apps": [_describe_app(entry, services) for entry in plan.entries if isinstance(entry, PanelApp)],
        "services": [_describe_service(service) for service in arriving.values()],
        "replaces": [{"title": old.title, "version": old.package and old.package.version} for old in plan.replaced],
        "overridden": [entry.id for entry in plan.overridden],
    }


def _packages_of(catalog: Catalog) -> dict[Path, str]:
    """A loose package's services each carry their own id, so its first entry speaks for it."""
    entries = reversed(all_entries(catalog))
    return {catalog.source_of(entry): entry.package.id for entry in entries if entry.package}


def _describe_app(app: PanelApp, services: dict[str, ServiceApp]) -> JsonObject:
    actions = []
    for action_id in app.actions:
        service_id, _, name = action_id.partition(".")
        action = services[service_id].action(name) if service_id in services else None
        actions.append({"id": action_id, "title": action.title if action else "", "risk": action and action.risk})
    asks = {"actions": actions, "usesModel": bool(app.capabilities or app.client), "network": app.network}
    return {"id": app.id, "title": app.title, **asks}


def _describe_service(service: ServiceApp) -> JsonObject:
    lines = service.launch.describe() if service.launch else []
    launch = [line for line in lines if line != f"in {service.path}"]  # that folder is only where it waits
    return {"id": service.id, "title": service.title, "isProgram": service.kind == "command", "launch": launch}
