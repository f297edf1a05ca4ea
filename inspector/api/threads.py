"""Listing threads: once, for a command, or again and again as the database grows."""

import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from threading import Thread
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.api.records import ThreadInfo
from inspector.api.selection import EVERY_THREAD, Selector, candidate_summaries, metadata_of
from inspector.api.source import Source
from inspector.history.database import newest_first
from inspector.history.snapshot import STATUSES, Status
from inspector.history.summary import Summary, previews_of, summarise, with_next
from inspector.store.protocol import Follower, ThreadRow
from inspector.support.cancel import cancellable
from inspector.support.errors import InspectorError
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.times import iso_time, time_of_id
from inspector.support.units import count

__all__ = [
    "STATUSES", "Status", "Summary", "ThreadFeed", "ThreadListing", "ThreadRow", "ThreadStream", "ThreadUpdate",
    "list_threads", "records_of", "summaries_of",
]  # fmt: skip

# A preview costs a second read of each thread, which is wasted on a list too long to look through.
_MOST_PREVIEWED = 500
_MOST_REASONS = 5
_BATCH = 300
# Steps that have scrolled past are seldom looked at again, and would slowly fill the caches.
_CHANGES_REMEMBERED = 100
_EARLY_LOOK_SECONDS = 0.06


class ThreadListing(NamedTuple):
    summaries: list[Summary]
    has_previews: bool
    warnings: list[str]


def records_of(source: Source, summaries: list[Summary]) -> Iterator[ThreadInfo]:
    """Each thread's metadata is read as it is reached."""
    metadata = metadata_of(source, [summary.row for summary in summaries])
    return map(_info, map(partial(with_next, source.database.store), summaries), metadata)


def _info(summary: Summary, metadata: dict[str, Any]) -> ThreadInfo:
    row, record = summary.row, summary.record
    return ThreadInfo(
        row.thread_id,
        summary.status,
        row.checkpoints or None,
        summary.updated_at,
        summary.status_inferred,
        record and record.graph,
        metadata,
        record and record.error,
        list(summary.next),
        iso_time(time_of_id(row.first_id)) or (record and record.created_at),
    )


class ThreadStream:
    """Newest first, and read as they are asked for."""

    def __init__(self, source: Source, selector: Selector, limit: int | None, progress: Progress = unwatched) -> None:
        if limit is not None and limit < 1:
            raise InspectorError(f"A limit of {limit} would list nothing. Give 1 or more.")
        self._source, self._selector, self._limit, self._progress = source, selector, limit, progress
        self._known_alert = source.alert
        self._reasons = Counter[str]()

    def summaries(self) -> Iterator[Summary]:
        candidates = candidate_summaries(self._source, self._selector, self._limit, self._progress)
        return islice(filter(self._takes, candidates), self._limit)

    def records(self) -> Iterator[ThreadInfo]:
        """A batch's metadata is read while its rows' pages are still at hand."""
        summaries = self.summaries()
        while batch := list(islice(summaries, _BATCH)):
            yield from records_of(self._source, batch)

    @property
    def warnings(self) -> list[str]:
        """Of what has been read."""
        alert = self._source.alert
        return [
            f"The last checkpoint of {count(threads, 'thread')} cannot be read: {reason}."
            for reason, threads in self._reasons.most_common(_MOST_REASONS)
        ] + ([alert.text] if alert and not self._known_alert else [])

    def _takes(self, summary: Summary) -> bool:
        if summary.problem:
            self._reasons[re.sub(r", [\d.]+ \w?B(?=:)| \(.*", "", summary.problem)] += 1
        return self._selector.takes_summary(summary)


def list_threads(
    source: Source,
    selector: Selector = EVERY_THREAD,
    limit: int | None = None,
    previews: bool | None = False,
    progress: Progress = unwatched,
) -> ThreadListing:
    """Newest first. If `previews` is None, a short list has them."""
    store, listing = source.database.store, ThreadStream(source, selector, limit, progress)
    shown = list(listing.summaries())
    has_previews = len(shown) <= _MOST_PREVIEWED if previews is None else previews
    if has_previews:
        texts = counting(previews_of(store, [summary.row for summary in shown]), len(shown), "inputs", progress)
        shown = [replace(summary, preview=text) for summary, text in zip(shown, texts, strict=True)]
    return ThreadListing(shown, has_previews, listing.warnings)


def summaries_of(source: Source, rows: Sequence[ThreadRow], needs_next: bool = False) -> list[Summary]:
    """The status and the preview of a few rows from a feed."""
    store = source.database.store
    return [with_next(store, each) if needs_next else each for each in summarise(store, rows)]


class ThreadUpdate(NamedTuple):
    # Newest first.
    rows: list[ThreadRow]
    # The threads with new rows. None on the first look, and when nothing read before can be trusted.
    touched: set[str] | None
    # False while the rows are only some of the threads, and so may lack the newest.
    is_complete: bool
    file_bytes: int


class ThreadFeed:
    """Noticing what another process has written."""

    def __init__(self, source: Source) -> None:
        self._database = source.database
        self._follower: Follower | None = None
        self._updates = 0
        self._early: ThreadUpdate | None = None

    @contextmanager
    def looking_early(self, watched: str | None) -> Iterator[None]:
        """While a front starts up, so that its first frame has the threads. What is slow or fails is left to `look`."""
        store, deadline = self._database.store, math.inf

        def look() -> None:
            with suppress(Exception), cancellable(lambda: time.monotonic() > deadline):
                self._early = self.look(watched) if store.is_local else None
            store.release()

        (thread := Thread(target=look)).start()
        try:
            yield
        finally:
            deadline = time.monotonic() + _EARLY_LOOK_SECONDS
            thread.join()

    def take_early_look(self) -> ThreadUpdate | None:
        early, self._early = self._early, None
        return early

    def look(self, watched: str | None) -> ThreadUpdate | None:
        """None if nothing has changed. After a look that failed, the next one starts afresh."""
        store = self._database.store
        follower, self._follower = self._follower or store.follow(), None
        update = None
        if changes := follower.look(watched):
            self._updates += 1
            if changes.touched is None or self._updates % _CHANGES_REMEMBERED == 0:
                self._database.forget()
            size = store.size() if store.capabilities.stored_rows else 0
            update = ThreadUpdate(newest_first(changes.rows), changes.touched, changes.is_complete, size)
        self._follower = follower
        return update
