"""Measuring a SQLite file. The inner loop runs once for every channel of every checkpoint, so it stays on raw bytes."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from inspector.codec.channels import INPUT_TASK_ID, INTERRUPT, SENDS
from inspector.codec.checkpoint import raw_channels
from inspector.store.measuring import Callers, RawChannels, count_channels
from inspector.store.records import ControlWrites
from inspector.store.sqlite.reader import DamagedPages, Reader
from inspector.store.sqlite.scan import as_text, checkpoint_rows
from inspector.store.sqlite.schema import quoted, table_names
from inspector.store.sqlite.spans import Scope, Span
from inspector.store.usage import ChannelUsage, Orphans, Space, Usage

_THREADS_A_READ = 500


def space(reader: Reader) -> Space:
    def pages(connection: sqlite3.Connection) -> list[int]:
        return [
            connection.execute(f"PRAGMA {name}").fetchall()[0][0]
            for name in ("page_size", "page_count", "freelist_count")
        ]

    page_size, page_count, free_count = reader.read(pages)
    size, held = reader.source.size(), page_size * page_count
    if reader.source.truncation:  # the pages that were counted may be those of a temporary database
        return Space(size, reader.source.log_size(), size, 0)
    return Space(size, reader.source.log_size(), held, page_size * free_count)


def other_tables(reader: Reader) -> dict[str, int]:
    """The bytes of each table's text and blobs. Numbers count with the page overhead."""
    ours = {"checkpoints", "writes"} if reader.schema.writes else {"checkpoints"}
    sizes = {}
    for table in reader.read(table_names):
        if table not in ours:
            columns = [quoted(row[1]) for row in reader.rows(f"PRAGMA table_info({quoted(table)})")]
            totals = ", ".join(f"sum({stored_length(column)})" for column in columns)
            sizes[table] = sum(total or 0 for total in reader.sound_row(f"SELECT {totals} FROM {quoted(table)}") or ())
    return sizes


def stored_length(column: str) -> str:
    """`length` of a blob reads only the row's header, but of a text it counts characters."""
    as_text = f"length(CAST({column} AS BLOB))"
    return f"CASE typeof({column}) WHEN 'blob' THEN length({column}) WHEN 'text' THEN {as_text} ELSE 0 END"


def orphans(reader: Reader, scope: Scope) -> Iterator[Orphans]:
    writes, checkpoints = reader.schema.writes, reader.schema.checkpoints
    if writes is None:
        return
    same_ns = "" if checkpoints.ns == "''" else f"AND c.{checkpoints.ns} = w.ns"
    for low, high in _thread_ranges(reader, scope):
        missing = reader.rows(
            f"SELECT * FROM (SELECT DISTINCT thread_id, {writes.ns} AS ns, {writes.checkpoint_id} AS id FROM writes"
            f" WHERE thread_id BETWEEN ? AND ?) AS w WHERE NOT EXISTS (SELECT 1 FROM checkpoints AS c"
            f" WHERE c.thread_id = w.thread_id {same_ns} AND c.{checkpoints.checkpoint_id} = w.id)",
            (low, high),
        )
        for key in missing:
            query = (
                f"SELECT count(*), ifnull(sum({stored_length('value')}), 0), max(channel = '{SENDS}') FROM writes"
                f" WHERE {writes.where_key}"
            )
            rows, size, holds_sends = reader.sound_row(query, key) or (0, 0, False)
            yield Orphans(str(key[0]), str(key[1]), str(key[2]), rows, size, bool(holds_sends))


def threads_with_errors(reader: Reader, scope: Scope = None) -> set[str]:
    """LangGraph numbers an error's row -1, so the index alone answers."""
    query = "SELECT DISTINCT thread_id FROM writes WHERE thread_id BETWEEN ? AND ? AND idx = -1"
    ranges = _thread_ranges(reader, scope) if reader.schema.writes else ()
    return {str(row[0]) for bounds in ranges for row in reader.rows(query, bounds)}


def control_writes(reader: Reader, scope: Scope) -> Iterator[ControlWrites]:
    writes = reader.schema.writes
    if writes is None:
        return
    query = (
        f"SELECT thread_id, CAST({writes.ns} AS TEXT), CAST(channel AS TEXT), count(DISTINCT {writes.checkpoint_id}),"
        f" count(*) FROM writes WHERE thread_id BETWEEN ? AND ? AND {writes.ns} NOT NULL AND channel NOT NULL"
        f" AND (channel BETWEEN 'branch:' AND 'branch;' OR channel = '{INTERRUPT}' OR task_id = '{INPUT_TASK_ID}')"
        " GROUP BY 1, 2, 3"
    )
    for bounds in _thread_ranges(reader, scope):
        try:
            yield from reader.rows(query, bounds)
        except DamagedPages:  # which then cost only their own threads
            for (one,) in reader.rows("SELECT DISTINCT thread_id FROM writes WHERE thread_id BETWEEN ? AND ?", bounds):
                with suppress(DamagedPages):
                    yield from reader.rows(query, (one, one))


