"""Where the bytes of long-term memory are."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from inspector.store.long_term import LongTermMemory, MemoryUsage, Namespace, left_out
from inspector.store.protocol import Store
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size

MOST_LISTED = 1000


class MemorySizes(NamedTuple):
    memory: LongTermMemory
    total: MemoryUsage
    # The largest of the namespaces one label down, largest first.
    largest: list[MemoryUsage]


def whole_size(usage: MemoryUsage) -> int:
    return usage.size + usage.vector_size


def memory_sizes(memory: LongTermMemory, prefix: Namespace = ()) -> MemorySizes:
    """The total leaves out the items of `prefix` itself, of which the root has none."""
    total = MemoryUsage(prefix)

    def counted() -> Iterator[MemoryUsage]:
        for child in memory.children(prefix):
            stop_if_cancelled()
            total.add(child)
            yield child

    return MemorySizes(memory, total, heapq.nlargest(MOST_LISTED, counted(), key=whole_size))


def measured_memory(store: Store) -> tuple[MemorySizes | None, list[str]]:
    """None if there is no item. Then a warning says so if the Store could not be read."""
    try:
        sizes = memory_sizes(memory) if (memory := store.long_term_memory) else None
    except InspectorError as error:
        return None, [left_out(error)]
    return sizes if sizes and sizes.total.items else None, []


def memory_detail(usage: MemoryUsage) -> str:
    vectors = f", {format_size(usage.vector_size)} of vectors" if usage.vector_size else ""
    return count(usage.items, "item") + (f", {usage.expired:,} expired" if usage.expired else "") + vectors
