"""A server's long-term memory. Items are read only by search, the one request in which every release spares a TTL."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import msgspec
from msgspec import Raw, Struct

from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE
from inspector.store.long_term import LongTermMemory, MemoryItem, MemoryUsage, Namespace
from inspector.store.server.client import Client, Failure
from inspector.support.times import parse_time

_FIRST_PAGE, _LARGEST_PAGE = 100, 1000
_PAGE_BYTES = 8_000_000
# About a screenful. Each takes requests of its own, so the rest are summed in one pass.
_SUMMED_ONE_BY_ONE = 50


class _Item(Struct):
    namespace: Namespace
    key: str
    value: Raw = Raw(b"null")
    created_at: str | None = None
    updated_at: str | None = None
    expires_at: str | None = None


class _Items(Struct):
    items: list[Raw]


class _Namespaces(Struct):
    namespaces: list[Namespace]


class ServerMemory(LongTermMemory):
    def __init__(self, client: Client) -> None:
        self._client = client
        # Whether an item has been passed over.
        self.has_skipped = False

    def check(self) -> None:
        self._page((), 1, 0)

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        if not all(label and "." not in label for label in prefix):
            return  # the server holds no such label, and would refuse it
        seen, offset, size, largest = set[tuple[Namespace, str]](), 0, _FIRST_PAGE, _LARGEST_PAGE
        while True:
            try:
                page = self._page(prefix, size, offset)
            except Failure as failure:
                if not (failure.may_be_size or failure.is_unsupported) or size == 1:
                    raise
                size = largest = max(size // 10, 1)
                continue
            read = {(item.namespace, item.key): item for item in map(self._item, page) if item}
            new = {place: item for place, item in read.items() if place not in seen}
            if not new:
                return
            seen.update(new)
            # On Postgres a prefix matches as text, so `ann` finds `anna` too.
            yield from (item for item in new.values() if item.namespace[: len(prefix)] == prefix)
            offset += len(page)
            size = max(min(_PAGE_BYTES * len(page) // sum(map(len, page)), largest), 1)

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        return next((item for item in self.items_in(namespace) if item.key == key), None)

    def children(self, prefix: Namespace = ()) -> Iterator[MemoryUsage]:
        first = self._first_children(prefix)
        yield from (usage for child in islice(first or (), _SUMMED_ONE_BY_ONE) if (usage := self.usage(child)).items)
        if first is None or len(first) > _SUMMED_ONE_BY_ONE:
            given = set(islice(first or (), _SUMMED_ONE_BY_ONE))
            yield from (usage for usage in super().children(prefix) if usage.namespace not in given)

    def _first_children(self, prefix: Namespace) -> list[Namespace] | None:
        """All of them, or else more than are summed one by one. None if the server does not say."""
        depth, most = len(prefix) + 1, 2 * _SUMMED_ONE_BY_ONE
        with suppress(Failure):
            asked = {"max_depth": depth, "limit": most} | ({"prefix": prefix} if prefix else {})
            listed = self._client.post("/store/namespaces", _Namespaces, asked).namespaces
            children = sorted({each[:depth] for each in listed if len(each) >= depth and each[: depth - 1] == prefix})
            return children if len(listed) < most or len(children) > _SUMMED_ONE_BY_ONE else None
        return None

    def _page(self, prefix: Namespace, size: int, offset: int) -> list[Raw]:
        asked = {"namespace_prefix": prefix, "limit": size, "offset": offset, "refresh_ttl": False}
        return self._client.post("/store/items/search", _Items, asked).items

    def _item(self, raw: Raw) -> MemoryItem | None:
        try:
            item = msgspec.json.decode(raw, type=_Item)
        except (*DAMAGE, RecursionError):
            self.has_skipped = True
            return None
        created, updated, expires = map(parse_time, (item.created_at, item.updated_at, item.expires_at))
        value = JsonValue(item.value.copy())
        return MemoryItem(item.namespace, item.key, value, value.size, created, updated, expires)
