"""Limits too large or too slow to reach for real, lowered so that they can be crossed."""

import pytest

from panelhost.agent.conversations import hub, runner
from panelhost.agent.conversations.paging import read_page
from panelhost.agent.conversations.requests import run_for
from panelhost.agent.conversations.workshop import Equipment, HostTool
from panelhost.errors import HostError
from panelhost.store import uploads

pytestmark = pytest.mark.anyio


@pytest.fixture
async def conversations(tmp_path, model):
    async def equip(session):
        return Equipment("", [HostTool("wipe", "", lambda _: "wiped")])

    conversations = hub.Conversations(tmp_path, tmp_path, equip)
    await conversations.open()
    yield conversations
    await conversations.close()


async def test_a_confirmation_that_nobody_answers_expires_as_a_refusal(conversations, model, monkeypatch):
    monkeypatch.setattr(runner, "CONFIRMATION_SECONDS", 0.01)
    kinds = []
    conversations.listeners.add(lambda event: kinds.append(event.kind))
    model.call("wipe")
    model.say("Left alone.")
    session, run = await conversations.send("demo", run_for({"parts": [{"type": "text", "text": "Go."}]}, {}))
    await run.ended.wait()
    assert [kind for kind in kinds if kind.startswith("action.")] == ["action.required", "action.expired"]
    assert (await read_page(session))["messages"][1]["parts"][0]["error"]["code"] == "tool_approval_denied"


async def test_sessions_and_uploads_are_limited_for_each_app(conversations, monkeypatch):
    monkeypatch.setattr(hub, "MAX_SESSIONS_PER_APP", 1)
    monkeypatch.setattr(uploads, "BYTES_PER_APP", 3)
    for app in ("demo", "other"):
        await conversations.create(app, None, None, {})
        await conversations.workshop.uploads.add(app, [uploads.NewFile("a", "text/plain", b"abc")])
    with pytest.raises(HostError, match="may have 1 sessions"):
        await conversations.create("demo", None, None, {})
    with pytest.raises(HostError, match="uploads may take up"):
        await conversations.workshop.uploads.add("demo", [uploads.NewFile("b", "text/plain", b"d")])
