"""The writer's short cut from SQLite: rows move byte for byte, into the original's own schema."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from inspector.store.protocol import Store
from inspector.store.records import Rewrite
from inspector.store.sqlite.file import primary_code
from inspector.store.sqlite.reader import DAMAGED_PAGE, DamagedPages, Reader
from inspector.store.sqlite.schema import Table, quoted, table_names
from inspector.store.writer import SqliteWriter
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

_SETTINGS = ("encoding", "page_size", "auto_vacuum", "user_version", "application_id")
_CANNOT_WRITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class SqliteCopy(SqliteWriter):
    """SQLite moves the rows itself, from the source's read-only connection to the new file attached to it."""

    def __init__(self, store: Store, reader: Reader, path: str, other_tables: bool, rewrite: Rewrite | None) -> None:
        self._reader = reader
        ours = ["checkpoints", *(["writes"] if reader.schema.writes else [])]
        self._others = [name for name in reader.read(table_names) if name not in ours] if other_tables else []
        definitions = reader.rows("SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master WHERE sql NOT NULL")
        self._definitions = [
            row
            for row in definitions
            if not row[1].startswith("sqlite_") and (other_tables or (row[2] in ours and row[3]))
        ]
        self._columns = {name: self._column_list(name) for name in (*ours, *self._others)}
        super().__init__(store, path, rewrite)

    def add(self, keys: Sequence[Key]) -> dict[Key, str]:
        try:
            self._attached(lambda connection: self._copy_rewriting(connection, keys))
        except DamagedPages:
            if len(keys) == 1:
                return {keys[0]: DAMAGED_PAGE}
            return {lost: reason for key in keys for lost, reason in self.add([key]).items()}
        return {}

    def finish(self) -> None:
        for name in self._others:
            self._copy_table(name)
        if self._others and self._reader.rows("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
            self._columns["sqlite_sequence"] = "name, seq"
            self._copy_table("sqlite_sequence")
        with self._writing() as new:
            for kind, _, _, _, sql in self._definitions:
                if kind == "index":
                    new.execute(sql)
            # Triggers, views and virtual tables are carried over as text: creating them could run or need their code.
            new.execute("PRAGMA writable_schema = ON")
            new.executemany(
                "INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)", [row for row in self._definitions if not row[3]]
            )
        if os.path.isfile(source := getattr(self._reader.source, "path", "")):
            os.chmod(self._path, os.stat(source).st_mode & 0o666 | 0o600)  # no more readable than the original

    def _create(self, new: sqlite3.Connection) -> None:
        for setting in _SETTINGS:
            value = self._reader.rows(f"PRAGMA {setting}")[0][0]
            new.execute(f"PRAGMA {setting} = {value!r}")
        for kind, _, _, root_page, sql in self._definitions:
            if kind == "table" and root_page:
                new.execute(sql)

    def _copy_rewriting(self, connection: sqlite3.Connection, keys: Sequence[Key]) -> None:
        refusals: list[Exception] = []

        def rewrite(column: str, tag: str | None, blob: bytes | None) -> bytes | None:
            try:
                return self._rewritten(column, tag, blob)
            except Exception as error:  # SQLite would keep only the fact that it failed
                refusals.append(error)
                raise

        connection.create_function("rewritten", 3, rewrite)
        try:
            self._copy_keys(connection, keys)
        except sqlite3.OperationalError:
            if refusals:
                raise refusals[0] from None
            raise

    def _selected(self, name: str, table: Table) -> str:
        columns = self._columns[name]
        blobs = {
            "checkpoint": ("'checkpoint'", table.type),
            "metadata": ("'metadata'", "NULL"),
            "value": ("'value:' || channel", table.type),
        }
        for column, (label, tag) in blobs.items() if self._rewrite else ():
            columns = columns.replace(quoted(column), f"rewritten({label}, {tag}, CAST({column} AS BLOB))")
        return columns

    def _copy_keys(self, connection: sqlite3.Connection, keys: Sequence[Key]) -> None:
        for name, table in self._reader.schema.tables:
            if table is not None:
                columns = self._columns[name]
                # The order of a task's rows tells whether its error or its interrupt came last.
                order = " ORDER BY rowid" if name == "writes" and table.serial == "rowid" else ""
                # A read may be repeated.
                connection.executemany(f"DELETE FROM new.{name} WHERE {table.where_key}", keys)
                connection.executemany(
                    f"INSERT INTO new.{name} ({columns}) SELECT {self._selected(name, table)} FROM main.{name} WHERE "
                    f"{table.where_key}{order}",
                    keys,
                )

    def _copy_table(self, name: str) -> None:
        def copy(connection: sqlite3.Connection) -> None:
            table, columns = quoted(name), self._columns[name]
            try:
                connection.execute(f"SELECT _rowid_ FROM main.{table} LIMIT 0")
                columns = f"_rowid_, {columns}"  # a full-text index refers to rows by it
            except sqlite3.OperationalError:
                pass
            connection.execute(f"DELETE FROM new.{table}")
            connection.execute(f"INSERT INTO new.{table} ({columns}) SELECT {columns} FROM main.{table}")

        self._attached(copy)

    def _column_list(self, table: str) -> str:
        return ", ".join(quoted(row[1]) for row in self._reader.rows(f"PRAGMA table_info({quoted(table)})"))

    def _attached(self, job: Callable[[sqlite3.Connection], None]) -> None:
        def attached(connection: sqlite3.Connection) -> None:
            connection.execute("ATTACH ? AS new", (f"{Path(self._path).as_uri()}?mode=rw",))
            try:
                for setting in ("new.journal_mode = MEMORY", "new.synchronous = OFF", "ignore_check_constraints = ON"):
                    connection.execute(f"PRAGMA {setting}").fetchall()
                with connection:
                    job(connection)
            except sqlite3.Error as error:
                if primary_code(error) in _CANNOT_WRITE:
                    raise self._explained(error) from None
                raise
            finally:
                connection.execute("DETACH new")

        self._reader.read(attached)

    def _explained(self, error: sqlite3.Error) -> InspectorError:
        if primary_code(error) in _CANNOT_WRITE:
            return super()._explained(error)
        return InspectorError(
            f"The schema of {self._reader.source.name} cannot be copied: {error}. "
            "It needs something that only its own application provides, so prune it from there."
        )


def fold_log(path: str) -> None:
    """For a file of lgi's own whose writer was killed: moves its -wal into it, so that it is one file again."""
    if os.path.exists(f"{path}-wal"):
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0.2)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
