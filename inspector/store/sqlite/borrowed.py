"""Reading through a SqliteSaver's own connection."""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from inspector.store.sqlite.schema import table_names
from inspector.support.errors import InspectorError

T = TypeVar("T")
_LOCK_WAIT_SECONDS = 10


def is_sqlite_saver(db: object) -> bool:
    return isinstance(getattr(db, "conn", None), sqlite3.Connection)


def _is_set_up(connection: sqlite3.Connection) -> bool:
    tables = set(table_names(connection))
    return "checkpoints" in tables or {"store", "store_migrations"} <= tables


class Borrowed:
    """A saver's connection. It is only ever given SELECTs, and is left open."""

    truncation: str | None = None

    def __init__(self, connection: sqlite3.Connection, lock: Any) -> None:
        self._connection = connection
        self._lock = lock or threading.Lock()
        self._placeholder: sqlite3.Connection | None = None
        self.name = "the saver's database"

    @property
    def path(self) -> str:
        file: str = self._locked(lambda connection: connection.execute("PRAGMA database_list").fetchall()[0][2])
        return file and os.path.realpath(file)

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return self._locked(lambda own: job(own if _is_set_up(own) else self._empty()))

    def _locked(self, job: Callable[[sqlite3.Connection], T]) -> T:
        if not self._lock.acquire(timeout=_LOCK_WAIT_SECONDS):
            raise InspectorError("The saver is busy. If this is inside a loop over `saver.list()`, make that a list.")
        connection = self._connection
        row_factory, connection.row_factory = connection.row_factory, None
        try:
            return job(connection)
        finally:
            connection.row_factory = row_factory
            self._lock.release()

    def _empty(self) -> sqlite3.Connection:
        """Stands in for a saver that has not made its tables yet, which is one with no threads."""
        if self._placeholder is None:
            self._placeholder = sqlite3.connect(":memory:", check_same_thread=False)
            self._placeholder.execute("CREATE TABLE checkpoints (thread_id, checkpoint_id, checkpoint)")
        return self._placeholder

    def identity(self) -> Hashable:
        return self.read(lambda connection: connection is self._connection)

    def state(self) -> Hashable:
        return self.read(lambda c: (c.total_changes, c.execute("PRAGMA data_version").fetchall()[0]))

    def size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.read(lambda connection: connection.execute(query).fetchall()[0][0]))

    def log_size(self) -> int:
        return 0

    def is_in_use(self) -> bool:
        return True

    def release(self) -> None:
        """The connection is the saver's."""

    def close(self) -> None:
        if self._placeholder is not None:
            self._placeholder.close()
            self._placeholder = None
