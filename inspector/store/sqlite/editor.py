"""Deleting and restoring rows of a SQLite file, through a connection of lgi's own."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from inspector.store import trust
from inspector.store.editing import Editor, Removal, Rows
from inspector.store.recorded import Row
from inspector.store.sqlite import recording_editor
from inspector.store.sqlite.borrowed import Borrowed
from inspector.store.sqlite.file import primary_code
from inspector.store.sqlite.reader import Reader
from inspector.store.sqlite.schema import quoted, table_names
from inspector.store.sqlite.store import SqliteStore
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

T = TypeVar("T")
_LOCK_WAIT_SECONDS = 30
# A writer that waits for the lock asks for it at least this often, so it gets its turn in a pause this long.
_LONGEST_PAUSE_SECONDS = 0.11
_SPACE_ADVICE = {
    0: "SQLite reuses the freed pages for new rows, and the file does not shrink. VACUUM gives them back to the disk: "
    "it blocks every writer until it ends, and needs free disk of up to twice the size of what is left.",
    1: "This file has auto_vacuum, so it shrinks by itself and needs no VACUUM.",
    2: "SQLite reuses the freed pages for new rows. PRAGMA incremental_vacuum gives them back to the disk, and blocks "
    "writers while it runs; a full VACUUM is not needed.",
}


class _InTransaction(Borrowed):
    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        super().__init__(connection, None)
        self.name = name

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        return job(self._connection)


class SqliteEditor(Editor):
    kind = "SQLite"

    def __init__(self, store: SqliteStore, reader: Reader) -> None:
        self._store, self._reader, self._path = store, reader, reader.source.path
        if not self._path:
            raise InspectorError("A database in memory has no file to prune. Use the saver's own delete_thread().")
        if not reader.schema.has_checkpoints:
            raise InspectorError(f"{store.name} holds only long-term memory, so it has no checkpoints to prune.")
        if store.truncation:
            raise InspectorError(f"{store.name} is truncated, so it is not pruned. `lgi compact` copies what is left.")
        self._tables = {name: table for name, table in reader.schema.tables if table}
        self._recorded = recording_editor.TABLES.keys() & reader.schema.recording_columns
        self._connection: sqlite3.Connection | None = None
        self._next_turn = 0.0
        self._ended_at: float | None = None
        self._trust_again: Callable[[], None] | None = None

    def space_advice(self) -> str:
        return _SPACE_ADVICE.get(self._reader.rows("PRAGMA auto_vacuum")[0][0], _SPACE_ADVICE[0])

    def open(self) -> None:
        name = self._store.name
        if not os.access(self._path, os.W_OK) or not os.access(os.path.dirname(self._path), os.W_OK):
            raise InspectorError(f"You may not write {name} or its folder. Run this as the application's user.")
        if recording := self._store.recording:
            info = recording.info()
            # A recorder remembers the ids of the values that it has stored, and would go on using them.
            if info.ended_at is None and self._store.is_in_use():
                raise InspectorError(f"{name} is still being recorded. Wait for its end, or use `lgi compact`.")
            self._ended_at, self._trust_again = info.ended_at, trust.keeper(self._path, info.started_at)
        with self._explaining():
            uri = f"{Path(self._path).as_uri()}?mode=rw"
            self._connection = sqlite3.connect(uri, timeout=0.05, isolation_level=None, uri=True)
            self._patiently("PRAGMA trusted_schema = OFF")
            self._patiently("PRAGMA foreign_keys = OFF")
            self._refuse_side_effects()

    def place(self) -> str:
        return f"{os.stat(self._path).st_ino}:{os.fsencode(self._path).decode(errors='replace')}"

    def stamps(self, thread_ids: Sequence[str]) -> dict[str, Hashable]:
        # A saver replaces a row with a new one, so the index alone shows every change.
        query = " UNION ALL ".join(
            f"SELECT count(*), total({table.serial}), CAST(max({table.checkpoint_id}) AS BLOB) FROM {name}"
            " WHERE thread_id = ?1"
            for name, table in self._tables.items()
        )
        with self._explaining():
            found = {each: tuple(self._patiently(query, (each,))) for each in thread_ids}
        return {thread_id: stamp for thread_id, stamp in found.items() if any(row[0] for row in stamp)}

    def present(self, keys: Sequence[Key]) -> set[Key]:
        query = f"SELECT 1 FROM checkpoints WHERE {self._tables['checkpoints'].where_key}"
        with self._explaining():
            return {key for key in keys if self._patiently(query, key)}

    def unused_values(self, going: Container[Row]) -> dict[int, int]:
        recording = self._store.recording
        return recording_editor.unused_values(recording, self._reader, going) if recording else {}

    def read(self, removals: Sequence[Removal]) -> list[list[Rows] | None]:
        with self._explaining():
            columns = {table: self._columns(table) for table in (*self._tables, *self._recorded)}
            return [self._rows_of(removal, columns) for removal in removals]

    @contextmanager
    def transaction(self) -> Iterator[SqliteStore]:
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        with self._explaining():
            self._patiently("BEGIN IMMEDIATE")
            started = time.monotonic()
            try:
                store = SqliteStore(_InTransaction(self._own, self._store.name), self._store.cipher)
                if store.recording and store.recording.info().ended_at != self._ended_at:
                    raise InspectorError(f"{store.name} is being recorded into again.")
                yield store
                self._patiently("COMMIT")
            finally:
                if self._own.in_transaction:
                    self._own.rollback()
                now = time.monotonic()
                self._next_turn = now + min(now - started, _LONGEST_PAUSE_SECONDS)

    def delete(self, removals: Sequence[Removal]) -> int:
        gone = Counter[str]()
        for removal in removals:
            for table, where, keys in self._wanted(removal):
                gone[table] += self._own.executemany(f"DELETE FROM {table} WHERE {where}", keys).rowcount
        return gone["checkpoints"]

    def insert(self, tables: Sequence[Rows]) -> dict[str, int]:
        self._trust_again = None  # a backup is a file from anywhere, and its rows may name code
        columns = {table: set(self._columns(table)) for table in (*self._tables, *self._recorded)}
        for table, names, _ in tables:
            if not columns.get(table, set()).issuperset(names):
                raise InspectorError(f"{self._store.name} has no table '{table}' with the columns of the backup's.")
        gained = Counter[str]()
        for table, names, rows in recording_editor.with_free_ids(self._own, tables):
            # OR IGNORE would also pass over a row that breaks a constraint.
            query = f"INSERT INTO {table} ({', '.join(map(quoted, names))}) VALUES ({', '.join('?' * len(names))})"
            gained[table] += self._own.executemany(f"{query} ON CONFLICT DO NOTHING", rows).rowcount
        return gained

    def close(self) -> None:
        if self._connection:
            self._store.release()  # only the last connection to close folds the log into the file
            self._connection.close()
            self._connection = None
            if self._trust_again:
                self._trust_again()

    @property
    def _own(self) -> sqlite3.Connection:
        assert self._connection is not None
        return self._connection

    def _wanted(self, removal: Removal) -> Iterator[tuple[str, str, Sequence[Any]]]:
        """Each table, a condition, and the parameters for which it holds."""
        if removal.keys:
            yield from ((name, table.where_key, removal.keys) for name, table in self._tables.items())
        yield from recording_editor.wanted(removal)

    def _rows_of(self, removal: Removal, columns: dict[str, list[str]]) -> list[Rows] | None:
        found = []
        for table, where, keys in self._wanted(removal):
            order = " ORDER BY rowid" if table == "writes" and self._tables[table].serial == "rowid" else ""
            query = f"SELECT {', '.join(map(quoted, columns[table]))} FROM {table} WHERE {where}{order}"
            try:
                found.append(Rows(table, columns[table], [row for key in keys for row in self._patiently(query, key)]))
            except sqlite3.OperationalError as error:
                if "Could not decode" in str(error):
                    return None
                raise
        return found

    def _columns(self, table: str) -> list[str]:
        return [row[1] for row in self._patiently(f"PRAGMA table_info({quoted(table)})")]

    def _refuse_side_effects(self) -> None:
        ours, name = {*self._tables, *self._recorded}, self._store.name
        for trigger, table in self._patiently("SELECT name, tbl_name FROM sqlite_master WHERE type = 'trigger'"):
            if table.lower() in ours:
                raise InspectorError(
                    f"{name} has the trigger '{trigger}' on {table}, whose effects a backup could not undo. "
                    "Drop it first, or use `lgi compact`."
                )
        for table in table_names(self._own):
            if any(row[2].lower() in ours for row in self._patiently(f"PRAGMA foreign_key_list({quoted(table)})")):
                raise InspectorError(
                    f"The table '{table}' of {name} has a foreign key to rows that would go. "
                    "Drop that key first, or prune from the application."
                )

    def _patiently(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        """In short waits, so that Ctrl+C is noticed, and so is a short gap between a writer's transactions."""
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while True:
            try:
                return self._own.execute(query, parameters).fetchall()
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                stop_if_cancelled()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = {
                sqlite3.SQLITE_BUSY: f"A writer has held it for {_LOCK_WAIT_SECONDS} seconds.",
                sqlite3.SQLITE_FULL: "Even deleting needs a few megabytes of free disk.",
                sqlite3.SQLITE_CORRUPT: "`lgi compact` copies the rows that are sound.",
            }.get(primary_code(error), "Check the file and its disk.")
            raise InspectorError(f"SQLite cannot change {self._store.name}: {error}. {advice}") from None
