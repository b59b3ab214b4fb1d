"""News inside the host, which the owner's shell also hears."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from panelhost.wire import JsonObject

COALESCE_SECONDS = 0.1

Listener = Callable[[JsonObject], None]


class Events:
    def __init__(self) -> None:
        self._listeners: list[Listener] = []
        self._due: set[str] = set()

    def publish(self, topic: str, **fields: Any) -> None:
        for listener in list(self._listeners):
            listener({"topic": topic, **fields})

    def publish_soon(self, topic: str) -> None:
        """For news that comes in floods: many of these become one."""
        if topic not in self._due:
            self._due.add(topic)
            asyncio.get_running_loop().call_later(COALESCE_SECONDS, self._publish_due, topic)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)

    def _publish_due(self, topic: str) -> None:
        self._due.discard(topic)
        self.publish(topic)
