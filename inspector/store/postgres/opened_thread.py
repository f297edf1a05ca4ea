"""A thread that is being looked at: its links, and the rows around the last one read.

A server may be far away, so one round trip brings a step's neighbours too. They are dropped whenever the links are
read again, which is how a caller asks for the thread as it now is.
"""

import threading
from itertools import accumulate
from typing import Any

from inspector.store.channel_blobs import Measured, links_of
from inspector.store.postgres.rows import BATCH_ROWS, Row, Rows, checkpoints_at_keys, key_parameters
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import BLOB_SIZE, Tables, whole
from inspector.store.records import Link, WriteRow
from inspector.support.cache import Cache
from inspector.support.keys import Key

_FIRST_REACH = 25
_FARTHEST_REACH = 200
_NEIGHBOUR_BYTES = 1_000_000
_ROW_BYTES = 8_000_000
_WRITE_BYTES = 8_000_000
_MEASURED_ROWS = 5 * BATCH_ROWS
_MEASURED_DISK_BYTES = 8_000_000


class OpenedThread:
    def __init__(self, server: Server, tables: Tables, rows: Rows, thread_id: str) -> None:
        self._server = server
        self._tables = tables
        self._reader = rows
        self._id = thread_id
        self._keys: list[Key] = []
        self._places: dict[Key, int] = {}
        self._row_sizes: list[int] = []
        self._reach = _FIRST_REACH
        # By namespace, id and serial.
        self._measured: dict[tuple[Any, ...], Measured] = {}
        self._rows: Cache[Key, Row] = Cache(_ROW_BYTES, at_least=2)
        self._writes: Cache[Key, list[WriteRow]] = Cache(_WRITE_BYTES, at_least=2)
        self._turn = threading.RLock()

    def __contains__(self, key: Key) -> bool:
        return key in self._places

    def links(self) -> list[Link]:
        tables = self._tables
        with self._turn:
            listed = self._server.rows(
                f"SELECT c.checkpoint_ns::text, {tables.checkpoint_id}::text, c.xmin::text::bigint, {tables.parent_id},"
                f" pg_column_size(c.checkpoint) FROM {tables.checkpoints} c"
                f" WHERE c.thread_id = {tables.as_id('%(thread)s')}",
                thread=self._id,
            )
            listed.sort(key=lambda row: row[:2])
            self._measure([row for row in listed if row[:3] not in self._measured])
            self._measured = {row[:3]: self._measured[row[:3]] for row in listed}
            self._keys = [Key(self._id, *row[:2]) for row in listed]
            self._places = {key: place for place, key in enumerate(self._keys)}
            self._row_sizes = [sum(self._measured[row[:3]][:2]) for row in listed]
            self._reach = _FIRST_REACH
            self._rows.clear()
            self._writes.clear()
            return links_of(
                (ns, id_, born, parent, self._measured[ns, id_, born]) for ns, id_, born, parent, _ in listed
            )

    def row(self, key: Key) -> Row | None:
        with self._turn:
            row = self._rows.get(key) or self._read_around(key)
            neighbours = [self._rows.get(other) for other in self._around(key)] if row and not row.is_whole else []
        return row and self._reader.with_blobs(row, neighbours)

    def writes(self, key: Key) -> list[WriteRow]:
        with self._turn:
            if (known := self._writes.get(key)) is not None:
                return known
            keys = [key, *(other for other in self._around(key) if self._writes.get(other) is None)]
            writes = self._reader.some_writes(keys)
            self._keep_writes(keys, writes)
            return writes[0]

    def _around(self, key: Key) -> list[Key]:
        """Nearest first."""
        place = self._places.get(key, 0)
        near = range(max(place - self._reach, 0), min(place + self._reach + 1, len(self._keys)))
        return [self._keys[other] for other in sorted(near, key=lambda other: abs(other - place)) if other != place]

    def _read_around(self, key: Key) -> Row | None:
        unread = [other for other in self._around(key) if self._rows.get(other) is None]
        totals = accumulate(self._row_sizes[self._places[other]] for other in unread)
        keys = [key, *(other for other, total in zip(unread, totals, strict=True) if total < _NEIGHBOUR_BYTES)]
        rows, writes = self._reader.some_of_both(keys, [other for other in keys if self._writes.get(other) is None])
        self._reach = min(2 * self._reach, _FARTHEST_REACH)  # one who reads on will probably read further
        for row in filter(None, reversed(rows)):
            self._rows.put(row.key, row, 500 + len(row.body) + sum(200 + len(blob.data or b"") for blob in row.blobs))
        self._keep_writes(list(writes), list(writes.values()))
        return rows[0]

    def _keep_writes(self, keys: list[Key], writes: list[list[WriteRow]]) -> None:
        # Farthest first, since a full cache drops what it was given first.
        for key, written in reversed(list(zip(keys, writes, strict=False))):
            self._writes.put(key, written, sum(300 + (write.size or 0) for write in written) + 100)

    def _measure(self, listed: list[Any]) -> None:
        """On the server, so that opening a thread moves none of its values."""
        tables = self._tables
        query = (
            f"SELECT coalesce(pg_column_size(c.body), 0), coalesce(pg_column_size({whole('c.metadata')}), 0),"
            f" ARRAY(SELECT ROW(b.channel::text, {tables.version}::text, {BLOB_SIZE}) FROM {tables.blobs_of()})"
            f" FROM (SELECT c.*, {whole('c.checkpoint')} AS body FROM {checkpoints_at_keys(tables)}"
            " ORDER BY k.place OFFSET 0) c"
        )
        batch, weight = [], 0
        for done, row in enumerate(listed, 1):
            batch.append(row)
            weight += row[4] or 0
            if len(batch) == _MEASURED_ROWS or weight > _MEASURED_DISK_BYTES or done == len(listed):
                sizes = self._server.rows(query, **key_parameters([Key(self._id, *row[:2]) for row in batch]))
                self._measured.update(zip((row[:3] for row in batch), sizes, strict=True))
                batch, weight = [], 0
