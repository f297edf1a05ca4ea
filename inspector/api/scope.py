"""The threads that a total or a query covers."""

from typing import NamedTuple

from inspector.api.selection import Selector, select_threads
from inspector.api.source import Source
from inspector.store.protocol import ThreadRow, thread_rows
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress


class Scope(NamedTuple):
    # Newest first.
    rows: list[ThreadRow]
    # The ids of those in a recording whose runs saved no checkpoint.
    unsaved: list[str]

    @property
    def size(self) -> int:
        return len(self.rows) + len(self.unsaved)


def scope_of(source: Source, thread: str | None, selector: Selector, progress: Progress) -> Scope:
    database = source.database
    if thread is None:
        rows, recording = select_threads(source, selector, progress=progress), database.store.recording
        recorded = recording.thread_ids() if recording and not selector else []
        return Scope(rows, sorted(set(recorded).difference(row.thread_id for row in rows)))
    if selector:
        raise InspectorError("A THREAD and selectors both choose threads. Give one or the other.")
    if database.has_only_runs(str(thread)):
        return Scope([], [str(thread)])
    found = source.thread(thread).history
    parts = ((found.id, len(tree.ids), ns, tree.ids[0], tree.ids[-1]) for ns, tree in found.trees.items())
    return Scope(list(thread_rows(parts).values()), [])
