"""Putting apps into a workspace and taking them out, all or nothing. What goes out is kept in the trash."""

import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from panelhost.catalog.unpacked import own_folder


def exchange(workspace: Path, leaving: Iterable[Path], arriving: Iterable[Path] = ()) -> Path | None:
    """Each arrival goes to the workspace's folder that is named like its own. Gives the new folder in the trash."""
    bin_folder = None
    with ExitStack() as scratch, ExitStack() as undo:

        def scratch_beside(path: Path) -> Path:
            """Hidden from the catalog, and on the same disk, so that each change that shows is one rename."""
            path.parent.mkdir(exist_ok=True)
            folder = tempfile.TemporaryDirectory(dir=path.parent, prefix=".", ignore_cleanup_errors=True)
            return Path(scratch.enter_context(folder), path.name)

        drafts = {}
        for source in arriving:
            target = workspace / source.parent.name / source.name
            drafts[target] = Path(shutil.move(source, scratch_beside(target)))
        for source in leaving:
            bin_folder = bin_folder or _new_bin(workspace, source.name, undo)
            (bin_folder / source.parent.name).mkdir(exist_ok=True)
            kept = shutil.move(source, bin_folder / source.parent.name / source.name)
            undo.callback(shutil.move, kept, source)
        for target, draft in drafts.items():
            if target.exists() or target.is_symlink():
                raise FileExistsError(f"{target} is in the way")
            draft.rename(target)
            undo.callback(target.rename, draft)
        undo.pop_all()
    return bin_folder


def _new_bin(workspace: Path, name: str, undo: ExitStack) -> Path:
    prefix = f"{time.strftime('%Y-%m-%d-%H%M%S')}-{name[:40]}-"
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=own_folder(workspace, "trash")))
    undo.callback(_remove_if_empty, folder)
    return folder


def _remove_if_empty(folder: Path) -> None:
    """An app that could not be moved back must stay in the trash."""
    with suppress(OSError):
        for inner in (*folder.iterdir(), folder):
            inner.rmdir()
