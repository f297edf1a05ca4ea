"""Long-term memory: what LangGraph calls a Store, which is not lgi's `Store` of checkpoints."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from msgspec import Struct

from inspector.codec.value import Value
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError

# Its labels. The empty one is the root, which holds no item of its own.
Namespace: TypeAlias = tuple[str, ...]


class MemoryItem(Struct, frozen=True, gc=False):
    """Times are seconds since 1970, or None where the source keeps none."""

    namespace: Namespace
    key: str
    # A damaged one is `codec.blobs.unreadable`.
    value: Value
    size: int
    created_at: float | None = None
    updated_at: float | None = None
    expires_at: float | None = None
    # Of its embeddings, which `size` leaves out.
    vector_size: int = 0

    @property
    def is_expired(self) -> bool:
        """It stays until the application sweeps its Store."""
        return self.expires_at is not None and self.expires_at < time.time()


class MemoryUsage(Struct, gc=False):
    """Of a namespace, with all that is under it."""

    namespace: Namespace
    items: int = 0
    size: int = 0
    vector_size: int = 0
    # How many of the items.
    expired: int = 0
    updated_at: float | None = None

    def add(self, other: "MemoryUsage") -> None:
        self.items += other.items
        self.size += other.size
        self.vector_size += other.vector_size
        self.expired += other.expired
        self.updated_at = max(self.updated_at or 0, other.updated_at or 0) or None


class LongTermMemory(ABC):
    """Read-only and thread-safe. No read extends a TTL, and none raises for one bad item.

    A subclass writes the two abstract members, and overrides the others where its database can do the work. Every
    iterator fetches a page at a time, since a caller may want only the first few, or all of a million.
    """

    # Sentences for whoever browses it, such as what it may lack.
    notes: Sequence[str] = ()
    # Those of the source's `other_tables` that hold it.
    tables: Sequence[str] = ()

    @abstractmethod
    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        """Those in a namespace and under it, in no set order. Labels match whole, and none is a wildcard."""

    @abstractmethod
    def item(self, namespace: Namespace, key: str) -> MemoryItem | None: ...

    def items_in(self, namespace: Namespace) -> Iterator[MemoryItem]:
        """Those of that very namespace, by key if the source can."""
        return (item for item in self.items(namespace) if item.namespace == namespace)

    def children(self, prefix: Namespace = ()) -> Iterator[MemoryUsage]:
        """Each namespace that is one label longer, once, and by name if the source can."""
        found: dict[Namespace, MemoryUsage] = {}
        for item in self.items(prefix):
            stop_if_cancelled()
            if (child := item.namespace[: len(prefix) + 1]) != prefix:
                found.setdefault(child, MemoryUsage(child)).add(usage_of(item))
        return (found[child] for child in sorted(found))

    def usage(self, prefix: Namespace = ()) -> MemoryUsage:
        return summed(prefix, map(usage_of, self.items(prefix)))

    def holds(self, prefix: Namespace = ()) -> bool:
        """Whether any item is in a namespace or under it."""
        return next(self.items(prefix), None) is not None


def usage_of(item: MemoryItem) -> MemoryUsage:
    return MemoryUsage(item.namespace, 1, item.size, item.vector_size, int(item.is_expired), item.updated_at)


def summed(namespace: Namespace, parts: Iterable[MemoryUsage]) -> MemoryUsage:
    total = MemoryUsage(namespace)
    for part in parts:
        stop_if_cancelled()
        total.add(part)
    return total


def joined(namespace: Namespace) -> str | None:
    """As the SQL stores spell it. None for one that they cannot hold."""
    text = ".".join(namespace)
    is_text = "\0" not in text and text.encode(errors="replace").decode() == text
    return text if is_text and not any("." in label for label in namespace) else None


def left_out(error: InspectorError) -> str:
    """A Store that cannot be read costs only itself."""
    return f"Long-term memory is left out. {error}"
