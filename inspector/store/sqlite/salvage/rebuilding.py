"""A truncated file's rows, put into a temporary database that SQLite removes by itself, however this process ends.

The indexes are made anew, since the old ones lack pages too. Their SQL and the tables' is the file's own, so it is run
where it may create one table or index, and call nothing.
"""

import os
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import itemgetter

from inspector.store.sqlite.private_copy import OneConnection
from inspector.store.sqlite.salvage.pages import NothingLeft, Pages
from inspector.store.sqlite.salvage.tables import Cell, Row, Span, is_leaf, rows_in, walk
from inspector.store.sqlite.schema import quoted
from inspector.support.cancel import stop_if_cancelled
from inspector.support.pacing import report_progress

_TO_DEFINE = frozenset(
    getattr(sqlite3, f"SQLITE_{action}")
    for action in ("CREATE_TABLE", "CREATE_INDEX", "REINDEX", "INSERT", "UPDATE", "READ")
)
# How many columns a later release may have added to a table whose older rows lack them.
_MOST_ADDED = 2


def is_whole(path: str) -> bool:
    """Whatever else is wrong with it."""
    with _pages_of(path) as pages:
        return not pages.lost and os.path.getsize(path) >= pages.size


@contextmanager
def _pages_of(path: str) -> Iterator[Pages]:
    with ExitStack() as files:
        wal = files.enter_context(open(f"{path}-wal", "rb")) if os.path.exists(f"{path}-wal") else None
        yield Pages(files.enter_context(open(path, "rb")), wal)


class Salvage(OneConnection):
    def __init__(self, path: str, connect: Callable[[str], sqlite3.Connection]) -> None:
        """Raises `NothingLeft` if not one checkpoint is."""
        super().__init__(connect(""))
        with _pages_of(path) as pages:
            self.pages, self.lost_pages = pages.count, pages.lost
            # The list of free pages is cut too, and rows were taken from pages that it may have named.
            self.may_hold_deleted_rows = False
            try:
                self._fill(pages)
            except BaseException:
                self.close()
                raise

    def _fill(self, pages: Pages) -> None:
        new, seen = self._connection, set[int]()
        for setting in (f"page_size = {pages.size}", "journal_mode = OFF", "ignore_check_constraints = ON"):
            new.execute(f"PRAGMA {setting}").fetchall()
        schema = [row.cells for leaf in walk(pages, 1, seen)[0] for row in rows_in(pages, leaf) if len(row.cells) == 5]
        tables = {
            name: _Table(new, name, *walk(pages, root, seen))
            for kind, name, _, root, sql in schema
            if kind == "table" and isinstance(name, str) and isinstance(root, int) and root and _define(new, sql)
        }
        if "checkpoints" not in tables:
            raise NothingLeft
        free, knows_all_free = pages.free()
        strays = [number for number in pages.numbers if number not in seen and number not in free]
        done, total = 0, len(strays) + sum(len(table.leaves) for table in tables.values())
        for table in tables.values():
            for leaf in table.leaves:
                stop_if_cancelled()
                report_progress("recovering pages", done := done + 1, total)
                table.add(rows_in(pages, leaf))
        for number in strays:  # a leaf outlives its parent, which is often further on in the file
            stop_if_cancelled()
            report_progress("recovering pages", done := done + 1, total)
            rows = list(rows_in(pages, number)) if is_leaf(pages, number) else []
            if owner := _owner(rows, tables.values()):
                owner.add(rows)
                self.may_hold_deleted_rows = not knows_all_free
        new.commit()
        if not new.execute("SELECT 1 FROM checkpoints LIMIT 1").fetchall():
            raise NothingLeft
        for kind, *_, sql in schema:
            if kind == "index":
                _define(new, sql)


class _Table:
    def __init__(self, new: sqlite3.Connection, name: str, leaves: list[int], gaps: list[Span]) -> None:
        self._new, self._name, self.leaves, self._gaps = new, quoted(name), leaves, sorted(gaps)
        columns = new.execute(f"PRAGMA table_info({self._name})").fetchall()
        self._columns = [quoted(column[1]) for column in columns]
        self._types = [_types_of(column[2]) for column in columns]
        keys = [column for column in columns if column[5]]
        # Such a key is the rowid, and is stored as NULL.
        self._alias = keys[0][0] if len(keys) == 1 and keys[0][2].upper() == "INTEGER" else None
        self.width = len(columns)

    def add(self, rows: Iterable[Row]) -> None:
        """A row that is cut keeps the columns before the cut, and is left out if it lacks one that it must have."""
        for rowid, cells, _ in rows:
            names, values = self._columns[: len(cells)], cells[: self.width]
            if self._alias is not None and self._alias < len(values):
                values[self._alias] = rowid
            else:
                names, values = [*names, "_rowid_"], [*values, rowid]
            marks = ", ".join("?" * len(values))
            self._new.execute(f"INSERT OR IGNORE INTO {self._name} ({', '.join(names)}) VALUES ({marks})", values)

    def could_hold(self, rows: list[Row]) -> bool:
        place = bisect_left(self._gaps, rows[0].rowid, key=itemgetter(0)) - 1
        return (
            place >= 0
            and rows[-1].rowid <= self._gaps[place][1]
            and all(self.width - _MOST_ADDED <= row.width <= self.width for row in rows)
            and all(
                cell is None or isinstance(cell, types)
                for row in rows
                for cell, types in zip(row.cells, self._types, strict=False)
            )
        )


def _owner(rows: list[Row], tables: Iterable[_Table]) -> _Table | None:
    """The one table that lacks rows of these numbers, and has columns that fit them."""
    fitting = [table for table in tables if table.could_hold(rows)] if rows else []
    fitting = [table for table in fitting if table.width == rows[-1].width] or fitting
    return fitting[0] if len(fitting) == 1 else None


def _types_of(declared: str) -> tuple[type, ...]:
    name = declared.upper()
    if "INT" in name or "REAL" in name:
        return int, float
    return (str,) if "TEXT" in name or "CHAR" in name else (bytes, str, int, float)


def _define(new: sqlite3.Connection, sql: Cell) -> bool:
    """False for what cannot be made without running something, and for a table whose pages are laid out as an index."""
    if not isinstance(sql, str) or not sql.upper().startswith("CREATE ") or "ROWID" in sql.rpartition(")")[2].upper():
        return False
    new.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _TO_DEFINE else sqlite3.SQLITE_DENY)
    is_made = False
    with suppress(sqlite3.Error, ValueError):
        new.execute(sql)
        is_made = True
    new.set_authorizer(None)
    stop_if_cancelled()
    return is_made
