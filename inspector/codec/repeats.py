"""How much of a value its parent checkpoint had already stored."""

from msgspec import Raw

from inspector.codec.json import JsonValue
from inspector.codec.msgpack import LIST_HEADERS, MsgpackValue
from inspector.codec.value import Encoded, Fields, Items, Value

# Below this, a changed value counts as new without being opened.
SMALLEST_OPENED = 64


def repeated_bytes(old: Value, new: Value) -> int:
    """All of an unchanged value, the items that a list already had, and so on through the fields of an object."""
    if new.same_bytes(old):
        return new.size
    if new.size < SMALLEST_OPENED:
        return 0
    if isinstance(old, Encoded) and isinstance(new, Encoded) and type(old) is type(new):
        kept = kept_by_appending(type(new), old.raw, new.raw)
        if kept is not None:
            return kept
    if new.is_text or old.is_text:
        return 0
    before, after = old.open(), new.open()
    if isinstance(before, Items) and isinstance(after, Items):
        known = {item.digest for item in before.items}
        return sum(item.size for item in after.items if item.digest in known)
    if isinstance(before, Fields) and isinstance(after, Fields):
        return sum(
            repeated_bytes(before.fields[name], field) for name, field in after.fields.items() if name in before.fields
        )
    return 0


def kept_by_appending(kind: type[Encoded], old: Raw, new: Raw) -> int | None:
    """The bytes of `old`'s items if `new` is that list with more on the end, found without splitting either."""
    before, after = memoryview(old), memoryview(new)
    if kind is MsgpackValue:
        old_header, new_header = LIST_HEADERS.get(before[0]), LIST_HEADERS.get(after[0])
        if old_header and new_header:
            kept = len(before) - old_header
            if Raw(after[new_header : new_header + kept]) == Raw(before[old_header:]):
                return kept
    elif kind is JsonValue and before[0] == ord("[") and len(after) > len(before):
        end = len(before) - 1
        if after[end] == ord(",") and Raw(after[:end]) == Raw(before[:end]):
            return end - 1
    return None
