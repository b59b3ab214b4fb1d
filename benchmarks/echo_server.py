"""The least that an MCP server can do, so that what gets timed is the host."""

import os
import sys
from typing import Any

import orjson


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method != "tools/call":
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "tools": []}
    arguments = params["arguments"]
    for step in range(arguments.get("steps", 0)):
        progress = {"progressToken": params["_meta"]["progressToken"], "progress": step}
        send({"method": "notifications/progress", "params": progress})
    if "rows" in arguments:
        row = {"title": "A row of a table, naïvely long", "done": False, "tags": ["a", "b"], "score": 0.25}
        arguments = {"rows": [{"id": number, **row} for number in range(arguments["rows"])]}
    return {"content": [], "structuredContent": {"text": "x" * arguments["size"]} if "size" in arguments else arguments}


def send(message: dict[str, Any]) -> None:
    sys.stdout.buffer.write(orjson.dumps({"jsonrpc": "2.0", **message}) + b"\n")


unfinished: list[bytes] = []
while chunk := os.read(0, 2**20):
    unfinished.append(chunk)
    if b"\n" in chunk:
        *lines, rest = b"".join(unfinished).split(b"\n")
        unfinished = [rest]
        for request in map(orjson.loads, lines):
            if "id" in request:
                send({"id": request["id"], "result": answer(request["method"], request["params"])})
        sys.stdout.buffer.flush()
