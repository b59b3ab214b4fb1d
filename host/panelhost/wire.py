"""JSON as it crosses sockets and pipes."""

import json
from typing import Any

import orjson

from panelhost.errors import HostError

JsonObject = dict[str, Any]


def loads(data: bytes | str) -> Any:
    """Raises ValueError. Half an emoji, which JavaScript makes easily, and Python's NaN need the slower parser."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode(errors="replace")
    try:
        return json.loads(text, parse_constant=lambda _: None)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        pass
    try:
        return json.dumps(value, separators=(",", ":"), default=_fragment_value).encode()
    except RecursionError:
        raise HostError("LIMIT_EXCEEDED", "The value is nested too deeply.") from None


def _fragment_value(fragment: object) -> Any:
    return loads(orjson.dumps(fragment))
