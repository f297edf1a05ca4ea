"""What a recording holds beyond checkpoints. docs/formats.md says what each field means.

A field whose name ends in `_value` is an id for `Recording.value`, so that nothing large is read until it is shown.
"""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from inspector.inprocess.recording.format import NOT_RECORDED as NOT_RECORDED
from inspector.inprocess.recording.format import STORE as STORE
from inspector.support.units import count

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
    writes_value: int | None


class Tally(Struct, frozen=True):
    threads: int
    runs: int
    failed_runs: int
    model_calls: int
    tool_calls: int


class RecordedThread(Struct, frozen=True):
    thread_id: str
    name: str
    number: int
    program_thread_id: str | None
    saver: str | None


Row = RecordedThread | Invocation | Attempt | RecordedCall


class RecordedRows(Struct, frozen=True):
    """Of one thread, oldest first."""

    thread_id: str
    threads: list[RecordedThread]
    invocations: list[Invocation]
    attempts: list[Attempt]
    calls: list[RecordedCall]
    # How many could not be read.
    skipped: int = 0

    @property
    def tables(self) -> dict[str, Sequence[Row]]:
        rows = (self.threads, self.invocations, self.attempts, self.calls)
        return dict(zip(("lgi_threads", "lgi_invocations", "lgi_attempts", "lgi_calls"), rows, strict=True))

    def only(self, is_wanted: Callable[[Row], bool]) -> "RecordedRows":
        threads, invocations = list(filter(is_wanted, self.threads)), list(filter(is_wanted, self.invocations))
        attempts, calls = list(filter(is_wanted, self.attempts)), list(filter(is_wanted, self.calls))
        return RecordedRows(self.thread_id, threads, invocations, attempts, calls, self.skipped)

    def values(self) -> Iterator[tuple[int, str]]:
        """The id in each `_value` column, with the rest of that column's name, or `store` for a Store's data."""
        for rows in self.tables.values():
            columns = [name for name in rows[0].__struct_fields__ if name.endswith("_value")] if rows else []
            for column in columns:
                use = column.removesuffix("_value")
                for row in rows:
                    if (value_id := getattr(row, column)) is not None:
                        yield value_id, STORE if use != "error" and getattr(row, "kind", "") == STORE else use


def text_bytes(row: Row) -> int:
    """As `Store.other_tables` counts a row: numbers go with the page overhead."""
    return sum(len(cell.encode(errors="replace")) for cell in astuple(row) if isinstance(cell, str))


def skipped_warning(rows: int) -> list[str]:
    was = "was" if rows == 1 else "were"
    return [f"{count(rows, 'row')} of the recording {was} damaged or missing, and {was} skipped."] if rows else []
