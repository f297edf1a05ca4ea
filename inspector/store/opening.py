"""From what a user hands over, a path, a URL or a saver, to a Store."""

import os
import sqlite3
import threading
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from inspector.codec import limits
from inspector.codec.blobs import CannotDecrypt, Decrypt, decrypt_with_environment_key
from inspector.store.postgres.address import is_address
from inspector.store.protocol import Store
from inspector.store.sqlite.address import path_in
from inspector.store.sqlite.file import SqliteFile
from inspector.store.sqlite.schema import table_names
from inspector.store.sqlite.store import SqliteStore
from inspector.support.errors import InspectorError

T = TypeVar("T")
_LOCK_WAIT_SECONDS = 10


class Saver(Protocol):
    """The part of LangGraph's `SqliteSaver` that lgi uses."""

    conn: sqlite3.Connection


def open_store(source: str | os.PathLike[str] | Saver, schema: str | None = None) -> Store:
    limits.max_value_bytes()  # a mistyped limit is reported now, and not in the middle of a value
    if isinstance(source, str) and is_address(source):
        return _open_postgres(source, schema)
    if schema is not None:
        raise InspectorError("Only Postgres has schemas. Give a postgresql:// URL, or leave the schema out.")
    if isinstance(source, str | os.PathLike):
        return SqliteStore(SqliteFile(path_in(source)))
    connection = getattr(source, "conn", None)
    if not isinstance(connection, sqlite3.Connection):
        raise InspectorError(
            f"lgi cannot read from a {type(source).__name__}. Pass a path, a postgresql:// URL or a SqliteSaver."
        )
    # Even for a file, the saver's own connection is used: it also sees a database that is in memory.
    return SqliteStore(_Borrowed(connection, getattr(source, "lock", None)), _decrypt_like(source))


def _open_postgres(address: str, schema: str | None) -> Store:
    try:
        from inspector.store.postgres.store import PostgresStore
    except ImportError:
        raise InspectorError(
            "Reading Postgres needs the driver psycopg. In lgi's clone, run: pip install '.[postgres]'. "
            "With pipx: pipx inject langgraph-inspector 'psycopg[binary]'."
        ) from None
    return PostgresStore(address, schema)


class _Borrowed:
    """A saver's connection. It is only ever given SELECTs, and is left open."""

    def __init__(self, connection: sqlite3.Connection, lock: Any) -> None:
        self._connection = connection
        self._lock = lock or threading.Lock()
        self._placeholder: sqlite3.Connection | None = None
        self.name = "the saver's database"

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        if not self._lock.acquire(timeout=_LOCK_WAIT_SECONDS):
            raise InspectorError("The saver is busy. If this is inside a loop over `saver.list()`, make that a list.")
        connection = self._connection
        row_factory, connection.row_factory = connection.row_factory, None
        try:
            return job(connection if "checkpoints" in table_names(connection) else self._empty())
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

    def is_stored_at(self, path: str) -> bool:
        return False

    def is_in_use(self) -> bool:
        return True

    def release(self) -> None:
        """The connection is the saver's."""

    def close(self) -> None:
        if self._placeholder is not None:
            self._placeholder.close()
            self._placeholder = None


def _decrypt_like(saver: Saver) -> Decrypt:
    cipher = getattr(getattr(saver, "serde", None), "cipher", None)
    if cipher is None:
        return decrypt_with_environment_key

    def decrypt(name: str, data: bytes) -> bytes:
        try:
            return bytes(cipher.decrypt(name, data))
        except Exception as error:  # the cipher is the user's own, and may raise anything
            raise CannotDecrypt(f"the saver's cipher refused it ({error})") from None

    return decrypt
