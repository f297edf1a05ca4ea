"""Finding checkpoint databases under a folder."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from inspector.store.dev.address import FOLDER
from inspector.store.opening import open_store
from inspector.store.recordings_folder import recordings_folder, recordings_in
from inspector.store.sqlite.store import SqliteStore
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError

MAX_DEPTH = 5
_SKIPPED_FOLDERS = frozenset({".git", ".hg", ".cache", ".mypy_cache", "__pycache__", "node_modules", "site-packages"})
_SMALLEST_PAGE = 512


class Found(NamedTuple):
    path: str
    size: int
    modified: float


def find_databases(folder: str) -> Iterator[Found]:
    """The project's recordings, newest first, and then the rest, nearest first."""
    recorded = [found for path in recordings_in(recordings_folder(folder)) if (found := _checked(path))]
    yield from recorded
    paths = {found.path for found in recorded}
    yield from (found for found in _under(folder) if found.path not in paths)


def _checked(path: str) -> Found | None:
    """A file counts by its tables, whatever its name."""
    try:
        store = open_store(path)
        store.close()
        if isinstance(store, SqliteStore) and not store.schema.has_checkpoints:
            return None
        return Found(os.path.relpath(path), store.size(), os.path.getmtime(path))
    except (OSError, InspectorError):
        return None


def _under(folder: str) -> Iterator[Found]:
    level = [folder]
    for _ in range(MAX_DEPTH + 1):
        below: list[str] = []
        for entry in (entry for parent in level for entry in _entries(parent)):
            stop_if_cancelled()
            try:
                if entry.name == FOLDER and entry.is_dir():
                    yield from _dev_folder(entry.path)
                elif entry.is_dir(follow_symlinks=False):
                    if entry.name not in _SKIPPED_FOLDERS and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
                        below.append(entry.path)
                elif entry.is_file() and (size := entry.stat().st_size) and _may_be_one(entry.name, size):
                    yield from filter(None, [_checked(entry.path)])
            except OSError:
                continue
        level = below


def _dev_folder(path: str) -> Iterator[Found]:
    """Its files are not opened, since they are read whole."""
    if files := [entry.stat() for entry in _entries(path) if entry.is_file()]:
        yield Found(os.path.relpath(path), sum(each.st_size for each in files), max(each.st_mtime for each in files))


def _may_be_one(name: str, size: int) -> bool:
    """A truncated one is any length, so there the name decides."""
    return size % _SMALLEST_PAGE == 0 or name.endswith((".sqlite", ".sqlite3", ".db"))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
