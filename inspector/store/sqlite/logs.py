"""Many threads' rows in two reads, without their checkpoints' blobs."""

import sqlite3
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from inspector.store.records import LOG_BYTES, LOG_ROWS, LOG_VALUE_BYTES, ThreadLog, logs_by_thread
from inspector.store.sqlite.reader import DamagedPages, Reader

# Even if each is as large as it may be, they are within the limit.
_ROWS_AT_ONCE = LOG_BYTES // LOG_VALUE_BYTES


def logs(reader: Reader, thread_ids: Sequence[str]) -> list[ThreadLog | None]:
    steps, writes = reader.schema.checkpoints, reader.schema.writes
    if writes is None or not thread_ids:
        return [None] * len(thread_ids)
    where = f"WHERE thread_id IN ({', '.join('?' * len(thread_ids))}) ORDER BY thread_id"

    def small(column: str) -> str:
        return f"CASE WHEN length({column}) < {LOG_VALUE_BYTES} THEN CAST({column} AS BLOB) END"

    queries = (
        f"SELECT thread_id, {steps.checkpoint_id}, {steps.ns}, {steps.parent_id}, {small(steps.metadata)}"
        f" FROM checkpoints {where}",
        f"SELECT thread_id, {writes.checkpoint_id}, task_id, {writes.task_path}, channel, {writes.type},"
        f" {small('value')} FROM writes {where}",
    )
    try:
        tables = reader.read(lambda connection: [_within_limits(connection, query, thread_ids) for query in queries])
    except DamagedPages:
        tables = [None, None]
    if tables[0] is not None and tables[1] is not None:
        return logs_by_thread(thread_ids, ThreadLog(tables[0], tables[1]))
    half = len(thread_ids) // 2
    return logs(reader, thread_ids[:half]) + logs(reader, thread_ids[half:]) if half else [None]


def _within_limits(connection: sqlite3.Connection, query: str, thread_ids: Sequence[str]) -> list[Any] | None:
    cursor, rows, size = connection.execute(query, thread_ids), [], 0
    try:
        while some := cursor.fetchmany(_ROWS_AT_ONCE):
            rows += some
            size += sum(map(len, filter(None, map(itemgetter(-1), some))))
            if size > LOG_BYTES or len(rows) > LOG_ROWS:
                return None
    finally:
        cursor.close()
    return rows
