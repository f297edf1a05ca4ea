"""What a recording holds of one thread's tasks and calls. Rows are listed once, and values read when asked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.calls.call import Call, Contents, Prompt
from inspector.analysis.calls.failure import Failure, failure_in
from inspector.analysis.calls.store_calls import StoreCall
from inspector.codec.value import Value
from inspector.store.recorded import STORE, Attempt, RecordedCall
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

_VALUE_BYTES = 32_000_000


class TaskReport(NamedTuple):
    """What the recorder saw of a task, over all its attempts."""

    attempts: int = 0
    # Of the last attempt that failed, and that attempt's number, from 1.
    failure: Failure | None = None
    failed_attempt: int = 0
    # Those that the node returned and no channel took.
    dropped_keys: tuple[str, ...] = ()


class RecordedThread:
    def __init__(self, recording: "Recording", thread_id: str) -> None:
        self._recording, self._id = recording, thread_id
        self._values: Cache[int, Value] = Cache(_VALUE_BYTES)

    @property
    def calls(self) -> list[Call]:
        """Oldest first."""
        return self._listing[0]

    @property
    def store_calls(self) -> list[StoreCall]:
        """Oldest first."""
        return self._listing[2]

    @property
    def skipped(self) -> int:
        """The calls whose rows cannot be read."""
        return self._listing[1]

    @cached_property
    def run_seconds(self) -> dict[str | None, float]:
        """Of the runs that have ended, by the id of the checkpoint that they ended at."""
        seconds: dict[str | None, float] = {}
        for run in self._recording.invocations(self._id).rows:
            at = run.last_checkpoint_id or run.from_checkpoint_id
            seconds[at] = seconds.get(at, 0) + max((run.ended_at or 0) - run.started_at, 0)
        return seconds

    def is_later(self, key: Key) -> bool:
        """Whether a step came after all that was recorded, as a replay's steps do. Ids hold the time."""
        return key.checkpoint_id > self._last_id

    def report(self, start: Key, task_id: str | None) -> TaskReport:
        attempts = self._attempts_by_task.get((start.checkpoint_id, task_id), [])
        failed = [(n, a.error_value) for n, a in enumerate(attempts, 1) if a.error_value and a.outcome == "failed"]
        number, error = failed[-1] if failed else (0, None)
        dropped = self.value_if_any(attempts[-1].dropped_keys_value) if attempts else None
        keys = tuple(key.text for key in dropped.items if key.text is not None) if dropped else ()
        return TaskReport(len(attempts), self.failure(error), number, keys)

    def value(self, value_id: int) -> Value:
        value = self._values.get(value_id)
        if value is None:
            stop_if_cancelled()
            value = self._recording.value(value_id)
            self._values.put(value_id, value, 2000 + value.size)
        return value

    def value_if_any(self, value_id: int | None) -> Value | None:
        return None if value_id is None else self.value(value_id)

    def failure(self, value_id: int | None) -> Failure | None:
        return None if value_id is None else failure_in(self.value(value_id))

    def messages(self, value_id: int | None) -> list[Value]:
        return [] if value_id is None else [self.value(each) for each in self._recording.message_ids(value_id)]

    @cached_property
    def _attempts(self) -> list[Attempt]:
        return self._recording.attempts(self._id).rows

    @cached_property
    def _last_id(self) -> str:
        return max((each.next_checkpoint_id or each.checkpoint_id for each in self._attempts), default="")

    @cached_property
    def _attempts_by_task(self) -> dict[tuple[str, str | None], list[Attempt]]:
        found: dict[tuple[str, str | None], list[Attempt]] = {}
        for attempt in self._attempts:
            found.setdefault((attempt.checkpoint_id, attempt.task_id), []).append(attempt)
        return found

    @cached_property
    def _listing(self) -> tuple[list[Call], int, list[StoreCall]]:
        # Calls first, so that each one's attempt is there even while the program runs.
        rows, skipped = self._recording.calls(self._id)
        attempts = {attempt.attempt_id: attempt for attempt in self._recording.attempts(self._id).rows} if rows else {}
        # A checkpoint that holds several supersteps has the number of the last.
        steps: dict[str | None, int] = {}
        for attempt in attempts.values():
            if (made := attempt.next_checkpoint_id) and attempt.step is not None:
                steps[made] = max(attempt.step, steps.get(made, attempt.step))
        known = (row for row in rows if row.attempt_id in attempts and row.kind in ("model", "tool"))
        calls = [self._call(row, attempts[row.attempt_id], steps) for row in known]
        of_stores = [
            StoreCall(row, of.node, of.task_id, *self._place(of, steps))
            for row in rows
            if row.kind == STORE and (of := attempts.get(row.attempt_id))
        ]
        return calls, skipped + len(rows) - len(calls) - len(of_stores), of_stores

    def _place(self, attempt: Attempt, steps: dict[str | None, int]) -> tuple[Key, int | None]:
        made = attempt.next_checkpoint_id
        step = steps.get(made) if made or attempt.step is None else attempt.step - 1
        return Key(self._id, attempt.checkpoint_ns, made or attempt.checkpoint_id), step

    def _call(self, row: RecordedCall, attempt: Attempt, steps: dict[str | None, int]) -> Call:
        return _RecordedCall(
            "model" if row.kind == "model" else "tool",
            row.name,
            attempt.node,
            attempt.task_id,
            *self._place(attempt, steps),
            row.tool_call_id,
            row.outcome,
            None if row.ended_at is None else max(row.ended_at - row.started_at, 0),
            row,
            self,
        )


@dataclass(frozen=True, eq=False)
class _RecordedCall(Call):
    row: RecordedCall
    thread: RecordedThread

    @property
    def is_recorded(self) -> bool:
        return True

    @property
    def started_at(self) -> float:
        return self.row.started_at

    def contents(self) -> Contents:
        row, thread = self.row, self.thread
        arguments = thread.value_if_any(row.arguments_value) if self.kind == "tool" else None
        return Contents(arguments, thread.value_if_any(row.response_value), thread.failure(row.error_value))

    def prompt(self) -> Prompt | None:
        row, thread = self.row, self.thread
        if self.kind != "model" or row.messages_value is None:
            return None
        tools, parameters = map(thread.value_if_any, (row.tools_value, row.arguments_value))
        return Prompt(thread.messages(row.messages_value), tools, parameters)
