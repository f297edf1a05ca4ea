"""Whose the bytes of a recording's tables are."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from inspector.store.recorded import text_bytes

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

VALUES = "lgi_values"
_ROWS_HOLD = {
    "lgi_recording": "the command",
    "lgi_threads": "threads' names",
    "lgi_invocations": "runs",
    "lgi_attempts": "tries at tasks",
    "lgi_calls": "model and tool calls",
}
_VALUES_HOLD = {
    "messages": "prompts",
    "tools": "tool schemas",
    "writes": "tools' own writes",
    "arguments": "arguments and parameters",
    "response": "replies and results",
    "store": "Store reads and writes",
    "error": "errors",
}
_SURROUNDINGS = "graphs and settings"
TABLES = (*_ROWS_HOLD, VALUES)


class Content(NamedTuple):
    table: str
    holds: str


class RecordingUsage:
    """A value counts for a thread if no other reaches it, so that the thread's bytes are what dropping it frees."""

    def __init__(self, recording: "Recording") -> None:
        self._recording = recording
        self.by_thread: dict[str, Counter[Content]] = {}
        self.shared: Counter[Content] = Counter()
        self.skipped = 0

    def scan(self) -> Iterator[None]:
        reach = self._recording.reach()
        # None once a second thread has reached it.
        owners: dict[int, str | None] = {}
        for thread_id in self._recording.thread_ids():
            rows = self._recording.rows(thread_id)
            self.skipped += rows.skipped
            self.by_thread[thread_id] = Counter(
                {Content(table, _ROWS_HOLD[table]): sum(map(text_bytes, own)) for table, own in rows.tables.items()}
            )
            reach.add(rows.values())
            waiting = [value_id for value_id, _ in rows.values()]
            while waiting:
                value_id = waiting.pop()
                if value_id in reach.found and owners.get(value_id, value_id) not in (None, thread_id):
                    owners[value_id] = None if value_id in owners else thread_id
                    waiting += reach.found[value_id].inside or ()
            yield
        for value_id, owner in owners.items():
            use, size, _ = reach.found[value_id]
            content = Content(VALUES, _VALUES_HOLD.get(use, _SURROUNDINGS))
            (self.shared if owner is None else self.by_thread[owner])[content] += size
        self.skipped += len(reach.lost)

    def owned(self) -> Counter[Content]:
        total: Counter[Content] = Counter()
        for own in self.by_thread.values():
            total.update(own)
        return total

    def whole(self, tables: dict[str, int]) -> Counter[Content]:
        """Given each table's bytes, of which some may be no thread's."""
        total = self.shared + self.owned()
        for table, size in tables.items():
            rest = size - sum(part for content, part in total.items() if content.table == table)
            total[Content(table, _ROWS_HOLD.get(table, "what nothing refers to"))] += max(rest, 0)
        return +total
