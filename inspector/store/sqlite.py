"""The Store for SQLite."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from inspector.codec import limits
from inspector.codec.blobs import Decrypt, decrypt_with_environment_key, read_blob, unreadable
from inspector.codec.checkpoint import Body, Glance, glance_at, read_body, read_metadata
from inspector.store import sqlite_scan, sqlite_usage
from inspector.store.protocol import (
    ROOT,
    Checkpoint,
    Copy,
    Key,
    Link,
    Mark,
    Rewrite,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadRow,
    Write,
)
from inspector.store.sqlite_copy import SqliteCopy
from inspector.store.sqlite_file import Source, primary_code
from inspector.store.sqlite_reader import BATCH_BYTES, DamagedPages, Reader
from inspector.store.sqlite_schema import Schema
from inspector.store.usage import Orphans, Space, Usage
from inspector.support.errors import InspectorError

_BATCH_ROWS = 500
_LARGEST_GLANCE = 64_000
# A commit shows in the files' times just before it shows in the rows. After this long, the times alone are enough.
_SETTLED_SECONDS = 3
DAMAGED_PAGE = "the file is damaged where this row is stored"


class SqliteStore:
    def __init__(self, source: Source, decrypt: Decrypt = decrypt_with_environment_key) -> None:
        limits.max_value_bytes()  # a mistyped limit is reported now, and not in the middle of a value
        self._last_mark: tuple[Mark | None, float] = (None, 0)
        try:
            self._reader = Reader(source, decrypt)
        except InspectorError:
            source.close()
            raise

    @property
    def name(self) -> str:
        return self._reader.source.name

    @property
    def schema(self) -> Schema:
        return self._reader.schema

    def size(self) -> int:
        return self._reader.source.size()

    def rest(self) -> None:
        self._reader.source.rest()

    def close(self) -> None:
        self._reader.source.close()

    def threads(self) -> list[ThreadRow]:
        table = self.schema.checkpoints
        rows = self._reader.rows(
            f"SELECT CAST(thread_id AS TEXT), count(*), CAST({table.ns} AS TEXT),"
            f" CAST(min({table.checkpoint_id}) AS TEXT), CAST(max({table.checkpoint_id}) AS TEXT) FROM checkpoints"
            f" WHERE thread_id NOT NULL AND {table.ns} NOT NULL AND {table.checkpoint_id} NOT NULL"
            f" GROUP BY thread_id{'' if table.ns == repr(ROOT) else ', ' + table.ns}"
        )
        threads: dict[str, ThreadRow] = {}
        for thread_id, count, ns, first_id, head_id in rows:
            row = ThreadRow(thread_id, count, ns, first_id, head_id, head_id, ns)
            other = threads.get(thread_id)
            threads[thread_id] = row if other is None else _combined(other, row)
        return list(threads.values())

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        prefix = prefix.encode("utf-8", "replace").decode()
        query = "SELECT DISTINCT thread_id FROM checkpoints WHERE thread_id BETWEEN ? AND ? ORDER BY 1 LIMIT ?"
        return [thread_id for (thread_id,) in self._reader.rows(query, (prefix, prefix + "\U0010ffff", most))]

    def links(self, thread_id: str) -> list[Link]:
        table = self.schema.checkpoints
        indexed = f"CAST({table.ns} AS TEXT), CAST({table.checkpoint_id} AS TEXT)"
        stored = f"nullif(CAST({table.parent_id} AS TEXT), ''), ifnull(length(checkpoint), 0)"
        stored += f", ifnull(length({table.metadata}), 0)"
        where = f"FROM checkpoints WHERE thread_id = ? AND {table.ns} NOT NULL AND {table.checkpoint_id} NOT NULL"
        try:
            links = [
                Link(*row)
                for row in self._reader.rows(f"SELECT {indexed}, {stored}, {table.serial} {where}", (thread_id,))
            ]
        except DamagedPages:
            links = []
            for ns, checkpoint_id, serial in self._reader.rows(
                f"SELECT {indexed}, {table.serial} {where}", (thread_id,)
            ):
                query = f"SELECT {stored} FROM checkpoints WHERE {table.where_key}"
                parent_id, size, metadata = self._reader.sound_row(query, (thread_id, ns, checkpoint_id)) or (
                    None,
                    0,
                    0,
                )
                links.append(Link(ns, checkpoint_id, parent_id, size, metadata, serial))
        return sorted(links, key=lambda link: (link.ns, link.checkpoint_id))

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        table = self.schema.checkpoints
        query = (
            f"SELECT nullif(CAST({table.parent_id} AS TEXT), ''), CAST({table.type} AS TEXT), CAST(checkpoint AS BLOB),"
            f" CAST({table.metadata} AS BLOB) FROM checkpoints WHERE {table.where_key}"
        )
        done = 0

        def read_batch(connection: sqlite3.Connection) -> list[Any]:
            batch, weight = [], 0
            for key in keys[done : done + _BATCH_ROWS]:
                try:
                    rows = connection.execute(query, key).fetchall()
                except sqlite3.DatabaseError as error:
                    if primary_code(error) != sqlite3.SQLITE_CORRUPT:
                        raise
                    batch.append(DAMAGED_PAGE)
                    continue
                batch.append(rows[0] if rows else "the row is no longer in the database")
                weight += len(rows[0][2] or b"") if rows else 0
                if weight > BATCH_BYTES:
                    break
            return batch

        while done < len(keys):
            for row in self._reader.read(read_batch):
                key = keys[done]
                done += 1
                if isinstance(row, str):
                    yield Checkpoint(key, None, 0, Body(problem=row), read_metadata(None))
                else:
                    parent_id, tag, blob, metadata = row
                    body = read_body(read_blob(tag, blob, self._reader.decrypt))
                    yield Checkpoint(key, parent_id, len(blob or b""), body, read_metadata(metadata))

    def glances(self, keys: Sequence[Key]) -> list[Glance | None]:
        table = self.schema.checkpoints
        query = (
            f"SELECT {table.type}, CASE WHEN length(checkpoint) < {_LARGEST_GLANCE} THEN checkpoint END"
            f" FROM (VALUES {', '.join(['(?, ?, ?)'] * len(keys))}) LEFT JOIN checkpoints"
            f" ON thread_id = column1 AND {table.ns} = column2 AND {table.checkpoint_id} = column3"
        )
        try:
            rows = self._reader.rows(query, list(chain.from_iterable(keys)))
        except DamagedPages:
            rows = []
        # A left join keeps the order of its left side. A table without its primary key may match a key twice.
        return [glance_at(*row) for row in rows] if len(rows) == len(keys) else [None] * len(keys)

    def writes(self, key: Key) -> list[Write]:
        table = self.schema.writes
        if table is None:
            return []
        indexed = f"CAST(task_id AS TEXT), CAST(idx AS INTEGER), {table.serial}"
        stored = (
            f"CAST({table.task_path} AS TEXT), CAST(channel AS TEXT), CAST({table.type} AS TEXT), CAST(value AS BLOB)"
        )
        where = f"FROM writes WHERE {table.where_key}"
        try:
            rows = self._reader.rows(f"SELECT {indexed}, {stored} {where}", key)
        except DamagedPages:
            query = f"SELECT {stored} {where} AND task_id = ? AND idx = ?"
            rows = [
                (*row, *(self._reader.sound_row(query, (*key, *row[:2])) or ("", None, None, None)))
                for row in self._reader.rows(f"SELECT {indexed} {where}", key)
            ]
        writes = [
            Write(
                task_id or "",
                path or "",
                index or 0,
                channel or "?",
                unreadable(DAMAGED_PAGE) if channel is None else read_blob(tag, blob, self._reader.decrypt),
                len(blob or b""),
                serial,
            )
            for task_id, index, serial, path, channel, tag, blob in rows
        ]
        return sorted(writes, key=lambda write: (write.task_path, write.task_id, write.index))

    def task_starts(self, thread_id: str) -> dict[str, str]:
        table = self.schema.writes
        if table is None:
            return {}
        return dict(
            self._reader.rows(f"SELECT task_id, {table.checkpoint_id} FROM writes WHERE thread_id = ?", (thread_id,))
        )

    def mark(self) -> Mark:
        identity, state = self._reader.source.identity(), self._reader.source.state()
        known, since = self._last_mark
        if known is None or known[:2] != (identity, state):
            since = time.monotonic()
        elif time.monotonic() - since > _SETTLED_SECONDS:
            return known
        self._reader.refresh_schema()
        last = [
            (table and (self._reader.sound_row(f"SELECT max({table.serial}) FROM {name}") or (0,))[0]) or 0
            for name, table in (("checkpoints", self.schema.checkpoints), ("writes", self.schema.writes))
        ]
        self._last_mark = (mark := Mark(identity, state, *last), since)
        return mark

    def threads_written_since(self, mark: Mark) -> set[str]:
        threads: set[str] = set()
        for name, table, last in (
            ("checkpoints", self.schema.checkpoints, mark.last_checkpoint),
            ("writes", self.schema.writes, mark.last_write),
        ):
            if table is not None:
                threads.update(
                    row[0]
                    for row in self._reader.rows(f"SELECT thread_id FROM {name} WHERE {table.serial} > ?", (last,))
                )
        return threads

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        table = self.schema.writes
        if table is None:
            return {}
        query = f"SELECT {table.ns} AS ns, {table.checkpoint_id}, {{}} FROM writes WHERE thread_id = ? GROUP BY 1, 2"
        try:
            rows = self._reader.rows(query.format("ifnull(sum(length(value)), 0)"), (thread_id,))
        except DamagedPages:
            rows = self._reader.rows(query.format("0"), (thread_id,))
        return {Key(thread_id, ns, checkpoint_id): size for ns, checkpoint_id, size in rows}

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        return sqlite_usage.usage(self._reader, thread_id)

    def space(self) -> Space:
        return sqlite_usage.space(self._reader)

    def other_tables(self) -> dict[str, int]:
        return sqlite_usage.other_tables(self._reader)

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        return sqlite_usage.orphans(self._reader, thread_id)

    def threads_with_errors(self) -> set[str]:
        return sqlite_usage.threads_with_errors(self._reader)

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        return sqlite_scan.scan_checkpoints(self._reader, thread_id)

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        return sqlite_scan.scan_writes(self._reader, thread_id)

    def is_in_use(self) -> bool:
        return self._reader.source.is_in_use()

    def copy_to(self, path: str, other_tables: bool, rewrite: Rewrite | None = None) -> Copy:
        return SqliteCopy(self._reader, path, other_tables, rewrite)

    def is_stored_at(self, path: str) -> bool:
        return self._reader.source.is_stored_at(path)


def _combined(one: ThreadRow, other: ThreadRow) -> ThreadRow:
    """Two namespaces of a thread as one row."""
    outer = max(one, other, key=lambda row: (row.ns == ROOT, -row.ns.count("|"), row.head_id))
    newest = max(one, other, key=lambda row: row.newest_id)
    total = one.checkpoints + other.checkpoints
    return outer._replace(checkpoints=total, newest_id=newest.newest_id, newest_ns=newest.newest_ns)
