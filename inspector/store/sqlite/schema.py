"""Which columns a file has, as SQL expressions that read the same for every release."""

import sqlite3

from msgspec import Struct

from inspector.inprocess.recording.format import VERSION
from inspector.support.errors import InspectorError, listing


class Table(Struct, frozen=True):
    """Every field is a fixed name or a constant, never text from the file."""

    ns: str
    checkpoint_id: str
    type: str
    serial: str
    parent_id: str = "NULL"
    metadata: str = "NULL"
    task_path: str = "''"

    @property
    def where_key(self) -> str:
        return f"thread_id = ? AND {self.ns} = ? AND {self.checkpoint_id} = ?"


class MemoryTable(Struct, frozen=True):
    """SqliteStore's. Its times are columns, or NULL where an early release has none."""

    created_at: str
    updated_at: str
    expires_at: str
    has_vectors: bool


class Schema(Struct, frozen=True):
    checkpoints: Table
    writes: Table | None
    # Of each table that the recorder adds. It is empty unless this is a recording.
    recording_columns: dict[str, set[str]] = {}
    memory: MemoryTable | None = None
    has_checkpoints: bool = True

    @property
    def tables(self) -> list[tuple[str, Table | None]]:
        return [("checkpoints", self.checkpoints), ("writes", self.writes)]


def quoted(name: str) -> str:
    """A name from the file, as an identifier that can be nothing else."""
    return '"' + name.replace('"', '""') + '"'


def table_names(connection: sqlite3.Connection) -> list[str]:
    """Ordinary tables only: reading a view or a virtual table would run what the file defines."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite_%'"
    return [name for (name,) in connection.execute(query).fetchall()]


def read_schema(connection: sqlite3.Connection, name: str) -> Schema:
    tables = table_names(connection)
    if not tables:
        raise InspectorError(
            f"{name} has no tables, so no graph has saved to it yet. "
            f"If it is a copy, its rows may be in the original's -wal file: copy that too."
        )
    memory = _memory_table(connection, tables)
    if "checkpoints" not in tables:
        if memory:
            return Schema(Table("''", "checkpoint_id", "NULL", "0"), None, {}, memory, has_checkpoints=False)
        raise InspectorError(
            f"{name} is a SQLite database with no 'checkpoints' table; it has {listing(tables)}. "
            f"Open the file that your SqliteSaver writes."
        )
    checkpoints = _table(connection, "checkpoints", {"checkpoint"})
    if checkpoints is None:
        raise InspectorError(
            f"The 'checkpoints' table in {name} does not have LangGraph's columns. "
            f"Open the file that your SqliteSaver writes."
        )
    writes = _table(connection, "writes", {"task_id", "idx", "channel", "value"}) if "writes" in tables else None
    recorded = _recording_columns(connection, tables, name) if "lgi_recording" in tables else {}
    return Schema(checkpoints, writes, recorded, memory)


def _memory_table(connection: sqlite3.Connection, tables: list[str]) -> MemoryTable | None:
    columns, vectors = (_columns(connection, name) if name in tables else set() for name in ("store", "store_vectors"))
    if not {"prefix", "key", "value"} <= columns:
        return None
    created, updated, expires = (
        name if name in columns else "NULL" for name in ("created_at", "updated_at", "expires_at")
    )
    return MemoryTable(created, updated, expires, {"prefix", "key", "embedding"} <= vectors)


def _recording_columns(connection: sqlite3.Connection, tables: list[str], name: str) -> dict[str, set[str]]:
    columns = {table: _columns(connection, table) for table in tables if table.startswith("lgi_")}
    if "version" in columns["lgi_recording"]:
        (version,) = connection.execute("SELECT max(CAST(version AS INTEGER)) FROM lgi_recording").fetchone()
        if (version or 0) > VERSION:
            raise InspectorError(
                f"{name} is a recording in format version {version}, and this lgi reads up to version {VERSION}. "
                "Upgrade lgi to open it."
            )
    return columns


def _columns(connection: sqlite3.Connection, table: str) -> set[str]:
    # table_info leaves out generated columns, whose expressions would be the file's own code.
    return {row[1] for row in connection.execute(f"PRAGMA table_info({quoted(table)})").fetchall()}


def _table(connection: sqlite3.Connection, table: str, required: set[str]) -> Table | None:
    columns = _columns(connection, table)

    def first(*names: str, otherwise: str = "NULL") -> str:
        return next((name for name in names if name in columns), otherwise)

    if not {"thread_id", *required} <= columns or not columns & {"checkpoint_id", "thread_ts"}:
        return None
    try:
        connection.execute(f"SELECT rowid FROM {table} LIMIT 0")
        serial = "rowid"
    except sqlite3.OperationalError as error:
        if "no such column" not in str(error):
            raise
        serial = "0"
    return Table(
        ns=first("checkpoint_ns", otherwise="''"),
        checkpoint_id=first("checkpoint_id", "thread_ts"),
        type=first("type"),
        serial=serial,
        parent_id=first("parent_checkpoint_id", "parent_ts"),
        metadata=first("metadata"),
        task_path=first("task_path", otherwise="''"),
    )
