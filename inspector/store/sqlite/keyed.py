"""The rows at given keys, several to a read."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from inspector.codec.blobs import read_blob, unreadable
from inspector.codec.checkpoint import read_body, read_metadata
from inspector.store.records import APPLIED_ORDER, BATCH_BYTES, GONE, Checkpoint, Write, missing_checkpoint
from inspector.store.sqlite.file import primary_code
from inspector.store.sqlite.reader import DAMAGED_PAGE, Reader
from inspector.support.keys import Key

T = TypeVar("T")
# A key's rows, or None if their pages are damaged. Each row ends with its blob.
_Rows = list[Any] | None
# Enough to spread the cost of a read. More would only hold memory.
_HELD_BYTES = BATCH_BYTES // 4
_MOST_KEYS = 500


def checkpoints(reader: Reader, keys: Sequence[Key]) -> Iterator[Checkpoint]:
    found = _in_batches(reader, _checkpoint_query(reader), keys, lambda _, rows: rows, _HELD_BYTES)
    return map(partial(_checkpoint, reader), keys, found)


def reduced(reader: Reader, keys: Sequence[Key], reduce: Callable[[Checkpoint], T]) -> Iterator[T]:
    """Each blob is dropped before the next is read, which then goes into memory that is still warm."""
    return _in_batches(
        reader, _checkpoint_query(reader), keys, lambda key, rows: reduce(_checkpoint(reader, key, rows)), BATCH_BYTES
    )


def _checkpoint_query(reader: Reader) -> str:
    table = reader.schema.checkpoints
    return (
        f"SELECT nullif(CAST({table.parent_id} AS TEXT), ''), CAST({table.metadata} AS BLOB),"
        f" CAST({table.type} AS TEXT), CAST(checkpoint AS BLOB) FROM checkpoints WHERE {table.where_key}"
    )


def _checkpoint(reader: Reader, key: Key, rows: _Rows) -> Checkpoint:
    if not rows:
        return missing_checkpoint(key, DAMAGED_PAGE if rows is None else GONE)
    parent_id, metadata, tag, blob = rows[0]
    body = read_body(read_blob(tag, blob, reader.decrypt))
    return Checkpoint(key, parent_id, len(blob or b""), body, read_metadata(metadata))


def writes(reader: Reader, keys: Sequence[Key]) -> Iterator[list[Write]]:
    table = reader.schema.writes
    if table is None:
        yield from ([] for _ in keys)
        return
    indexed = f"CAST(task_id AS TEXT), CAST(idx AS INTEGER), {table.serial}"
    stored = f"CAST({table.task_path} AS TEXT), CAST(channel AS TEXT), CAST({table.type} AS TEXT), CAST(value AS BLOB)"
    where = f"FROM writes WHERE {table.where_key}"
    found = _in_batches(reader, f"SELECT {indexed}, {stored} {where}", keys, lambda _, rows: rows, _HELD_BYTES)
    for key, rows in zip(keys, found, strict=True):
        if rows is None:
            query = f"SELECT {stored} {where} AND task_id = ? AND idx = ?"
            rows = [
                (*row, *(reader.sound_row(query, (*key, *row[:2])) or ("", None, None, None)))
                for row in reader.rows(f"SELECT {indexed} {where}", key)
            ]
        unsorted = [
            Write(
                task_id or "",
                path or "",
                index or 0,
                channel or "?",
                unreadable(DAMAGED_PAGE) if channel is None else read_blob(tag, blob, reader.decrypt),
                len(blob or b""),
                serial,
            )
            for task_id, index, serial, path, channel, tag, blob in rows
        ]
        yield sorted(unsorted, key=APPLIED_ORDER)


def _in_batches(
    reader: Reader, query: str, keys: Sequence[Key], take: Callable[[Key, _Rows], T], most_bytes: int
) -> Iterator[T]:
    done = 0

    def read_batch(connection: sqlite3.Connection) -> list[T]:
        batch, weight = [], 0
        for key in keys[done : done + _MOST_KEYS]:
            rows: _Rows = None
            try:
                rows = connection.execute(query, key).fetchall()
            except sqlite3.DatabaseError as error:
                if primary_code(error) != sqlite3.SQLITE_CORRUPT:
                    raise
            weight += sum([len(row[-1] or b"") for row in rows or ()])
            batch.append(take(key, rows))
            if weight > most_bytes:
                break
        return batch

    while done < len(keys):
        batch = reader.read(read_batch)
        done += len(batch)
        yield from batch
