"""The usual reducers, for rebuilding a channel whose own reducer is in code that lgi does not have."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.codec.messages import pair_role, role_of
from inspector.codec.objects import set_order
from inspector.codec.value import Built, Fields, Items, Scalar, Value, built

_OVERWRITE = "__overwrite__"
_REMOVE_ALL = "__remove_all__"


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
    samples = [overwritten_with(sample) or sample for sample in samples]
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


class _Messages(Built):
    """Keeps each message's id beside it, so that the next merge need not open every message again."""

    __slots__ = ("ids",)

    def __init__(self, messages: list[Value], ids: list[str | None]) -> None:
        super().__init__(Items(messages))
        self.ids = ids


def _id_of(message: Value) -> str | None:
    shape = message.open()
    return shape.fields["id"].text if isinstance(shape, Fields) and "id" in shape.fields else None


def _merge_messages(value: Value | None, write: Value) -> Value:
    messages = list(_as_list(value))
    ids = list(value.ids) if isinstance(value, _Messages) else [_id_of(message) for message in messages]
    incoming = [_as_message(item) for item in ([write] if pair_role(write) else _as_list(write))]
    places = {message_id: place for place, message_id in enumerate(ids) if message_id}
    removed: set[int] = set()
    for message in incoming:
        message_id = message.text_field("id")
        if role_of(message) == "remove":
            if message_id == _REMOVE_ALL:
                messages, ids, places, removed = [], [], {}, set()
            elif message_id in places:
                removed.add(places.pop(message_id))
        elif message_id in places:
            messages[places[message_id]] = message
        else:
            if message_id:
                places[message_id] = len(messages)
            messages.append(message)
            ids.append(message_id)
    if removed:
        kept = [place for place in range(len(messages)) if place not in removed]
        messages, ids = [messages[place] for place in kept], [ids[place] for place in kept]
    return _Messages(messages, ids)


def _union(value: Value | None, write: Value) -> Value:
    items = list({item.digest: item for item in (*_as_list(value), *_as_list(write))}.values())
    type_name = write.shape.type_name if isinstance(write.shape, Items) else None
    return Built(Items(sorted(items, key=set_order) if type_name else items, type_name))


def _merge(value: Value | None, write: Value, none_deletes: bool) -> Value:
    fields = {**(value.fields if value else {}), **write.fields}
    if none_deletes:
        for name, field in write.fields.items():
            if field.size < 64 and field.is_null:
                del fields[name]
    return Built(Fields(fields))


def _add(value: Value | None, write: Value) -> Value:
    left, right = value.primitive if value else None, write.primitive
    if value and isinstance(left, str) and isinstance(right, str):
        return Built(Scalar(left + right), value.size + write.size)
    if isinstance(left, int | float) and isinstance(right, int | float):
        return Built(Scalar(left + right), write.size)
    return write


MERGE_MESSAGES = Reducer("messages merge by id", _merge_messages)
APPEND = Reducer("items append", lambda value, write: Built(Items([*_as_list(value), *_as_list(write)])))
UNION = Reducer("new items are added once", _union)
MERGE = Reducer("keys merge", lambda value, write: _merge(value, write, none_deletes=False))
MERGE_AND_DELETE = Reducer("keys merge, None deletes", lambda value, write: _merge(value, write, none_deletes=True))
ADD = Reducer("values add up", _add)
REPLACE = Reducer("the last write wins", lambda _value, write: write)
