"""The saver's documents as rows. Nothing that is wrong with one raises."""

from typing import Any

import bson
import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.blobs import read_blob
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.plain import to_plain
from inspector.codec.soundness import obstacle_in
from inspector.codec.value import Value
from inspector.store.held import BlobRow
from inspector.store.mongodb.connection import Document
from inspector.store.records import WriteRow
from inspector.support.keys import Key

KEY_FIELDS = ("thread_id", "checkpoint_ns", "checkpoint_id")
# A document without these is no checkpoint's.
HAS_A_KEY = {name: {"$type": "string"} for name in KEY_FIELDS}


def size_of(field: str) -> Document:
    """As an expression for the server."""
    sizes = {"binData": "$binarySize", "object": "$bsonSize"}
    branches = [{"case": {"$eq": [{"$type": field}, kind]}, "then": {size: field}} for kind, size in sizes.items()]
    return {"$switch": {"branches": branches, "default": 0}}


def key_of(document: Document) -> Key:
    return Key(*(document[name] for name in KEY_FIELDS))


def text(part: object) -> str | None:
    return part if isinstance(part, str) and part else None


def row_of(document: Document) -> BlobRow:
    stored = document.get("metadata")
    size = len(bson.encode(stored)) if isinstance(stored, dict) else len(_bytes(stored))
    parent_id, tag, blob = document.get("parent_checkpoint_id"), document.get("type"), document.get("checkpoint")
    return BlobRow(key_of(document), text(parent_id), text(tag), _bytes(blob), _metadata(stored), size)


def write_of(document: Document) -> WriteRow:
    task_id, task_path, channel, tag = (
        text(document.get(name)) for name in ("task_id", "task_path", "channel", "type")
    )
    index, data = document.get("idx"), _bytes(document.get("value"))
    position = int(index) if isinstance(index, int) else 0
    return WriteRow(task_id or "?", task_path or "", position, channel or "?", tag, len(data), data)


def _bytes(part: object) -> bytes:
    return bytes(part) if isinstance(part, bytes) else b""


def _metadata(stored: object) -> Value:
    """Python's saver serializes each leaf, and JavaScript's the whole."""
    if isinstance(stored, bytes):
        return read_blob(None, stored)
    return MsgpackValue(Raw(msgspec.msgpack.encode(_leaves(stored, 0) if isinstance(stored, dict) else {})))


def _leaves(part: object, depth: int) -> Any:
    if isinstance(part, dict):
        return {name: _leaves(inner, depth + 1) for name, inner in part.items()} if depth < limits.MAX_DEPTH else None
    match part:
        case [str(tag), bytes(data)]:
            value = read_blob(tag, data)
        case bytes(data):  # before the saver stored a leaf's type
            value = read_blob("json", data)
        case _:
            return part if type(part) in (str, int, float, bool) else None
    return value.raw if isinstance(value, MsgpackValue) and not obstacle_in(value) else to_plain(value)
