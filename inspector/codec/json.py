"""JSON values, with LangChain's `lc` wrappers, as early Python releases and LangGraph.js write them."""

import json
import re

import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.objects import called_object, named_object
from inspector.codec.value import Encoded, Fields, Items, Primitive, Scalar, Shape, TooManyItems, Value

_split_list = msgspec.json.Decoder(list[Raw]).decode
_split_map = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_primitive = msgspec.json.Decoder(Primitive).decode
_skip_value = json.JSONDecoder(strict=False).raw_decode
_SPACE = re.compile(r"[ \t\r\n]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_ESCAPE = len(r"\ud83d\ude00")


class JsonValue(Encoded):
    __slots__ = ()

    def text_start(self, length: int) -> str | None:
        view = memoryview(self.raw)
        enough = _LONGEST_ESCAPE * (length + 2)
        if enough < len(view) <= limits.max_value_bytes() and view[0] == ord('"'):
            for end in range(enough, enough - _LONGEST_ESCAPE, -1):  # until the cut is not inside an escape
                try:
                    return str(_lenient_primitive(bytes(view[:end]) + b'"'))[:length]
                except ValueError:
                    continue
        return super().text_start(length)

    def _split(self) -> Shape:
        first, below = memoryview(self.raw)[0], self.depth + 1
        if first == ord("["):
            return Items([JsonValue(raw, below) for raw in _within_limit(list_parts(self.raw))])
        if first == ord("{"):
            parts = map_parts(self.raw)
            _within_limit(list(parts.values()))
            if "lc" in parts and "type" in parts and (unwrapped := self._unwrap(parts)) is not None:
                return unwrapped
            return Fields({key: JsonValue(raw, below) for key, raw in parts.items()})
        try:
            return Scalar(_decode_primitive(self.raw))
        except msgspec.DecodeError:
            return Scalar(_lenient_primitive(bytes(self.raw)))

    def _unwrap(self, parts: dict[str, Raw]) -> Shape | None:
        if bytes(parts["lc"]) not in (b"1", b"2"):
            return None
        below = self.depth + 1
        kind = JsonValue(parts["type"], below).text
        if kind == "undefined":
            return Scalar(None)
        if kind == "delta_snapshot" and "value" in parts:
            return JsonValue(parts["value"], below).open()
        if kind != "constructor" or "id" not in parts:
            return None
        type_name = ".".join(part.text or "?" for part in JsonValue(parts["id"], below).items)
        args = JsonValue(parts["args"], below).items if "args" in parts else []
        if args:
            return called_object(type_name, args)
        named = map_parts(parts["kwargs"]) if bytes(memoryview(parts.get("kwargs", b""))[:1]) == b"{" else {}
        fields: dict[str, Value] = {key: JsonValue(raw, below) for key, raw in named.items()}
        return named_object(type_name, fields)


def _within_limit(parts: list[Raw]) -> list[Raw]:
    if len(parts) > limits.MAX_ITEMS:
        raise TooManyItems
    return parts


def list_parts(raw: Raw) -> list[Raw]:
    try:
        return _split_list(raw)
    except msgspec.DecodeError:
        return _lenient_parts(raw, "]")


def map_parts(raw: Raw) -> dict[str, Raw]:
    try:
        return _split_map(raw)
    except msgspec.DecodeError:
        parts = _lenient_parts(raw, "}")
        return {str(_lenient_primitive(bytes(key))): value for key, value in zip(parts[::2], parts[1::2], strict=True)}


def _lenient_parts(raw: Raw, closer: str) -> list[Raw]:
    """Split what msgspec refuses but the writers produce: Python's NaN, and half an emoji from JS."""
    view = memoryview(raw)
    text = str(view, "latin-1")  # one character per byte, so that offsets are byte offsets
    parts: list[Raw] = []
    position = _after_space(text, 1)
    while text[position] != closer:
        if parts:
            separator = ":" if closer == "}" and len(parts) % 2 else ","
            if text[position] != separator:
                raise ValueError(f"expected '{separator}' at byte {position}")
            position = _after_space(text, position + 1)
        end = _skip_value(text, position)[1]
        parts.append(Raw(view[position:end]))
        position = _after_space(text, end)
    return parts


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _lenient_primitive(data: bytes) -> Primitive:
    primitive = json.loads(data.decode("utf-8", "replace"), strict=False)
    if isinstance(primitive, str):
        return _LONE_SURROGATE.sub("\ufffd", primitive)
    if isinstance(primitive, int | float | None):
        return primitive
    raise TypeError("expected a primitive")
