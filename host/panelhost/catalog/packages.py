from pathlib import Path

from panelhost.catalog.entries import Entry


def read_package(path: Path, workspace: Path) -> list[Entry]:
    """The panels and services of one child of `apps/`."""
    return []


def is_package(path: Path) -> bool:
    return path.suffix == ".napp" or (path / "manifest.json").is_file()
