"""The runtime client's methods, for an app's `nextclaw.runtime` and for the shell."""

from typing import Any

from panelhost.agent.conversations.evidence import collect
from panelhost.agent.conversations.parts import DATA_URL
from panelhost.agent.conversations.records import present
from panelhost.agent.conversations.requests import (
    bounded,
    identifier,
    invalid,
    optional_identifier,
    optional_object,
    positive_count,
    run_for,
)
from panelhost.agent.conversations.session import Session
from panelhost.agent.conversations.thread_events import thread_event
from panelhost.agent.conversations.threads import describe_session, describe_turn, read_thread
from panelhost.errors import HostError
from panelhost.gateway.agent.desk import Desk
from panelhost.gateway.call import Call
from panelhost.services.connection import OWNER
from panelhost.wire import JsonObject

MAX_RESPONSE_CHARACTERS = 2000
MAX_REFERENCE_BYTES = 2048  # no cap on runs slows the making of sessions, and each is held in memory


async def start_session(desk: Desk, call: Call) -> JsonObject:
    session_id, peer_id = optional_identifier(call.params, "sessionId"), optional_identifier(call.params, "peerId")
    if session_id and peer_id:
        raise invalid("Give at most one of sessionId and peerId.")
    metadata = present(businessObjectRef=call.params.get("businessObjectRef"))
    bounded(metadata, "businessObjectRef", MAX_REFERENCE_BYTES)
    return {
        "session": describe_session(await desk.conversations.create(desk.app_of(call), session_id, peer_id, metadata))
    }


async def start_turn(desk: Desk, call: Call) -> JsonObject:
    session, given = desk.session_of(call), call.get("input", dict)
    text, attachments = given.get("text", ""), given.get("attachments") or []
    if not isinstance(text, str) or not isinstance(attachments, list):
        raise invalid("input needs a text, and its attachments must be a list.")
    parts = [{"type": "text", "text": text}] if text or not attachments else []
    options = optional_object(call.params, "runtimeOptions")
    run = run_for({"parts": [*parts, *map(_file_part, attachments)]}, {"metadata": options.get("metadata")})
    if turn_id := optional_identifier(call.params, "turnId"):
        run.id = run.token = turn_id

    async def require_idle(session: Session) -> None:
        session.require_idle()

    precondition = None if call.get("queueIfBusy", bool, False) else require_idle
    _, run = await desk.conversations.send(session.state.app, run, session.state.id, precondition=precondition)
    return {"turn": describe_turn(session, run)}


async def read(desk: Desk, call: Call) -> JsonObject:
    session, end = desk.session_of(call), None
    if before := optional_identifier(call.params, "historyBeforeMessageId"):
        if (end := await session.store.position_of(session.state.key, before)) is None:
            raise HostError("INVALID_CURSOR", f"This session has no message {before}.")
    elif offset := positive_count(call.params.get("historyOffset")):
        end = max(session.state.message_count - offset, 0)
    thread = await read_thread(session, positive_count(call.params.get("historyLimit")), end)
    thread["detail"]["assetBase"] = desk.asset_base(session.state.app)
    return thread


async def cancel_turn(desk: Desk, call: Call) -> JsonObject:
    turn_id = identifier(call.params, "turnId")
    if not await desk.conversations.cancel(desk.session_of(call), turn_id):
        raise HostError("TURN_NOT_ACTIVE", f"turn not active: {turn_id}")
    return {}


async def respond_action(desk: Desk, call: Call) -> JsonObject:
    answer = present(
        confirmed=call.get("confirmed", bool),
        response=call.get("response", str, "")[:MAX_RESPONSE_CHARACTERS] or None,
        by="owner" if call.caller == OWNER else "app",
    )
    desk.conversations.respond(desk.session_of(call), identifier(call.params, "requestId"), answer)
    return {}


async def export_evidence(desk: Desk, call: Call) -> JsonObject:
    session, uploads = desk.session_of(call), desk.conversations.workshop.uploads
    evidence = await collect(session, uploads, optional_identifier(call.params, "turnId"))
    result = {
        "session": describe_session(session),
        "turns": evidence.turns,
        "events": evidence.events if call.get("includeEvents", bool, True) else [],
        "artifacts": evidence.artifacts if call.get("includeArtifacts", bool, True) else [],
        "exportedAt": evidence.exported_at,
    }
    if call.get("includeEvidencePack", bool, True):
        stored, pack = await evidence.pack(uploads)
        url = f"{desk.asset_base(session.state.app)}{stored.id}/{stored.name}"
        result["evidencePack"] = {**pack, "url": url, "bytes": stored.size}
    return result


async def events(desk: Desk, call: Call) -> None:
    desk.runtime_clients[call.caller] += 1
    try:
        await desk.relay(call, lambda event: filter(None, [thread_event(event)]))
    finally:
        desk.runtime_clients[call.caller] -= 1


def _file_part(attachment: Any) -> JsonObject:
    if not isinstance(attachment, dict) or not isinstance(uri := attachment.get("uri"), str):
        raise invalid("An attachment needs a uri: the assetUri of an upload, or a data: URL.")
    metadata = optional_object(attachment, "metadata")
    part = present(type="file", name=metadata.get("name"), mimeType=metadata.get("mimeType"))
    return part | {"url" if DATA_URL.match(uri) else "assetUri": uri}
