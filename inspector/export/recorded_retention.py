"""Which of a recording's rows go with the checkpoints that a compaction keeps."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.analysis.provenance.recorded import key_of
from inspector.export.retention import Policy
from inspector.history.thread import Thread
from inspector.store.recorded import RecordedRows, text_bytes
from inspector.support.keys import Key
from inspector.support.times import time_of_id

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording
    from inspector.store.sqlite.recording_copy import RecordingCopy


def kept_rows(rows: RecordedRows, thread: Thread | None, kept: set[Key], policy: Policy) -> RecordedRows:
    """An attempt goes with the step that it made or started from, and brings its calls and its invocation."""
    nothing = RecordedRows(rows.thread_id, [], [], [], [], rows.skipped)
    if thread is None:  # its first checkpoint may be on its way
        cutoff = policy.keep_after
        return rows if cutoff is not None and any(run.started_at > cutoff for run in rows.invocations) else nothing
    if not kept:
        return nothing
    attempts = [
        attempt
        for attempt in rows.attempts
        if key_of(thread, attempt) in kept or thread.key(attempt.checkpoint_ns, attempt.checkpoint_id) in kept
    ]
    wanted = {attempt.invocation_id for attempt in attempts}
    invocations = [run for run in rows.invocations if run.invocation_id in wanted or key_of(thread, run) in kept]
    known, chosen = ({attempt.attempt_id for attempt in each} for each in (rows.attempts, attempts))
    # Where an attempt's row is damaged, only the time tells which step a call belongs to.
    oldest = time_of_id(min(key.checkpoint_id for key in kept)) or 0
    calls = [
        call
        for call in rows.calls
        if call.attempt_id in chosen or (call.attempt_id not in known and call.started_at > oldest)
    ]
    return replace(rows, invocations=invocations, attempts=attempts, calls=calls)


class RecordingCompaction:
    """Counts what is kept in the same way whether or not there is a `copy` to write it to."""

    def __init__(self, recording: "Recording", policy: Policy) -> None:
        self.recording, self._policy = recording, policy
        self.copy: RecordingCopy | None = None
        self.reach = recording.reach()
        self.calls_kept = self._rows_kept = self._bytes_kept = self._skipped = 0

    def add(self, thread_id: str, thread: Thread | None, kept: set[Key] | None) -> None:
        """`kept` is None for a thread that is copied whole."""
        rows = self.recording.rows(thread_id)
        if kept is not None:
            rows = kept_rows(rows, thread, kept, self._policy)
        if self.copy:
            self.copy.add(rows)
        else:
            self.reach.add(rows.values())
        self.calls_kept += len(rows.calls)
        self._skipped += rows.skipped
        for table in rows.tables.values():
            self._rows_kept += len(table)
            self._bytes_kept += sum(map(text_bytes, table))

    @property
    def skipped(self) -> int:
        return self.copy.skipped if self.copy else self._skipped + len(self.reach.lost)

    def counts(self, table_bytes: dict[str, int]) -> dict[str, int]:
        rows = self.recording.row_counts()
        values = [found.bytes for value_id, found in self.reach.found.items() if value_id not in self.reach.lost]
        return {
            "calls": rows["lgi_calls"],
            "calls_kept": self.calls_kept,
            "rows": sum(rows.values()),
            "rows_kept": self._rows_kept + len(values),
            "bytes": sum(table_bytes.get(table, 0) for table in rows),
            "bytes_kept": self._bytes_kept + sum(values),
        }
