"""Recognising a list that only grew, which is most changes to most states, without splitting it."""

from typing import NamedTuple

from msgspec import Raw

from inspector.codec.json import JsonValue
from inspector.codec.msgpack import LIST_HEADERS, MsgpackValue, stored_parts
from inspector.codec.patched import Part, Patched
from inspector.codec.value import Encoded, Fields, Items, Value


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
    if isinstance(old, Patched) or isinstance(new, Patched):
        changes = changed_parts(old, new)
        if not changes or not isinstance(first := changes[0].part, int) or any(each.before for each in changes):
            return None
        return first, [each.after for each in changes if each.after]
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


class PartChange(NamedTuple):
    part: Part
    before: Value | None
    after: Value | None


def changed_parts(old: Value, new: Value) -> list[PartChange] | None:
    """The items or keys that may differ between two steps of a rebuilt value, if that is known without opening it."""
    if not isinstance(new, Patched):
        return _up_to_a_snapshot(old, new) if isinstance(old, Patched) else None
    if isinstance(old, Patched) and old is not new.base:
        earlier, parts = old, new.written_since(old)
    elif old.same_bytes(new.base) and _is_plain(old, new.is_list):
        earlier, parts = new.first(), new.written_since()
    else:
        return None
    if parts is None:
        return None
    changes = (PartChange(part, earlier.get(part), new.get(part)) for part in (sorted(parts) if new.is_list else parts))
    return [change for change in changes if change.before is not change.after]


def _is_plain(value: Value, is_list: bool) -> bool:
    if stored := stored_parts(value):
        return stored.is_list == is_list
    return isinstance(value.shape, Items if is_list else Fields) and not value.shape.type_name


def _up_to_a_snapshot(old: Patched, new: Value) -> list[PartChange] | None:
    """For a snapshot that is the last snapshot, then all that `old` added to that, and then perhaps more."""
    first, last = stored_parts(old.base), stored_parts(new)
    if not first or not last or not first.is_list == last.is_list == old.is_list or last.length < first.length:
        return None
    if Raw(last.body[: len(first.body)]) != Raw(first.body):
        return None
    more = last.length - first.length
    tail = MsgpackValue(Raw((b"\xdd" if old.is_list else b"\xdf") + more.to_bytes(4) + last.body[len(first.body) :]), 1)
    added: dict[Part, Value] = dict(enumerate(tail.items, first.length) if old.is_list else tail.fields.items())
    if len(added) != more:
        return None
    for part in old.written_since() or ():
        written, stored = old.get(part), added.pop(part, None)
        if not (written and stored and written.same_bytes(stored)):
            return None
    return [PartChange(part, None, value) for part, value in added.items()]


def list_length(value: Value) -> int | None:
    """None for anything but a list or a set. Most are not opened to count them."""
    if known := value if isinstance(value, Patched) else stored_parts(value):
        return known.length if known.is_list else None
    return len(value.items) if not value.is_text and isinstance(value.shape, Items) else None


def may_end_with(whole: Value, item: Value) -> bool:
    """False only if the item is not the list's last, which can often be told without splitting the list."""
    if type(whole) is not MsgpackValue or type(item) is not MsgpackValue:
        return True
    view = memoryview(whole.raw)
    return view[0] not in LIST_HEADERS or Raw(view[-len(item.raw) :]) == item.raw
