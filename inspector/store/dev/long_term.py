"""The Store of a dev server. Its files are read only when it is asked for."""

import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from inspector.codec.blobs import unreadable
from inspector.codec.json import JsonValue
from inspector.codec.pickles.machine import load
from inspector.codec.pickles.objects import text_of
from inspector.codec.pickles.parts import Call, Pairs, Refused, fields_of, pairs_of
from inspector.codec.value import DAMAGE, Built
from inspector.store.dev.files import Flushed
from inspector.store.dev.javascript_files import contents_of
from inspector.store.dev.python_files import value_of
from inspector.store.held_memory import HeldMemory
from inspector.store.listed_items import ListedItems
from inspector.store.long_term import LongTermMemory, MemoryItem, Namespace
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.times import parse_time

_NAMES = ("store.pckl", "store.vectors.pckl", ".langgraphjs_api.store.json")
_LATE = "`langgraph dev` may save its Store only when it stops. While it runs, give lgi its address."
_MOST_LABELS = 100
_PICKLED_FLOAT = 9
# A pickle stores a shared part once, so all of a file's items share one allowance. An item costs more than its bytes.
_MOST_GROWTH, _SMALLEST_ALLOWANCE, _COST_OF_AN_ITEM = 100, 20_000_000, 1000
_VectorSizes = dict[tuple[Namespace, str], int]


class DevMemory:
    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._pickle = Flushed[list[MemoryItem]](folder, _NAMES[0], _python_items, [])
        self._vectors = Flushed[_VectorSizes](folder, _NAMES[1], _python_vectors, {})
        self._json = Flushed[list[MemoryItem]](folder, _NAMES[2], _javascript_items, [])
        self._memory: LongTermMemory | None = None
        self._file = ListedItems()
        self._listed: tuple[LongTermMemory, str] | None = None

    def file_sizes(self) -> dict[str, int]:
        sizes = {}
        for name in _NAMES:
            with suppress(OSError):
                sizes[name] = os.path.getsize(os.path.join(self._folder, name))
        return sizes

    def now(self) -> LongTermMemory:
        with self._lock:
            known, self._memory = self._memory, None  # so that a cancelled look leaves nothing stale
            has_changed = [self._pickle.look(), self._vectors.look(), self._json.look()]
            self._memory = known if known and not any(has_changed) else self._held()
            return self._memory

    def listed(self) -> str | None:
        """Names a temporary file of the items as JSON, for a replay: its process must not load a pickle either."""
        memory = self.now()
        if isinstance(memory, _Damaged) or not memory.holds():
            return None
        with self._lock:
            if self._listed is None or self._listed[0] is not memory:
                self._listed = memory, self._file.location(memory.items())
            return self._listed[1]

    def close(self) -> None:
        self._listed = None
        self._file.close()

    def _held(self) -> LongTermMemory:
        items, vectors, javascript = (
            f"{os.path.join(self._folder, file.name)} cannot be read: {file.problem}." if file.problem else ""
            for file in (self._pickle, self._vectors, self._json)
        )
        sizes = self._vectors.contents
        held = [replace(item, vector_size=sizes.get((item.namespace, item.key), 0)) for item in self._pickle.contents]
        held += self._json.contents
        if not held and (items or javascript):
            return _Damaged(f"{items or javascript} Copy it again.")
        notes = [f"{text} What it holds is left out." for text in (items, vectors, javascript) if text]
        return HeldMemory(held, notes + [_LATE] * (not self._json.size), _NAMES)


class _Damaged(LongTermMemory):
    def __init__(self, message: str) -> None:
        self._message = message

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        raise InspectorError(self._message)

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        raise InspectorError(self._message)


class _Allowance:
    def __init__(self, data: bytes) -> None:
        self.whole = self._left = _MOST_GROWTH * len(data) + _SMALLEST_ALLOWANCE

    def spend(self, size: int) -> None:
        stop_if_cancelled()
        self._left -= size
        if self._left < 0:
            raise Refused("it is over the limit for its size, once its shared parts are spelled out")


def _entries(data: bytes, allowance: _Allowance) -> Iterator[tuple[Namespace, str, Any]]:
    whole = load(data)
    if type(whole) not in (Pairs, Call):
        raise Refused("it does not hold a dict")
    for labels, entries in pairs_of(whole):
        if type(labels) in (tuple, list) and 0 < len(labels) <= _MOST_LABELS:
            namespace = tuple(map(_name, labels))
            allowance.spend(length := sum(map(len, namespace)))
            for key, entry in pairs_of(entries):
                name = _name(key)
                allowance.spend(_COST_OF_AN_ITEM + length + len(name))
                yield namespace, name, entry


def _name(part: Any) -> str:
    """Early releases took a number or a UUID too."""
    text = str(part) if type(part) is int and abs(part) < 2**64 else text_of(part)
    return "?" if text is None else text.encode(errors="replace").decode()


def _python_items(data: bytes) -> list[MemoryItem]:
    found, allowance = [], _Allowance(data)
    for namespace, key, entry in _entries(data, allowance):
        state = entry.state if type(entry) is Call else None
        slots = state[1] if type(state) is tuple and len(state) == 2 else state
        allowance.spend(len(slots) if type(slots) is Pairs else 0)
        fields = fields_of(slots)
        value = value_of(fields["value"], len(data)) if "value" in fields else unreadable("it is not a Store's item")
        is_too_large = isinstance(value, Built) and "spelled out" in str(getattr(value.shape, "reason", ""))
        allowance.spend(allowance.whole // 4 if is_too_large else value.size)
        created, updated = (parse_time(text_of(fields.get(name))) for name in ("created_at", "updated_at"))
        found.append(MemoryItem(namespace, key, value, value.size, created, updated))
    return found


def _python_vectors(data: bytes) -> _VectorSizes:
    sizes, allowance = {}, _Allowance(data)
    for namespace, key, fields in _entries(data, allowance):
        lengths = [len(vector) if type(vector) is list else 0 for _, vector in pairs_of(fields)]
        allowance.spend(16 * len(lengths))
        sizes[namespace, key] = _PICKLED_FLOAT * sum(lengths)
    return sizes


class _Maps(Struct):
    """superjson writes a Map as a list of pairs. A namespace's labels are joined with colons."""

    data: list[tuple[str, list[tuple[Any, Raw]]]] = []
    vectors: list[tuple[str, list[tuple[Any, list[tuple[Any, Raw]]]]]] = []


class _Item(Struct, rename="camel"):
    value: Raw
    namespace: list[Any] = []
    created_at: str | None = None
    updated_at: str | None = None


def _javascript_items(data: bytes) -> list[MemoryItem]:
    maps, found = contents_of(data, _Maps), []
    vectors = {(ns, str(key)): sum(len(each) for _, each in of) for ns, keys in maps.vectors for key, of in keys}
    for ns, entries in maps.data:
        for key, raw in entries:
            stop_if_cancelled()
            namespace, size = tuple(ns.split(":")), vectors.get((ns, str(key)), 0)
            try:
                item = msgspec.json.decode(raw, type=_Item)
            except (*DAMAGE, RecursionError):
                found.append(MemoryItem(namespace, str(key), unreadable("it is not a Store's item"), len(raw)))
                continue
            namespace = tuple(map(str, item.namespace)) or namespace  # early releases let a label hold a colon
            times = parse_time(item.created_at), parse_time(item.updated_at)
            found.append(MemoryItem(namespace, str(key), JsonValue(item.value), len(item.value), *times, None, size))
    return found
