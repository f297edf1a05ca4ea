"""Listing threads. No index orders them by time, so the newest are looked for where new rows usually land."""

from collections.abc import Iterable

from inspector.store.postgres.ranges import Range, ranges
from inspector.store.postgres.server import Server
from inspector.store.postgres.tables import Tables
from inspector.store.records import ThreadRow, thread_rows

TAIL_PAGES = 256
_NO_UUID = "00000000-0000-0000-0000-000000000000"
PAGE_COUNTS = (
    "SELECT pg_relation_size(name) / current_setting('block_size')::int"
    " FROM unnest(%(names)s::regclass[]) WITH ORDINALITY t(name, place) ORDER BY place"
)


def listing_query(tables: Tables, where: str) -> str:
    checkpoint_id = f'{tables.checkpoint_id}::text COLLATE "C"'
    return (
        f"SELECT thread_id::text, count(*), checkpoint_ns::text, min({checkpoint_id}), max({checkpoint_id})"
        f" FROM {tables.checkpoints} c WHERE {where} GROUP BY c.thread_id, c.checkpoint_ns"
    )


def threads_in(server: Server, tables: Tables, span: Range) -> dict[str, ThreadRow]:
    return thread_rows(server.rows(listing_query(tables, span.where), **span.parameters))


def threads_named(server: Server, tables: Tables, ids: Iterable[str]) -> dict[str, ThreadRow]:
    one = listing_query(tables, f"thread_id = {tables.as_id('k.id')}")
    query = f"SELECT t.* FROM unnest(%(ids)s::text[]) k(id), LATERAL ({one}) t"
    return thread_rows(server.rows(query, ids=list(ids)))


def all_threads(server: Server, tables: Tables) -> list[ThreadRow]:
    return [row for span in ranges(server, [tables.checkpoints]) for row in threads_in(server, tables, span).values()]


def from_page(page: int) -> str:
    """A condition that Postgres 14 and later answer by reading only those pages."""
    return f"ctid >= '({max(page, 0)},0)'::tid"


def newest_in_tail(server: Server, tables: Tables, most: int) -> list[tuple[str, str]]:
    """The newest threads in the table's last pages, each with its newest id there. Others may be newer still."""
    if not tables.are_plain:
        return []
    first = server.rows(PAGE_COUNTS, names=tables.plain_names[:1])[0][0] - max(TAIL_PAGES, 4 * most)
    return server.rows(
        f'SELECT thread_id::text, max({tables.checkpoint_id}::text COLLATE "C") FROM {tables.checkpoints} c'
        f" WHERE {from_page(first)} GROUP BY thread_id ORDER BY 2 DESC LIMIT %(most)s",
        most=most,
    )


def greatest_id(tables: Tables) -> str:
    return f'max({tables.checkpoint_id}::text COLLATE "C")' if tables.has_uuids else f"max({tables.checkpoint_id})"


def newest_threads(server: Server, tables: Tables, most: int, patience: float | None = None) -> dict[str, ThreadRow]:
    """Exactly those. The tail gives a time that enough threads reach, so the index is filtered and not sorted."""
    tail = newest_in_tail(server, tables, most)
    # In the column's own collation the index does the filtering itself. Ids of one shape sort alike in any collation.
    checkpoint_id, earliest = tables.checkpoint_id, _NO_UUID if tables.has_uuids else ""
    newest = server.rows(
        f"SELECT thread_id::text FROM {tables.checkpoints} c WHERE {checkpoint_id} >= %(since)s"
        f" GROUP BY thread_id ORDER BY {greatest_id(tables)} DESC LIMIT %(most)s",
        patience,
        since=tail[-1][1] if len(tail) == most else earliest,
        most=most,
    )
    return threads_named(server, tables, (thread_id for (thread_id,) in newest))


def ids_starting_with(server: Server, tables: Tables, prefix: str, most: int) -> list[str]:
    """A whole id is one lookup. Its start takes a pass, since under most collations a prefix is no range."""
    exactly = f"SELECT 1 FROM {tables.checkpoints} WHERE thread_id = {tables.as_id('%(id)s')} LIMIT 1"
    if server.rows(exactly, id=prefix) and prefix:
        return [prefix]
    found: list[str] = []
    for span in ranges(server, [tables.checkpoints]):
        rows = server.rows(
            f"SELECT DISTINCT thread_id::text FROM {tables.checkpoints}"
            f" WHERE {span.where} AND starts_with(thread_id::text, %(prefix)s) ORDER BY 1 LIMIT %(most)s",
            prefix=prefix,
            most=most - len(found),
            **span.parameters,
        )
        found += (thread_id for (thread_id,) in rows)
        if len(found) == most:
            break
    return sorted(found)
