"""Telling whether a file or its log was cut short, and saying so. The file itself is opened only by SQLite."""

import os
import sqlite3
from contextlib import suppress
from typing import TYPE_CHECKING

from inspector.store.sqlite.salvage.log import Log
from inspector.store.sqlite.salvage.pages import locked_page

if TYPE_CHECKING:
    from inspector.store.sqlite.salvage.rebuilding import Salvage

SMALLEST_PAGE = 512


def extent(connection: sqlite3.Connection) -> tuple[int, int]:
    """The size of a page, and how many the database should have."""
    count, size = (connection.execute(f"PRAGMA {name}").fetchall()[0][0] for name in ("page_count", "page_size"))
    return size, count


def lacks_pages(path: str, page_size: int, count: int) -> bool:
    """SQLite would read zeros for the rest of a last page, and for any page that is in neither the file nor its log."""
    if os.path.getsize(path) >= page_size * count:
        return False
    held = {locked_page(page_size)}
    with suppress(FileNotFoundError), open(f"{path}-wal", "rb", buffering=0) as wal:
        held |= Log(wal).page_numbers()
    # Measured again: a writer empties its log only once the pages are in the file.
    return not held.issuperset(range(os.path.getsize(path) // page_size + 1, count + 1))


def log_ends_midway(path: str) -> bool:
    with suppress(OSError), open(f"{path}-wal", "rb", buffering=0) as wal:
        return Log(wal).ends_midway()
    return False


def file_warning(name: str, salvage: "Salvage") -> str:
    if not salvage.lost_pages:
        return f"{name} is truncated, but its -wal holds all that it lacks."
    deleted = " Rows that had been deleted may show again." * salvage.may_hold_deleted_rows
    return (
        f"{name} is truncated: {salvage.lost_pages:,} of its {salvage.pages:,} pages are missing or cut. Only the rows "
        f"on the others are shown, so threads, steps and writes may be missing, and a status may be wrong.{deleted}"
    )


def log_warning(name: str) -> str:
    return f"{name}-wal is truncated in the middle of a transaction. That one is not shown, nor any that followed it."
