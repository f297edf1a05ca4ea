"""Passing over a whole table, a few megabytes a read."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import json

from inspector.codec.blobs import Decrypt, read_blob
from inspector.codec.checkpoint import Body, raw_channels, read_body, stored_step
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import Encoded
from inspector.store.records import (
    BATCH_BYTES,
    ROOT,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadRow,
    scanned_write,
    thread_rows,
)
from inspector.store.sqlite.reader import DamagedPages, Reader
from inspector.store.sqlite.schema import Table
from inspector.store.sqlite.spans import Scope, Span

_MOST_ROWS = 2000


def thread_list(reader: Reader, span: Span | None = None) -> list[ThreadRow]:
    table = reader.schema.checkpoints
    where, bounds = span.condition() if span else ("thread_id NOT NULL", [])
    query = (
        f"SELECT json_array(CAST(thread_id AS TEXT), count(*), CAST({table.ns} AS TEXT),"
        f" CAST(min({table.checkpoint_id}) AS TEXT), CAST(max({table.checkpoint_id}) AS TEXT)) AS row FROM checkpoints"
        f" WHERE {where} AND {table.ns} NOT NULL AND {table.checkpoint_id} NOT NULL"
        f" GROUP BY thread_id{'' if table.ns == repr(ROOT) else ', ' + table.ns}"
    )
    # As one value, since Python's other threads would take a turn between any two rows.
    ((listed,),) = reader.rows(f"SELECT group_concat(row) FROM ({query})", bounds)
    rows = json.decode(f"[{listed or ''}]", type=list[tuple[str, int, str, str, str]])
    return list(thread_rows(rows).values())


def checkpoint_rows(reader: Reader, scope: Scope, metadata: str) -> Iterator[list[Any]]:
    """Rows of thread, namespace, id, parent, type, the expression `metadata`, and the blob."""
    table = reader.schema.checkpoints
    if not reader.schema.has_checkpoints:
        return iter(())
    stored = [f"CAST({table.parent_id} AS TEXT)", table.type, metadata, "ifnull(CAST(checkpoint AS BLOB), x'')"]
    return _batches(reader, "checkpoints", table, [], stored, (None, None, 0, b""), scope)


def as_text(key: object) -> str:
    """SQLite lets a column hold any type. A key cannot be cast in the query, which goes on from it."""
    return key.decode(errors="replace") if isinstance(key, bytes) else str(key)


class _Row(ScannedCheckpoint, gc=False):
    tag: str | None
    blob: bytes
    decrypt: Decrypt

    def body(self) -> Body:
        if self.whole is None:
            self.whole = read_body(read_blob(None if self.tag is None else str(self.tag), self.blob, self.decrypt))
        return self.whole


def scan_checkpoints(reader: Reader, scope: Scope) -> Iterator[ScannedCheckpoint]:
    decrypt = reader.decrypt
    for rows in checkpoint_rows(reader, scope, f"CAST({reader.schema.checkpoints.metadata} AS BLOB)"):
        for thread, ns, checkpoint_id, parent_id, tag, metadata, blob in rows:
            if type(ns) is not str or type(checkpoint_id) is not str:
                ns, checkpoint_id = as_text(ns), as_text(checkpoint_id)
            step = stored_step(blob) if tag == "msgpack" else None
            stored = (
                (MsgpackValue, step.channel_values) if step else raw_channels(tag, blob, decrypt, opens_pickles=True)
            )
            channels: dict[str, Encoded] | None = None
            if stored is not None:
                kind, channels = stored[0], {}
                for name, raw in stored[1].items():  # a comprehension would cost a call for each row
                    channels[name] = kind(raw)
            size, metadata, updated = len(blob), metadata or b"", step.updated_channels if step else None
            yield _Row(
                thread, ns, checkpoint_id, parent_id, size, metadata, channels, updated, None, tag, blob, decrypt
            )


def scan_writes(reader: Reader, scope: Scope) -> Iterator[ScannedWrite]:
    table = reader.schema.writes
    if table is None:
        return
    stored = ["ifnull(CAST(channel AS TEXT), '?')", f"CAST({table.type} AS TEXT)", "ifnull(CAST(value AS BLOB), x'')"]

    def opened(batches: Iterator[list[Any]]) -> Iterator[ScannedWrite]:
        for rows in batches:
            for row in rows:
                tag, blob = row[-2], row[-1]
                if (tag == "msgpack" and blob) or tag == "null":
                    yield row[0], row[2], row[-3], tag, blob
                else:
                    yield scanned_write(row[0], row[2], row[-3], read_blob(tag, blob, reader.decrypt))

    if scope is None and table.serial == "rowid":
        # Damage ends a walk along the table, so the pass then starts again by the index, which can step over it.
        with suppress(DamagedPages):
            yield from opened(_stored_order(reader, "writes", [table.checkpoint_id, *stored]))
            return
    yield from opened(_batches(reader, "writes", table, ["task_id", "idx"], stored, ("?", None, b""), scope))


def _stored_order(reader: Reader, name: str, stored: list[str]) -> Iterator[list[Any]]:
    """Each row is its thread, its rowid and then `stored`. With no index to follow, this is the quickest pass."""
    query = f"SELECT thread_id, rowid, {', '.join(stored)} FROM {name} WHERE typeof(thread_id) = 'text'"
    last: list[int] = []
    limit = 1
    while True:
        source = f"{query}{' AND rowid > ?' if last else ''} ORDER BY rowid LIMIT {limit}"
        rows = reader.read(partial(_some_rows, source, last))
        if not rows:
            return
        if type(end := rows[-1][1]) is not int or [end] <= last:
            raise DamagedPages(f"The rows of {name} are out of order.")
        yield rows
        last, limit = [end], _next_limit(rows, limit)


def _some_rows(query: str, parameters: list[Any], connection: sqlite3.Connection) -> list[Any]:
    cursor = connection.execute(query, parameters)
    rows, weight = [], 0
    for row in cursor:
        rows.append(row)
        weight += len(row[-1])
        if weight > 4 * BATCH_BYTES:
            break
    cursor.close()
    return rows


def _next_limit(rows: list[Any], limit: int) -> int:
    """SQLite reads one row ahead of a cursor, so a read is sized to end by its LIMIT."""
    average = sum(len(row[-1]) for row in rows[-20:]) // len(rows[-20:])
    return max(min(4 * limit, BATCH_BYTES // (average + 1), _MOST_ROWS), 1)


def _batches(
    reader: Reader,
    name: str,
    table: Table,
    more_keys: list[str],
    stored: list[str],
    damaged: tuple[Any, ...],
    scope: Scope,
) -> Iterator[list[Any]]:
    """Each row is its key and then `stored`, which ends with the blob. `damaged` stands in on a corrupt page."""
    indexed = ["thread_id", table.ns, table.checkpoint_id, *more_keys]
    # Within one thread the comparison leaves out thread_id, or SQLite would start each read at the thread's first row.
    moving = [place for place, column in enumerate(indexed) if column != "''" and (place or not isinstance(scope, str))]
    order = ", ".join(indexed[place] for place in moving)
    last: list[Any] = []
    limit = 1
    while True:
        after = f" AND ({order}) > ({', '.join('?' * len(moving))})" if last else ""
        where, bounds = (
            ("thread_id = ?", [scope]) if isinstance(scope, str) else (scope or Span()).condition(bool(last))
        )
        source = f"FROM {name} WHERE {where}{after} ORDER BY {order} LIMIT {limit}"
        parameters = [*bounds, *last]
        try:
            rows = reader.read(partial(_some_rows, f"SELECT {', '.join(indexed + stored)} {source}", parameters))
        except DamagedPages:
            one = f"SELECT {', '.join(stored)} FROM {name} WHERE {' AND '.join(f'{column} = ?' for column in indexed)}"
            keys = reader.rows(f"SELECT {', '.join(indexed)} {source}", parameters)
            rows = [(*key, *(reader.sound_row(one, key) or damaged)) for key in keys]
        ends = [rows[-1][place] for place in moving] if rows else last
        if ends == last:
            return
        yield rows
        last, limit = ends, _next_limit(rows, limit)
