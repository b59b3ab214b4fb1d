import sys
import tempfile
from pathlib import Path

import pytest

from mcp_servers.servers import HERE, Listening, Planned


@pytest.fixture
def planned(tmp_path):
    return Planned(tmp_path)


@pytest.fixture
def listen(tmp_path):
    started = []

    def start(command, **options):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        started.append(Listening(folder, lambda port: command(folder, port), **options))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            server.stop()


@pytest.fixture
def remote(listen):
    """Starts sdk_server.py with the given habits."""
    return lambda *habits: listen(lambda folder, port: [sys.executable, HERE / "sdk_server.py", folder, port, *habits])
