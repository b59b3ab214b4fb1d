"""What only the owner may do: see every conversation, cap the apps, and choose the model."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any

from panelhost import wire
from panelhost.agent.config import ProviderConfig
from panelhost.agent.conversations.parts import decode_base64
from panelhost.agent.conversations.requests import checked_parts, identifier, invalid, positive_count
from panelhost.agent.conversations.session import Session
from panelhost.agent.conversations.threads import describe_session, pending_actions
from panelhost.agent.mcp_tools import describe_content
from panelhost.agent.provider import list_models, try_model
from panelhost.agent.settings import Settings, load_settings, save_settings
from panelhost.gateway.agent.desk import Desk
from panelhost.gateway.call import Call
from panelhost.services.connection import OWNER
from panelhost.wire import JsonObject


async def list_conversations(desk: Desk, call: Call) -> JsonObject:
    limit = positive_count(call.params.get("limit"))
    sessions = desk.conversations.sessions(call.get("appId", str, "") or None)[:limit]
    return {"sessions": [_listed(desk, session) for session in sessions]}


async def stop(desk: Desk, call: Call) -> None:
    await desk.conversations.stop(desk.session_of(call))


async def delete(desk: Desk, call: Call) -> None:
    await desk.conversations.delete(desk.session_of(call))


async def delete_all(desk: Desk, call: Call) -> None:
    await desk.conversations.delete_app(call.get("appId", str))


async def attach_context(desk: Desk, call: Call) -> None:
    session, source = desk.session_of(call), identifier(call.params, "source")
    parts = [_context_part(block) for block in call.get("content", list, [])]
    if (structured := call.params.get("structuredContent")) is not None:
        parts.append({"type": "text", "text": wire.dumps(structured).decode()})
    context = {name: kept for name, kept in session.state.attached_context.items() if name != source}
    if parts:
        context[source] = [
            {"type": "text", "text": "A view in this chat reports the following; the user did not write it."},
            *parts,
        ]
        checked_parts([part for attached in context.values() for part in attached])
    session.state.attached_context = context
    await session.save()


async def usage(desk: Desk, call: Call) -> JsonObject:
    report = await desk.conversations.spending.report(load_settings())
    return report | {"apps": [app | {"appTitle": desk.title_of(app["appId"])} for app in report["apps"]]}


async def set_cap(desk: Desk, call: Call) -> None:
    def change(settings: Settings) -> Settings:
        if not (app := call.get("appId", str, "")):
            return dataclasses.replace(settings, runs_per_day=call.get("runsPerDay", int))
        caps = {name: cap for name, cap in settings.runs_per_day_by_app.items() if name != app}
        if call.params.get("runsPerDay") is not None:
            caps[app] = call.get("runsPerDay", int)
        return dataclasses.replace(settings, runs_per_day_by_app=caps)

    await _change_settings(call, change)
    call.host.events.publish("conversations")


async def get_model(desk: Desk, call: Call) -> JsonObject:
    return load_settings().describe()


async def save_model(desk: Desk, call: Call) -> JsonObject:
    def change(settings: Settings) -> Settings:
        window = call.get("contextWindowTokens", int, settings.context_window_tokens)
        chosen = settings.with_model(call.get("baseUrl", str), call.get("model", str, ""), _given_key(call))
        return dataclasses.replace(chosen, context_window_tokens=window)

    await _change_settings(call, change)
    call.host.events.publish("model")
    return load_settings().describe()


async def models(desk: Desk, call: Call) -> JsonObject:
    return {"models": await list_models(_candidate(call, needs_model=False))}


async def try_out(desk: Desk, call: Call) -> JsonObject:
    started = time.monotonic()
    reply = await try_model(_candidate(call, needs_model=True))
    return {"reply": reply, "milliseconds": round((time.monotonic() - started) * 1000)}


async def _change_settings(call: Call, change: Callable[[Settings], Settings]) -> None:
    await call.host.on_disk(lambda: save_settings(change(load_settings())))


def _listed(desk: Desk, session: Session) -> JsonObject:
    described, app = describe_session(session), session.state.app
    if app != OWNER:  # or one app's references could make the whole list too large to send
        described.pop("businessObjectRef", None)
    return described | {"appTitle": desk.title_of(app), "pendingActions": pending_actions(session)}


def _given_key(call: Call) -> str | None:
    return None if call.params.get("apiKey") is None else call.get("apiKey", str)


def _candidate(call: Call, needs_model: bool) -> ProviderConfig:
    url, model = call.get("baseUrl", str).strip(), call.get("model", str, "").strip()
    if not url:
        raise invalid("Give the model's address first.")
    return load_settings().resolve(ProviderConfig(base_url=url, model=model, api_key=_given_key(call)), needs_model)


def _context_part(block: Any) -> JsonObject:
    match block:
        case {"type": "image", "data": str(data), "mimeType": str(mime_type)}:
            decode_base64(data)  # or it would fail every later turn
            return {"type": "file", "mimeType": mime_type, "contentBase64": data}
        case dict():
            return {"type": "text", "text": describe_content(block)}
    raise invalid("content must be a list of MCP content blocks.")
