"""A checkpoint in the form that LangGraph's SQLite saver keeps: one blob with every value, and JSON metadata."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Raw

from inspector.codec.checkpoint import Version, read_body
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickled import Pickled
from inspector.codec.plain import to_plain
from inspector.codec.value import DAMAGE, Encoded, Fields, Opaque, Value
from inspector.store.records import GONE, Checkpoint, Saved, Write, WriteRow


class CannotCopy(Exception):
    """Says why, as the end of a sentence about one checkpoint."""


def saved_from(checkpoint: Checkpoint, writes: list[Write]) -> Saved:
    rows = []
    for write in sorted(writes, key=lambda write: write.serial):
        tag = _tag_of(write.value)
        if tag is None:
            return Saved(None, [], problem=f"its write to '{write.channel}' is {_described(write.value)}")
        data = write.value.stored
        rows.append(WriteRow(write.task_id, write.task_path, write.index, write.channel, tag, len(data), data))
    return Saved(None if checkpoint.body.problem == GONE else checkpoint, rows)


def joined(checkpoint: Checkpoint, envelope: Value | None) -> tuple[str, bytes]:
    """The blob and its type. The values keep their bytes, and none is opened."""
    body = checkpoint.body
    if body.problem:
        raise CannotCopy(body.problem)
    if isinstance(envelope, Pickled):
        if read_body(envelope).channels.keys() != body.channels.keys():
            raise CannotCopy("it is a pickle, so its values cannot be joined with it")
        return "pickle", envelope.stored
    channels = {name: _encoded(name, value) for name, value in body.channels.items()}
    sends = [_encoded("Sends", send) for send in body.pending_sends.items] if body.pending_sends else []
    kinds = {type(value) for value in (*channels.values(), *sends)}
    if len(kinds) > 1:
        raise CannotCopy("it holds both JSON and msgpack values, and a SQLite checkpoint has one encoding")
    tag, encode = ("json", msgspec.json.encode) if kinds == {JsonValue} else ("msgpack", msgspec.msgpack.encode)
    try:
        fields = _fields_of(envelope) if isinstance(envelope, Encoded) else _usual_fields(checkpoint)
        fields["channel_values"] = {name: value.raw for name, value in channels.items()}
        if tag == "msgpack":  # JavaScript's saver counts in numbers
            fields["channel_versions"] = as_texts(body.versions)
            fields["versions_seen"] = {node: as_texts(seen) for node, seen in body.versions_seen.items()}
        if sends or "pending_sends" in fields:
            fields["pending_sends"] = [send.raw for send in sends]
        return tag, encode(fields)
    except (*DAMAGE, RecursionError):
        raise CannotCopy("its row is not a checkpoint") from None


def as_texts(versions: Mapping[str, Version]) -> dict[str, Version]:
    """SqliteSaver cannot go on from the plain numbers that other savers, such as MongoDB's, count in."""
    return {name: f"{each:032}.{0:016}" if isinstance(each, int) else each for name, each in versions.items()}


def json_metadata(checkpoint: Checkpoint) -> bytes:
    value = checkpoint.metadata.value
    if isinstance(value, JsonValue):
        return bytes(value.raw)
    if not isinstance(value.shape, Fields):
        raise CannotCopy(f"its metadata is {_described(value)}")
    return msgspec.json.encode(to_plain(value))


def _fields_of(envelope: Encoded) -> dict[str, Any]:
    codec = msgspec.json if isinstance(envelope, JsonValue) else msgspec.msgpack
    fields = codec.decode(envelope.raw, type=dict[str, Raw])
    return {name: codec.decode(raw) for name, raw in fields.items() if name != "channel_values"}


def _usual_fields(checkpoint: Checkpoint) -> dict[str, Any]:
    """All that LangGraph needs to resume."""
    body = checkpoint.body
    return {
        "v": body.format_version,
        "id": checkpoint.key.checkpoint_id,
        "ts": body.created_at,
        "channel_versions": body.versions,
        "versions_seen": body.versions_seen,
    }


def _tag_of(value: Value) -> str | None:
    if isinstance(value, MsgpackValue | JsonValue):
        return "json" if isinstance(value, JsonValue) else "msgpack"
    if isinstance(value, Pickled):
        return "pickle"
    if isinstance(value.shape, Opaque) and value.shape.type_name == "bytes":
        return "bytes"
    return "null" if value.is_null else None


def _encoded(name: str, value: Value) -> Encoded:
    if isinstance(value, Encoded):
        return value
    raise CannotCopy(f"its value '{name}' is {_described(value)}, so it cannot be joined with the others into one blob")


def _described(value: Value) -> str:
    if isinstance(value, Pickled):
        return "a pickle"
    shape = value.shape
    return f"{shape.type_name} ({shape.reason})" if isinstance(shape, Opaque) else "of no known encoding"
