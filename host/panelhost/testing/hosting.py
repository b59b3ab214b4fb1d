"""`panelhost`, with each action offered to the test before its service gets it.

This is below consent, so a stand-in must be declared and granted like the real thing, and the agent meets it too.
"""

import asyncio
import os
from contextlib import closing
from typing import Any
from unittest.mock import patch

from panelhost import wire
from panelhost.cli.main import main
from panelhost.gateway.pool import ServicePool
from panelhost.testing.stand_ins import PORT_VARIABLE
from panelhost.wire import JsonObject

call_service = ServicePool.call


async def call_stand_in(pool: ServicePool, action_id: str, arguments: JsonObject, *rest: Any, **named: Any) -> Any:
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ[PORT_VARIABLE]))
    with closing(writer):
        writer.write(wire.dumps([action_id, arguments]) + b"\n")
        result = wire.loads(await reader.read())
    return result or await call_service(pool, action_id, arguments, *rest, **named)


if __name__ == "__main__":
    with patch.object(ServicePool, "call", call_stand_in):
        main()
