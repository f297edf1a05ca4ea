"""A pass over every row of many threads, a few megabytes a round trip.

The server looks up nothing for each checkpoint: it sends each table's rows as they are, and they are joined here.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from inspector.codec import limits
from inspector.codec.blobs import read_blob
from inspector.codec.channels import FORMAT_WITH_OWN_SENDS, INPUT_TASK_ID, INTERRUPT, SENDS
from inspector.codec.checkpoint import Body, CheckpointHeader, read_body, read_header
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.soundness import MALFORMED, check_msgpack
from inspector.codec.value import Primitive, Value
from inspector.store.channel_blobs import channel_value, checked
from inspector.store.postgres.ranges import Range
from inspector.store.postgres.rows import Blob, Row, Rows
from inspector.store.postgres.server import Server
from inspector.store.postgres.small_threads import SmallThread
from inspector.store.postgres.tables import Tables, whole
from inspector.store.postgres.threads import threads_named
from inspector.store.postgres.values import with_blobs
from inspector.store.protocol import Store
from inspector.store.records import (
    BATCH_BYTES,
    Checkpoint,
    ControlWrites,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadRow,
    ThreadRows,
    Write,
    WriteRow,
    scanned,
    scanned_write,
    thread_rows,
)
from inspector.store.sweep import Sweep
from inspector.store.usage import Orphans
from inspector.support.keys import Key

# What a row weighs beside its values, so that tiny rows do not come in their hundreds of thousands.
_ROW_BYTES = 150
_PLACE, _KEY = itemgetter(0, 1), itemgetter(0, 1, 2)
# Of a write.
_CHANNEL, _WHEN_WRITTEN = itemgetter(0, 1, 3), itemgetter(9, 10)
_NULL = MsgpackValue(Raw(msgspec.msgpack.encode(None)))


class _Step(Struct, gc=False):
    """The usual row, of a current release."""

    v: int
    channel_values: dict[str, Primitive] = {}
    channel_versions: dict[str, str] = {}
    updated_channels: tuple[str, ...] | None = None


class _Row(ScannedCheckpoint, gc=False):
    text: bytes

    def body(self) -> Body:
        if self.whole is None:
            self.whole = replace(read_body(JsonValue(Raw(self.text))), channels=self.channels, pending_sends=None)
        return self.whole


_decode_step = msgspec.json.Decoder(_Step).decode


def sweeps(store: Store, server: Server, tables: Tables, reader: Rows, spans: Iterable[Range]) -> Iterator[Sweep]:
    """A thread that is too large to hold comes alone, and is streamed."""
    most = min(BATCH_BYTES, limits.max_value_bytes())
    for span in spans:
        batch: list[str] = []
        weight = 0
        for thread_id, size in server.rows(_weights_query(tables, span.where), **span.parameters):
            if size > most:
                yield Sweep(store, list(threads_named(server, tables, [thread_id]).values()), [thread_id])
                continue
            if weight + size > BATCH_BYTES:
                yield _HeldThreads(store, server, tables, reader, batch)
                batch, weight = [], 0
            batch.append(thread_id)
            weight += size
        if batch:
            yield _HeldThreads(store, server, tables, reader, batch)


def _weights_query(tables: Tables, where: str) -> str:
    stored = f"coalesce(pg_column_size({whole('checkpoint')}) + pg_column_size({whole('metadata')}), 0)"
    blob = "coalesce(octet_length(blob), 0)"
    sums = (
        f"SELECT thread_id, sum({size} + {_ROW_BYTES}) AS size FROM {table} WHERE {where} GROUP BY 1"
        for table, size in zip(tables.all, (stored, blob, blob), strict=True)
    )
    return f"SELECT thread_id::text, sum(size)::bigint FROM ({' UNION ALL '.join(sums)}) t GROUP BY t.thread_id"


class _HeldThreads(Sweep):
    """As they were at one moment."""

    def __init__(self, store: Store, server: Server, tables: Tables, reader: Rows, thread_ids: list[str]) -> None:
        super().__init__(store, [])
        self._are_filtered, self._reader = tables.are_filtered, reader
        self._opened: dict[str, SmallThread | None] = {}
        span, place = Range(ids=thread_ids), "thread_id::text, checkpoint_ns::text"
        texts = ", ".join(f"convert_to(coalesce({name}::text, ''), 'UTF8')" for name in ("checkpoint", "metadata"))
        checkpoints, blobs, self._writes = server.read(
            f"SELECT {place}, checkpoint_id::text, {tables.parent_id}, {texts} FROM {tables.checkpoints} c"
            f" WHERE {span.where}",
            f"SELECT {place}, channel::text, version::text, type::text, blob FROM {tables.blobs}"
            f" WHERE {span.where} AND type <> 'empty'",
            f"SELECT {place}, checkpoint_id::text, channel::text, type::text, blob, task_id::text,"
            f" {tables.task_path}::text, idx, -age(xmin), tidsend(ctid) FROM {tables.writes} w WHERE {span.where}",
            **span.parameters,
        )
        self._stored = checkpoints, blobs, self._writes
        # Both are by thread and namespace.
        self._checkpoints = {place: list(rows) for place, rows in groupby(sorted(checkpoints, key=_KEY), _PLACE)}
        self._blobs: dict[tuple[str, str], dict[tuple[str, str], Value]] = {}
        for place, rows in groupby(blobs, _PLACE):
            self._blobs.setdefault(place, {}).update({row[2:4]: _stored(row[4], row[5]) for row in rows})

    def threads(self) -> Sequence[ThreadRow]:
        listed = ((thread, len(rows), ns, rows[0][2], rows[-1][2]) for (thread, ns), rows in self._checkpoints.items())
        return list(thread_rows(listed).values())

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        return list(map(self._header, keys))

    def _header(self, key: Key) -> CheckpointHeader | None:
        last = self._checkpoints[key[:2]][-1]
        header, step = read_header("json", last[4]), _step_in(last[4])
        if header is None or step is None or last[2] != key.checkpoint_id:
            return None
        for name, _ in step.channel_versions.items() & self._blobs.get(key[:2], {}).keys():
            header.channel_values[name] = Raw()
        return header

    def orphans(self) -> Iterable[Orphans]:
        present = map(_KEY, chain.from_iterable(self._checkpoints.values()))
        missing = set() if self._are_filtered else set(map(_KEY, self._writes)).difference(present)
        lost = sorted((row for row in self._writes if row[:3] in missing), key=_KEY) if missing else []
        for (thread_id, ns, checkpoint_id), group in groupby(lost, _KEY):
            rows = list(group)
            size, holds_sends = sum(len(row[5] or b"") for row in rows), any(row[3] == SENDS for row in rows)
            yield Orphans(thread_id, ns, checkpoint_id, len(rows), size, holds_sends)

    def control_writes(self) -> Iterable[ControlWrites]:
        steering = [
            row[:4]
            for row in self._writes
            if row[3].startswith("branch:") or row[3] == INTERRUPT or row[6] == INPUT_TASK_ID
        ]
        steps, rows = Counter(map(_CHANNEL, set(steering))), Counter(map(_CHANNEL, steering))
        return [(place[0], place[1], place[2], steps[place], rows[place]) for place in sorted(rows)]

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        threads = [self._thread(key.thread_id) for key in keys]
        others = self._store.heads([key for key, thread in zip(keys, threads, strict=True) if thread is None])
        for key, thread in zip(keys, threads, strict=True):
            yield (next(thread.checkpoints([key])), thread.writes(key)) if thread else next(others)

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        threads = [(thread_id, self._thread(thread_id)) for thread_id in thread_ids]
        others = self._store.read_ahead(thread_id for thread_id, thread in threads if thread is None)
        for thread_id, thread in threads:
            yield (thread_id, thread) if thread else next(others)

    @cached_property
    def _by_thread(self) -> list[dict[str, list[Any]]]:
        """The rows of each of the three tables."""
        tables: list[dict[str, list[Any]]] = [{}, {}, {}]
        for table, stored in zip(tables, self._stored, strict=True):
            for thread_id, rows in groupby(stored, itemgetter(0)):
                table.setdefault(thread_id, []).extend(rows)
        return tables

    def _thread(self, thread_id: str) -> SmallThread | None:
        """None where it takes the server to join its rows."""
        if thread_id not in self._opened:
            self._opened[thread_id] = None if self._are_filtered else self._joined(thread_id)
        return self._opened[thread_id]

    def _joined(self, thread_id: str) -> SmallThread | None:
        checkpoints, stored, written = (table.get(thread_id, []) for table in self._by_thread)
        blobs = {}
        for _, ns, channel, version, tag, data in stored:
            size = self._blobs[thread_id, ns][channel, version].size
            blobs[ns, channel, version] = Blob(channel, version, "", tag, size, size, data)
        rows = []
        for _, ns, checkpoint_id, parent_id, text, metadata in sorted(checkpoints, key=_KEY):
            if (step := _step_in(text)) is None:
                return None
            held = [blob for pair in step.channel_versions.items() if (blob := blobs.get((ns, *pair)))]
            key, size = Key(thread_id, ns, checkpoint_id), len(text) + sum([blob.size for blob in held])
            rows.append(Row(key, parent_id, size, size, len(metadata), text, metadata, held, []))
        writes: dict[Key, list[WriteRow]] = {}
        for _, ns, checkpoint_id, channel, tag, data, task_id, path, index, _, _ in sorted(written, key=_WHEN_WRITTEN):
            row = WriteRow(task_id, path, index, channel, tag, len(data or b""), data)
            writes.setdefault(Key(thread_id, ns, checkpoint_id), []).append(row)
        return SmallThread(self._reader, rows, writes)

    def scan_writes(self) -> Iterator[ScannedWrite]:
        for thread_id, _, checkpoint_id, channel, tag, data, _, _, _, _, _ in self._writes:
            if (tag == "msgpack" and data) or tag == "null":
                yield thread_id, checkpoint_id, channel, tag, data
            else:
                yield scanned_write(thread_id, checkpoint_id, channel, read_blob(tag, data))

    def scan(self) -> Iterator[ScannedCheckpoint]:
        steps = {place: [_step_in(row[4]) for row in rows] for place, rows in self._checkpoints.items()}
        unusual = [
            Key(*row[:3])
            for place, rows in self._checkpoints.items()
            if None in steps[place]
            for row, step in zip(rows, steps[place], strict=True)
            if step is None
        ]
        read_in_full = self._store.checkpoints(unusual)
        for place, rows in self._checkpoints.items():
            blobs = self._blobs.get(place, {})
            is_plain = {*map(type, blobs.values())} <= {MsgpackValue}
            share = sum([value.size for value in blobs.values()]) // len(rows)
            for (thread_id, ns, id_, parent_id, text, metadata), step in zip(rows, steps[place], strict=True):
                size = share + len(text)
                if step is None:
                    yield scanned(next(read_in_full), size, metadata)
                    continue
                stored = {pair[0]: blobs[pair] for pair in step.channel_versions.items() if pair in blobs}
                channels, body = _with_inline(stored, step.channel_values) if is_plain else None, None
                if channels is None:
                    body = with_blobs(read_body(JsonValue(Raw(text))), stored)
                    channels = None if body.problem else body.channels
                yield _Row(thread_id, ns, id_, parent_id, size, metadata, channels, step.updated_channels, body, text)


def _step_in(text: bytes) -> _Step | None:
    try:
        step = _decode_step(text)
    except MALFORMED:
        return None
    return step if step.v >= FORMAT_WITH_OWN_SENDS else None


def _stored(tag: str, data: bytes | None) -> Value:
    if tag == "msgpack" and data:
        try:
            return MsgpackValue(check_msgpack(data))
        except MALFORMED:
            pass
    return checked(channel_value(tag, data))


def _with_inline(stored: dict[str, Value], inline: dict[str, Primitive]) -> dict[str, Value] | None:
    """What `with_blobs` gives, where all is msgpack. None for a number that msgpack cannot hold."""
    channels = stored.copy()
    for name, value in inline.items():
        if name not in stored:
            try:
                channels[name] = _NULL if value is None else MsgpackValue(Raw(msgspec.msgpack.encode(value)))
            except OverflowError:
                return None
    return dict(sorted(channels.items())) if len(channels) > 1 else channels
