"""Passing over a table a few threads at a time, so that no statement is long."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from inspector.store.postgres.server import Server
from inspector.store.records import ThreadRow

_FIRST_RANGE_ROWS = 500
_MOST_RANGE_ROWS = 40_000
_RANGE_SECONDS = 0.5
_PART_ROWS = 10_000
_FIRST_THREADS = 20
_MOST_THREADS = 2000


class Range(Struct, frozen=True):
    """Consecutive threads, in the server's order: those past `after`, up to and with `last`. Or else `ids`."""

    after: str | None = None
    last: str | None = None
    only: str | None = None
    ids: list[str] | None = None

    @property
    def where(self) -> str:
        bounds = {"> %(after)s": self.after, "<= %(last)s": self.last, "= %(only)s": self.only}
        if self.ids is not None:
            return "thread_id = ANY(%(ids)s)"
        return " AND ".join(f"thread_id {test}" for test, value in bounds.items() if value is not None) or "true"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"after": self.after, "last": self.last, "only": self.only, "ids": self.ids}


def next_range(server: Server, tables: list[str], after: str | None, rows: int) -> Range:
    """The threads that hold about so many rows of the fullest table. The last range has no end."""
    where = Range(after).where
    ends = (f"(SELECT thread_id FROM {table} WHERE {where} ORDER BY 1 OFFSET %(rows)s LIMIT 1)" for table in tables)
    return Range(after, server.rows(f"SELECT least({', '.join(ends)})::text", after=after, rows=rows)[0][0])


def ranges(server: Server, tables: list[str], only: str | None = None) -> Iterator[Range]:
    """Every thread, in ranges sized so that the caller spends about half a second on each."""
    if only is not None:
        yield Range(only=only)
        return
    rows, current = _FIRST_RANGE_ROWS, Range()
    while True:
        current = next_range(server, tables, current.last, rows)
        started = time.monotonic()
        yield current
        if current.last is None:
            return
        rows = int(min(rows * min(_RANGE_SECONDS / (time.monotonic() - started + 1e-6), 4), _MOST_RANGE_ROWS)) + 1


def among(thread_ids: Sequence[str]) -> Iterator[Range]:
    """These threads, in parts that are sized the same way."""
    done, most = 0, _FIRST_THREADS
    while done < len(thread_ids):
        started = time.monotonic()
        yield Range(ids=list(thread_ids[done : done + most]))
        done += most
        most = int(min(most * min(_RANGE_SECONDS / (time.monotonic() - started + 1e-6), 4), _MOST_THREADS)) + 1


def even_ranges(server: Server, tables: list[str]) -> Iterator[Range]:
    """Every thread, for callers that work on several ranges at once."""
    current = next_range(server, tables, None, _PART_ROWS)
    yield current
    while current.last is not None:
        yield (current := next_range(server, tables, current.last, _PART_ROWS))


def even_parts(rows: Sequence[ThreadRow]) -> Iterator[Range]:
    """The same for these threads."""
    ids, checkpoints = [], 0
    for row in rows:
        ids.append(row.thread_id)
        checkpoints += row.checkpoints
        if 2 * checkpoints >= _PART_ROWS or row is rows[-1]:  # a checkpoint has about two writes
            yield Range(ids=ids)
            ids, checkpoints = [], 0
