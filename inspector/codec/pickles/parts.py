"""What a pickle is read into, besides texts, numbers, bytes, lists and tuples."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct


class Refused(ValueError):
    """Says why, in words that follow "cannot be read:"."""


class Name(NamedTuple):
    """A class or a function, as text."""

    module: str
    name: str


class Pairs(list[Any]):
    """A dict's keys and values in turn. No key is hashed, since a crafted one can take hours or crash Python."""

    __slots__ = ()

    def pairs(self) -> Iterator[tuple[Any, Any]]:
        both = iter(self)
        return zip(both, both, strict=False)


class Call(Struct, eq=False):
    """An object, as the instructions that would make it."""

    target: Any
    args: tuple[Any, ...]
    state: Any = None
    # What would be appended to it, and set in it.
    items: list[Any] | None = None
    entries: Pairs | None = None


class Latin1(Struct, eq=False, gc=False):
    """Bytes as protocol 2 spells them: a text. Most are never looked at, so they stay where they are until then."""

    source: bytes
    start: int
    end: int
    decoded: bytes | None = None

    def __bytes__(self) -> bytes:
        if self.decoded is None:
            try:
                self.decoded = str(memoryview(self.source)[self.start : self.end], "utf-8").encode("latin-1")
            except UnicodeError:
                self.decoded = b""  # which reads as a damaged row
        return self.decoded


def pairs_of(part: object) -> Iterator[tuple[Any, Any]]:
    """Of a dict, or of a subclass such as defaultdict. Nothing for anything else."""
    entries = part.entries if isinstance(part, Call) else part
    return entries.pairs() if isinstance(entries, Pairs) else iter(())


def fields_of(part: object) -> dict[str, Any]:
    return {key: value for key, value in pairs_of(part) if type(key) is str}
