"""The mark that a running host leaves in its workspace."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from panelhost import wire
from panelhost.errors import HostError
from panelhost.paths import data_folder, write_private
from panelhost.wire import JsonObject


@contextmanager
def claim(workspace: Path) -> Iterator[None]:
    """The system drops the lock when the process ends, however it ends."""
    try:
        held = _lock(workspace).acquire(blocking=False)
    except Timeout:
        url = (running_host(workspace) or {}).get("url", "another port")
        message = f"panelhost is already serving {workspace} at {url}. For a sign-in link, run: panelhost open"
        raise HostError("WORKSPACE_BUSY", message) from None
    with held:
        _notice(workspace).unlink(missing_ok=True)  # an earlier host's
        yield


def announce(workspace: Path, url: str, epoch: str) -> None:
    write_private(_notice(workspace), wire.dumps({"url": url, "epoch": epoch}))


def running_host(workspace: Path) -> JsonObject | None:
    """Its `url` and `epoch`."""
    if not _notice(workspace).is_file():
        return None
    try:
        with _lock(workspace).acquire(blocking=False):
            return None
    except Timeout:
        return dict(wire.loads(_notice(workspace).read_bytes()))


def _lock(workspace: Path) -> FileLock:
    return FileLock(data_folder(workspace) / "host.lock")


def _notice(workspace: Path) -> Path:
    return workspace / ".panelhost" / "host.json"
