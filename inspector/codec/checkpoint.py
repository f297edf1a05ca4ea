"""The two blobs of a checkpoint row: its body and its metadata."""

from typing import TypeAlias

import msgspec
from msgspec import Raw, Struct

from inspector.codec.blobs import Decrypt, read_blob
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickled import unpickled
from inspector.codec.value import DAMAGE, UNREADABLE, Built, Encoded, Fields, Opaque, Value
from inspector.support.units import format_size

Version: TypeAlias = int | float | str
_NO_METADATA = Built(Fields({}))


class Body(Struct, frozen=True):
    """With a `problem`, nothing else could be read."""

    format_version: int = 0
    created_at: str | None = None
    channels: dict[str, Value] = {}
    versions: dict[str, Version] = {}
    versions_seen: dict[str, dict[str, Version]] = {}
    pending_sends: Value | None = None
    problem: str | None = None


class Metadata(Struct, frozen=True):
    value: Value
    step: int | None = None
    source: str | None = None
    delta_channels: tuple[str, ...] = ()


class _StoredBody(Struct, gc=False):
    v: int
    ts: str | None = None
    channel_values: dict[str, Raw] = {}
    channel_versions: dict[str, Version] = {}
    versions_seen: dict[str, dict[str, Version]] = {}
    pending_sends: Raw = Raw()


class CheckpointHeader(Struct, gc=False):
    """Only the names in a checkpoint, which is enough to tell that most threads have ended."""

    v: int
    ts: str
    channel_values: dict[str, Raw] = {}
    versions_seen: dict[str, dict[str, Raw]] = {}
    pending_sends: list[Raw] = []


class _StoredChannels(Struct, gc=False):
    v: int
    channel_values: dict[str, Raw] = {}


class StoredStep(_StoredChannels, gc=False):
    # Those that the last step wrote. Only recent releases list them.
    updated_channels: tuple[str, ...] | None = None


class _StoredMetadata(Struct, gc=False):
    step: int | None = None
    source: str | None = None
    counters_since_delta_snapshot: dict[str, Raw] | None = None


_BODY_DECODERS = {
    MsgpackValue: msgspec.msgpack.Decoder(_StoredBody).decode,
    JsonValue: msgspec.json.Decoder(_StoredBody).decode,
}
_HEADER_DECODERS = {
    "msgpack": msgspec.msgpack.Decoder(CheckpointHeader).decode,
    "json": msgspec.json.Decoder(CheckpointHeader).decode,
}
_decode_channels = msgspec.msgpack.Decoder(_StoredChannels).decode
_decode_step = msgspec.msgpack.Decoder(StoredStep).decode
_decode_metadata = msgspec.json.Decoder(_StoredMetadata).decode


def read_body(value: Value) -> Body:
    """Split a checkpoint into channels, without decoding or copying them."""
    value = unpickled(value)
    if isinstance(value, MsgpackValue | JsonValue):
        kind = type(value)
        try:
            stored = _BODY_DECODERS[kind](value.raw)
        except (*DAMAGE, RecursionError):
            return _read_unusual_body(value)
        channels: dict[str, Value] = {name: kind(raw) for name, raw in stored.channel_values.items()}
        sends = kind(stored.pending_sends) if len(stored.pending_sends) > 2 else None
        return Body(stored.v, stored.ts, channels, stored.channel_versions, stored.versions_seen, sends)
    return _read_unusual_body(value)


def read_header(tag: str, blob: bytes) -> CheckpointHeader | None:
    """None for anything unusual, which takes a full read."""
    try:
        return _HEADER_DECODERS[tag](blob)
    except (*DAMAGE, RecursionError):
        return None


def raw_channels(
    tag: str | None, blob: bytes, decrypt: Decrypt, opens_pickles: bool = False
) -> tuple[type[Encoded], dict[str, Raw]] | None:
    """Only the channels' bytes and their encoding, for a pass over a whole file. None if the row cannot be read.

    A pickle's channels can be read, but not weighed.
    """
    if tag == "msgpack":
        try:
            return MsgpackValue, _decode_channels(blob).channel_values
        except (*DAMAGE, RecursionError):
            pass
    value = read_blob(None if tag is None else str(tag), blob, decrypt)
    value = unpickled(value) if opens_pickles else value
    body = read_body(value)
    if body.problem or not isinstance(value, Encoded):
        return None
    return type(value), {name: part.raw for name, part in body.channels.items() if isinstance(part, Encoded)}


def stored_step(blob: bytes) -> StoredStep | None:
    """Of a msgpack row. None for anything unusual, which takes `raw_channels`."""
    try:
        return _decode_step(blob)
    except (*DAMAGE, RecursionError):
        return None


def _read_unusual_body(value: Value) -> Body:
    """The slow way, which takes whatever parts are sound."""
    shape = value.shape
    if isinstance(shape, Opaque):
        label = "" if shape.type_name == UNREADABLE else f"{shape.type_name}, {format_size(value.size)}: "
        return Body(problem=f"{label}{shape.reason or 'not a checkpoint'}")
    fields = value.fields
    if not fields.keys() & {"v", "channel_values"}:
        return Body(problem="the row's bytes are not a checkpoint")
    empty = Built(Fields({}))
    stored = fields.get("channel_values", empty)
    if not isinstance(stored.shape, Fields) and not stored.is_null:
        return Body(problem="the checkpoint's channel_values cannot be read")
    version = fields.get("v", empty).primitive
    return Body(
        version if isinstance(version, int) else 1,
        value.text_field("ts"),
        {name: type(part)(part.raw) if isinstance(part, Encoded) else part for name, part in stored.fields.items()},
        _versions(fields.get("channel_versions", empty)),
        {node: _versions(seen) for node, seen in fields.get("versions_seen", empty).fields.items()},
        fields.get("pending_sends"),
    )


def _versions(value: Value) -> dict[str, Version]:
    return {name: version for name, field in value.fields.items() if (version := field.primitive) is not None}


def read_metadata(data: bytes | None) -> Metadata:
    if not data:
        return Metadata(_NO_METADATA)
    value = read_blob(None, data)
    try:
        stored = _decode_metadata(data)
    except (*DAMAGE, RecursionError):
        return metadata_of(value)
    return Metadata(value, stored.step, stored.source, tuple(stored.counters_since_delta_snapshot or ()))


def metadata_of(value: Value) -> Metadata:
    """In any encoding. It takes whatever parts are sound."""
    step = value.fields["step"].primitive if "step" in value.fields else None
    counters = value.fields.get("counters_since_delta_snapshot", _NO_METADATA)
    return Metadata(value, step if type(step) is int else None, value.text_field("source"), tuple(counters.fields))
