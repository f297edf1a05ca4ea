"""Replacing values inside a blob, leaving every other byte as it was."""

import json
from collections.abc import Callable
from typing import Protocol

import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.json import JsonValue, list_parts, map_parts
from inspector.codec.msgpack import BINARY_HEADERS, EXTENSION_HEADERS, LIST_HEADERS, MAP_HEADERS, MsgpackValue
from inspector.codec.value import Encoded, Value
from inspector.support.cache import Cache

_split = msgspec.msgpack.Decoder(list[Raw]).decode
_DELTA_SNAPSHOT, _NUMPY = 7, 6
_CACHE_BYTES = 48_000_000
_WORTH_CACHING = 100
# Their values say what kind of thing an object is, so changing them would make it unreadable.
_JSON_WRAPPER_KEYS = ("lc", "type", "id", "method")
# Given a field, says whether it may change, or gives the filter for its own fields.
FieldFilter = Callable[[str, Encoded], "bool | FieldFilter"]


class Masks(Protocol):
    def text(self, text: str, name: str | None) -> str:
        """What a text becomes. `name` is that of the nearest field that holds it."""

    def key(self, text: str) -> str: ...

    def binary(self, data: bytes) -> bytes: ...

    def whole(self, value: Value, name: str | None) -> str | None:
        """The text that takes the place of a value which is not one, if any does."""


class Rewriter:
    """Raises ValueError or RecursionError on bytes that it cannot take apart."""

    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._done: Cache[tuple[bytes, str | None], bytes] = Cache(_CACHE_BYTES)

    def rewrite(self, value: Encoded, name: str | None = None) -> bytes:
        if value.depth > 4 * limits.MAX_DEPTH:
            raise RecursionError
        if value.size < _WORTH_CACHING:
            return self._rewritten(value, name)
        known = self._done.get((value.digest, name))
        if known is None:
            known = self._rewritten(value, name)
            self._done.put((value.digest, name), known, 200 + len(known))
        return known

    def rewrite_fields(self, value: Encoded, is_wanted: FieldFilter) -> bytes:
        """A map, of which only some fields may change."""
        if isinstance(value, JsonValue):
            return self._json_map(map_parts(value.raw), value, is_wanted)
        return self._msgpack_map(memoryview(value.raw), value, is_wanted)

    def _rewritten(self, value: Encoded, name: str | None) -> bytes:
        is_json, view = isinstance(value, JsonValue), memoryview(value.raw)
        encode = _encode_json if is_json else msgspec.msgpack.encode
        if view[0] == ord('"') if is_json else 0xA0 <= view[0] < 0xC0 or 0xD9 <= view[0] <= 0xDB:
            text = json.loads(bytes(view), strict=False) if is_json else msgspec.msgpack.decode(view)
            masked = self._masks.text(text, name)
            return bytes(view) if masked == text else encode(masked)
        if (whole := self._masks.whole(type(value)(value.raw), name)) is not None:
            return encode(whole)
        return self._json(value, name) if is_json else self._msgpack(value, name)

    def _msgpack(self, value: Encoded, name: str | None) -> bytes:
        view, below = memoryview(value.raw), value.depth + 1
        if header := LIST_HEADERS.get(view[0]):
            return b"".join([view[:header], *(self.rewrite(MsgpackValue(raw, below), name) for raw in _split(view))])
        if view[0] in MAP_HEADERS:
            return self._msgpack_map(view, value, None)
        if header := BINARY_HEADERS.get(view[0]):
            return msgspec.msgpack.encode(self._masks.binary(bytes(view[header:])))
        header = EXTENSION_HEADERS.get(view[0])
        if header is None or view[header - 1] == _NUMPY:
            return bytes(view)
        code, payload = view[header - 1], view[header:]
        if code == _DELTA_SNAPSHOT:
            inner = self.rewrite(MsgpackValue(Raw(payload), below), name)
        elif code < _NUMPY:  # module, class, the contents, and perhaps a method
            parts: list[Raw | bytes] = [*_split(payload)]
            parts[2] = self.rewrite(MsgpackValue(Raw(parts[2]), below), name)
            inner = b"".join([payload[: LIST_HEADERS[payload[0]]], *parts])
        else:
            raise ValueError(f"msgpack extension {code} cannot be looked into")
        return bytes(view) if Raw(inner) == Raw(payload) else msgspec.msgpack.encode(msgspec.msgpack.Ext(code, inner))

    def _msgpack_map(self, view: memoryview, value: Encoded, is_wanted: FieldFilter | None) -> bytes:
        header = MAP_HEADERS[view[0]]
        length = view[0] & 0x0F if header == 1 else int.from_bytes(view[1:header])
        flat = _split(b"\xdd" + (2 * length).to_bytes(4) + view[header:])
        parts: list[bytes | memoryview | Raw] = [view[:header]]
        for key, raw in zip(flat[::2], flat[1::2], strict=True):
            name = MsgpackValue(key).text
            masked = name if name is None or is_wanted else self._masks.key(name)
            parts.append(key if masked == name else msgspec.msgpack.encode(masked))
            parts.append(self._field(MsgpackValue(raw, value.depth + 1), name, is_wanted))
        return b"".join(parts)

    def _json(self, value: Encoded, name: str | None) -> bytes:
        first, below = memoryview(value.raw)[0], value.depth + 1
        if first == ord("["):
            return b"[" + b",".join(self.rewrite(JsonValue(raw, below), name) for raw in list_parts(value.raw)) + b"]"
        if first != ord("{"):
            return bytes(value.raw)
        parts = map_parts(value.raw)
        is_wrapper = "lc" in parts and "type" in parts
        return self._json_map(parts, value, (lambda key, _: key not in _JSON_WRAPPER_KEYS) if is_wrapper else None)

    def _json_map(self, parts: dict[str, Raw], value: Encoded, is_wanted: FieldFilter | None) -> bytes:
        fields = (
            _encode_json(name if is_wanted else self._masks.key(name))
            + b":"
            + self._field(JsonValue(raw, value.depth + 1), name, is_wanted)
            for name, raw in parts.items()
        )
        return b"{" + b",".join(fields) + b"}"

    def _field(self, value: Encoded, name: str | None, is_wanted: FieldFilter | None) -> bytes:
        wanted = True if is_wanted is None else is_wanted(name or "", value)
        if callable(wanted):
            return self.rewrite_fields(value, wanted)
        return self.rewrite(value, name) if wanted else bytes(value.raw)


def _encode_json(text: object) -> bytes:
    return json.dumps(text).encode()