def _thread_ranges(reader: Reader, scope: Scope) -> Iterator[tuple[str, str]]:
    """The threads that have writes, a few hundred at a time, so that no read is long."""
    if isinstance(scope, str):
        yield scope, scope
        return
    if scope and scope.last is not None:  # a span with an end is short already
        where, bounds = scope.condition()
        first = reader.rows(f"SELECT thread_id FROM writes WHERE {where} ORDER BY 1 LIMIT 1", bounds)
        if all("\ufffd" not in row[0] for row in first):
            yield from ((row[0], scope.last) for row in first)
            return
    left = scope or Span()
    while True:
        where, bounds = left.condition()
        query = f"SELECT DISTINCT thread_id FROM writes WHERE {where} ORDER BY 1 LIMIT {_THREADS_A_READ}"
        ids = reader.rows(query, bounds)
        if not ids or ids[-1][0] == left.after:  # an id that is not UTF-8 does not compare as it was read
            return
        yield ids[0][0], ids[-1][0]
        left = Span(ids[-1][0], left.last)


def usage(reader: Reader, scope: Scope) -> Iterator[list[Usage]]:
    """In batches. All the pieces of one thread come before the next thread's."""
    current: Usage | None = None
    previous_id, previous = None, None
    callers = Callers(partial(_last_before, reader), partial(_channels_at, reader))
    # The threads whose writes are yet to be counted.
    left = Span() if scope is None or isinstance(scope, str) else scope
    for rows in checkpoint_rows(reader, scope, stored_length(reader.schema.checkpoints.metadata)):
        batch: list[Usage] = []
        if current is not None:
            current = Usage(current.thread_id, current.ns, {})
            batch.append(current)
        for thread, ns, checkpoint_id, parent_id, tag, metadata_bytes, blob in rows:
            if type(ns) is not str or type(checkpoint_id) is not str:
                ns, checkpoint_id = as_text(ns), as_text(checkpoint_id)
            if current is None or thread != current.thread_id or ns != current.ns:
                current = Usage(thread, ns, {})
                batch.append(current)
                previous_id = previous = None
            current.checkpoints += 1
            current.blob_bytes += len(blob)
            current.metadata_bytes += metadata_bytes
            stored = raw_channels(tag, blob, reader.decrypt)
            if stored is None:
                current.unreadable_bytes += len(blob)
            else:
                if parent_id != previous_id:  # a fork, or the row after a pruned one
                    previous = _channels_at(reader, (thread, ns, parent_id)) if parent_id else None
                count_channels(current.channels, stored, previous)
                if ns:
                    callers.count(current, checkpoint_id, stored, previous)
            previous_id, previous = checkpoint_id, stored
        if not isinstance(scope, str) and current is not None and current.thread_id != left.after:
            batch = _with_writes(reader, batch, *Span(left.after, current.thread_id).condition())
            left = Span(current.thread_id, left.last)
        yield batch
    yield _with_writes(reader, [], *(("thread_id = ?", [scope]) if isinstance(scope, str) else left.condition()))


def _last_before(reader: Reader, key: tuple[str, str, str]) -> str | None:
    table = reader.schema.checkpoints
    where = f"thread_id = ? AND {table.ns} = ? AND {table.checkpoint_id} < ?"
    row = reader.sound_row(f"SELECT {table.checkpoint_id} FROM checkpoints WHERE {where} ORDER BY 1 DESC LIMIT 1", key)
    return str(row[0]) if row else None


def _channels_at(reader: Reader, key: tuple[str, str, str]) -> RawChannels | None:
    table = reader.schema.checkpoints
    row = reader.sound_row(
        f"SELECT {table.type}, CAST(checkpoint AS BLOB) FROM checkpoints WHERE {table.where_key}", key
    )
    return None if row is None else raw_channels(row[0], row[1] or b"", reader.decrypt)


def _with_writes(reader: Reader, batch: list[Usage], where: str, parameters: list[str]) -> list[Usage]:
    table = reader.schema.writes
    if table is None:
        return batch
    columns = f"thread_id, {table.ns} AS ns, ifnull(channel, '?') AS name, {stored_length('value')} AS size"
    select = f"SELECT {columns} FROM writes WHERE "
    try:
        # The LIMIT keeps the inner query apart, or SQLite would put every value through its sorter.
        sums = f"SELECT thread_id, ns, name, sum(size) FROM ({select}{where} LIMIT -1) GROUP BY 1, 2, 3"
        rows = reader.rows(sums, parameters)
    except DamagedPages:
        one = f"{select}{table.serial} = ?"
        serials = reader.rows(f"SELECT {table.serial} FROM writes WHERE {where}", parameters)
        rows = [row for serial in serials if (row := reader.sound_row(one, serial))]
    by_place = {(piece.thread_id, piece.ns): piece for piece in batch}
    for thread, ns, name, size in rows:
        piece = by_place.get((thread, ns))
        if piece is None:
            piece = by_place[thread, ns] = Usage(str(thread), str(ns), {})
        piece.write_bytes += size
        channel = piece.channels.get(name)
        if channel is None:
            piece.channels[str(name)] = ChannelUsage(0, size)
        else:
            channel.write_bytes += size
    return batch if len(by_place) == len(batch) else sorted(by_place.values(), key=lambda piece: piece.thread_id)
