"""The JSON of `langgraphjs dev`, as the maps of an InMemorySaver. An entry that has another form is left out."""

import binascii
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE
from inspector.store.dev.operations import Operations, Run, no_operations
from inspector.store.records import ThreadRecord, error_text

T = TypeVar("T")


class Checkpoints(NamedTuple):
    storage: dict[str, Any]
    writes: dict[Any, Any]


class _File(Struct, Generic[T]):
    """As superjson wraps it."""

    json: T


class _Checkpointer(Struct):
    storage: dict[str, dict[str, dict[str, Any]]] = {}
    writes: dict[str, dict[str, Any]] = {}


class _Operations(Struct):
    threads: dict[str, Raw] = {}
    runs: dict[str, Raw] = {}


def contents_of(data: bytes, kind: type[T]) -> T:
    if not data:
        raise ValueError("it is empty, as a server that is killed may leave it")
    try:
        return msgspec.json.decode(data, type=_File[kind]).json  # type: ignore[valid-type]
    except (*DAMAGE, RecursionError):
        raise ValueError("it is cut short, or damaged") from None


def checkpoints(data: bytes) -> Checkpoints:
    stored = contents_of(data, _Checkpointer)
    storage = {
        thread_id: {ns: {id_: _checkpoint(row) for id_, row in rows.items()} for ns, rows in namespaces.items()}
        for thread_id, namespaces in stored.storage.items()
    }
    writes: dict[Any, Any] = {}
    for key, rows in stored.writes.items():
        for place, row in rows.items():
            with suppress(*DAMAGE):
                thread_id, ns, id_ = msgspec.json.decode(key, type=tuple[str, str | None, str])
                task_id, channel, value, task_path = (*row, "")[:4]
                row_key = str(task_id), int(place.rpartition(",")[2])
                writes.setdefault((thread_id, ns or "", id_), {})[row_key] = task_id, channel, _typed(value), task_path
    return Checkpoints(storage, writes)


def operations(data: bytes) -> Operations:
    stored, found = contents_of(data, _Operations), no_operations()
    for thread_id, raw in stored.threads.items():
        thread = JsonValue(raw.copy())
        error = error_text(thread.fields["error"]) if "error" in thread.fields else None
        times = thread.text_field("created_at"), thread.text_field("updated_at")
        metadata = thread.fields.get("metadata") or JsonValue(Raw(b"{}"))
        found.threads[thread_id] = ThreadRecord(metadata, thread.text_field("status"), error, *times)
        found.with_state.update([thread_id] if "values" in thread.fields and thread.fields["values"].has_parts else ())
    for run in map(JsonValue, stored.runs.values()):
        given = run.fields["kwargs"].fields.get("input") if "kwargs" in run.fields else None
        status, created_at, updated_at = map(run.text_field, ("status", "created_at", "updated_at"))
        has_input = given is not None and not given.is_null
        found.note_run(run.text_field("thread_id") or "", Run(status, created_at, updated_at, has_input))
    return found


def _checkpoint(row: Any) -> object:
    return (_typed(row[0]), _typed(row[1]), (*row, None)[2]) if type(row) is list and len(row) > 1 else ()


def _typed(text: Any) -> object:
    try:
        return "json", binascii.a2b_base64(text)
    except (ValueError, TypeError):
        return None
