"""One permission dialog, shared by every call that is waiting for it."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal

from panelhost.consent.grants import Grants, Request
from panelhost.consent.permissions import kind_of, subject_of
from panelhost.consent.prompts import preview
from panelhost.wire import JsonObject

Decision = Literal["granted", "allowed", "allowed once", "rejected"]


@dataclass
class Question:
    inputs: dict[str, list[Any]] = field(default_factory=dict)  # of the calls that the dialog shows, by permission
    requests: dict[str, Request] = field(default_factory=dict)
    is_shown: bool = False
    waiters: int = 0
    task: asyncio.Task[dict[str, Decision]] = field(init=False)

    def is_ticked(self, permission: str) -> bool:
        return permission in self.inputs or self.requests[permission].need.risk != "dangerous"

    def content(self, app_id: str, grants: Grants) -> JsonObject:
        untrusted = {
            service.id: {"title": service.title, "launch": service.launch.describe()}
            for request in self.requests.values()
            if (service := request.need.service) and service.launch and service.kind != "fold"  # which runs no program
            if not grants.is_trusted(request.service_digest)
        }
        items = [
            {
                "permission": permission,
                "kind": kind_of(permission),
                "subject": subject_of(permission),
                "title": request.need.title,
                "description": request.need.description,
                "risk": request.need.risk,
                "isTicked": self.is_ticked(permission),
                "calls": len(inputs := self.inputs.get(permission, [])),
                "inputs": [preview(value) for value in inputs[:3] if value],
                "lapse": grants.lapse(app_id, request),
            }
            for permission, request in self.requests.items()
        ]
        return {"items": items, "services": list(untrusted.values()), "keep": grants.ignores_app_changes}
