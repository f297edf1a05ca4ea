"""Noticing what another process has written to a SQLite file."""

import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from inspector.store.records import StoreChanges, ThreadRow
from inspector.store.sqlite.reader import Reader

# A commit shows in the files' times just before it shows in the rows. After this long, the times alone are enough.
_SETTLED_SECONDS = 3


class Mark(NamedTuple):
    """Marks differ if the database changed between them."""

    # Differs if the file was replaced, so that nothing read before can be trusted.
    identity: Hashable
    state: Hashable
    last_checkpoint: int
    last_write: int

    def follows(self, earlier: "Mark") -> bool:
        """Whether rows were only added, as far as their numbers show."""
        grew = self.last_checkpoint >= earlier.last_checkpoint and self.last_write >= earlier.last_write
        return grew and self.identity == earlier.identity


class Changes:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._last: tuple[Mark | None, float] = (None, 0)

    def mark(self) -> Mark:
        reader = self._reader
        identity, state = reader.source.identity(), reader.source.state()
        known, since = self._last
        if known is None or known[:2] != (identity, state):
            since = time.monotonic()
        elif time.monotonic() - since > _SETTLED_SECONDS:
            return known
        reader.refresh_schema()
        last = [
            (table and (reader.sound_row(f"SELECT max({table.serial}) FROM {name}") or (0,))[0]) or 0
            for name, table in reader.schema.tables
        ]
        self._last = (mark := Mark(identity, state, *last), since)
        return mark

    def activity(self, thread_id: str) -> list[object]:
        """In a recording, it differs once a task or a call of that thread has started or ended."""
        columns = self._reader.schema.recording_columns
        return [
            self._reader.sound_row(f"SELECT count(*), count(ended_at) FROM {table} WHERE thread_id = ?", (thread_id,))
            for table in ("lgi_attempts", "lgi_calls")
            if {"thread_id", "ended_at"} <= columns.get(table, set())
        ]

    @property
    def is_settled(self) -> bool:
        """As of the last mark."""
        return time.monotonic() - self._last[1] > _SETTLED_SECONDS

    def threads_written_since(self, mark: Mark) -> set[str]:
        return {
            row[0]
            for (name, table), last in zip(self._reader.schema.tables, mark[2:], strict=True)
            if table is not None
            for row in self._reader.rows(f"SELECT thread_id FROM {name} WHERE {table.serial} > ?", (last,))
        }


class SqliteFollower:
    """The index is quick to read, so every change lists all the threads again."""

    def __init__(self, changes: Changes, threads: Callable[[], list[ThreadRow]]) -> None:
        self._changes = changes
        self._threads = threads
        self._last: Mark | None = None
        self._activity: list[object] = []

    def look(self, watched: str | None) -> StoreChanges | None:
        last, mark = self._last, self._changes.mark()
        if mark == last and self._changes.is_settled:
            return None
        # A call adds no checkpoint and no write, and ends by changing its row.
        activity = self._changes.activity(watched) if watched is not None else []
        if mark == last and activity == self._activity:
            return None
        touched = self._changes.threads_written_since(last) if last and mark.follows(last) else None
        if touched is not None and watched is not None and activity != self._activity:
            touched.add(watched)
        news = StoreChanges(self._threads(), touched, is_complete=True)
        self._last, self._activity = mark, activity
        return news
