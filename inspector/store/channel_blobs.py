"""For savers that store each version of a channel once, apart from the checkpoints that hold it."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import msgspec
from msgspec import Raw

from inspector.codec.blobs import Decrypt, decrypt_with_environment_key, read_blob
from inspector.codec.channels import ROUTING_PREFIXES, SENDS
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.soundness import obstacle_in
from inspector.codec.value import UNREAD, UNREADABLE, Built, Encoded, Opaque, Scalar, Value
from inspector.store.records import Link

DECIDE_WHAT_RUNS = (SENDS, *ROUTING_PREFIXES)
# The sizes of a row and of its metadata, and each blob's channel, version and size.
Measured: TypeAlias = tuple[int, int, list[tuple[str, str, int]]]


def links_of(rows: Iterable[tuple[str, str, int, str | None, Measured]]) -> list[Link]:
    """From each row's namespace, id, serial, parent and sizes, in the order of their keys.

    A blob that several checkpoints share is charged to the first.
    """
    links, seen = [], set[tuple[str, str, str]]()
    for ns, checkpoint_id, serial, parent_id, (size, metadata_size, blobs) in rows:
        shared = {channel: size for channel, version, size in blobs if (ns, channel, version) in seen}
        seen.update((ns, channel, version) for channel, version, _ in blobs)
        size += sum(blob[2] for blob in blobs)
        links.append(
            Link(ns, checkpoint_id, parent_id, size, metadata_size, serial, tuple(shared), sum(shared.values()))
        )
    return links


def channel_value(tag: str, data: bytes | None, decrypt: Decrypt = decrypt_with_environment_key) -> Value:
    """As it would read from inside a checkpoint's one blob."""
    value = read_blob(tag, data, decrypt)
    shape = value.shape if isinstance(value, Built) else None
    if isinstance(shape, Opaque) and shape.type_name == "bytes":
        return MsgpackValue(Raw(msgspec.msgpack.encode(memoryview(shape.data))))
    return as_msgpack(value) if isinstance(shape, Scalar) else value


def checked(value: Value) -> Value:
    """Inside a checkpoint's one blob, a value is known to be whole. A blob of its own may have been cut."""
    return Built(value.open(), value.size) if isinstance(value, Encoded) and obstacle_in(value) else value


def as_msgpack(value: Value) -> Value:
    """Write rows are msgpack, and a value must have the same bytes there and in the state to be known as the same."""
    shape = value.open()
    if not isinstance(shape, Scalar) or shape.type_name:
        return value
    try:
        return MsgpackValue(Raw(msgspec.msgpack.encode(shape.value)))
    except OverflowError:  # JSONB writes 1e30 out in full
        return MsgpackValue(Raw(msgspec.msgpack.encode(float(str(shape.value)))))


def scheduling_problem(channels: Mapping[str, Value]) -> str | None:
    """Why a channel that decides what runs cannot be read. A run with work left would pass for one that has ended."""
    for name, value in channels.items():
        shape = value.shape if name.startswith(DECIDE_WHAT_RUNS) else None
        if isinstance(shape, Opaque) and shape.reason and shape.type_name != UNREAD:
            return shape.reason if shape.type_name == UNREADABLE else f"{shape.type_name}: {shape.reason}"
    return None
