"""Keeping up with a server: its last updated threads, and the steps of the one that is watched."""

import time
from collections.abc import Iterator

from inspector.store.records import StoreChanges
from inspector.store.server.listing import Entry, Listing
from inspector.store.server.threads import Threads

NEWEST = 50
# Between two rounds of requests, however often it is asked.
ROUND_SECONDS = 1.0
_COUNTED_EVERY_ROUNDS = 15
_LISTING_SECONDS = 0.5


class ServerFollower:
    def __init__(self, listing: Listing, threads: Threads) -> None:
        self._listing, self._threads = listing, threads
        self._entries: dict[str, Entry] = {}
        self._rounds = 0
        self._next_round = 0.0
        self._total: int | None = None
        # While every thread is being listed: the pages to come, and the ids so far.
        self._pages: Iterator[list[Entry]] | None = None
        self._listed: set[str] = set()

    def look(self, watched: str | None) -> StoreChanges | None:
        is_first, was_listing, touched = self._rounds == 0, self._pages is not None, set[str]()
        if was_listing:
            self._list_on()
        if time.monotonic() >= self._next_round:
            touched = self._round(watched)
            self._rounds, self._next_round = self._rounds + 1, time.monotonic() + ROUND_SECONDS
        if not (is_first or was_listing or touched):
            return None
        rows = [entry.row() for entry in self._entries.values()]
        return StoreChanges(rows, None if is_first else touched, is_complete=self._pages is None)

    def _round(self, watched: str | None) -> set[str]:
        newest, is_all = self._listing.newest(NEWEST)
        now = {entry.thread_id: entry for entry in newest}
        has_more_news = all(self._is_new(entry) for entry in newest)
        gone = self._entries.keys() - now.keys() if is_all else set()
        if watched and watched not in now and not is_all:
            entry = self._listing.entry(watched)
            now, gone = (now | {watched: entry}, gone) if entry else (now, {watched} & self._entries.keys())
        touched = {thread_id for thread_id, entry in now.items() if self._is_new(entry)} | gone
        self._entries.update(now)
        for thread_id in gone:
            del self._entries[thread_id]
        for thread_id in touched:
            self._threads.doubt(thread_id)
        for entry in now.values():
            if entry.is_busy and entry.thread_id != watched:
                self._threads.doubt(entry.thread_id)
        if watched in now and watched not in touched and now[watched].is_busy and self._threads.update(watched):
            touched.add(watched)
        if self._pages is not None:
            self._listed.update(now)
        elif not is_all and (has_more_news or self._may_have_lost_threads()):
            self._pages, self._listed = self._listing.every_page(), set(now)
        return touched

    def _is_new(self, entry: Entry) -> bool:
        known = self._entries.get(entry.thread_id)
        return known is None or known.stamp != entry.stamp

    def _may_have_lost_threads(self) -> bool:
        if self._rounds % _COUNTED_EVERY_ROUNDS != 1:
            return False
        before, self._total = self._total, self._listing.total()
        return (self._total or 0) < (before or 0)

    def _list_on(self) -> None:
        until = time.monotonic() + _LISTING_SECONDS
        for page in self._pages or ():
            for entry in page:
                if self._is_new(entry):
                    self._threads.doubt(entry.thread_id)
                self._entries[entry.thread_id] = entry
                self._listed.add(entry.thread_id)
            if time.monotonic() > until:
                return
        self._entries = {id_: entry for id_, entry in self._entries.items() if id_ in self._listed}
        self._pages = None
