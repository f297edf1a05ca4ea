"""An open database: where every use case starts."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from inspector.api.views import StepView, ThreadView
from inspector.history.database import Database
from inspector.history.lookup import LATEST
from inspector.history.thread import Thread
from inspector.store.capabilities import Capability
from inspector.store.opening import open_store
from inspector.store.protocol import Store, ThreadRow
from inspector.store.records import Alert
from inspector.store.server.headers import parse_headers, with_headers
from inspector.support.errors import InspectorError, listing
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.shell import as_variable

_MOST_OFFERED = 3


class DatabaseFile(NamedTuple):
    path: str
    bytes: int
    modified: float


class RecordingFacts(NamedTuple):
    # What was recorded. It is empty if that cannot be read.
    command: list[str]
    # True while it is being made, and if its maker was killed.
    is_open: bool
    # Says so if it is incomplete.
    warning: str | None


def open_source(
    given: object, schema: str | None = None, python: str | None = None, headers: Mapping[str, str] | None = None
) -> "Source":
    """`given` is whatever a command takes as DB, or a saver. `python` runs the code of a `saver:FILE:NAME`."""
    url = given if isinstance(given, str) and "://" in given else None
    given = with_headers(given, headers)
    if isinstance(given, str) and given.startswith("saver:") and not os.path.lexists(given):
        from inspector.replay.saver_process import open_saver_code

        given = open_saver_code(given.removeprefix("saver:"), python)
    return Source(open_store(given, schema), url)


def typed_headers(lines: Sequence[str]) -> dict[str, str]:
    return parse_headers(list(lines), "--header")


def databases_under(folder: str) -> Iterator[DatabaseFile]:
    """Nearest first, as they are found."""
    from inspector.store.discovery import find_databases

    return (DatabaseFile(found.path, found.size, found.modified) for found in find_databases(folder))


class Source:
    """It keeps what it has read. `database` is for the use cases, and no front touches it."""

    def __init__(self, store: Store, typed_url: str | None = None) -> None:
        self.database = Database(store)
        self._store, self._typed_url = store, typed_url

    @property
    def address(self) -> tuple[str, ...]:
        """For a command that is offered. A URL that lost its password is named by the variable that holds it."""
        address, typed = self._store.address, self._typed_url
        return (as_variable(address[0], typed), *address[1:]) if address and typed and typed != address[0] else address

    @property
    def name(self) -> str:
        """It never holds a password."""
        return self._store.name

    @property
    def short_name(self) -> str:
        return self._store.short_name

    @property
    def partial_view(self) -> str | None:
        """Why some rows may not show, if that is so."""
        return self._store.advice.partial_view

    @property
    def alert(self) -> Alert | None:
        """Says so if the source is truncated, stale or the like. It reads nothing."""
        return self._store.alert

    def recording(self) -> RecordingFacts | None:
        """None unless this is a recording."""
        if (recording := self._store.recording) is None:
            return None
        info = recording.info()
        try:
            command = msgspec.json.decode(info.command or "[]", type=list[str])
        except msgspec.DecodeError:
            command = []
        warning = None
        if info.problem:
            from inspector.analysis.secrets.detection import masked

            cause = masked(info.problem)[:300].rstrip(".")
            warning = f"This recording is incomplete: {cause}. The program may have done more than it shows."
        return RecordingFacts(command, info.ended_at is None, warning)

    def lacks(self, *wanted: Capability) -> list[str]:
        """A sentence for each of these that this kind of database cannot give."""
        return [sentence for name in wanted if (sentence := self._store.capabilities.lacks(name))]

    def thread_id(self, typed: str) -> str:
        """Of an id, or its unique start."""
        return self.database.find_thread_id(str(typed))

    def newest_thread_id(self) -> str:
        if rows := self.database.threads(1):
            return rows[0].thread_id
        cause = f" {self.alert.text}" if self.alert else ""
        raise InspectorError(self.why_empty("Run the graph first.") + cause)

    def why_empty(self, advice: str) -> str:
        """A stale or damaged source may have threads that do not show."""
        return f"No thread of {self.name} can be read." if self.alert else f"{self.name} has no threads yet. {advice}"

    def only_thread_id(self) -> str:
        ids = [row.thread_id for row in self.database.threads(_MOST_OFFERED)]
        if len(ids) > 1:
            raise InspectorError(f"Name a THREAD after the DB. The newest are {listing(ids)}; `lgi threads` lists all.")
        return self.newest_thread_id()

    def thread(self, typed: str) -> ThreadView:
        return self.thread_with_id(self.thread_id(typed))

    def thread_with_id(self, thread_id: str) -> ThreadView:
        return ThreadView(self.database, self.database.thread(thread_id))

    def step(self, thread: str, step: int | str = LATEST, ns: str = "") -> StepView:
        return self.thread(thread).step(step, ns)

    def each_thread(
        self, only: str | None = None, progress: Progress = unwatched, rows: list[ThreadRow] | None = None
    ) -> Iterable[Thread]:
        """One thread, or those in `rows`, or else all, newest first."""
        if only is not None:
            return [self.thread(only).history]
        rows = self.database.threads() if rows is None else rows
        return counting(self.database.each_thread(rows), len(rows), "threads", progress)

    def moment(self, thread_id: str | None = None) -> Callable[[], bool]:
        """A way to ask later whether the database has changed since now, or that thread has been written to."""
        mark = self._store.mark()

        def has_changed() -> bool:
            written = self._store.changes_since(mark, thread_id)
            return written is not None and (thread_id is None or thread_id in written)

        return has_changed

    def afresh(self) -> "Source":
        """The same database as it is now, with nothing remembered."""
        self._store.mark()  # notices a new schema
        return Source(self._store)

    def release(self) -> None:
        """Let go of whatever a writer would notice, until the next read."""
        self._store.release()

    def close(self) -> None:
        self._store.close()
