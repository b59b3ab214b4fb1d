"""Which of an app's files are served, and the digest that ties a grant to them."""

import hashlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from panelhost.catalog.entries import PanelApp

EDITOR_SUFFIXES = ("~", "#", ".swp", ".crswap", "___jb_tmp___", "___jb_old___")


def is_public(relative: str) -> bool:
    """False for dotfiles, `..`, and the scratch files of editors."""
    if "\0" in relative or "\\" in relative or relative.endswith(EDITOR_SUFFIXES):
        return False
    return all(part and not part.startswith(".") for part in relative.split("/"))


def public_file(folder: Path, relative: str) -> Path | None:
    """A file of the folder. Links are followed, but only to another public file of it."""
    if not is_public(relative):
        return None
    inside = os.path.realpath(folder) + os.sep
    target = os.path.realpath(inside + relative)
    if not target.startswith(inside) or not is_public(target.removeprefix(inside).replace(os.sep, "/")):
        return None
    return Path(target) if os.path.isfile(target) else None  # noqa: PTH113 (Path.is_file raises on long names)


def names_for(app: PanelApp, address: str) -> list[str]:
    """The files that an address may mean. NextClaw resolves against the app's folder, not the entry's."""
    address = address + "index.html" if address.endswith("/") or not address else address
    entry_folder = posixpath.dirname(app.entry)
    is_under_entry = entry_folder and address.startswith(entry_folder + "/")
    return [address, address.removeprefix(entry_folder + "/")] if is_under_entry else [address]


def find_file(app: PanelApp, address: str) -> Path | None:
    if app.kind != "folder":
        return app.path if address == app.entry and app.path.is_file() else None
    return next(filter(None, (public_file(app.path, name) for name in names_for(app, address))), None)


def digest(path: Path, *, include_hidden: bool = False) -> str:
    """Covers a file, or all the files of a folder."""
    total = hashlib.sha256()
    files = sorted(_walk(str(path), "", include_hidden)) if path.is_dir() else [("", str(path))]
    for relative, file in files:
        try:
            mark = _mark(relative, file)
        except OSError:
            continue
        total.update(os.fsencode(relative) + b"\0" + mark + b"\0")
    return total.hexdigest()


def _walk(folder: str, prefix: str, include_hidden: bool) -> Iterator[tuple[str, str]]:
    try:
        children = list(os.scandir(folder))
    except OSError:
        return
    for child in children:
        if not (include_hidden or is_public(child.name)):
            continue
        if child.is_dir(follow_symlinks=False):
            yield from _walk(child.path, f"{prefix}{child.name}/", include_hidden)
        elif child.is_symlink() or child.is_file():
            yield prefix + child.name, child.path


def _mark(relative: str, file: str) -> bytes:
    if relative and os.path.islink(file):  # noqa: PTH114 (this runs for every file)
        return b"link " + os.fsencode(Path(file).readlink())
    if "node_modules/" in relative:  # too many to read; no write leaves a file's ctime as it was
        status = os.lstat(file)
        return f"stat {status.st_size} {status.st_ctime_ns}".encode()
    with open(file, "rb", buffering=0) as content:  # noqa: PTH123
        total = hashlib.sha256()
        while chunk := content.read(2**20):
            total.update(chunk)
        return total.hexdigest().encode()
