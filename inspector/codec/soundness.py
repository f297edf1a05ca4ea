"""Whether a stored value can be read, and if not, why."""

from typing import Literal, NamedTuple, TypeAlias

import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE, ENCRYPTED, UNREAD, UNREADABLE, Encoded, Opaque, Value

# Only what is damaged is lost. The others are sound, but closed to lgi.
Kind: TypeAlias = Literal["damaged", "encrypted", "too large", "in an unknown encoding"]
MALFORMED = (*DAMAGE, RecursionError)
# Each raises one of those unless the bytes are one whole value. They make no object, and so look into no extension.
check_msgpack = msgspec.msgpack.Decoder(Raw).decode
check_json = msgspec.json.Decoder(Raw).decode
_LIMITS = ("over the limit", "nested past the limit")


class Obstacle(NamedTuple):
    kind: Kind
    reason: str


def obstacle_in(value: Value) -> Obstacle | None:
    """Of the value as a whole. One of its parts may still be unreadable."""
    if isinstance(value, Encoded) and value.size <= limits.max_value_bytes():
        try:
            (check_json if type(value) is JsonValue else check_msgpack)(value.raw)
        except MALFORMED:
            pass  # opening it says why, or finds it to be one of the forms that only the lenient parser takes
        else:
            return None
    return obstacle_of(value.open())


def obstacle_of(shape: object) -> Obstacle | None:
    if not isinstance(shape, Opaque) or shape.reason is None or shape.type_name in (UNREAD, "transcript"):
        return None
    return Obstacle(_kind(shape.type_name, shape.reason), shape.reason)


def obstacle_named(problem: str) -> Obstacle:
    """From a checkpoint's `problem`, which starts with the label of what it is unless it is damaged."""
    label, _, reason = problem.partition(": ")
    kind = _kind(label.partition(",")[0], reason)
    if kind == "encrypted" or problem.endswith("does not know"):
        return Obstacle(kind, reason)
    return Obstacle(_kind(UNREADABLE, problem), problem)


def _kind(type_name: str, reason: str) -> Kind:
    if type_name == UNREADABLE:
        return "too large" if reason.startswith(_LIMITS) else "damaged"
    return "encrypted" if type_name == ENCRYPTED else "in an unknown encoding"
