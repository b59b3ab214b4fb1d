import time
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

PATIENCE_SECONDS = 30.0


def until(condition: Callable[[], Value | None], what: str, seconds: float = PATIENCE_SECONDS) -> Value:
    """Poll until `condition` gives something truthy, and return that."""
    __tracebackhide__ = True  # pytest then shows the test's own line
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.02)
    return value
