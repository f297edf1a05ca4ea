"""What the server noted of threads and runs, beside their checkpoints."""

from collections.abc import Mapping
from typing import NamedTuple

from inspector.store.records import ThreadRecord, ThreadRow
from inspector.support.times import parse_time, time_of_id

# A run is marked as ended soon after its last checkpoint.
_SLACK_SECONDS = 5


class Run(NamedTuple):
    status: str | None
    created_at: str | None
    updated_at: str | None
    # Otherwise it may have had nothing to do.
    has_input: bool


class Operations(NamedTuple):
    threads: dict[str, ThreadRecord]
    # The threads of which the server holds a state.
    with_state: set[str]
    # Each thread's newest.
    last_runs: dict[str, Run]

    def note_run(self, thread_id: str, run: Run) -> None:
        last = self.last_runs.get(thread_id)
        if last is None or (last.created_at or "") <= (run.created_at or ""):
            self.last_runs[thread_id] = run

    def ahead_of(self, rows: Mapping[str, ThreadRow]) -> list[str]:
        """The threads that have run since their newest checkpoint in the folder."""
        return [each for each in self.threads if self._is_ahead(each, rows.get(each))]

    def _is_ahead(self, thread_id: str, row: ThreadRow | None) -> bool:
        run = self.last_runs.get(thread_id)
        has_succeeded = run is not None and run.status == "success"
        if row is None:
            return has_succeeded or thread_id in self.with_state
        if run is None or (saved := time_of_id(row.newest_id)) is None:
            return False
        has_ended = has_succeeded and self.threads[thread_id].status == "idle"
        if has_ended and run.has_input and (parse_time(run.updated_at) or 0) > saved + _SLACK_SECONDS:
            return True
        return has_succeeded and run.has_input and (parse_time(run.created_at) or 0) > saved


def no_operations() -> Operations:
    return Operations({}, set(), {})
