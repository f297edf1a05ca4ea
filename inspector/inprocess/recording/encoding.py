"""Values as LangGraph's serializer stores them, except that nothing fails and no client's credential is kept."""

from __future__ import annotations

import types
from collections.abc import Callable
from enum import Enum
from threading import get_ident
from typing import Any, NamedTuple

import ormsgpack
from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from pydantic import BaseModel

from ..credentials import MASK
from .masking import Masker, placeholder

_CONSTRUCTOR, _PYDANTIC = 0, 5
_DEEPEST = 100
_MESSAGES_KEPT = 500
_BYTES_KEPT = 64_000_000


class Blob(NamedTuple):
    type: str
    data: bytes


class Serializer(NamedTuple):
    """LangGraph's: its function for what msgpack lacks, and its options."""

    default: Any
    option: int


class KnownMessage:
    __slots__ = ("ext", "fields", "kind", "stored_as")

    def __init__(self, kind: type, fields: dict[str, Any], ext: Any) -> None:
        self.kind, self.fields, self.ext = kind, fields, ext
        # For whoever stores it.
        self.stored_as: Any = None


class Encoder:
    """A conversation is encoded again at every step, so each message's bytes are kept until it changes."""

    def __init__(self, serializer: Serializer, masker: Masker) -> None:
        self._option, self._masker = serializer.option, masker
        # A copy that comes back here for what is inside an object, so that one bad field costs only that field.
        scope = {**serializer.default.__globals__, "_msgpack_enc": self._pack}
        self._langgraph_default: Callable[[Any], Any] = types.FunctionType(serializer.default.__code__, scope)
        self._known: dict[object, KnownMessage] = {}
        self._older: dict[object, KnownMessage] = {}
        self._bytes_added = 0
        self._open: set[tuple[int, int]] = set()

    def blob(self, value: Any) -> Blob:
        if value is None:
            return Blob("null", b"")
        if type(value) in (bytes, bytearray):
            return Blob(type(value).__name__, bytes(value))
        return Blob("msgpack", self._pack(value))

    def forget_some(self) -> None:
        """Between runs. What the next one does not use is dropped."""
        if len(self._known) > _MESSAGES_KEPT or self._bytes_added > _BYTES_KEPT:
            self._older, self._known, self._bytes_added = self._known, {}, 0

    def known(self, message: Any) -> KnownMessage | None:
        """None for one that holds more than plain data, where a change could not be seen."""
        fields = message.__dict__
        key = fields.get("id") or (fields["content"] if type(fields.get("content")) is str else None)
        known = self._known.get(key)
        if known is None and (known := self._older.get(key)):
            self._known[key] = known
        try:
            if known and not message.__pydantic_extra__ and known.kind is type(message) and known.fields == fields:
                return known
            dumped = message.model_dump(warnings=False)
            data = ormsgpack.packb(_constructor(message, dumped), option=self._option)
        except Exception:
            return None
        known = self._known[key] = KnownMessage(type(message), dumped, ormsgpack.Ext(_PYDANTIC, data))
        self._bytes_added += len(data)
        if self._bytes_added > _BYTES_KEPT:
            self.forget_some()
        return known

    def _pack(self, value: Any) -> bytes:
        try:
            return ormsgpack.packb(value, default=self._default, option=self._option)
        except ormsgpack.MsgpackEncodeError:  # a cycle, a huge number, or an odd key
            return ormsgpack.packb(self._mended(value, ()), default=self._default, option=self._option)

    def _mended(self, value: Any, above: tuple[int, ...]) -> Any:
        kind = type(value)
        if id(value) in above or len(above) > _DEEPEST:
            return placeholder(value, "which holds itself" if id(value) in above else "nested too deep")
        if issubclass(kind, dict):
            inside = (*above, id(value))
            pairs = enumerate(list(dict.items(value)))
            return {self._key(key, place): self._mended(item, inside) for place, (key, item) in pairs}
        if issubclass(kind, list) or kind is tuple:
            return [self._mended(item, (*above, id(value))) for item in list(value)]
        if issubclass(kind, str):
            return str.encode(value, "utf-8", "replace").decode()
        if issubclass(kind, int) and not -(2**63) <= value < 2**64:
            return placeholder(value, "over 64 bits")
        return value

    def _key(self, key: Any, place: int) -> Any:
        try:
            ormsgpack.packb({key: None}, option=self._option)
        except ormsgpack.MsgpackEncodeError:
            return self._mended(key, ()) if type(key) is str else placeholder(key, f"key {place}")
        return key

    def _default(self, value: Any) -> Any:
        kind = type(value)
        if BaseMessage in kind.__mro__ and (known := self.known(value)):
            return known.ext
        mark = (id(value), get_ident())
        if mark in self._open:
            return placeholder(value, "which holds itself")
        self._open.add(mark)
        try:
            return self._object(value, kind)
        except Exception:
            return placeholder(value)
        finally:
            self._open.discard(mark)

    def _object(self, value: Any, kind: type) -> Any:
        if issubclass(kind, (type, Runnable)):
            return placeholder(value)
        if issubclass(kind, BaseModel):
            clients = {name: placeholder(field) for name, field in vars(value).items() if _is_client(field)}
            dumped = value.model_dump(warnings=False, exclude=set(clients) or None)
            return ormsgpack.Ext(
                _PYDANTIC, self._pack(_constructor(value, {**dumped, **clients} if clients else dumped))
            )
        if hasattr(kind, "get_secret_value"):
            return ormsgpack.Ext(_CONSTRUCTOR, self._pack((kind.__module__, kind.__name__, MASK)))
        if issubclass(kind, BaseException):
            return self._masker.text(repr(value))
        # LangGraph would look for methods on it and call them, which a mock or a lazy proxy would notice.
        is_foreign = hasattr(kind, "__getattr__") or hasattr(kind, "model_dump") or hasattr(kind, "dict")
        if is_foreign and not (hasattr(kind, "__fields__") or issubclass(kind, Enum)):
            return placeholder(value)
        return self._langgraph_default(value)


def _is_client(value: Any) -> bool:
    return issubclass(type(value), Runnable)


def _constructor(model: Any, fields: Any) -> tuple[str, str, Any, str]:
    # A client may be told to put the HTTP response's headers in its reply, and they hold its cookies.
    metadata = fields.get("response_metadata") if isinstance(model, BaseMessage) else None
    if isinstance(metadata, dict) and isinstance(metadata.get("headers"), dict):
        fields = {**fields, "response_metadata": {**metadata, "headers": dict.fromkeys(metadata["headers"], MASK)}}
    return type(model).__module__, type(model).__name__, fields, "model_validate_json"
