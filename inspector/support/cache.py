"""A thread-safe cache bounded by weight, since one entry may be 100 bytes or 100 MB."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Drops the least recently used entries past `capacity`, but always keeps the last `at_least`."""

    def __init__(self, capacity: int, at_least: int = 1) -> None:
        self._capacity = capacity
        self._at_least = at_least
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: K, value: V, weight: int = 1) -> V:
        with self._lock:
            if replaced := self._entries.pop(key, None):
                self._weight -= replaced[1]
            self._entries[key] = (value, weight)
            self._weight += weight
            while self._weight > self._capacity and len(self._entries) > self._at_least:
                self._weight -= self._entries.popitem(last=False)[1][1]
        return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._weight = 0
