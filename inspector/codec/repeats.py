"""How much of a value its parent checkpoint had already stored."""

from msgspec import Raw

from inspector.codec.appending import kept_by_appending
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import Encoded, Fields, Items, Value

# Below this, a changed value counts as new without being opened.
SMALLEST_OPENED = 64
# By a text's first byte, how many bytes come before its characters. Shorter texts are never compared.
_TEXT_HEADERS: dict[type[Encoded], dict[int, int]] = {
    MsgpackValue: {0xD9: 2, 0xDA: 3, 0xDB: 5},
    JsonValue: {ord('"'): 1},
}


def repeated_bytes(old: Value, new: Value) -> int:
    """All of an unchanged value, a list's old items, a text's old start, and so on through an object's fields."""
    if new.same_bytes(old):
        return new.size
    if new.size < SMALLEST_OPENED:
        return 0
    if isinstance(old, Encoded) and isinstance(new, Encoded) and type(old) is type(new):
        kept = kept_by_appending(type(new), old.raw, new.raw)
        if kept is None:
            kept = kept_of_text(type(new), old.raw, new.raw)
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


def kept_of_text(kind: type[Encoded], old: Raw, new: Raw) -> int | None:
    """The bytes that two texts start with, unless so few that it may be chance. None if they are not both texts."""
    headers, before, after = _TEXT_HEADERS.get(kind, {}), memoryview(old), memoryview(new)
    if after[0] not in headers or before[0] not in headers:
        return None
    before, after = before[headers[before[0]] :], after[headers[after[0]] :]
    low, high = SMALLEST_OPENED, min(len(before), len(after))
    if high < low or Raw(before[:low]) != Raw(after[:low]):
        return 0
    middle = high  # most texts only grow
    while low < high:
        if Raw(before[low:middle]) == Raw(after[low:middle]):
            low = middle
        else:
            high = middle - 1
        middle = (low + high + 1) // 2
    return low
