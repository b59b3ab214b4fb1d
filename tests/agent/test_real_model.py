"""Against the real model at PANELHOST_TEST_MODEL_URL, such as http://127.0.0.1:8080/v1."""

import os

import pytest

from support.conversations import check_order

URL = os.environ.get("PANELHOST_TEST_MODEL_URL", "")
pytestmark = [pytest.mark.real_model, pytest.mark.skipif(not URL, reason="PANELHOST_TEST_MODEL_URL is not set")]

MOODS = ["happy", "sad", "tired"]
SCHEMA = {
    "type": "object",
    "properties": {"mood": {"enum": MOODS}, "advice": {"type": "string", "maxLength": 60}},
    "required": ["mood", "advice"],
    "additionalProperties": False,
}
TURN = """
    const {runtime} = nextclaw, events = [];
    const {sessionId} = (await runtime.startSession({peerId: 'p'})).result.session;
    const {turnId} = (await runtime.startTurn({sessionId, input: {text: arg.text},
        runtimeOptions: {metadata: {maxTokens: arg.maxTokens}}})).result.turn;
    while (!/^turn.(completed|failed|canceled)$/.test(events.at(-1)?.type)) {
        events.push((await runtime.nextEvent(150000)).params.event);
        if (arg.stops && events.at(-1).type === 'message.delta')
            runtime.cancelTurn({sessionId, turnId}).catch(() => {});
    }
    return events;
"""


@pytest.fixture
def real_host(host):
    name = os.environ.get("PANELHOST_TEST_MODEL") or host.call("model.list", {"baseUrl": URL})["models"][0]
    host.call("model.save", {"baseUrl": URL, "model": name, "apiKey": os.environ.get("PANELHOST_TEST_MODEL_KEY", "")})
    return host


@pytest.fixture
def app(real_host):
    real_host.panel("demo", client=True, capabilities=["agent:generateObject"])
    return real_host.open("demo")


def test_the_trial_gets_an_answer(real_host):
    chosen = real_host.call("model.get")
    assert real_host.call("model.test", {"baseUrl": URL, "model": chosen["model"]})["reply"].strip()


def test_an_object_streams_and_fits_its_schema(app):
    ask = {"peerId": "p", "prompt": "Name the mood.", "context": "I slept two hours.", "schema": SCHEMA}
    result, partials = app.run(
        "const seen = []; return [await nextclaw.agent.generateObject(arg, {onPartial: p => seen.push(p)}), seen]",
        ask | {"timeoutMs": 120_000},
    )
    assert (result.keys(), result["mood"] in MOODS, len(result["advice"]) <= 60) == ({"mood", "advice"}, True, True)
    assert partials


def test_a_conversation_is_cut_off_stopped_and_goes_on(app):
    cut = app.run(TURN, {"text": "Tell a long story.", "maxTokens": 5})
    assert (cut[-1]["payload"]["code"], cut[-1]["payload"]["usage"]["outputTokens"]) == ("model_output_truncated", 5)
    stopped = app.run(TURN, {"text": "Tell another long story.", "stops": True})
    assert stopped[-1]["type"] == "turn.canceled"
    whole = app.run(TURN, {"text": "What is the capital of France? Answer in one word.", "maxTokens": 200})
    assert whole[-1]["type"] == "turn.completed"
    streamed = "".join(event["payload"]["text"] for event in whole if event["type"] == "message.delta")
    assert whole[-2]["payload"]["message"]["parts"][-1] == {"type": "text", "text": streamed}
    check_order(cut + stopped + whole)
