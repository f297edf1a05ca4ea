"""The server's JSON as the msgpack that LangGraph would have stored, with messages as objects again."""

from typing import Any, TypeAlias

import msgspec
from msgspec import Raw
from msgspec.msgpack import Ext, encode
from xxhash import xxh3_128_digest

from inspector.codec.msgpack import MsgpackValue

# One value's bytes, in pieces that it shares with the same value at other steps.
Packed: TypeAlias = tuple[bytes, ...]

_BY_ARGUMENTS, _BY_NAMES, _PYDANTIC = 1, 2, 5
_MESSAGES = {
    "human": ("human", "HumanMessage"),
    "ai": ("ai", "AIMessage"),
    "system": ("system", "SystemMessage"),
    "tool": ("tool", "ToolMessage"),
    "function": ("function", "FunctionMessage"),
    "chat": ("chat", "ChatMessage"),
    "remove": ("modifier", "RemoveMessage"),
    "AIMessageChunk": ("ai", "AIMessageChunk"),
}
_MESSAGE_FIELDS = {"content", "additional_kwargs", "response_metadata"}
_DOCUMENT_FIELDS = {"id", "metadata", "page_content", "type"}
_SMALLEST_SPLIT = 200
_split_list = msgspec.json.Decoder(list[Raw]).decode
_split_map = msgspec.json.Decoder(dict[str, Raw]).decode


class Packer:
    """Every state repeats the whole conversation. Each message is converted, and kept, once."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, bytes] = {}
        self._values: dict[bytes, Packed] = {}
        # About how many bytes it holds.
        self.weight = 0

    def packed(self, raw: Raw) -> Packed:
        digest = xxh3_128_digest(raw)
        if (known := self._values.get(digest)) is None:
            known = self._values[digest] = self._split(raw)
            self.weight += 150 + 8 * len(known)
        return known

    def _split(self, raw: Raw) -> Packed:
        if len(raw) >= _SMALLEST_SPLIT and (items := items_of(raw)):
            return (_header(len(items), 0x90, 0xDC), *map(self._piece, items))
        if len(raw) >= _SMALLEST_SPLIT and (fields := fields_of(raw)) and "type" not in fields:
            pairs = ((self._piece(Raw(msgspec.json.encode(key))), self._piece(part)) for key, part in fields.items())
            return (_header(len(fields), 0x80, 0xDE), *(piece for pair in pairs for piece in pair))
        return (self._piece(raw),)

    def _piece(self, raw: Raw) -> bytes:
        digest = xxh3_128_digest(raw)
        if (known := self._pieces.get(digest)) is None:
            known = self._pieces[digest] = encode(_revived(msgspec.json.decode(raw)))
            self.weight += 150 + len(known)
        return known


def items_of(raw: Raw) -> list[Raw] | None:
    return _split_list(raw) if _first_byte(raw) == b"[" else None


def fields_of(raw: Raw) -> dict[str, Raw] | None:
    return _split_map(raw) if _first_byte(raw) == b"{" else None


def _first_byte(raw: Raw) -> bytes:
    return bytes(memoryview(raw)[:1])


def is_null(raw: Raw) -> bool:
    return len(raw) <= len("null") and bytes(raw) in (b"", b"null")


def size_of(packed: Packed) -> int:
    return sum(map(len, packed))


def value_of(packed: Packed) -> MsgpackValue:
    return MsgpackValue(Raw(b"".join(packed)))


def plain(value: object) -> Packed:
    return (encode(value),)


def listed(items: list[Packed]) -> Packed:
    return (_header(len(items), 0x90, 0xDC), *(piece for item in items for piece in item))


def mapped(pairs: list[tuple[str, Packed]]) -> Packed:
    fields = dict(pairs)
    pieces = (piece for name, value in fields.items() for piece in (encode(name), *value))
    return (_header(len(fields), 0x80, 0xDE), *pieces)


def send(node: str, argument: Packed) -> Packed:
    return _object(_BY_ARGUMENTS, "Send", [node, Raw(b"".join(argument))])


def interrupt(value: Packed, interrupt_id: str | None) -> Packed:
    named = {"id": interrupt_id} if interrupt_id else {}
    return _object(_BY_NAMES, "Interrupt", {"value": Raw(b"".join(value)), **named})


def _object(code: int, name: str, content: object) -> Packed:
    return plain(Ext(code, encode(["langgraph.types", name, content])))


def _header(length: int, short: int, long: int) -> bytes:
    if length < 16:
        return bytes([short | length])
    return bytes([long]) + length.to_bytes(2) if length < 1 << 16 else bytes([long + 1]) + length.to_bytes(4)


def _revived(value: Any) -> Any:
    """Only these few classes are ever named, whatever the server says."""
    if type(value) is list:
        return [_revived(item) for item in value]
    if type(value) is int and not -(1 << 63) <= value < 1 << 64:
        return str(value)
    if type(value) is not dict:
        return value
    fields, kind = {name: _revived(part) for name, part in value.items()}, value.get("type")
    if isinstance(kind, str) and kind in _MESSAGES and fields.keys() >= _MESSAGE_FIELDS:
        module, name = f"langchain_core.messages.{_MESSAGES[kind][0]}", _MESSAGES[kind][1]
    elif kind == "Document" and fields.keys() == _DOCUMENT_FIELDS:
        module, name = "langchain_core.documents.base", "Document"
    else:
        return fields
    return Ext(_PYDANTIC, encode([module, name, fields, "model_validate_json"]))
