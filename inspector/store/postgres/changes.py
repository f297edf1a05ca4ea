"""Noticing what others have written, with SELECT alone: every row records the transaction that wrote it."""

import time

from inspector.store.postgres.ranges import Range, next_range, ranges
from inspector.store.postgres.server import Server, TooSlow
from inspector.store.postgres.tables import Tables
from inspector.store.postgres.threads import (
    PAGE_COUNTS,
    TAIL_PAGES,
    from_page,
    newest_in_tail,
    newest_threads,
    threads_in,
    threads_named,
)
from inspector.store.records import StoreChanges, ThreadRow

_SNAPSHOT = "SELECT txid_current_snapshot()::text"
# `xmin` has 32 bits and wraps, so it is placed by its age beside the snapshot's own, which has 64.
_OLDEST = "txid_snapshot_xmin(%(since)s::txid_snapshot)"
_OLDEST_AGE = f"(SELECT age(mod({_OLDEST}, 4294967296)::text::xid))"
_IS_NEW = (
    f"CASE WHEN age(xmin) BETWEEN 0 AND {_OLDEST_AGE}"
    f" THEN NOT txid_visible_in_snapshot({_OLDEST} + {_OLDEST_AGE} - age(xmin), %(since)s::txid_snapshot) END"
)
_FIRST_PAGE = 200
_FIRST_PAGE_SECONDS = 0.3
_STALLED_SECONDS = 3
_SWEPT_ROWS = 20_000
_LISTING_SECONDS = 0.4
# Once every thread is listed, checking them again takes at most this share of the time.
_SWEEP_SHARE = 0.04


def snapshot(server: Server) -> str:
    """Differs once any transaction on the server has written."""
    return str(server.rows(_SNAPSHOT)[0][0])


def written_since(server: Server, tables: Tables, since: str, only: str | None) -> set[str]:
    if snapshot(server) == since:
        return set()
    spans = ranges(server, [tables.checkpoints, tables.writes], only)
    return {thread_id for span in spans for thread_id in _written_in(server, tables, since, span)}


def _written_in(server: Server, tables: Tables, since: str, span: Range) -> list[str]:
    query = " UNION ".join(_new_rows(table, span.where) for table in (tables.checkpoints, tables.writes))
    return [thread_id for (thread_id,) in server.rows(query, since=since, **span.parameters)]


def _new_rows(table: str, where: str) -> str:
    return f"SELECT DISTINCT thread_id::text FROM {table} WHERE {where} AND {_IS_NEW}"


class PostgresFollower:
    """Each look checks the watched thread and the tables' last pages, which is where most new rows land.

    A row that fills a gap left by deleted ones, and a deletion, are found by a slow sweep over all the threads.
    """

    def __init__(self, server: Server, tables: Tables) -> None:
        self._server = server
        self._tables = tables
        self._followed = [tables.checkpoints, tables.writes]
        self._rows: dict[str, ThreadRow] = {}
        self._snapshot = ""
        self._pages: list[int] = []
        self._is_complete = False
        # Of the sweep under way: the snapshot it began at, the last thread it reached, and those it has met.
        self._sweep_began: str | None = None
        self._swept_to: str | None = None
        self._met: set[str] = set()
        # The snapshot at which the last whole sweep began.
        self._swept = ""
        self._next_sweep = 0.0

    def look(self, watched: str | None) -> StoreChanges | None:
        if not self._snapshot:
            return self._first_look(watched)
        was_complete = self._is_complete
        written = self._lately_written(watched)
        changed = written or set()
        # The watched thread may have been deleted, or not be listed yet.
        doubted = {watched} if watched is not None and (written is not None or not was_complete) else set()
        changed |= self._refresh(changed | doubted)
        changed |= self._sweep()
        if not changed and was_complete:
            return None
        return StoreChanges(list(self._rows.values()), changed, self._is_complete)

    def _first_look(self, watched: str | None) -> StoreChanges:
        server, tables = self._server, self._tables
        moment, pages = self._position()
        try:
            self._rows = newest_threads(server, tables, _FIRST_PAGE, _FIRST_PAGE_SECONDS)
            self._is_complete = len(self._rows) < _FIRST_PAGE
        except TooSlow:
            self._refresh({thread_id for thread_id, _ in newest_in_tail(server, tables, _FIRST_PAGE)})
        self._refresh(set() if watched is None else {watched} - self._rows.keys())
        self._snapshot, self._pages = moment, pages
        self._swept = moment if self._is_complete else ""
        return StoreChanges(list(self._rows.values()), None, self._is_complete)

    def _position(self) -> tuple[str, list[int]]:
        checkpoints, _, writes = self._tables.plain_names
        moment, pages = self._server.read(
            _SNAPSHOT, PAGE_COUNTS, patience=_STALLED_SECONDS, names=[checkpoints, writes]
        )
        return moment[0][0], [count for (count,) in pages]

    def _lately_written(self, watched: str | None) -> set[str] | None:
        """None if nothing at all has been written."""
        moment, pages = self._position()
        if moment == self._snapshot:
            return None
        is_watched = f"thread_id = {self._tables.as_id('%(watched)s::text')}"
        queries = [_new_rows(table, is_watched) for table in self._followed]
        if self._tables.are_plain:
            # After a long pause the table may have grown by any amount, and the sweep finds the rest.
            starts = (max(min(old, new), new - 20 * TAIL_PAGES) for old, new in zip(self._pages, pages, strict=True))
            queries += map(_new_rows, self._followed, (from_page(start - TAIL_PAGES) for start in starts))
        rows = self._server.rows(" UNION ".join(queries), since=self._snapshot, watched=watched)
        self._snapshot, self._pages = moment, pages
        return {thread_id for (thread_id,) in rows}

    def _refresh(self, ids: set[str]) -> set[str]:
        """Returns those whose rows differ from what was known."""
        found = threads_named(self._server, self._tables, ids) if ids else {}
        changed = {thread_id for thread_id in ids if found.get(thread_id) != self._rows.get(thread_id)}
        for thread_id in ids - found.keys():
            self._rows.pop(thread_id, None)
        self._rows.update(found)
        self._met.update(found if self._sweep_began else ())
        return changed

    def _sweep(self) -> set[str]:
        started = time.monotonic()
        if self._is_complete and (started < self._next_sweep or self._swept == self._snapshot):
            return set()
        changed: set[str] = set()
        while True:
            changed |= self._sweep_on()
            spent = time.monotonic() - started
            if self._is_complete or spent > _LISTING_SECONDS:
                self._next_sweep = started + spent / _SWEEP_SHARE
                return changed

    def _sweep_on(self) -> set[str]:
        server, tables = self._server, self._tables
        self._sweep_began = self._sweep_began or self._snapshot
        span = next_range(server, [tables.checkpoints], self._swept_to, _SWEPT_ROWS)
        found = threads_in(server, tables, span)
        changed = {thread_id for thread_id, row in found.items() if self._rows.get(thread_id) != row}
        if self._swept:
            changed.update(_written_in(server, tables, self._swept, span))
        self._rows.update((thread_id, found[thread_id]) for thread_id in changed & found.keys())
        self._met.update(self._rows[thread_id].thread_id for thread_id in found)
        self._swept_to = span.last
        if span.last is None:
            gone = self._rows.keys() - self._met
            for thread_id in gone:
                del self._rows[thread_id]
            changed |= gone
            self._swept, self._sweep_began, self._met, self._is_complete = self._sweep_began, None, set(), True
        return changed
