"""One thread of a recording, read once, for work that takes its turns one by one."""

from collections.abc import Iterable
from copy import copy
from typing import Self

from inspector.store.recorded import Attempt, Invocation, RecordedCall
from inspector.store.sqlite.recording import Recording, Rows


class ThreadRecording(Recording):
    def __init__(self, recording: Recording, thread_id: str) -> None:
        super().__init__(recording._reader)
        rows = recording.rows(thread_id)
        self._invocations, self._attempts, self._calls = rows.invocations, rows.attempts, rows.calls
        self._attempts_of: dict[str, list[Attempt]] = {}
        self._calls_of: dict[int, list[RecordedCall]] = {}
        for attempt in rows.attempts:
            self._attempts_of.setdefault(attempt.task_id, []).append(attempt)
        for call in rows.calls:
            self._calls_of.setdefault(call.attempt_id, []).append(call)

    def of_tasks(self, task_ids: Iterable[str | None]) -> Self:
        """With no attempts and calls but theirs."""
        part = copy(self)
        attempts = (each for task_id in set(task_ids) for each in self._attempts_of.get(task_id or "", ()))
        part._attempts = sorted(attempts, key=lambda attempt: attempt.attempt_id)
        calls = (each for attempt in part._attempts for each in self._calls_of.get(attempt.attempt_id, ()))
        part._calls = sorted(calls, key=lambda call: call.call_id)
        return part

    def invocations(self, thread_id: str | None) -> Rows[Invocation]:
        return Rows(self._invocations, 0)

    def attempts(self, thread_id: str | None) -> Rows[Attempt]:
        return Rows(self._attempts, 0)

    def calls(self, thread_id: str | None) -> Rows[RecordedCall]:
        return Rows(self._calls, 0)
