"""A list or a dict kept as an earlier value and the writes since, so that one more write costs only its own size.

A DeltaChannel has a value at every step. Building each in full, or comparing it with the last, would be quadratic.
"""

from __future__ import annotations

import threading
from bisect import bisect_left
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TypeAlias

from inspector.codec.msgpack import stored_parts
from inspector.codec.value import Built, Fields, Items, Shape, Value

# A list's index, or a dict's key.
Part: TypeAlias = int | str
# Gives what tells an item from the others, or None.
Marker: TypeAlias = Callable[[Value], Hashable]
_EXTENDING = threading.RLock()


class _Base:
    """Opened here and not in the value itself, whose checkpoint is cached for longer and weighed by its bytes."""

    def __init__(self, value: Value) -> None:
        self.value = value
        self.marks: dict[Marker, dict[Hashable, int]] = {}

    @cached_property
    def items(self) -> list[Value]:
        shape = self.value.open()
        return shape.items if isinstance(shape, Items) else []

    @cached_property
    def fields(self) -> dict[str, Value]:
        shape = self.value.open()
        return shape.fields if isinstance(shape, Fields) else {}


class _Log:
    """Shared by the versions along one branch. Each sees only its first so many entries."""

    def __init__(self, base: _Base) -> None:
        self.base = base
        self.parts: list[Part] = []
        # None deletes a key.
        self.values: list[Value | None] = []
        self.entries_of: dict[Part, list[int]] = {}
        # With how many entries each has taken in.
        self.marks: dict[Marker, tuple[dict[Hashable, int], int]] = {}

    def add(self, part: Part, value: Value | None) -> None:
        self.entries_of.setdefault(part, []).append(len(self.parts))
        self.values.append(value)
        self.parts.append(part)

    def fork(self, length: int) -> _Log:
        fork = _Log(self.base)
        for part, value in zip(self.parts[:length], self.values[:length], strict=True):
            fork.add(part, value)
        return fork


class Patched(Built):
    __slots__ = ("_entries", "_log", "is_list", "length")

    def __init__(self, log: _Log, entries: int, is_list: bool, length: int, size: int) -> None:
        self._log, self._entries, self.is_list, self._size = log, entries, is_list, size
        # How many items or keys it has.
        self.length = length
        self._shape = self._digest = None

    @classmethod
    def of(cls, base: Value, is_list: bool) -> Patched:
        """`base` is taken for a list or for a dict, whatever it is."""
        if isinstance(base, Patched) and base.is_list == is_list:
            return base
        stored = stored_parts(base)
        length = stored.length if stored and stored.is_list == is_list else len(base.items if is_list else base.fields)
        return cls(_Log(_Base(base)), 0, is_list, length, base.size if length else 0)

    @property
    def base(self) -> Value:
        return self._log.base.value

    def first(self) -> Patched:
        """The base, as a version."""
        length = Patched.of(self.base, self.is_list).length
        return Patched(self._log, 0, self.is_list, length, self.base.size)

    def unopened(self) -> Patched:
        """To hand out, so that a cache of versions does not come to hold each one in full."""
        return Patched(self._log, self._entries, self.is_list, self.length, self.size)

    def with_part(self, part: Part, value: Value | None) -> Patched:
        """An index may be one past the end."""
        old = self.get(part)
        with _EXTENDING:
            log = self._log if len(self._log.parts) == self._entries else self._log.fork(self._entries)
            log.add(part, value)
        length = self.length + (value is not None) - (old is not None)
        size = self.size + _size(part, value) - _size(part, old)
        return Patched(log, self._entries + 1, self.is_list, length, size)

    def get(self, part: Part) -> Value | None:
        entries = self._log.entries_of.get(part, ())
        if seen := bisect_left(entries, self._entries):
            return self._log.values[entries[seen - 1]]
        if isinstance(part, str):
            return self._log.base.fields.get(part)
        return self._log.base.items[part] if part < self.length else None

    def index_of(self, marker: Marker, mark: Hashable) -> int | None:
        """Of the item that has this mark. An item must only ever be replaced by one with the same."""
        log = self._log
        with _EXTENDING:
            if marker not in log.base.marks:
                log.base.marks[marker] = {marker(item): index for index, item in enumerate(log.base.items)}
            marks, done = log.marks.get(marker, ({}, 0))
            for part, value in zip(log.parts[done:], log.values[done:], strict=True):
                if value is not None and isinstance(part, int):
                    marks.setdefault(marker(value), part)
            log.marks[marker] = marks, len(log.parts)
        index = log.base.marks[marker].get(mark, marks.get(mark))
        return index if mark is not None and index is not None and index < self.length else None

    def written_since(self, earlier: Patched | None = None) -> list[Part] | None:
        """The parts written since an earlier version, or since the base. None if this does not follow from it."""
        start = earlier._entries if earlier else 0
        if earlier and (start > self._entries or not self._continues(earlier)):
            return None
        return list(dict.fromkeys(self._log.parts[start : self._entries]))

    def _continues(self, earlier: Patched) -> bool:
        ours, theirs, seen = self._log, earlier._log, earlier._entries
        if ours is theirs:
            return True
        is_same_start = self.is_list == earlier.is_list and ours.base is theirs.base
        return is_same_start and ours.values[:seen] == theirs.values[:seen] and ours.parts[:seen] == theirs.parts[:seen]

    def open(self) -> Shape:
        if self._shape is not None:
            return self._shape
        written = zip(self._log.parts[: self._entries], self._log.values[: self._entries], strict=True)
        if self.is_list:
            items = list(self._log.base.items)
            for index, item in written:
                assert isinstance(index, int)
                assert item is not None
                items[index : index + 1] = (item,)
            return Items(items)
        fields = dict(self._log.base.fields)
        for name, field in written:
            if field is None:
                fields.pop(str(name), None)
            else:
                fields[str(name)] = field
        return Fields(fields)

    def same_bytes(self, other: Value) -> bool:
        """False may also mean that they were built apart, since finding out would open both."""
        return isinstance(other, Patched) and self._entries == other._entries and self._continues(other)

    def text_start(self, length: int) -> None:
        return None

    @property
    def items(self) -> list[Value]:
        return super().items if self.is_list else []

    @property
    def fields(self) -> dict[str, Value]:
        return {} if self.is_list else super().fields

    @property
    def has_parts(self) -> bool:
        return self.length > 0

    @property
    def primitive(self) -> None:
        return None

    @property
    def is_null(self) -> bool:
        return False


def _size(part: Part, value: Value | None) -> int:
    return 0 if value is None else value.size + (len(part) + 1 if isinstance(part, str) else 0)
