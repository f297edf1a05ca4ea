"""A checkpoint's row and blobs as one checkpoint, whose values read exactly as they would from SQLite."""

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from inspector.codec import limits
from inspector.codec.blobs import read_blob, unreadable
from inspector.codec.checkpoint import Body, read_body, read_metadata
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import UNREAD, UNREADABLE, Built, Items, Opaque, Scalar, Value
from inspector.store.postgres.rows import DECIDE_WHAT_RUNS, Blob, Row, WriteRow
from inspector.store.protocol import GONE, Checkpoint, Write
from inspector.support.keys import Key


def checkpoint_of(key: Key, row: Row | None, is_whole: bool = True) -> Checkpoint:
    if row is None:
        return Checkpoint(key, None, 0, Body(problem=GONE), read_metadata(None))
    return Checkpoint(key, row.parent_id, row.size, _body(row, is_whole), read_metadata(row.metadata))


def writes_of(rows: list[WriteRow]) -> list[Write]:
    writes = [
        Write(row.task_id, row.task_path or "", row.position, row.channel, _written(row), row.size or 0, serial)
        for serial, row in enumerate(rows)
    ]
    return sorted(writes, key=lambda write: (write.task_path, write.task_id, write.index))


def _written(row: WriteRow) -> Value:
    return _left_unread(row.size) if row.data is None and row.size else read_blob(row.type, row.data)


def _body(row: Row, is_whole: bool) -> Body:
    body = read_body(JsonValue(Raw(row.body)))
    if body.problem:
        return body
    stored = {blob.channel: _stored(blob, is_whole) for blob in row.blobs}
    for name, value in stored.items():
        shape = value.shape if name.startswith(DECIDE_WHAT_RUNS) else None
        if isinstance(shape, Opaque) and shape.reason and shape.type_name != UNREAD:
            # Without it a run with work left would pass for one that has ended.
            label = "" if shape.type_name == UNREADABLE else f"{shape.type_name}: "
            return Body(problem=f"{label}{shape.reason}")
    kinds = {type(value) for value in stored.values()}
    is_json = JsonValue in kinds and MsgpackValue not in kinds
    channels = body.channels if is_json else {name: _as_msgpack(value) for name, value in body.channels.items()}
    # A blob wins over the `true` that marks a DeltaChannel's snapshot. JSONB does not keep the graph's own order.
    channels = dict(sorted({**channels, **stored}.items()))
    sends = Built(Items([read_blob(*send) for send in row.sends])) if row.sends else None
    return replace(body, channels=channels, pending_sends=sends)


def _stored(blob: Blob, is_whole: bool) -> Value:
    if blob.data is None and blob.size > 1:
        is_gone = is_whole and blob.size <= limits.max_value_bytes()
        return unreadable(GONE) if is_gone else _left_unread(blob.size)
    value = read_blob(blob.type, blob.data)
    shape = value.shape if isinstance(value, Built) else None
    if isinstance(shape, Opaque) and shape.type_name == "bytes":
        return MsgpackValue(Raw(msgspec.msgpack.encode(memoryview(shape.data))))
    return _as_msgpack(value) if isinstance(shape, Scalar) else value


def _left_unread(size: int) -> Value:
    if size > limits.max_value_bytes():
        return Built(Opaque(UNREADABLE, Raw(b""), limits.too_large()), size)
    return Built(Opaque(UNREAD, Raw(b""), "left on the server"), size)


def _as_msgpack(value: Value) -> Value:
    """Write rows are msgpack, and a value must have the same bytes there and in the state to be known as the same."""
    shape = value.open()
    if not isinstance(shape, Scalar) or shape.type_name:
        return value
    try:
        return MsgpackValue(Raw(msgspec.msgpack.encode(shape.value)))
    except OverflowError:  # JSONB writes 1e30 out in full
        return MsgpackValue(Raw(msgspec.msgpack.encode(float(str(shape.value)))))
