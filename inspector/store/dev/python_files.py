"""The pickles of `langgraph dev`, as the maps of an InMemorySaver. An entry that has another form is left out."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw

from inspector.codec.blobs import unreadable
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickles.machine import load
from inspector.codec.pickles.objects import text_of
from inspector.codec.pickles.parts import Call, Pairs, Refused, fields_of, pairs_of
from inspector.codec.pickles.transcoding import as_msgpack
from inspector.codec.value import Value
from inspector.store.dev.operations import Operations, Run, no_operations
from inspector.store.records import ThreadRecord, error_text

_LONGEST_KEY = 4
# Of a value in the ops file, which may be a small part of a large pickle.
_USUAL_BYTES = 10_000


def storage(data: bytes) -> dict[str, Any]:
    """By thread, namespace and id."""
    return {
        thread_id: {ns: fields_of(rows) for ns, rows in fields_of(namespaces).items()}
        for thread_id, namespaces in _by_text(_entries(data))
    }


def writes(data: bytes) -> dict[Any, Any]:
    """Before early 2025 a row had no task path."""
    return {
        key: {
            place: (*row, "") if type(row) is tuple and len(row) == 3 else row for place, row in _keyed(pairs_of(rows))
        }
        for key, rows in _keyed(_entries(data))
        if len(key) == 3
    }


def by_tuple(data: bytes) -> dict[Any, Any]:
    return dict(_keyed(_entries(data)))


def transcript_entries(data: bytes) -> dict[Any, Any]:
    return {
        key: {place: entry for place, entry in pairs_of(entries) if _is_small(place)}
        for key, entries in _keyed(_entries(data))
    }


def operations(data: bytes) -> Operations:
    tables, found = dict(_by_text(_entries(data))), no_operations()
    for thread in _rows(tables.get("threads")):
        if thread_id := text_of(thread.get("thread_id")):
            metadata = value_of(thread.get("metadata") or Pairs())
            times = text_of(thread.get("created_at")), text_of(thread.get("updated_at"))
            error = error_text(value_of(thread.get("error")))
            found.threads[thread_id] = ThreadRecord(metadata, text_of(thread.get("status")), error, *times)
            found.with_state.update([thread_id] if thread.get("values") else ())
    for run in _rows(tables.get("runs")):
        has_input = fields_of(run.get("kwargs")).get("input") is not None
        facts = (text_of(run.get(name)) for name in ("status", "created_at", "updated_at"))
        found.note_run(text_of(run.get("thread_id")) or "", Run(*facts, has_input))  # type: ignore[call-arg, arg-type]
    return found


def value_of(part: Any, pickled_bytes: int = _USUAL_BYTES) -> Value:
    try:
        return MsgpackValue(Raw(as_msgpack(part, pickled_bytes)))
    except Refused as refusal:
        return unreadable(str(refusal).removeprefix("it is "))


def _entries(data: bytes) -> Iterator[tuple[Any, Any]]:
    whole = load(data)
    if type(whole) not in (Pairs, Call):
        raise Refused("it does not hold a dict")
    return pairs_of(whole)


def _rows(table: Any) -> Iterator[dict[str, Any]]:
    return map(fields_of, table if type(table) is list else ())


def _by_text(pairs: Iterator[tuple[Any, Any]]) -> Iterator[tuple[str, Any]]:
    return ((text, value) for key, value in pairs if (text := text_of(key)) is not None)


def _keyed(pairs: Iterator[tuple[Any, Any]]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Only keys that are safe to hash."""
    for key, value in pairs:
        if type(key) is tuple and len(key) <= _LONGEST_KEY:
            if all(type(part) is str or _is_small(part) for part in key):
                yield key, value
            elif all(texts := [text_of(key[0]), *(type(part) is str for part in key[1:])]):  # a thread's id as a UUID
                yield (texts[0], *key[1:]), value


def _is_small(part: object) -> bool:
    return type(part) in (int, float) and abs(part) < 2**53  # type: ignore[arg-type]
