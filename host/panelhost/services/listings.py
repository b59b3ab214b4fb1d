"""Reading what a server says about its tools."""

from typing import Any

from panelhost.wire import JsonObject


def part(value: Any, *keys: str) -> JsonObject:
    """An object nested in what a server sent. Empty if it is absent, or no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def is_visible_to(audience: str, tool: JsonObject) -> bool:
    """MCP Apps keeps some tools for the "model" alone, and some for the "app" that is their view."""
    listed = part(tool, "_meta", "ui").get("visibility")
    return not isinstance(listed, list) or audience in listed
