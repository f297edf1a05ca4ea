"""Rows of savers that keep each checkpoint as one blob, and a thread of them that has been read whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.codec.blobs import read_blob
from inspector.codec.channels import SENDS, is_bookkeeping
from inspector.codec.checkpoint import metadata_of, read_body
from inspector.codec.msgpack import is_delta_snapshot
from inspector.codec.value import Value
from inspector.store.records import (
    Checkpoint,
    Link,
    Saved,
    ThreadRows,
    Write,
    WriteRow,
    in_applied_order,
    missing_checkpoint,
)
from inspector.store.usage import Orphans
from inspector.support.keys import Key


class BlobRow(NamedTuple):
    key: Key
    parent_id: str | None
    type: str | None
    blob: bytes
    metadata: Value
    metadata_size: int
    # Channels that could not be put in the blob.
    apart: Mapping[str, Value] = {}

    @property
    def size(self) -> int:
        return len(self.blob) + sum(value.size for value in self.apart.values())

    def checkpoint(self) -> Checkpoint:
        body = read_body(read_blob(self.type, self.blob))
        body = replace(body, channels={**body.channels, **self.apart}) if self.apart else body
        return Checkpoint(self.key, self.parent_id, self.size, body, metadata_of(self.metadata))


def checkpoint_at(key: Key, row: BlobRow | None) -> Checkpoint:
    return row.checkpoint() if row else missing_checkpoint(key)


def writes_of(rows: list[WriteRow]) -> list[Write]:
    """By task id, whatever their paths: LangGraph rebuilds a DeltaChannel in the order that MongoDBSaver gives."""
    writes = in_applied_order(rows, lambda row: read_blob(row.type, row.data))
    return sorted(writes, key=lambda write: (write.task_id, write.index))


def saved_of(row: BlobRow | None, writes: list[WriteRow]) -> Saved:
    if row is None:
        return Saved(None, writes)
    checkpoint = row.checkpoint()
    writes = _kept_in_order(writes, checkpoint.body.channels)
    return Saved(checkpoint, writes, read_blob(row.type, row.blob), is_encrypted="+" in (row.type or ""))


def _kept_in_order(rows: list[WriteRow], stored: Mapping[str, Value]) -> list[WriteRow]:
    """SqliteSaver goes by path first. Where that would reorder a DeltaChannel's writes, a copy gets no paths."""
    last: dict[str, str] = {}
    for row in sorted(rows, key=lambda row: row.task_id):
        if is_delta_snapshot(stored[row.channel]) if row.channel in stored else not is_bookkeeping(row.channel):
            if (row.task_path or "") < last.get(row.channel, ""):
                return [row._replace(task_path="") for row in rows]
            last[row.channel] = row.task_path or ""
    return rows


class HeldThread(ThreadRows):
    """As it was when it was read."""

    def __init__(self) -> None:
        self.rows: dict[Key, BlobRow] = {}
        # In the order they were written.
        self.written: dict[Key, list[WriteRow]] = {}

    def links(self, thread_id: str) -> list[Link]:
        rows = (self.rows[key] for key in sorted(self.rows))
        return [Link(*row.key[1:], row.parent_id, row.size, row.metadata_size, row.size) for row in rows]

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return (checkpoint_at(key, self.rows.get(key)) for key in keys)

    def writes(self, key: Key) -> list[Write]:
        return writes_of(self.written.get(key, []))

    def task_starts(self, thread_id: str) -> dict[str, str]:
        return {write.task_id: key.checkpoint_id for key, writes in self.written.items() for write in writes}

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        return {key: sum(write.size for write in writes) for key, writes in self.written.items()}

    def orphans(self, thread_id: str) -> Iterator[Orphans]:
        for key, size in sorted(self.write_sizes(thread_id).items()):
            if key not in self.rows:
                writes = self.written[key]
                yield Orphans(*key, len(writes), size, any(write.channel == SENDS for write in writes))
