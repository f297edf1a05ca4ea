"""Recognising a list that only grew, which is most changes to most states, without splitting it."""

from msgspec import Raw

from inspector.codec.json import JsonValue
from inspector.codec.msgpack import LIST_HEADERS, MsgpackValue
from inspector.codec.value import Encoded, Value


def kept_by_appending(kind: type[Encoded], old: Raw, new: Raw) -> int | None:
    """The bytes of `old`'s items, if `new` is that list with more on the end."""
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


def appended_items(old: Value, new: Value) -> tuple[int, list[Value]] | None:
    """How many items `old` has and those that `new` adds, if that is all that changed. None may also mean unknown."""
    if type(old) is not MsgpackValue or type(new) is not MsgpackValue:
        return None
    kept = kept_by_appending(MsgpackValue, old.raw, new.raw)
    if kept is None:
        return None
    after = memoryview(new.raw)
    before = _length(memoryview(old.raw))
    more = _length(after) - before
    if more <= 0:
        return None
    tail = after[LIST_HEADERS[after[0]] + kept :]
    if more == 1:
        return before, [MsgpackValue(Raw(tail).copy(), new.depth + 1)]  # a copy, so that it keeps no blob alive
    items = MsgpackValue(Raw(b"\xdd" + more.to_bytes(4) + tail), new.depth).items
    return (before, items) if items else None


def _length(view: memoryview) -> int:
    header = LIST_HEADERS[view[0]]
    return view[0] & 0x0F if header == 1 else int.from_bytes(view[1:header])
