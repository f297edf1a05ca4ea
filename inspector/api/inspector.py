"""The entry point for notebooks and tests."""

import os
from collections.abc import Iterator
from typing import Any, Self

from inspector.analysis.comparison import Comparison
from inspector.analysis.paths import parse_path, value_at
from inspector.api.records import Diff, Snapshot, ThreadInfo, diff_record, snapshot_record, thread_record
from inspector.codec.plain import to_plain
from inspector.history.database import Database
from inspector.history.lookup import LATEST, find_checkpoint, find_namespace, locate
from inspector.history.snapshot import STATUSES, Status
from inspector.history.summary import summarise
from inspector.store.opening import Saver, open_store
from inspector.support.errors import InspectorError, listing


class Inspector:
    """A read-only view of a checkpoint database, given its path or a `SqliteSaver`.

    `thread` is an id or its unique start. `step` is a step number on the head's branch, a checkpoint id or its
    unique start or end, or "latest". `ns` picks a subgraph. Every call sees the database as it is then, and bad
    input raises `InspectorError`.
    """

    def __init__(self, source: str | os.PathLike[str] | Saver) -> None:
        self._store = open_store(source)

    def threads(self, status: Status | None = None) -> list[ThreadInfo]:
        """Newest first."""
        if status is not None and status not in STATUSES:
            raise InspectorError(f"'{status}' is not a status. Use one of {listing(STATUSES)}.")
        summaries = summarise(self._store, self._database().threads(), previews=False)
        return [thread_record(summary) for summary in summaries if status in (None, summary.status)]

    def history(self, thread: str, *, ns: str = "", values: bool = False) -> Iterator[Snapshot]:
        """Newest first, as `get_state_history` gives them. Each is read as it is reached."""
        found = self._database().find_thread(thread)
        keys = found.newest_first(find_namespace(found, ns))
        return (snapshot_record(found, key, to_plain if values else None) for key in keys)

    def show(self, thread: str, step: int | str = LATEST, *, ns: str = "") -> Snapshot:
        """One snapshot, with its values."""
        return snapshot_record(*locate(self._database(), thread, ns, step), to_plain)

    def value(self, thread: str, path: str, step: int | str = LATEST, *, ns: str = "") -> Any:
        """One part of the state, such as `messages[-1].content`, without decoding the rest."""
        found, key = locate(self._database(), thread, ns, step)
        return to_plain(value_at(found.readable_state(key).values, parse_path(path))[0])

    def diff(self, thread: str, step: int | str = LATEST, *, against: int | str | None = None, ns: str = "") -> Diff:
        """What changed from `against`, or else from the parent, to `step`."""
        found, key = locate(self._database(), thread, ns, step)
        base = None if against is None else (found, find_checkpoint(found, key.ns, against))
        return diff_record(Comparison(found, key, base))

    def close(self) -> None:
        """A saver's connection stays open."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def _database(self) -> Database:
        self._store.mark()  # notices a new schema
        return Database(self._store)
