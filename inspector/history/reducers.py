"""The usual reducers, for rebuilding a channel whose own reducer is in code that lgi does not have."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.codec.message_summary import id_of
from inspector.codec.messages import pair_role, role_of
from inspector.codec.msgpack import first_item, stored_parts
from inspector.codec.objects import set_order
from inspector.codec.patched import Patched
from inspector.codec.value import Built, Fields, Items, Scalar, Value, built

_OVERWRITE = "__overwrite__"
_REMOVE_ALL = "__remove_all__"
_MOST_PARTS_OPENED = 200


class Reducer(NamedTuple):
    description: str
    apply: Callable[[Value | None, Value], Value]


def overwritten_with(write: Value) -> Value | None:
    """The value of an `Overwrite`, in any of its three spellings."""
    shape = write.shape
    if not isinstance(shape, Fields):
        return None
    if shape.fields.keys() == {_OVERWRITE}:
        return shape.fields[_OVERWRITE]
    if (shape.type_name or "").endswith(".Overwrite") or write.text_field("type") == _OVERWRITE:
        return shape.fields.get("value")
    return None


def apply_step(reducer: Reducer, value: Value | None, writes: list[Value]) -> Value | None:
    for write in writes:
        reset = overwritten_with(write)
        value = reducer.apply(value, write) if reset is None else reset
    return value


def candidates(channel: str, samples: list[Value]) -> list[Reducer]:
    """The reducers that could take these values, likeliest first."""
    samples = [_start_of(sample) or overwritten_with(sample) or sample for sample in samples]
    shapes = [sample.shape for sample in samples if not sample.is_null]
    ends = (part for sample in samples for part in (sample, *sample.items[:1], *sample.items[-1:]))
    if channel == "messages" or any(role_of(part) for part in ends):
        return [MERGE_MESSAGES, APPEND, REPLACE]
    if any(isinstance(shape, Items) for shape in shapes):
        return [UNION, APPEND, REPLACE] if any(shape.type_name for shape in shapes) else [APPEND, UNION, REPLACE]
    if shapes and all(isinstance(shape, Fields) for shape in shapes):
        return (
            [MERGE_AND_DELETE, MERGE, APPEND, REPLACE]
            if channel == "files"
            else [MERGE, MERGE_AND_DELETE, APPEND, REPLACE]
        )
    return [ADD, APPEND, REPLACE]


def _start_of(value: Value) -> Value | None:
    """Enough of a long list or dict to tell its kind, since a thread has a snapshot of it every so many steps."""
    stored = stored_parts(value)
    if stored is None or stored.length <= _MOST_PARTS_OPENED:
        return None
    return Built(Items(first_item(stored)) if stored.is_list else Fields({}))


def _as_list(value: Value | None) -> list[Value]:
    if value is None or value.is_null:
        return []
    return value.items if isinstance(value.shape, Items) else [value]


def _as_message(item: Value) -> Value:
    """A string, a pair or a dict with a role, as the message that LangChain makes of it."""
    if item.is_text:
        role, fields = "human", {"content": item}
    elif paired := pair_role(item):
        role, fields = paired, {"content": item.items[1]}
    elif "role" in item.fields and item.shape.type_name is None and (named := role_of(item)):
        role, fields = named, {name: field for name, field in item.fields.items() if name != "role"}
    else:
        return item
    return Built(Fields({"id": built(None), **fields, "type": built(role)}), item.size)


def _as_patched_list(value: Value | None) -> Patched:
    kind = value if isinstance(value, Patched) or value is None else stored_parts(value)
    return Patched.of(value if value and kind and kind.is_list else Built(Items(_as_list(value))), is_list=True)


def _append(value: Value | None, write: Value) -> Value:
    items = _as_patched_list(value)
    for item in _as_list(write):
        items = items.with_part(items.length, item)
    return items


def _merge_messages(value: Value | None, write: Value) -> Value:
    messages = _as_patched_list(value)
    removed: set[int] = set()
    for message in map(_as_message, [write] if pair_role(write) else _as_list(write)):
        message_id = message.text_field("id")
        place = messages.index_of(id_of, message_id) if message_id else None
        if role_of(message) != "remove":
            messages = messages.with_part(messages.length if place is None else place, message)
            removed.discard(-1 if place is None else place)
        elif message_id == _REMOVE_ALL:
            messages, removed = _as_patched_list(None), set()
        elif place is not None:
            removed.add(place)
    if removed:
        return Built(Items([message for place, message in enumerate(messages.items) if place not in removed]))
    return messages


def _digest_of(item: Value) -> bytes:
    return item.digest


def _union(value: Value | None, write: Value) -> Value:
    if isinstance(write.shape, Items) and write.shape.type_name:
        members = {item.digest: item for item in (*_as_list(value), *write.items)}
        return Built(Items(sorted(members.values(), key=set_order), write.shape.type_name))
    items = _as_patched_list(value)
    for item in _as_list(write):
        if items.index_of(_digest_of, item.digest) is None:
            items = items.with_part(items.length, item)
    return items


def _merge(value: Value | None, write: Value, none_deletes: bool) -> Value:
    fields = Patched.of(value or Built(Fields({})), is_list=False)
    for name, field in write.fields.items():
        fields = fields.with_part(name, None if none_deletes and field.size < 64 and field.is_null else field)
    return fields


def _add(value: Value | None, write: Value) -> Value:
    left, right = value.primitive if value else None, write.primitive
    if value and isinstance(left, str) and isinstance(right, str):
        return Built(Scalar(left + right), value.size + write.size)
    if isinstance(left, int | float) and isinstance(right, int | float):
        return Built(Scalar(left + right), write.size)
    return write


MERGE_MESSAGES = Reducer("messages merge by id", _merge_messages)
APPEND = Reducer("items append", _append)
UNION = Reducer("new items are added once", _union)
MERGE = Reducer("keys merge", lambda value, write: _merge(value, write, none_deletes=False))
MERGE_AND_DELETE = Reducer("keys merge, None deletes", lambda value, write: _merge(value, write, none_deletes=True))
ADD = Reducer("values add up", _add)
REPLACE = Reducer("the last write wins", lambda _value, write: write)
REDUCERS = (MERGE_MESSAGES, APPEND, UNION, MERGE, MERGE_AND_DELETE, ADD, REPLACE)
