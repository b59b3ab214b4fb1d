from pathlib import Path

from panelhost.catalog.entries import Entry


def read_mcp_config(path: Path, workspace: Path) -> list[Entry]:
    """The services that `mcp.json` configures."""
    return []
