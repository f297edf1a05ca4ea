"""The writer's short cut from SQLite: rows move byte for byte, into the original's own schema."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from inspector.store.protocol import Store
from inspector.store.records import Rewrite
from inspector.store.sqlite.file import primary_code
from inspector.store.sqlite.reader import DAMAGED_PAGE, DamagedPages, Reader
from inspector.store.sqlite.recording_copy import OWN_NAMES
from inspector.store.sqlite.schema import Table, quoted, table_names
from inspector.store.writer import SqliteWriter
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

_SETTINGS = ("encoding", "page_size", "auto_vacuum", "user_version", "application_id")
_CANNOT_WRITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class Ends(NamedTuple):
    source: sqlite3.Connection
    target: sqlite3.Connection
    # The new file's name in `target`.
    schema: str


class SqliteCopy(SqliteWriter):
    """SQLite moves the rows itself, from the source's read-only connection to the new file attached to it."""

    def __init__(self, store: Store, reader: Reader, path: str, other_tables: bool, rewrite: Rewrite | None) -> None:
        self._reader = reader
        ours = ["checkpoints", *(["writes"] if reader.schema.writes else [])]
        # A RecordingCopy writes those.
        recorded = OWN_NAMES if reader.schema.recording_columns else ()
        self._others = [name for name in reader.read(table_names) if other_tables and name not in (*ours, *recorded)]
        definitions = reader.rows("SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master WHERE sql NOT NULL")
        self._definitions = [
            row
            for row in definitions
            if not row[1].startswith("sqlite_")
            and row[1] not in recorded
            and (other_tables or (row[2] in ours and row[3]))
        ]
        self._columns = {name: self._column_list(name) for name in (*ours, *self._others)}
        super().__init__(store, path, rewrite)

    def add(self, keys: Sequence[Key]) -> dict[Key, str]:
        try:
            self._transfer(lambda ends: self._copy_rewriting(ends, keys))
        except DamagedPages:
            if len(keys) == 1:
                return {keys[0]: DAMAGED_PAGE}
            return {lost: reason for key in keys for lost, reason in self.add([key]).items()}
        return {}

    def finish(self) -> None:
        for name in self._others:
            self._copy_table(name)
        if self._others and self._reader.rows("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
            self._columns["sqlite_sequence"] = ["name", "seq"]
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
        source = self._reader.source.path
        mode = os.stat(source).st_mode if os.path.isfile(source) else 0
        os.chmod(self._path, mode & 0o666 | 0o600)  # no more readable than the original

    def _create(self, new: sqlite3.Connection) -> None:
        for setting in _SETTINGS:
            value = self._reader.rows(f"PRAGMA {setting}")[0][0]
            new.execute(f"PRAGMA {setting} = {value!r}")
        for kind, _, _, root_page, sql in self._definitions:
            if kind == "table" and root_page:
                new.execute(sql)

    def _copy_rewriting(self, ends: Ends, keys: Sequence[Key]) -> None:
        refusals: list[Exception] = []

        def rewrite(column: str, tag: str | None, blob: bytes | None) -> bytes | None:
            try:
                return self._rewritten(column, tag, blob)
            except Exception as error:  # SQLite would keep only the fact that it failed
                refusals.append(error)
                raise

        ends.target.create_function("rewritten", 3, rewrite)
        try:
            self._copy_keys(ends, keys)
        except sqlite3.OperationalError:
            if refusals:
                raise refusals[0] from None
            raise

    def _selected(self, name: str, table: Table) -> list[str]:
        blobs = {
            "checkpoint": ("'checkpoint'", table.type),
            "metadata": ("'metadata'", "NULL"),
            "value": ("'value:' || channel", table.type),
        }
        rewritten = {
            quoted(column): f"rewritten({label}, {tag}, CAST({column} AS BLOB))"
            for column, (label, tag) in blobs.items()
            if self._rewrite
        }
        return [rewritten.get(column, column) for column in self._columns[name]]

    def _copy_keys(self, ends: Ends, keys: Sequence[Key]) -> None:
        for name, table in self._reader.schema.tables:
            if table is not None:
                # The order of a task's rows tells whether its error or its interrupt came last.
                order = " ORDER BY rowid" if name == "writes" and table.serial == "rowid" else ""
                rows = f"{name} WHERE {table.where_key}"
                ends.target.executemany(f"DELETE FROM {ends.schema}.{rows}", keys)  # a read may be repeated
                self._move(ends, name, self._columns[name], self._selected(name, table), rows + order, keys)

    def _copy_table(self, name: str) -> None:
        def copy(ends: Ends) -> None:
            table, columns = quoted(name), self._columns[name]
            with suppress(sqlite3.OperationalError):
                ends.source.execute(f"SELECT _rowid_ FROM main.{table} LIMIT 0")
                columns = ["_rowid_", *columns]  # a full-text index refers to rows by it
            ends.target.execute(f"DELETE FROM {ends.schema}.{table}")
            self._move(ends, table, columns, columns, table, [()])

        self._transfer(copy)

    def _move(
        self, ends: Ends, table: str, columns: list[str], selected: list[str], rows: str, keys: Sequence[Sequence[str]]
    ) -> None:
        """Fills `columns` with the expressions `selected` from the source's `rows`, once for each key."""
        query = f"SELECT {', '.join(selected)} FROM main.{rows}"
        ends.target.executemany(f"INSERT INTO new.{table} ({', '.join(columns)}) {query}", keys)

    def _column_list(self, table: str) -> list[str]:
        return [quoted(row[1]) for row in self._reader.rows(f"PRAGMA table_info({quoted(table)})")]

    @contextmanager
    def _ends(self, source: sqlite3.Connection) -> Iterator[Ends]:
        source.execute("ATTACH ? AS new", (f"{Path(self._path).as_uri()}?mode=rw",))
        try:
            yield Ends(source, source, "new")
        finally:
            source.execute("DETACH new")

    def _transfer(self, job: Callable[[Ends], None]) -> None:
        def transfer(source: sqlite3.Connection) -> None:
            with self._ends(source) as ends:
                try:
                    for setting in ("journal_mode = MEMORY", "synchronous = OFF", "ignore_check_constraints = ON"):
                        ends.target.execute(f"PRAGMA {ends.schema}.{setting}").fetchall()
                    with ends.target:
                        job(ends)
                except sqlite3.Error as error:
                    if primary_code(error) in _CANNOT_WRITE:
                        raise self._explained(error) from None
                    raise

        self._reader.read(transfer)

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
