"""Finding checkpoint databases under a folder."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from inspector.store.opening import open_store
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
    """Nearest first. A file counts by its tables, whatever its name."""
    level = [folder]
    for _ in range(MAX_DEPTH + 1):
        below: list[str] = []
        for entry in (entry for parent in level for entry in _entries(parent)):
            stop_if_cancelled()
            try:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _SKIPPED_FOLDERS and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
                        below.append(entry.path)
                elif entry.is_file() and (size := entry.stat().st_size) and size % _SMALLEST_PAGE == 0:
                    store = open_store(entry.path)
                    store.close()
                    yield Found(os.path.relpath(entry.path), store.size(), entry.stat().st_mtime)
            except (OSError, InspectorError):
                continue
        level = below


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
