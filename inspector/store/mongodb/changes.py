"""Noticing what others have written, with reads alone: a document's `_id` rises with its arrival."""

import time
from typing import Any, NamedTuple

from inspector.store.mongodb.documents import size_of
from inspector.store.mongodb.queries import Collections
from inspector.store.records import StoreChanges, ThreadRow

_FIRST_PAGE = 200
_LISTING_SECONDS = 0.4
# After a deletion, listing every thread again takes at most this share of the time.
_LISTING_SHARE = 0.04


class Mark(NamedTuple):
    """The last arrival in each collection."""

    checkpoint: Any
    write: Any


def mark_of(stored: Collections) -> Mark:
    return Mark(stored.last_arrival(stored.checkpoints), stored.last_arrival(stored.writes))


def written_since(stored: Collections, mark: Mark) -> set[str]:
    found = set()
    for collection, last in zip((stored.checkpoints, stored.writes), mark, strict=True):
        where = {} if last is None else {"_id": {"$gt": last}}
        found |= {thread_id for (thread_id,) in stored.grouped(collection, where, ["thread_id"])}
    return found


class MongoFollower:
    """A write that replaces another keeps its `_id`, so it is noticed only in the watched thread."""

    def __init__(self, stored: Collections) -> None:
        self._stored = stored
        self._rows: dict[str, ThreadRow] = {}
        self._mark: Mark | None = None
        self._watched: object = None
        self._is_complete = False
        # Of the listing that is under way: what is left of it, and what it has met.
        self._ranges: Any = None
        self._met: set[str] = set()
        self._spent = self._next_listing = 0.0

    def look(self, watched: str | None) -> StoreChanges | None:
        stored, last, was_complete = self._stored, self._mark, self._is_complete
        self._mark = mark_of(stored)
        if last is None:
            newest = stored.newest_threads(_FIRST_PAGE)
            self._rows = {**(newest or {}), **stored.threads_named([watched] if watched else [])}
            self._is_complete = newest is not None and len(newest) <= _FIRST_PAGE
            self._watched = self._stamp(watched)
            return StoreChanges(list(self._rows.values()), None, self._is_complete)
        changed = written_since(stored, last) if last != self._mark else set()
        stamp, self._watched = self._watched, self._stamp(watched)
        if watched is not None and stamp != self._watched:
            changed.add(watched)
        if changed:
            found = stored.threads_named(changed)
            self._rows = {key: row for key, row in self._rows.items() if key not in changed} | found
            self._met |= changed
        changed |= self._list_on()
        return (
            StoreChanges(list(self._rows.values()), changed, self._is_complete) if changed or not was_complete else None
        )

    def _stamp(self, thread_id: str | None) -> object:
        """Only errors, questions and answers are replaced."""
        if thread_id is None:
            return None
        stored, where = self._stored, {"thread_id": thread_id, "idx": {"$lt": 0}}
        return stored.grouped(stored.writes, where, ["thread_id"], size={"$sum": size_of("$value")}) or None

    def _list_on(self) -> set[str]:
        stored, started, changed = self._stored, time.monotonic(), set[str]()
        if self._ranges is None:
            if self._is_complete and (started < self._next_listing or not self._has_lost_rows()):
                return changed
            self._ranges, self._met, self._spent = stored.ranges(stored.checkpoints), set(), 0.0
        for where in self._ranges:
            found = stored.threads(where)
            changed |= {key for key, row in found.items() if self._rows.get(key) != row}
            self._rows |= found
            self._met |= found.keys()
            if time.monotonic() - started > _LISTING_SECONDS:
                self._spent += time.monotonic() - started
                return changed
        gone = self._rows.keys() - self._met
        self._rows = {key: row for key, row in self._rows.items() if key not in gone}
        self._ranges, self._is_complete = None, True
        self._next_listing = started + (self._spent + time.monotonic() - started) / _LISTING_SHARE
        return changed | gone

    def _has_lost_rows(self) -> bool:
        documents, _ = self._stored.statistics(self._stored.checkpoints)
        return documents != sum(row.checkpoints for row in self._rows.values())
