"""One state of a thread's history, as the server reports it."""

from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE
from inspector.store.records import error_text
from inspector.store.server.packing import Packed, Packer, fields_of, is_null, items_of

PULL, PUSH = "__pregel_pull", "__pregel_push"
# The key of a state, or of a task's result, that is no dict.
WHOLE = ""


class _Place(Struct):
    checkpoint_id: str | None = None
    checkpoint_ns: str | None = None


class _Interrupt(Struct):
    value: Raw = Raw(b"null")
    id: str | None = None


class _Task(Struct):
    id: str
    name: str
    path: list[Any] | None = None
    error: Raw = Raw()
    interrupts: list[_Interrupt] | None = None
    checkpoint: _Place | None = None
    result: Raw = Raw()


class _Places(Struct):
    checkpoint: _Place
    parent_checkpoint: _Place | None = None


class _State(Struct):
    values: Raw = Raw()
    next: list[str] | None = None
    tasks: list[_Task] | None = None
    metadata: Raw = Raw()
    created_at: str | None = None


class Task(Struct, frozen=True):
    # Empty if the server names the node and no task.
    id: str
    name: str
    # Its place among the Sends, if it is one.
    send_index: int | None = None
    error: str | None = None
    # Each as its value and its id.
    interrupts: list[tuple[Packed, str | None]] = []
    # Of the subgraph that it runs.
    inner_ns: str | None = None
    # Its writes. None until it has finished.
    result: list[tuple[str, Packed]] | None = None


class State(Struct, frozen=True):
    ns: str
    checkpoint_id: str
    parent_id: str | None
    # Unequal once the server reports anything else of it.
    digest: int
    created_at: str | None = None
    metadata: bytes = b"{}"
    values: dict[str, Packed] = {}
    tasks: list[Task] = []
    problem: str | None = None


def read_state(raw: Raw, packer: Packer, asked_ns: str) -> State | None:
    """None if it does not even say which checkpoint it is."""
    try:
        places = msgspec.json.decode(raw, type=_Places)
    except (*DAMAGE, RecursionError):
        return None
    own, parent = places.checkpoint, places.parent_checkpoint or _Place()
    if not own.checkpoint_id:
        return None
    # A subgraph with a memory answers for its shared namespace.
    place = (own.checkpoint_ns or asked_ns, own.checkpoint_id, parent.checkpoint_id, xxh3_64_intdigest(raw))
    try:
        state = msgspec.json.decode(raw, type=_State)
        tasks = [_task(task, packer) for task in state.tasks or ()] or [Task("", name) for name in state.next or ()]
        metadata = bytes(state.metadata) if fields_of(state.metadata) else b"{}"
        return State(*place, state.created_at, metadata, dict(_channels(state.values, packer)), tasks)
    except (*DAMAGE, RecursionError) as error:
        return State(*place, problem=f"the server's JSON for it is not a state ({str(error)[:120]})")


def waiting_tasks(interrupts: Raw, packer: Packer, name: str) -> list[Task]:
    """From a thread's record, which has their ids and not their names."""
    try:
        asking = msgspec.json.decode(interrupts, type=dict[str, list[_Interrupt]])
        return [Task(task_id, name, interrupts=_questions(asked, packer)) for task_id, asked in asking.items()]
    except (*DAMAGE, RecursionError):
        return []


def _task(task: _Task, packer: Packer) -> Task:
    path = task.path or []
    index = path[1] if len(path) > 1 and path[0] == PUSH and type(path[1]) is int else None
    error = None if is_null(task.error) else error_text(JsonValue(task.error)) or str(task.error, errors="replace")
    result = None if is_null(task.result) else _channels(task.result, packer, are_writes=True)
    inner_ns = task.checkpoint.checkpoint_ns if task.checkpoint else None
    return Task(task.id, task.name, index, error, _questions(task.interrupts or [], packer), inner_ns, result)


def _questions(interrupts: list[_Interrupt], packer: Packer) -> list[tuple[Packed, str | None]]:
    return [(packer.packed(asked.value), asked.id) for asked in interrupts]


def _channels(raw: Raw, packer: Packer, are_writes: bool = False) -> list[tuple[str, Packed]]:
    fields = fields_of(raw)
    if fields is None:
        return [] if is_null(raw) else [(WHOLE, packer.packed(raw))]
    return [(name, packer.packed(each)) for name, part in fields.items() for each in _each(part, are_writes)]


def _each(part: Raw, are_writes: bool) -> list[Raw]:
    """LangGraph folds a task's several writes to one channel into `{"$writes": [...]}`."""
    fields = fields_of(part) if are_writes else None
    return (items_of(fields["$writes"]) if fields and fields.keys() == {"$writes"} else None) or [part]
