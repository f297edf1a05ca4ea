"""A checkpoint's row and blobs as one checkpoint, whose values read exactly as they would from SQLite."""

from msgspec import Raw
from msgspec.structs import replace

from inspector.codec import limits
from inspector.codec.blobs import read_blob, unreadable
from inspector.codec.checkpoint import Body, read_body, read_metadata
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import UNREAD, UNREADABLE, Built, Items, Opaque, Value
from inspector.store.channel_blobs import as_msgpack, channel_value, checked, scheduling_problem
from inspector.store.postgres.rows import Blob, Row
from inspector.store.records import GONE, Checkpoint, Saved, Write, WriteRow, in_applied_order, missing_checkpoint
from inspector.support.keys import Key


def checkpoint_of(key: Key, row: Row | None, is_whole: bool = True) -> Checkpoint:
    if row is None:
        return missing_checkpoint(key)
    return Checkpoint(key, row.parent_id, row.size, _body(row, is_whole), read_metadata(row.metadata))


def writes_of(rows: list[WriteRow]) -> list[Write]:
    return in_applied_order(rows, written_value)


def saved_of(row: Row | None, writes: list[WriteRow]) -> Saved:
    if any(write.data is None and write.size for write in writes):
        return Saved(None, [], problem=f"one of its writes is {limits.too_large()}")
    if row is None:
        return Saved(None, writes)
    is_encrypted = any(blob.type.endswith("+aes") for blob in row.blobs)
    return Saved(checkpoint_of(row.key, row), writes, JsonValue(Raw(row.body)), is_encrypted)


def written_value(row: WriteRow) -> Value:
    return _left_unread(row.size) if row.data is None and row.size else read_blob(row.type, row.data)


def _body(row: Row, is_whole: bool) -> Body:
    stored = {blob.channel: _stored(blob, is_whole) for blob in row.blobs}
    sends = Built(Items([read_blob(*send) for send in row.sends])) if row.sends else None
    return with_blobs(read_body(JsonValue(Raw(row.body))), stored, sends)


def with_blobs(body: Body, stored: dict[str, Value], sends: Value | None = None) -> Body:
    """`body` has the values that are in the row itself."""
    if body.problem:
        return body
    if problem := scheduling_problem(stored):
        return Body(problem=problem)
    kinds = {type(value) for value in stored.values()}
    is_json = JsonValue in kinds and MsgpackValue not in kinds
    channels = body.channels if is_json else {name: as_msgpack(value) for name, value in body.channels.items()}
    # A blob wins over the `true` that marks a DeltaChannel's snapshot. JSONB does not keep the graph's own order.
    channels = dict(sorted({**channels, **stored}.items()))
    return replace(body, channels=channels, pending_sends=sends)


def _stored(blob: Blob, is_whole: bool) -> Value:
    if blob.data is None and blob.size > 1:
        is_gone = is_whole and blob.size <= limits.max_value_bytes()
        return unreadable(GONE) if is_gone else _left_unread(blob.size)
    value = channel_value(blob.type, blob.data)
    return checked(value) if is_whole else value


def _left_unread(size: int) -> Value:
    if size > limits.max_value_bytes():
        return Built(Opaque(UNREADABLE, Raw(b""), limits.too_large()), size)
    return Built(Opaque(UNREAD, Raw(b""), "left on the server"), size)
