"""A value that LangGraph's `pickle_fallback` stored."""

from msgspec import Raw
from xxhash import xxh3_128_digest

from inspector.codec import limits
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.value import UNREADABLE, Built, Opaque, Shape, Value


class Pickled(Value):
    """Its own size is exact. Its parts have the sizes that they would have in msgpack."""

    __slots__ = ("_inner", "data")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._inner: Value | None = None
        self._shape = None

    @property
    def size(self) -> int:
        return len(self.data)

    @property
    def digest(self) -> bytes:
        return xxh3_128_digest(self.data)

    @property
    def stored(self) -> bytes:
        return self.data

    @property
    def inner(self) -> Value:
        """As msgpack, which is for reading only: LangGraph could not make the objects from it."""
        if self._inner is None:
            self._inner = self._transcoded()
        return self._inner

    def open(self) -> Shape:
        return self.inner.open()

    def _transcoded(self) -> Value:
        from inspector.codec.pickles.machine import load
        from inspector.codec.pickles.parts import Refused
        from inspector.codec.pickles.transcoding import as_msgpack

        reason = limits.too_large()
        if self.size <= limits.max_value_bytes():
            try:
                return MsgpackValue(Raw(as_msgpack(load(bytes(self.data)), self.size)))
            except Refused as refusal:
                why = str(refusal).removeprefix("it is ")
                reason = why if " limit " in why else f"a pickle that cannot be read: {refusal}"
        return Built(Opaque(UNREADABLE, Raw(self.data), reason))


def unpickled(value: Value) -> Value:
    return value.inner if isinstance(value, Pickled) else value
