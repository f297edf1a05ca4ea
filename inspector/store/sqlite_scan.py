"""Passing over a whole table in key order, a few megabytes a read."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from inspector.codec.blobs import read_blob
from inspector.codec.checkpoint import raw_channels
from inspector.codec.value import Encoded
from inspector.store.protocol import ScannedCheckpoint, ScannedWrite
from inspector.store.sqlite_reader import BATCH_BYTES, DamagedPages, Reader
from inspector.store.sqlite_schema import Table

_MOST_ROWS = 2000


def checkpoint_rows(reader: Reader, thread_id: str | None, metadata: str) -> Iterator[list[Any]]:
    """Rows of thread, namespace, id, parent, type, the expression `metadata`, and the blob."""
    table = reader.schema.checkpoints
    stored = [table.parent_id, table.type, metadata, "ifnull(CAST(checkpoint AS BLOB), x'')"]
    return _batches(reader, "checkpoints", table, [], stored, (None, None, 0, b""), thread_id)


def scan_checkpoints(reader: Reader, thread_id: str | None) -> Iterator[ScannedCheckpoint]:
    for rows in checkpoint_rows(reader, thread_id, f"CAST({reader.schema.checkpoints.metadata} AS BLOB)"):
        for thread, ns, checkpoint_id, parent_id, tag, metadata, blob in rows:
            stored = raw_channels(tag, blob, reader.decrypt)
            channels: dict[str, Encoded] | None = None
            if stored is not None:
                kind, channels = stored[0], {}
                for name, raw in stored[1].items():  # a comprehension would cost a call for each row
                    channels[name] = kind(raw)
            yield ScannedCheckpoint(thread, ns, checkpoint_id, parent_id, len(blob), metadata or b"", channels)


def scan_writes(reader: Reader, thread_id: str | None) -> Iterator[ScannedWrite]:
    table = reader.schema.writes
    if table is None:
        return
    stored = [f"CAST({table.type} AS TEXT)", "ifnull(CAST(value AS BLOB), x'')"]
    for rows in _batches(reader, "writes", table, ["task_id", "idx"], stored, (None, b""), thread_id):
        for thread, _, _, _, _, tag, blob in rows:
            if tag and "+" in tag and isinstance(value := read_blob(tag, blob, reader.decrypt), Encoded):
                blob = bytes(value.raw)
            yield thread, blob


def _batches(
    reader: Reader,
    name: str,
    table: Table,
    more_keys: list[str],
    stored: list[str],
    damaged: tuple[Any, ...],
    thread_id: str | None,
) -> Iterator[list[Any]]:
    """Each row is its key and then `stored`, which ends with the blob. `damaged` stands in on a corrupt page."""
    indexed = ["thread_id", table.ns, table.checkpoint_id, *more_keys]
    # Within one thread the comparison leaves out thread_id, or SQLite would start each read at the thread's first row.
    moving = [place for place, column in enumerate(indexed) if column != "''" and (place or thread_id is None)]
    order = ", ".join(indexed[place] for place in moving)
    scope = "typeof(thread_id) = 'text'" if thread_id is None else "thread_id = ?"
    last: list[Any] = []
    limit = 1

    def read_rows(connection: sqlite3.Connection) -> list[Any]:
        cursor = connection.execute(f"SELECT {', '.join(indexed + stored)} {source}", parameters)
        rows, weight = [], 0
        for row in cursor:
            rows.append(row)
            weight += len(row[-1])
            if weight > 4 * BATCH_BYTES and len(rows) < limit:
                break
        cursor.close()
        return rows

    while True:
        after = f" AND ({order}) > ({', '.join('?' * len(moving))})" if last else ""
        source = f"FROM {name} WHERE {scope}{after} ORDER BY {order} LIMIT {limit}"
        parameters = [*([] if thread_id is None else [thread_id]), *last]
        try:
            rows = reader.read(read_rows)
        except DamagedPages:
            one = f"SELECT {', '.join(stored)} FROM {name} WHERE {' AND '.join(f'{column} = ?' for column in indexed)}"
            keys = reader.rows(f"SELECT {', '.join(indexed)} {source}", parameters)
            rows = [(*key, *(reader.sound_row(one, key) or damaged)) for key in keys]
        ends = [rows[-1][place] for place in moving] if rows else last
        if ends == last:
            return
        yield rows
        # SQLite reads one row ahead of a cursor, so a read is sized to end by its LIMIT.
        average = sum(len(row[-1]) for row in rows[-20:]) // len(rows[-20:])
        last, limit = ends, max(min(4 * limit, BATCH_BYTES // (average + 1), _MOST_ROWS), 1)
