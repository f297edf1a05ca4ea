"""The threads that have been fetched, and those that could not be."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.codec.channels import UNNAMED
from inspector.store.records import ROOT
from inspector.store.server.client import Client, Failure
from inspector.store.server.history import History
from inspector.store.server.listing import Entry, Listing, thread_path
from inspector.store.server.resumes import answers_of
from inspector.store.server.rows import Row, rows_of
from inspector.store.server.states import State, Task, waiting_tasks
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.times import parse_time

_KEPT_BYTES = 200_000_000
_ROW_BYTES = 2500
# So that each pass of one command does not ask again.
_FAILURE_SECONDS = 30
# So many threads in a row that time out say more of the server than of themselves.
_MOST_STALLS = 3


class _Due(Struct):
    next: list[str] | None = None


class Fetched(NamedTuple):
    rows: dict[tuple[str, str], Row]
    history: History
    # Its record from just before the fetch.
    entry: Entry
    generation: int


class Threads:
    """A thread stays as it was fetched, so that passes over it agree, until `doubt` or `update`."""

    def __init__(self, client: Client, listing: Listing) -> None:
        self._client, self._listing = client, listing
        self._fetched: Cache[str, Fetched] = Cache(_KEPT_BYTES, at_least=2)
        self._generation = self._stalls = 0
        self._failed_at: dict[str, float] = {}
        self._locks = [threading.Lock() for _ in range(64)]
        # Why a thread is left out, in sentences, and what is left out of one, as the end of a sentence.
        self.failures: dict[str, str] = {}
        self.gaps: dict[str, str] = {}

    def doubt(self, thread_id: str | None = None) -> None:
        """The next read asks the server whether that thread, or any, has changed."""
        if thread_id is None:
            self._generation += 1
            self._failed_at.clear()
            return
        self._failed_at.pop(thread_id, None)
        if known := self._fetched.get(thread_id):
            self._keep(known._replace(generation=-1))

    def update(self, thread_id: str) -> bool:
        """Whether a thread that has been fetched has changed since."""
        if (known := self._fetched.get(thread_id)) is None:
            return False
        self.doubt(thread_id)
        return [row.link for row in self.rows(thread_id).values()] != [row.link for row in known.rows.values()]

    def rows(self, thread_id: str) -> dict[tuple[str, str], Row]:
        if (known := self._fetched.get(thread_id)) and known.generation == self._generation:
            return known.rows
        with self._turn(thread_id):  # so that two panes which want one thread fetch it once
            if (known := self._fetched.get(thread_id)) and known.generation == self._generation:
                return known.rows
            if thread_id in self._failed_at and time.monotonic() < self._failed_at[thread_id] + _FAILURE_SECONDS:
                return {}
            try:
                fetched = self._fetch(thread_id, known)
            except Failure as failure:
                self._note(thread_id, failure)
                return {}
            self._stalls = 0
            self.failures.pop(thread_id, None)
            return self._keep(fetched).rows if fetched else {}

    def next_nodes(self, thread_id: str) -> tuple[str, ...]:
        """From its last state alone."""
        try:
            states = self._client.post(f"{thread_path(thread_id)}/history", list[_Due], {"limit": 1})
        except Failure as failure:
            self.gaps[thread_id] = f"the next nodes are left out, since {failure.reason}"
            return ()
        return tuple(node for state in states[:1] for node in state.next or ())

    def _fetch(self, thread_id: str, known: Fetched | None) -> Fetched | None:
        generation = self._generation
        # An older record is safe for a first fetch: at worst, the thread is fetched again.
        entry = (None if known else self._listing.entries.get(thread_id)) or self._listing.entry(thread_id)
        if entry is None:
            return None
        if known and known.entry.stamp == entry.stamp and not entry.is_busy and thread_id not in self.gaps:
            return known._replace(generation=generation)
        history = known.history if known else History(self._client, thread_id)
        history.fetch()
        gaps = list(history.gaps.values())
        try:
            answers = answers_of(self._client, thread_id, history)
        except Failure as failure:
            answers, gaps = {}, [*gaps, f"the answers to its interrupts are left out, since {failure.reason}"]
        self.gaps.pop(thread_id, None)
        self.gaps.update({thread_id: gaps[0]} if gaps else {})
        rows = rows_of(_with_waiting_tasks(history, entry), answers, has_failed=entry.status == "error")
        return Fetched(rows, history, entry, generation)

    def _keep(self, fetched: Fetched) -> Fetched:
        weight = fetched.history.packer.weight + _ROW_BYTES * (len(fetched.rows) + 1)
        return self._fetched.put(fetched.entry.thread_id, fetched, weight)

    def _note(self, thread_id: str, failure: Failure) -> None:
        self._stalls = self._stalls + 1 if failure.may_be_size else 0
        if self._stalls >= _MOST_STALLS:
            raise InspectorError(str(failure))
        why, entry = str(failure), self._listing.entries.get(thread_id)
        if failure.status == 404 and entry and entry.graph:
            why = (
                f"{failure.reason}. It needs the graph '{entry.graph[:100]}' to give a history. Deploy that again, or "
                "open the server's database or folder."
            )
        elif failure.status == 500:
            why += " A thread with a TranscriptChannel does this. Its database or folder can still be opened."
        self.failures[thread_id], self._failed_at[thread_id] = why, time.monotonic()

    @contextmanager
    def _turn(self, thread_id: str) -> Iterator[None]:
        lock = self._locks[hash(thread_id) % len(self._locks)]
        while not lock.acquire(timeout=0.05):
            stop_if_cancelled()
        try:
            yield
        finally:
            lock.release()


def _with_waiting_tasks(history: History, entry: Entry) -> dict[str, dict[str, State]]:
    """A history leaves out a node that a join starts, even while the thread is paused at it."""
    root = history.states.get(ROOT)
    if not root or entry.status != "interrupted" or (head := root[max(root)]).tasks:
        return history.states
    if (parse_time(head.created_at) or 0) > entry.time:  # the record is of an earlier run
        return history.states
    waiting = replace(head, tasks=waiting_tasks(entry.interrupts, history.packer, UNNAMED) or [Task("", UNNAMED)])
    return history.states | {ROOT: root | {head.checkpoint_id: waiting}}
