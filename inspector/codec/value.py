"""A stored value, kept as bytes and opened one level at a time."""

from __future__ import annotations

from typing import TypeAlias

from msgspec import MsgspecError, Raw, Struct
from xxhash import xxh3_128_digest

from inspector.codec import limits

Primitive: TypeAlias = str | int | float | bool | None
# What malformed bytes can raise while they are split or interpreted.
DAMAGE = (MsgspecError, ValueError, TypeError, LookupError, OverflowError)
UNREADABLE = "unreadable"
ENCRYPTED = "encrypted"
# A value that a store was not asked to fetch.
UNREAD = "unread"


class Scalar(Struct, frozen=True):
    """A primitive. With a `type_name`, it is the usual text form of a date, a UUID, an enum or the like."""

    value: Primitive
    type_name: str | None = None


class Items(Struct, frozen=True):
    items: list[Value]
    type_name: str | None = None


class Fields(Struct, frozen=True):
    """A dict or, with a `type_name`, an object."""

    fields: dict[str, Value]
    type_name: str | None = None


class Opaque(Struct, frozen=True):
    """Bytes that are labelled and not opened: binary data, or something unreadable."""

    type_name: str
    data: Raw
    reason: str | None = None
    details: dict[str, Primitive | list[int]] = {}


Shape: TypeAlias = Scalar | Items | Fields | Opaque


class Value:
    """Never raises on bad bytes: what cannot be opened has an `Opaque` shape that says why."""

    __slots__ = ("__weakref__", "_digest", "_shape")
    _digest: bytes | None
    _shape: Shape | None

    @property
    def size(self) -> int:
        """Stored bytes."""
        raise NotImplementedError

    @property
    def digest(self) -> bytes:
        """Equal for equal bytes."""
        raise NotImplementedError

    @property
    def stored(self) -> bytes:
        """The bytes of a value that was read from one blob, after any decryption."""
        return bytes(self.shape.data) if isinstance(self.shape, Opaque) else b""

    def open(self) -> Shape:
        """The shape, without keeping it: for a single pass over a large value."""
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        if self._shape is None:
            self._shape = self.open()
        return self._shape

    def same_bytes(self, other: Value) -> bool:
        return self is other or self.digest == other.digest

    def text_start(self, length: int) -> str | None:
        """The first characters of a text, without decoding the rest. None for anything else."""
        shape = self.shape
        return shape.value[:length] if isinstance(shape, Scalar) and isinstance(shape.value, str) else None

    @property
    def fields(self) -> dict[str, Value]:
        """The fields of a dict or an object; none for anything else."""
        shape = self.shape
        return shape.fields if isinstance(shape, Fields) else {}

    @property
    def items(self) -> list[Value]:
        """The items of a list or a set; none for anything else."""
        shape = self.shape
        return shape.items if isinstance(shape, Items) else []

    @property
    def is_text(self) -> bool:
        """Found without decoding it."""
        return self.text_start(0) is not None

    @property
    def primitive_type(self) -> str | None:
        """`number`, `text` or `bool`, where the first byte tells."""
        return None

    @property
    def has_parts(self) -> bool:
        return not self.is_text and bool(self.items or self.fields)

    @property
    def primitive(self) -> Primitive:
        shape = self.shape
        return shape.value if isinstance(shape, Scalar) else None

    @property
    def is_null(self) -> bool:
        shape = self.shape
        return isinstance(shape, Scalar) and shape.value is None

    @property
    def text(self) -> str | None:
        primitive = self.primitive
        return primitive if isinstance(primitive, str) else None

    def text_field(self, name: str) -> str | None:
        field = self.fields.get(name)
        return None if field is None else field.text


class Encoded(Value):
    """A slice of a blob. Subclasses know one encoding each."""

    __slots__ = ("depth", "raw")

    def __init__(self, raw: Raw, depth: int = 0) -> None:
        self.raw = raw
        self.depth = depth
        self._shape = None
        self._digest = None

    @property
    def size(self) -> int:
        return len(self.raw)

    @property
    def digest(self) -> bytes:
        if self._digest is None:
            self._digest = xxh3_128_digest(self.raw)
        return self._digest

    @property
    def stored(self) -> bytes:
        return bytes(self.raw)

    def same_bytes(self, other: Value) -> bool:
        if isinstance(other, Encoded):
            return self is other or (type(other) is type(self) and self.raw == other.raw)
        return other.same_bytes(self)

    def detached(self) -> Encoded:
        """A copy that does not keep the whole blob alive."""
        copy = type(self)(self.raw.copy(), self.depth)
        copy._digest = self._digest
        return copy

    def open(self) -> Shape:
        if self._shape is not None:
            return self._shape
        if self.depth > limits.MAX_DEPTH:
            return self._too_deep()
        if len(self.raw) > limits.max_value_bytes():
            return self._unreadable(limits.too_large())
        try:
            return self._split()
        except RecursionError:
            return self._too_deep()
        except TooManyItems:
            return self._unreadable(f"over the limit of {limits.MAX_ITEMS:,} items")
        except DAMAGE as error:
            return self._unreadable(f"damaged bytes ({str(error)[:120]})")

    def _split(self) -> Shape:
        raise NotImplementedError

    def _too_deep(self) -> Opaque:
        return self._unreadable(f"nested past the limit of {limits.MAX_DEPTH} levels")

    def _unreadable(self, reason: str) -> Opaque:
        return Opaque(UNREADABLE, self.raw, reason)


class TooManyItems(Exception):
    pass


class Built(Value):
    """A value that has no bytes of its own. Its size is that of its stored parts."""

    __slots__ = ("_size",)

    def __init__(self, shape: Shape, size: int | None = None) -> None:
        self._shape = shape
        self._size = size
        self._digest = None

    def open(self) -> Shape:
        assert self._shape is not None
        return self._shape

    @property
    def size(self) -> int:
        if self._size is None:
            shape = self.open()
            own = len(shape.data) if isinstance(shape, Opaque) else 0
            self._size = own + sum(part.size for part in (*self.items, *self.fields.values()))
        return self._size

    @property
    def digest(self) -> bytes:
        if self._digest is None:
            shape = self.open()
            parts = [f"{type(shape).__name__} {shape.type_name} {self.primitive!r} {list(self.fields)}".encode()]
            parts += [part.digest for part in (*self.items, *self.fields.values())]
            if isinstance(shape, Opaque):
                parts.append(xxh3_128_digest(shape.data))
            self._digest = xxh3_128_digest(b"".join(parts))
        return self._digest


def built(primitive: Primitive) -> Built:
    return Built(Scalar(primitive))
