"""What a recording holds beyond checkpoints. docs/formats.md says what each field means.

A field whose name ends in `_value` is an id for `Recording.value`, so that nothing large is read until it is shown.
"""

from msgspec import Struct

# The outcome of an invocation that stands for a replay, of which only the checkpoints are known.
REPLAYED = "replayed"


class RecordingInfo(Struct, frozen=True):
    version: int
    started_at: float
    # None while it is being made, and if its maker was killed.
    ended_at: float | None
    exit_status: int | None
    # JSON.
    command: str | None
    # Why it is incomplete.
    problem: str | None


class Invocation(Struct, frozen=True):
    invocation_id: int
    thread_id: str
    checkpoint_ns: str
    from_checkpoint_id: str | None
    last_checkpoint_id: str | None
    started_at: float
    ended_at: float | None
    is_async: int
    durability: str | None
    outcome: str | None
    process_value: int | None
    graph_value: int | None
    settings_value: int | None
    error_value: int | None


class Attempt(Struct, frozen=True):
    attempt_id: int
    invocation_id: int
    thread_id: str
    checkpoint_ns: str
    checkpoint_id: str
    next_checkpoint_id: str | None
    task_id: str
    node: str
    step: int | None
    started_at: float
    ended_at: float | None
    outcome: str | None
    dropped_keys_value: int | None
    error_value: int | None


class RecordedCall(Struct, frozen=True):
    call_id: int
    attempt_id: int
    thread_id: str
    kind: str
    name: str
    tool_call_id: str | None
    started_at: float
    ended_at: float | None
    outcome: str | None
    messages_value: int | None
    tools_value: int | None
    arguments_value: int | None
    response_value: int | None
    error_value: int | None


class Tally(Struct, frozen=True):
    threads: int
    runs: int
    failed_runs: int
    model_calls: int
    tool_calls: int
