"""What pruning a recording adds: its own tables, whose rows refer to one another by number."""

import sqlite3
from collections.abc import Container, Iterator, Sequence
from typing import Any

from inspector.store.editing import Removal, Rows
from inspector.store.recorded import Row
from inspector.store.sqlite.reader import Reader
from inspector.store.sqlite.recorded_values import VALUE_BYTES, VALUE_COLUMNS
from inspector.store.sqlite.recording import Recording

# Each with its key, and before those that refer to it.
TABLES = {
    "lgi_values": "value_id",
    "lgi_threads": "thread_id",
    "lgi_invocations": "invocation_id",
    "lgi_attempts": "attempt_id",
    "lgi_calls": "call_id",
}
# With its thread, these tell a row from every other, whatever its number.
_MARKS = {
    "lgi_invocations": ("started_at", "checkpoint_ns"),
    "lgi_attempts": ("started_at", "invocation_id", "task_id"),
    "lgi_calls": ("started_at", "attempt_id", "kind", "name", "tool_call_id", "ended_at"),
}


def wanted(removal: Removal) -> Iterator[tuple[str, str, Sequence[Any]]]:
    if removal.value_ids:
        yield "lgi_values", "value_id = ?", [(each,) for each in removal.value_ids]
    for table, rows in removal.recorded.tables.items() if removal.recorded else ():
        if rows:
            yield table, f"{TABLES[table]} = ?", [(getattr(row, TABLES[table]),) for row in rows]


def unused_values(recording: Recording, reader: Reader, going: Container[Row]) -> dict[int, int]:
    """None if any row is damaged, since it may lead anywhere. The last stays, so that no id is given out again."""
    reach = recording.reach()
    for thread_id in recording.thread_ids():
        rows = recording.rows(thread_id)
        if rows.skipped:
            return {}
        reach.add(rows.only(lambda row: row not in going).values())
    if not reader.schema.recording_columns.get("lgi_values", set()) >= VALUE_COLUMNS:
        return {}
    stored = reader.rows(f"SELECT value_id, {VALUE_BYTES} FROM lgi_values ORDER BY 1")
    if any(value_id in reach.lost for value_id, _ in stored):
        return {}
    return {value_id: size for value_id, size in stored[:-1] if value_id not in reach.found}


def with_free_ids(connection: sqlite3.Connection, tables: Sequence[Rows]) -> Iterator[Rows]:
    """A recording that was added to may have given a deleted row's number to another, or stored its value again.

    Each table is worked out once the one before has been inserted.
    """
    renumbered: dict[tuple[str, str, Any], int] = {}
    for table, columns, stored in tables:
        if table not in _MARKS and table != "lgi_values":
            yield Rows(table, columns, stored)
            continue
        rows = [dict(zip(columns, row, strict=True)) for row in stored]
        if table in _MARKS:
            _renumber(connection, table, rows, renumbered)
        for row in rows if table == "lgi_values" else ():
            if connection.execute("SELECT 1 FROM lgi_values WHERE digest = ?", (row["digest"],)).fetchall():
                row["digest"] = None
        yield Rows(table, columns, [list(row.values()) for row in rows])


def _renumber(
    connection: sqlite3.Connection, table: str, rows: list[dict[str, Any]], renumbered: dict[tuple[str, str, Any], int]
) -> None:
    key, marks, thread_id = TABLES[table], _MARKS[table], rows[0]["thread_id"] if rows else None
    there: dict[tuple[Any, ...], list[int]] = {}
    query = f"SELECT {key}, {', '.join(marks)} FROM {table} WHERE thread_id = ? ORDER BY 1 DESC"
    for number, *mark in connection.execute(query, (thread_id,)).fetchall():
        there.setdefault(tuple(mark), []).append(number)
    (highest,) = connection.execute(f"SELECT ifnull(max({key}), 0) FROM {table}").fetchone()
    highest, has_clashed = max([highest, *(row[key] for row in rows)]), False
    for row in rows:
        for column in row.keys() & {"invocation_id", "attempt_id"} - {key}:
            row[column] = renumbered.get((row["thread_id"], column, row[column]), row[column])
        number = row[key]
        if same := there.get(tuple(row[mark] for mark in marks)):
            row[key] = same.pop()
        elif has_clashed or connection.execute(f"SELECT 1 FROM {table} WHERE {key} = ?", (number,)).fetchall():
            highest, has_clashed = highest + 1, True  # those after it follow, to stay in order
            row[key] = highest
        renumbered[row["thread_id"], key, number] = row[key]
