"""Having the server leave out the threads that cannot be among those chosen."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import msgspec

from inspector.codec.channels import ERROR, INTERRUPT
from inspector.store.postgres.ranges import ranges
from inspector.store.postgres.server import Server, Unspellable
from inspector.store.postgres.tables import Tables
from inspector.store.postgres.thread_table import ThreadTable
from inspector.store.postgres.threads import PAGE_COUNTS, from_page, greatest_id, threads_named
from inspector.store.records import ThreadRow
from inspector.store.thread_filter import ThreadFilter, stored_values

# So few threads are tested one by one sooner than a table is passed over.
_FEW = 2000
_FIRST_PAGE, _LARGEST_PAGE = 500, 8000
_PAGES_A_STATEMENT = 50_000
# Each dot may be part of a name, or go into an object.
_MOST_DOTS = 4
# A thread with that status has such a write.
_WRITTEN = {"failed": ERROR, "interrupted": INTERRUPT}


def candidates(
    server: Server, tables: Tables, records: ThreadTable | None, wanted: ThreadFilter
) -> Iterator[list[ThreadRow]]:
    ids = _newest_first(server, tables, wanted) if wanted.has_times else None
    passing = _passing(server, tables, records, wanted) if ids is None or len(ids) > _FEW else None
    if ids is None and passing is not None and len(passing) <= _LARGEST_PAGE:
        yield list(threads_named(server, tables, passing).values())
        return
    ids = _newest_first(server, tables, wanted) if ids is None else ids
    ids = ids if passing is None else [each for each in ids if each in passing]
    done, most = 0, _FIRST_PAGE
    while done < len(ids):
        yield list(threads_named(server, tables, ids[done : done + most]).values())
        done, most = done + most, min(2 * most, _LARGEST_PAGE)


def _newest_first(server: Server, tables: Tables, wanted: ThreadFilter) -> list[str]:
    """From the primary key alone."""
    since, before = wanted.id_bounds
    where = "" if wanted.since is None else f"WHERE {tables.checkpoint_id} >= %(since)s"
    having = "" if wanted.before is None else f"HAVING {greatest_id(tables)} < %(before)s"
    query = (
        f"SELECT thread_id::text FROM {tables.checkpoints} c {where} GROUP BY c.thread_id {having}"
        f' ORDER BY {greatest_id(tables)} COLLATE "C" DESC'
    )
    return [thread_id for (thread_id,) in server.rows(query, since=since, before=before)]


def _passing(server: Server, tables: Tables, records: ThreadTable | None, wanted: ThreadFilter) -> set[str] | None:
    """Those with a row that passes the first test that the server can make. None if it can make none."""
    for key, values in wanted.meta.items():
        if key.count(".") <= _MOST_DOTS and "".join((key, *values)).isprintable():
            forms = (form for typed in values for value in stored_values(typed) for form in _holding(key, value))
            documents = [msgspec.json.encode(form).decode() for form in forms]
            test = "@> ANY(%(documents)s::text[]::jsonb[])"
            try:
                found = _threads_with(server, tables, tables.checkpoints, f"metadata {test}", documents=documents)
                return found | records.ids(f"metadata {test}", documents=documents) if records else found
            except Unspellable:
                continue
    if wanted.statuses and _WRITTEN.keys() >= set(wanted.statuses):
        channels = [_WRITTEN[status] for status in wanted.statuses]
        found = _threads_with(server, tables, tables.writes, "channel = ANY(%(channels)s::text[])", channels=channels)
        return found | records.ids("status = 'error'") if records else found
    return None


def _holding(key: str, value: Any) -> Iterator[dict[str, Any]]:
    yield {key: value}
    for place in (place for place, letter in enumerate(key) if letter == "."):
        yield from ({key[:place]: inner} for inner in _holding(key[place + 1 :], value))


def _threads_with(server: Server, tables: Tables, table: str, test: str, **parameters: Any) -> set[str]:
    """A pass in stored order, which is several times as quick as one along the index."""
    spans: Iterator[tuple[str, dict[str, Any]]] = ((span.where, span.parameters) for span in ranges(server, [table]))
    if tables.are_plain:
        pages = server.rows(PAGE_COUNTS, names=[table.replace("%%", "%")])[0][0]
        bounds = ["true", *map(from_page, range(_PAGES_A_STATEMENT, pages, _PAGES_A_STATEMENT)), "false"]
        spans = ((f"{start} AND NOT {end}", {}) for start, end in pairwise(bounds))
    query = f"SELECT DISTINCT thread_id::text FROM {table} WHERE {test} AND "
    return {row[0] for where, more in spans for row in server.rows(query + where, **parameters, **more)}
