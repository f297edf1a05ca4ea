"""msgpack values, with LangGraph's extension types."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.objects import called_object, named_object, text_keys
from inspector.codec.value import DAMAGE, Encoded, Fields, Items, Opaque, Primitive, Scalar, Shape, TooManyItems, Value

_split_list = msgspec.msgpack.Decoder(list[Raw]).decode
_split_map = msgspec.msgpack.Decoder(dict[str, Raw]).decode
_decode_primitive = msgspec.msgpack.Decoder(Primitive).decode

# First byte to the length of the header, for the types whose header has a varying length.
_TEXT_HEADERS = {**dict.fromkeys(range(0xA0, 0xC0), 1), 0xD9: 2, 0xDA: 3, 0xDB: 5}
LIST_HEADERS = {**dict.fromkeys(range(0x90, 0xA0), 1), 0xDC: 3, 0xDD: 5}
MAP_HEADERS = {**dict.fromkeys(range(0x80, 0x90), 1), 0xDE: 3, 0xDF: 5}
BINARY_HEADERS = {0xC4: 2, 0xC5: 3, 0xC6: 5}
EXTENSION_HEADERS = {**dict.fromkeys(range(0xD4, 0xD9), 2), 0xC7: 3, 0xC8: 4, 0xC9: 6}
_PRIMITIVE_TYPES = {
    **dict.fromkeys((*range(0x80), *range(0xCA, 0xD4), *range(0xE0, 0x100)), "number"),
    **dict.fromkeys(_TEXT_HEADERS, "text"),
    **dict.fromkeys((0xC2, 0xC3), "bool"),
}

_ONE_ARGUMENT, _ARGUMENTS, _NAMED, _METHOD, _PYDANTIC_1, _PYDANTIC_2, _NUMPY, _DELTA_SNAPSHOT, _TRANSCRIPT = range(9)


class MsgpackValue(Encoded):
    __slots__ = ()

    @property
    def is_text(self) -> bool:
        return memoryview(self.raw)[0] in _TEXT_HEADERS and len(self.raw) <= limits.max_value_bytes()

    @property
    def primitive_type(self) -> str | None:
        return _PRIMITIVE_TYPES.get(memoryview(self.raw)[0])

    def text_start(self, length: int) -> str | None:
        view = memoryview(self.raw)
        header = _TEXT_HEADERS.get(view[0]) if view else None
        if header is None or len(view) <= 4 * length + header or len(view) > limits.max_value_bytes():
            return super().text_start(length)
        return str(view[header : header + 4 * length], "utf-8", "replace")[:length]

    def _split(self) -> Shape:
        view = memoryview(self.raw)
        first, below = view[0], self.depth + 1
        if header := LIST_HEADERS.get(first):
            _length(view, header)
            return Items([MsgpackValue(raw, below) for raw in _split_list(view)])
        if header := MAP_HEADERS.get(first):
            length = _length(view, header)
            try:
                return Fields({key: MsgpackValue(raw, below) for key, raw in _split_map(view).items()})
            except (msgspec.ValidationError, UnicodeDecodeError):
                # Keys of other types: read the map as a list of twice its length.
                flat = _split_list(b"\xdd" + (2 * length).to_bytes(4) + view[header:])
                parts: list[Value] = [MsgpackValue(raw, below) for raw in flat]
                return Fields(text_keys(list(zip(parts[::2], parts[1::2], strict=True))))
        if header := EXTENSION_HEADERS.get(first):
            return self._extension(view[header - 1], view[header:])
        if header := BINARY_HEADERS.get(first):
            return Opaque("bytes", Raw(view[header:]))
        return Scalar(_decode_primitive(view))

    def _extension(self, code: int, payload: memoryview) -> Shape:
        if code == _DELTA_SNAPSHOT:
            return MsgpackValue(Raw(payload), self.depth + 1).open()
        if code == _TRANSCRIPT:
            return Opaque("transcript", Raw(payload), "a pointer to a transcript, which the database does not hold")
        if code > _TRANSCRIPT:
            return Opaque(f"msgpack extension {code}", Raw(payload), "a type that lgi does not know")
        _length(payload, LIST_HEADERS[payload[0]])
        parts = _split_list(payload)
        if code == _NUMPY:
            dtype, dimensions = _decode_primitive(parts[0]), msgspec.msgpack.decode(parts[1], type=list[int])
            data = memoryview(parts[3])
            details = {"dtype": dtype, "shape": dimensions}
            return Opaque("numpy.ndarray", Raw(data[BINARY_HEADERS[data[0]] :]), details=details)

        type_name = f"{_decode_primitive(parts[0])}.{_decode_primitive(parts[1])}"
        if code in (_ONE_ARGUMENT, _METHOD):
            return called_object(type_name, [MsgpackValue(parts[2], self.depth + 1)])
        # An object's fields are one level below it, however they are wrapped.
        body = MsgpackValue(parts[2], self.depth + (memoryview(parts[2])[0] in EXTENSION_HEADERS))
        shape = body.open()
        if isinstance(shape, Opaque):
            return shape
        if code == _ARGUMENTS and isinstance(shape, Items):
            return called_object(type_name, shape.items)
        if isinstance(shape, Fields):
            return named_object(type_name, shape.fields)
        return Fields({"root": MsgpackValue(parts[2], self.depth + 1)}, type_name)  # a pydantic RootModel


class StoredParts(NamedTuple):
    is_list: bool
    length: int
    # The items, or the keys and values, one after another.
    body: memoryview
    whole: memoryview


def is_delta_snapshot(value: Value) -> bool:
    view = memoryview(value.raw if type(value) is MsgpackValue else b"")
    header = EXTENSION_HEADERS.get(view[0]) if view else None
    return header is not None and len(view) > header and view[header - 1] == _DELTA_SNAPSHOT


def stored_parts(value: Value) -> StoredParts | None:
    """A plain list or dict, without splitting it. It may be a DeltaChannel's snapshot."""
    if type(value) is not MsgpackValue or len(value.raw) > limits.max_value_bytes():
        return None
    view = memoryview(value.raw)
    if is_delta_snapshot(value):
        view = view[EXTENSION_HEADERS[view[0]] :]
    header = (LIST_HEADERS.get(view[0]) or MAP_HEADERS.get(view[0])) if view else None
    if header is None:
        return None
    length = view[0] & 0x0F if header == 1 else int.from_bytes(view[1:header])
    is_sound = length <= min(len(view), limits.MAX_ITEMS)
    return StoredParts(view[0] in LIST_HEADERS, length, view[header:], view) if is_sound else None


class _First(msgspec.Struct, array_like=True):
    item: Raw


def first_item(stored: StoredParts) -> list[Value]:
    """None of a list that is empty or damaged."""
    try:
        return [MsgpackValue(msgspec.msgpack.decode(stored.whole, type=_First).item, 1)]
    except (*DAMAGE, RecursionError):
        return []


def _length(view: memoryview, header: int) -> int:
    length = view[0] & 0x0F if header == 1 else int.from_bytes(view[1:header])
    if length > len(view):
        raise ValueError("a length runs past the end")
    if length > limits.MAX_ITEMS:
        raise TooManyItems
    return length


def field_names(value: Value) -> Iterable[str]:
    """Quicker than `fields`, for a pass that wants no more."""
    if type(value) is MsgpackValue:
        try:
            return _split_map(value.raw)
        except (*DAMAGE, RecursionError):
            pass
    return () if value.is_text else value.fields
