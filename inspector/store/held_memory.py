"""Long-term memory that is all in this process, and a source that has nothing else."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

import msgspec

from inspector.codec.blobs import read_blob, unreadable
from inspector.store.long_term import LongTermMemory, MemoryItem, Namespace
from inspector.store.protocol import Capabilities, Checkpoint, Key, Link, Store, ThreadRow, Write, missing_checkpoint

_FLOAT_BYTES = 8


class HeldMemory(LongTermMemory):
    def __init__(self, items: Iterable[MemoryItem], notes: Sequence[str] = (), tables: Sequence[str] = ()) -> None:
        self._items = sorted(items, key=_place)
        self.notes, self.tables = notes, tables

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        return takewhile(lambda item: item.namespace[: len(prefix)] == prefix, self._from(prefix, ""))

    def items_in(self, namespace: Namespace) -> Iterator[MemoryItem]:
        return takewhile(lambda item: item.namespace == namespace, self._from(namespace, ""))

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        found = next(self._from(namespace, key), None)
        return found if found and _place(found) == (namespace, key) else None

    def _from(self, namespace: Namespace, key: str) -> Iterator[MemoryItem]:
        start = bisect_left(self._items, (namespace, key), key=_place)
        return map(self._items.__getitem__, range(start, len(self._items)))


def _place(item: MemoryItem) -> tuple[Namespace, str]:
    return item.namespace, item.key


class MemoryOnly(Store):
    """A source with a LangGraph Store, and no checkpoints."""

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        return []

    def links(self, thread_id: str) -> list[Link]:
        return []

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return map(missing_checkpoint, keys)

    def writes(self, key: Key) -> list[Write]:
        return []

    def close(self) -> None:
        return


class InMemoryStoreSource(MemoryOnly):
    """Its maps are defaultdicts that a graph may be writing to, so they are copied and never indexed."""

    name = "the InMemoryStore"
    address = ()
    capabilities = Capabilities(exact_sizes=True, following=False, disk_usage=False)

    def __init__(self, store: Any) -> None:
        self._store = store

    @property
    def long_term_memory(self) -> LongTermMemory:
        held = dict(self._store._data).items()
        return HeldMemory(self._item(ns, key, item) for ns, items in held for key, item in dict(items).items())

    def _item(self, namespace: Any, key: Any, item: Any) -> MemoryItem:
        try:
            value = read_blob("json", msgspec.json.encode(item.value, enc_hook=_plain))
        except (TypeError, ValueError, RecursionError, RuntimeError) as error:
            value = unreadable(f"it cannot be written as JSON ({type(error).__name__})")
        vectors = dict(self._store._vectors.get(namespace, {}).get(key, {})).values()
        created, updated = (
            each.timestamp() if isinstance(each, datetime) else None for each in (item.created_at, item.updated_at)
        )
        place = tuple(map(str, namespace)), str(key)
        return MemoryItem(*place, value, value.size, created, updated, None, _FLOAT_BYTES * sum(map(len, vectors)))


def _plain(value: object) -> dict[str, Any]:
    """Only a pydantic model shows its fields: another object may be a client, with its key."""
    kind = type(value)
    fields = vars(value) if hasattr(kind, "__pydantic_fields__") and not hasattr(kind, "ainvoke") else {}
    return {"$type": f"{kind.__module__}.{kind.__name__}", **fields}
