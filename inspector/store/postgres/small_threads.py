"""Small threads read whole and many at a time, for a pass that would otherwise spend its time on round trips."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from inspector.codec.channels import SENDS
from inspector.store.channel_blobs import Measured, links_of
from inspector.store.postgres.rows import WHOLE, Row, Rows
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import Tables
from inspector.store.postgres.values import checkpoint_of, writes_of
from inspector.store.records import Checkpoint, Link, ThreadRows, Write, WriteRow
from inspector.store.usage import Orphans
from inspector.support.keys import Key

# Few at first, since the caller may want only the first results.
_FIRST_THREADS = 20
_MOST_THREADS = 200
_MOST_CHECKPOINTS = 200
_MOST_WRITES = 2000
_MOST_DISK_BYTES = 300_000
_MOST_WRITE_BYTES = 2_000_000


class SmallThread(ThreadRows):
    """As it was when it was read. Only its large blobs are still on the server."""

    def __init__(self, reader: Rows, rows: list[Row], writes: dict[Key, list[WriteRow]]) -> None:
        self._reader = reader
        self._rows = {row.key: row for row in rows}
        self._writes = writes

    def links(self, thread_id: str) -> list[Link]:
        return links_of((*key[1:], 0, row.parent_id, _measured(row)) for key, row in self._rows.items())

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        for key in keys:
            row = self._rows.get(key)
            if row and not row.is_whole:
                row = self._reader.with_blobs(row, list(self._rows.values()))
            yield checkpoint_of(key, row)

    def writes(self, key: Key) -> list[Write]:
        return writes_of(self._writes.get(key, []))

    def task_starts(self, thread_id: str) -> dict[str, str]:
        return {write.task_id: key.checkpoint_id for key, writes in self._writes.items() for write in writes}

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        return {key: sum(write.size or 0 for write in writes) for key, writes in self._writes.items()}

    def orphans(self, thread_id: str) -> Iterator[Orphans]:
        for key, size in self.write_sizes(thread_id).items():
            if key not in self._rows:
                writes = self._writes[key]
                yield Orphans(*key, len(writes), size, any(write.channel == SENDS for write in writes))


def small_threads(
    server: Server, tables: Tables, reader: Rows, thread_ids: Iterable[str]
) -> Iterator[tuple[str, SmallThread | None]]:
    """Each id in its turn, with None if its thread is too large to hold."""
    remaining, most = iter(thread_ids), _FIRST_THREADS
    while batch := list(islice(remaining, most)):
        listed = _keys_of_small(server, tables, batch)
        rows = chain.from_iterable(reader.rows([key for keys, _ in listed.values() for key in keys], WHOLE))
        writes = reader.writes([key for _, keys in listed.values() for key in keys], WHOLE)
        for place, thread_id in enumerate(batch):
            if place not in listed:
                yield thread_id, None
                continue
            keys, written = listed[place]
            present = list(filter(None, islice(rows, len(keys))))
            by_key = zip(written, islice(writes, len(written)), strict=True)
            yield thread_id, SmallThread(reader, present, {key: found for key, found in by_key if found})
        most = min(2 * most, _MOST_THREADS)


def _keys_of_small(server: Server, tables: Tables, thread_ids: list[str]) -> dict[int, tuple[list[Key], list[Key]]]:
    """By a thread's place in the list: the keys of its checkpoints, and of its writes."""

    def keys_in(table: str, weight: str, most: int) -> str:
        return (
            "LATERAL (SELECT count(*) AS rows, coalesce(sum(weight), 0) AS bytes, array_agg(ns) AS namespaces,"
            " array_agg(id) AS ids FROM (SELECT checkpoint_ns::text AS ns, checkpoint_id::text AS id,"
            f" {weight} AS weight FROM {table} WHERE thread_id = {tables.as_id('t.id')} LIMIT {most + 1}) listed)"
        )

    query = f"""
        SELECT t.place - 1, c.namespaces, c.ids, w.namespaces, w.ids
        FROM unnest(%(ids)s::text[]) WITH ORDINALITY t(id, place),
            {keys_in(tables.checkpoints, "pg_column_size(checkpoint) + pg_column_size(metadata)", _MOST_CHECKPOINTS)} c,
            {keys_in(tables.writes, "octet_length(blob)", _MOST_WRITES)} w
        WHERE c.rows <= {_MOST_CHECKPOINTS} AND c.bytes <= {_MOST_DISK_BYTES}
            AND w.rows <= {_MOST_WRITES} AND w.bytes <= {_MOST_WRITE_BYTES}
        ORDER BY t.place
    """

    def keys(place: int, namespaces: list[str] | None, ids: list[str] | None) -> list[Key]:
        return sorted({Key(thread_ids[place], *pair) for pair in zip(namespaces or (), ids or (), strict=True)})

    found = server.rows(query, ids=thread_ids)
    return {place: (keys(place, *columns[:2]), keys(place, *columns[2:])) for place, *columns in found}


def _measured(row: Row) -> Measured:
    blobs = [(blob.channel, blob.version, blob.size) for blob in row.blobs]
    return row.size - sum(blob.size for blob in row.blobs), row.metadata_size, blobs
