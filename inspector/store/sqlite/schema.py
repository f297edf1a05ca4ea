"""Which columns a file has, as SQL expressions that read the same for every release."""

import sqlite3

from msgspec import Struct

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


class Schema(Struct, frozen=True):
    checkpoints: Table
    writes: Table | None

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
    if "checkpoints" not in tables:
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
    return Schema(checkpoints, writes)


def _table(connection: sqlite3.Connection, table: str, required: set[str]) -> Table | None:
    # table_info leaves out generated columns, whose expressions would be the file's own code.
    columns = {row[1] for row in connection.execute(f"PRAGMA table_info({table})").fetchall()}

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
