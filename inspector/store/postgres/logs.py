"""Many threads' rows in one round trip, without their checkpoints' values."""

from collections.abc import Sequence

from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import Tables
from inspector.store.records import LOG_BYTES, LOG_ROWS, LOG_VALUE_BYTES, ThreadLog, logs_by_thread


def logs(server: Server, tables: Tables, thread_ids: Sequence[str]) -> list[ThreadLog | None]:
    if not thread_ids:
        return []
    chosen = f"thread_id = ANY(ARRAY(SELECT {tables.as_id('id')} FROM unnest(%(ids)s::text[]) id))"
    metadata = "jsonb_build_object('source', metadata -> 'source', 'step', metadata -> 'step')"
    is_small = f"octet_length(blob) < {LOG_VALUE_BYTES}"
    weight = f"sum(CASE WHEN {is_small} THEN octet_length(blob) END) OVER (ROWS UNBOUNDED PRECEDING)"
    checkpoints, writes = server.read(
        f"SELECT thread_id::text, checkpoint_id::text, checkpoint_ns::text, {tables.parent_id},"
        f" convert_to({metadata}::text, 'UTF8') FROM {tables.checkpoints} c WHERE {chosen} LIMIT {LOG_ROWS + 1}",
        f"SELECT thread_id::text, checkpoint_id::text, task_id::text, {tables.task_path}::text, channel::text,"
        f" type::text, CASE WHEN {is_small} AND {weight} <= {LOG_BYTES} THEN blob END"
        f" FROM {tables.writes} w WHERE {chosen} LIMIT {LOG_ROWS + 1}",
        ids=list(thread_ids),
    )
    is_full = sum(len(row[-1] or b"") for row in writes) > LOG_BYTES - LOG_VALUE_BYTES
    if is_full or max(len(checkpoints), len(writes)) > LOG_ROWS:
        half = len(thread_ids) // 2
        return logs(server, tables, thread_ids[:half]) + logs(server, tables, thread_ids[half:]) if half else [None]
    for rows in (checkpoints, writes):
        rows.sort(key=lambda row: row[0])
    return logs_by_thread(thread_ids, ThreadLog(checkpoints, writes))
