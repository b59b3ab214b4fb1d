"""`nextclaw.agent`."""

from panelhost.agent.conversations.objects import generate_object
from panelhost.agent.conversations.records import new_id, present
from panelhost.agent.conversations.requests import optional_identifier, optional_object, run_for, run_handle
from panelhost.errors import HostError
from panelhost.gateway.agent.desk import Desk
from panelhost.gateway.call import Call
from panelhost.wire import JsonObject


async def send(desk: Desk, call: Call) -> JsonObject:
    request = call.get("input", dict)
    try:
        names = {name: request[name] for name in ("peerId", "sessionId") if isinstance(request.get(name), str)}
        _check_send(request, names)
        peer_id, session_id = optional_identifier(names, "peerId"), optional_identifier(names, "sessionId")
        message = {"parts": request["content"]} if isinstance(request.get("content"), list) else request["message"]
        run = run_for(message, {"metadata": request.get("metadata"), "correlationId": new_id("request")})
        metadata = optional_object(request, "metadata") | _origin(call.caller, peer_id)
        metadata["panel_app_bridge_request_id"] = run.correlation_id
        session, run = await desk.conversations.send(call.caller, run, session_id, peer_id, metadata)
    except HostError as error:
        if error.code == "INVALID_BODY":
            error.code = "PANEL_APP_AGENT_REQUEST_INVALID"
        raise
    return run_handle(session.state.id, run)


async def generate(desk: Desk, call: Call) -> JsonObject:
    request = call.get("input", dict)
    metadata = _origin(call.caller, str(request.get("peerId")).strip())
    on_partial = call.emit if call.get("wantsPartials", bool, False) else None
    return await generate_object(desk.conversations, call.caller, request, metadata, on_partial)


def _check_send(request: JsonObject, names: dict[str, str]) -> None:
    """In NextClaw's words, which apps may match on."""
    if len(names) == 2:
        raise HostError("INVALID_BODY", "agent send request cannot include both sessionId and peerId")
    for name, value in names.items():
        if not value.strip():
            raise HostError("INVALID_BODY", f"agent {name} cannot be empty")
    if not isinstance(request.get("content"), list) and not isinstance(request.get("message"), dict):
        raise HostError("INVALID_BODY", "agent send request is required")


def _origin(app: str, peer_id: str | None) -> JsonObject:
    return present(
        agent_peer_scope=f"panel-app:{app}", panel_app_id=app, source_kind="panel_app", panel_app_peer_id=peer_id
    )
