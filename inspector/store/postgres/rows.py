"""Reading checkpoints, their blobs and their writes, a few megabytes a round trip."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from inspector.codec import limits
from inspector.codec.channels import INTERRUPT, SENDS, START
from inspector.store.channel_blobs import DECIDE_WHAT_RUNS
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import BLOB_SIZE, Tables, members, whole
from inspector.store.records import BATCH_BYTES, WriteRow
from inspector.support.cache import Cache
from inspector.support.keys import Key

BATCH_ROWS = 300
_FIRST_BATCH_ROWS = 8
# Rows are weighed as they are on disk, where one may be a hundredth of its size.
_BATCH_DISK_BYTES = 500_000
_BLOB_CACHE_BYTES = 24_000_000
_KEYS = (
    "unnest(%(threads)s::text[], %(namespaces)s::text[], %(ids)s::text[])"
    " WITH ORDINALITY k(thread_id, checkpoint_ns, id, place)"
)


class Detail(NamedTuple):
    """How much to read. The conditions choose the blobs `b` and writes `w` whose bytes come with their rows."""

    blobs: str
    writes: str
    # Also takes the shallow saver's row as it now is, whatever id it was listed under.
    is_sketch: bool = False


WHOLE = Detail("octet_length(b.blob) <= 8000", "true")
SCHEDULE = Detail(f"b.channel ~ '^({'|'.join(DECIDE_WHAT_RUNS)})'", f"w.channel = '{INTERRUPT}'", is_sketch=True)
INPUT = Detail(
    f"octet_length(b.blob) <= CASE b.channel WHEN '{START}' THEN 32000 ELSE 4000 END", "false", is_sketch=True
)


class Blob(NamedTuple):
    channel: str
    version: str
    # The transaction that wrote it. The shallow saver overwrites blobs, and this tells one from the next.
    born: str
    type: str
    size: int
    disk_size: int
    # None if it has not been read.
    data: bytes | None


class Row(NamedTuple):
    key: Key
    parent_id: str | None
    # With its blobs.
    size: int
    disk_size: int
    metadata_size: int
    # JSON, with the values that are stored inline.
    body: bytes
    metadata: bytes
    blobs: list[Blob]
    # Before format 4, a checkpoint's Sends are among its parent's writes. Each is a type and its bytes.
    sends: list[tuple[str, bytes]]

    @property
    def is_whole(self) -> bool:
        return all(blob.data is not None for blob in self.blobs)


def key_parameters(keys: Sequence[Key]) -> dict[str, Any]:
    return {name: [key[place] for key in keys] for place, name in enumerate(("threads", "namespaces", "ids"))}


def checkpoints_at_keys(tables: Tables, keys: str = _KEYS, is_sketch: bool = False) -> str:
    """The rows `c` at the keys `k`, still compressed. Where a key has no row, `c` is all nulls."""
    same_id = "" if tables.is_shallow and is_sketch else f"AND {tables.checkpoint_id} = {tables.as_id('k.id')}"
    return (
        f"{keys} LEFT JOIN LATERAL (SELECT c.thread_id, c.checkpoint_ns, {tables.parent_id} AS parent_id,"
        f" c.checkpoint, c.metadata FROM {tables.checkpoints} c WHERE c.thread_id = {tables.as_id('k.thread_id')}"
        f" AND c.checkpoint_ns = k.checkpoint_ns {same_id} LIMIT 1) c ON true"
    )


def old_sends(tables: Tables) -> str:
    """The rows `w` that hold the Sends of the checkpoint `c`, if it is of a format that does not hold its own."""
    parent = "<> c.body ->> 'id'" if tables.is_shallow else f"= {tables.as_id('c.parent_id')}"
    return (
        f"{tables.writes} w WHERE c.body ->> 'v' IN ('1', '2', '3') AND w.thread_id = c.thread_id"
        f" AND w.checkpoint_ns = c.checkpoint_ns AND w.checkpoint_id {parent} AND w.channel = '{SENDS}'"
    )


class Rows:
    def __init__(self, server: Server, tables: Tables) -> None:
        self._server = server
        self._tables = tables
        self._blobs: Cache[tuple[str, ...], bytes] = Cache(_BLOB_CACHE_BYTES, at_least=4)

    def rows(self, keys: Sequence[Key], detail: Detail) -> Iterator[list[Row | None]]:
        """In batches, with one entry for each key."""
        done, most = 0, BATCH_ROWS if detail.is_sketch else _FIRST_BATCH_ROWS
        while done < len(keys):
            wanted = keys[done : done + most]
            found = self._server.rows(self._rows_query(detail), **key_parameters(wanted))
            done += len(found)
            most = min(BATCH_BYTES * len(found) // sum(len(row[4] or " ") for row in found) + 1, BATCH_ROWS)
            yield list(map(_row, wanted, found))

    def writes(self, keys: Sequence[Key], detail: Detail) -> Iterator[list[WriteRow]]:
        """For each key, its rows in the order they were written."""
        done = 0
        while done < len(keys):
            found = self.some_writes(keys[done : done + BATCH_ROWS], detail)
            done += len(found)
            yield from found

    def some_writes(self, keys: Sequence[Key], detail: Detail = WHOLE) -> list[list[WriteRow]]:
        """For the first key, and for as many of the next as one round trip carries."""
        return list(map(_writes, self._server.rows(self._writes_query(detail), **key_parameters(keys))))

    def some_of_both(
        self, keys: Sequence[Key], written: Sequence[Key]
    ) -> tuple[list[Row | None], dict[Key, list[WriteRow]]]:
        """The same for the rows at `keys` and the writes at `written`, together."""
        others = {f"written_{name}": column for name, column in key_parameters(written).items()}
        rows, writes = self._server.read(
            self._rows_query(WHOLE),
            self._writes_query(WHOLE, _KEYS.replace("%(", "%(written_")),
            **key_parameters(keys),
            **others,
        )
        return list(map(_row, keys, rows)), dict(zip(written, map(_writes, writes), strict=False))

    def whole_thread(self, thread_id: str) -> list[tuple[Row, list[WriteRow]]]:
        tables, detail = self._tables, Detail(f"octet_length(b.blob) <= {limits.max_value_bytes()}", "true")
        keys = (
            f"(SELECT thread_id, checkpoint_ns, {tables.checkpoint_id} AS id,"
            f" row_number() OVER (ORDER BY checkpoint_ns) AS place FROM {tables.checkpoints} c"
            " WHERE thread_id = %(thread)s) k"
        )
        listed, rows, writes = self._server.read(
            f"SELECT thread_id::text, checkpoint_ns::text, id::text FROM {keys} ORDER BY place",
            self._rows_query(detail, keys, most_bytes=sys.maxsize),
            self._writes_query(detail, keys, most_bytes=sys.maxsize),
            thread=thread_id,
        )
        found = zip(map(_row, map(Key._make, listed), rows), map(_writes, writes), strict=True)
        return [(row, written) for row, written in found if row]

    def with_blobs(self, row: Row, next_rows: Sequence[Row | None]) -> Row:
        """With the large blobs too, unless they are over the limit or gone. `next_rows`' come along, as room allows."""
        held = {name: self._blobs.get(name) for name, _ in _unread(row)}
        wanted = {name: size for name, size in _unread(row) if held[name] is None}
        if wanted:
            room = BATCH_BYTES - sum(wanted.values())
            for name, size in (entry for other in next_rows if other for entry in _unread(other)):
                if name not in wanted and self._blobs.get(name) is None:
                    if (room := room - size) < 0:
                        break
                    wanted[name] = size
            names = list(wanted)
            for place, data in self._server.rows(self._blobs_query(), **_blob_parameters(names)):
                held[names[place - 1]] = self._blobs.put(names[place - 1], data, len(data))
        blobs = [blob._replace(data=held.get(_name(row, blob), blob.data)) for blob in row.blobs]
        return row._replace(blobs=blobs) if held else row

    def _rows_query(self, detail: Detail, keys: str = _KEYS, most_bytes: int = _BATCH_DISK_BYTES) -> str:
        tables, body, metadata = self._tables, "c.body", "c.metadata"
        if detail.is_sketch:
            metadata = "jsonb_build_object('step', c.metadata -> 'step', 'source', c.metadata -> 'source')"
            body = (
                "CASE jsonb_typeof(c.body) WHEN 'object' THEN c.body || jsonb_build_object('channel_values',"
                " (SELECT coalesce(jsonb_object_agg(key, CASE jsonb_typeof(value) WHEN 'string'"
                " THEN to_jsonb(left(value #>> '{}', 200)) ELSE value END), '{}')"
                f" FROM jsonb_each({members('c.body', 'channel_values')}))) ELSE c.body END"
            )
        return f"""
            SELECT c.parent_id, pg_column_size(c.body), c.weight, pg_column_size({whole(metadata)}),
                ({body})::text, ({metadata})::text,
                ARRAY(SELECT ROW(b.channel::text, {tables.version}::text, b.born, b.type::text, {BLOB_SIZE},
                    coalesce(pg_column_size(b.blob), 0), CASE WHEN {detail.blobs} THEN b.blob END)
                    FROM {tables.blobs_of()}),
                ARRAY(SELECT ROW(w.type::text, w.blob) FROM {old_sends(tables)}
                    ORDER BY {tables.task_path} || '' COLLATE "C", w.task_id, w.idx)
            FROM (SELECT *, {whole("checkpoint")} AS body FROM (
                SELECT *, sum(weight) OVER (ORDER BY place) - weight AS before FROM (
                    SELECT c.*, k.place,
                        coalesce(pg_column_size(c.checkpoint) + pg_column_size(c.metadata), 0) AS weight
                    FROM {checkpoints_at_keys(tables, keys, detail.is_sketch)}) c) c
                WHERE before < {most_bytes} ORDER BY place OFFSET 0) c
        """

    def _writes_query(self, detail: Detail, keys: str = _KEYS, most_bytes: int = BATCH_BYTES) -> str:
        rows = (
            f"{self._tables.writes} w WHERE w.thread_id = {self._tables.as_id('k.thread_id')}"
            f" AND w.checkpoint_ns = k.checkpoint_ns AND w.checkpoint_id = {self._tables.as_id('k.id')}"
        )
        is_read = f"{detail.writes} AND octet_length(w.blob) <= {limits.max_value_bytes()}"
        return f"""
            SELECT ARRAY(SELECT ROW(w.task_id::text, {self._tables.task_path}::text, w.idx, w.channel::text,
                w.type::text, octet_length(w.blob), CASE WHEN {is_read} THEN w.blob END)
                FROM {rows} ORDER BY age(w.xmin) DESC, w.ctid)
            FROM (SELECT *, sum(weight) OVER (ORDER BY place) - weight AS before FROM (
                SELECT *, (SELECT coalesce(sum(octet_length(w.blob)), 0) FROM {rows} AND {is_read}) AS weight
                FROM {keys} OFFSET 0) k) k
            WHERE before < {most_bytes} ORDER BY place
        """

    def _blobs_query(self) -> str:
        return (
            "SELECT k.place, b.blob FROM unnest(%(threads)s::text[], %(namespaces)s::text[], %(channels)s::text[],"
            " %(versions)s::text[], %(births)s::text[])"
            " WITH ORDINALITY k(thread_id, checkpoint_ns, channel, version, born, place)"
            f" CROSS JOIN LATERAL {self._tables.blob_of('k', 'k.channel', 'k.version')} b"
            " WHERE b.born = k.born AND b.blob IS NOT NULL"
        )


def _row(key: Key, found: tuple[Any, ...]) -> Row | None:
    parent_id, size, disk_size, metadata_size, body, metadata, stored, sends = found
    if body is None:
        return None
    blobs = [Blob(*blob) for blob in stored]
    size += sum(blob.size for blob in blobs)
    return Row(
        key, parent_id, size, disk_size, metadata_size or 0, body.encode(), (metadata or "").encode(), blobs, sends
    )


def _writes(found: tuple[Any, ...]) -> list[WriteRow]:
    return [WriteRow(*write) for write in found[0]]


def _name(row: Row, blob: Blob) -> tuple[str, ...]:
    return row.key.thread_id, row.key.ns, blob.channel, blob.version, blob.born


def _unread(row: Row) -> Iterator[tuple[tuple[str, ...], int]]:
    for blob in row.blobs:
        if blob.data is None and 1 < blob.size <= limits.max_value_bytes():
            yield _name(row, blob), blob.size


def _blob_parameters(names: list[tuple[str, ...]]) -> dict[str, Any]:
    columns = ("threads", "namespaces", "channels", "versions", "births")
    return dict(zip(columns, map(list, zip(*names, strict=True)), strict=True))
