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
    elif kind is JsonValue and before[0] == ord("[") and before[-1] == ord("]") and len(after) > len(before):
        end = len(before) - 1
        if after[end] == ord(",") and Raw(after[:end]) == Raw(before[:end]):
            return end - 1
    return None


def appended_items(old: Value, new: Value) -> tuple[int, list[Value]] | None:
    """How many items `old` has and those that `new` adds, if that is all that changed. None may also mean unknown."""
    if type(old) is not MsgpackValue or type(new) is not MsgpackValue:
        return None
    earlier, later = memoryview(old.raw), memoryview(new.raw)
    old_header, new_header = LIST_HEADERS.get(earlier[0]), LIST_HEADERS.get(later[0])
    if not old_header or not new_header:
        return None
    before = earlier[0] & 0x0F if old_header == 1 else int.from_bytes(earlier[1:old_header])
    more = (later[0] & 0x0F if new_header == 1 else int.from_bytes(later[1:new_header])) - before
    end = new_header + len(earlier) - old_header
    if more <= 0 or Raw(later[new_header:end]) != Raw(earlier[old_header:]):
        return None
    tail = later[end:]
    if more == 1:
        return before, [MsgpackValue(Raw(tail).copy(), new.depth + 1)]  # a copy, so that it keeps no blob alive
    items = MsgpackValue(Raw(b"\xdd" + more.to_bytes(4) + tail), new.depth).items
    return (before, items) if items else None


def may_end_with(whole: Value, item: Value) -> bool:
    """False only if the item is not the list's last, which can often be told without splitting the list."""
    if type(whole) is not MsgpackValue or type(item) is not MsgpackValue:
        return True
    view = memoryview(whole.raw)
    return view[0] not in LIST_HEADERS or Raw(view[-len(item.raw) :]) == item.raw
