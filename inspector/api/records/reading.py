"""What the reading commands return."""

from typing import Any, Literal

from msgspec import Struct, field

from inspector.analysis.diff.values import Op
from inspector.history.snapshot import Status


class ThreadInfo(Struct, frozen=True):
    thread_id: str
    status: Status
    # None on a LangGraph server, which tells that only by sending the whole history.
    checkpoints: int | None
    updated_at: str | None
    status_inferred: bool
    # `graph` and `error` are what a LangGraph server keeps of a thread.
    graph: str | None = None
    metadata: dict[str, Any] = {}
    error: str | None = None
    next: list[str] = []
    created_at: str | None = None


class Task(Struct, frozen=True, omit_defaults=True):
    id: str | None
    name: str
    error: str | None
    interrupts: list[Any]
    tool: str | None = None
    subagent: str | None = None
    # Only in a recording.
    traceback: str | None = None
    dropped_keys: list[str] | None = None


class Snapshot(Struct, frozen=True, omit_defaults=True):
    checkpoint_id: str
    parent_id: str | None
    step: int | None
    source: str | None
    created_at: str | None
    next: list[str]
    tasks: list[Task]
    sizes: dict[str, int]
    ran: list[str]
    changed: list[str]
    # Why the row cannot be read.
    problem: str | None = None
    values: dict[str, Any] | None = None
    # For each of `values` that no row holds, how it was inferred.
    inferred: dict[str, str] | None = None


class Change(Struct, frozen=True, omit_defaults=True):
    path: str
    op: Op
    before: Any
    after: Any
    nodes: list[str]
    from_path: str | None = None


class Diff(Struct, frozen=True, omit_defaults=True):
    from_id: str | None = field(name="from")
    to_id: str = field(name="to")
    changes: list[Change]
    inferred: dict[str, str] | None = None


class Call(Struct, frozen=True):
    kind: Literal["model", "tool"]
    name: str
    node: str | None
    ns: str
    checkpoint_id: str
    step: int | None
    seconds: float | None
    # A model's `messages`, `tools` and `parameters`, or a tool's arguments. None if it is not known.
    request: Any
    response: Any
    error: str | None
    # False if it is inferred from the messages.
    recorded: bool
    # None while it runs, and if the program was killed.
    outcome: str | None
    tool_call_id: str | None
    traceback: str | None


class StoreCall(Struct, frozen=True):
    # `get`, `search`, `list_namespaces`, `put` or `delete`.
    operation: str
    namespace: list[str]
    key: str | None
    node: str
    ns: str
    checkpoint_id: str
    step: int | None
    seconds: float | None
    request: Any
    response: Any
    error: str | None


class StoreItem(Struct, frozen=True):
    namespace: list[str]
    key: str
    value: Any
    bytes: int
    updated_at: str | None
    created_at: str | None
    expires_at: str | None
    # It is still stored, until the application sweeps its Store.
    expired: bool
    vector_bytes: int
