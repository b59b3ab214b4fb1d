import os
import tempfile
from pathlib import Path

import platformdirs


def shipped(name: str) -> Path:
    """A top-level folder of the project: inside the package in a wheel, beside `host/` in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parents[1] / name


def home() -> Path:
    """The owner's private folder, for keys and settings that must not travel with a workspace."""
    folder = Path(os.environ.get("PANELHOST_HOME") or platformdirs.user_config_path("panelhost"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def data_folder(workspace: Path) -> Path:
    folder = workspace / ".panelhost"
    if not folder.is_dir():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder


def write_private(path: Path, content: bytes) -> None:
    """Replace a file in one step, readable by its owner only."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
