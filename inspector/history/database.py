"""A database's threads."""

from collections.abc import Iterable, Iterator

from inspector.history.checkpoint_cache import CheckpointCache
from inspector.history.thread import ExactStateProvider, Thread
from inspector.store.protocol import Store, ThreadRow
from inspector.store.sweep import Sweep
from inspector.support.errors import InspectorError, did_you_mean, listing
from inspector.support.times import time_of_id

_MOST_IDS_COMPARED = 20_000


class Database:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Set while the graph's code is attached. Threads opened from then on use it.
        self.exact_state: ExactStateProvider | None = None
        self._cache = CheckpointCache(store)

    @property
    def short_name(self) -> str:
        return self.store.short_name

    def threads(self, most: int | None = None) -> list[ThreadRow]:
        return newest_first(self.store.threads(most))[:most]

    def thread(self, thread_id: str) -> Thread:
        thread = self.thread_if_present(thread_id)
        if thread is None and (why := self.store.why_unread(thread_id)):
            raise InspectorError(f"The thread '{thread_id}' cannot be read: {why}")
        if thread is None:
            raise InspectorError(
                f"The thread '{thread_id}' has no checkpoint in {self.store.name}. It may have been deleted."
            )
        return thread

    def thread_if_present(self, thread_id: str) -> Thread | None:
        links = self.store.links(thread_id)
        return Thread(thread_id, links, self.store, self._cache, self.exact_state) if links else None

    def each_thread(self, rows: list[ThreadRow] | None = None) -> Iterator[Thread]:
        """Of these rows, or else all, newest first. One that is deleted meanwhile is left out."""
        rows = self.threads() if rows is None else rows
        yield from filter(None, self.threads_in_turn(row.thread_id for row in rows))

    def threads_in_turn(self, thread_ids: Iterable[str], sweep: Sweep | None = None) -> Iterator[Thread | None]:
        """One for each id. On a server, it is far quicker than asking for them one by one."""
        for thread_id, rows in (sweep or self.store).read_ahead(thread_ids):
            links = rows.links(thread_id)
            cache = self._cache if rows is self.store else CheckpointCache(rows)
            yield Thread(thread_id, links, rows, cache, self.exact_state) if links else None

    def find_thread_id(self, typed: str) -> str:
        """An id, or its unique start."""
        matches = self.store.thread_ids(typed, most=6)
        if matches and (matches[0] == typed or len(matches) == 1):
            return matches[0]
        if matches:
            more = " and more" if len(matches) > 5 else ""
            raise InspectorError(
                f"Several threads start with '{typed}': {listing(matches[:5])}{more}. Type more of the id."
            )
        if self.has_only_runs(typed):
            raise InspectorError(
                f"The thread '{typed}' has no checkpoint, since its run has saved none. `lgi doctor` says how it ended."
            )
        if record := self.store.thread_records([typed]).get(typed):
            why = f"Its run failed with {record.error[:300]}" if record.error else "It has not run, or was not saved."
            raise InspectorError(f"The thread '{typed}' has no checkpoint in {self.store.name}. {why}")
        known = self.store.thread_ids("", most=_MOST_IDS_COMPARED)
        if_none = "" if self.store.alert else " It has no threads yet."
        advice = did_you_mean(typed, known) or (" `lgi threads` lists them." if known else if_none)
        if len(known) == 1 and typed.removeprefix("-").isdecimal():
            advice = f" For a step, name the thread first: {listing(known)}."
        raise InspectorError(f"There is no thread '{typed}' in {self.store.name}.{advice}")

    def has_only_runs(self, thread_id: str) -> bool:
        """In a recording: it failed before its first checkpoint, or was killed under durability="exit"."""
        recording = self.store.recording
        if recording is None or not thread_id.isprintable() or not recording.invocations(thread_id).rows:
            return False
        return self.store.thread_ids(thread_id, most=1) != [thread_id]

    def find_thread(self, typed: str) -> Thread:
        return self.thread(self.find_thread_id(str(typed)))

    def forget(self) -> None:
        """Drop what was read: the file was replaced, or a pass over it will not come back."""
        self._cache.clear()


def newest_first(rows: list[ThreadRow]) -> list[ThreadRow]:
    if all(row.newest_id[13:15] == "-6" for row in rows):  # UUIDv6 sorts by time as it is
        return sorted(rows, key=lambda row: row.newest_id, reverse=True)
    return sorted(rows, key=lambda row: (time_of_id(row.newest_id) or 0, row.newest_id), reverse=True)
