"""Finding the saver's tables, and the SQL that reads the same for the full saver and the shallow one."""

import time
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from inspector.store.postgres.server import Server
from inspector.support.errors import InspectorError, did_you_mean, listing

_COLUMNS = {
    "checkpoints": {"thread_id": "S", "checkpoint_ns": "S", "checkpoint": "jsonb", "metadata": "jsonb"},
    "checkpoint_blobs": {"thread_id": "S", "checkpoint_ns": "S", "channel": "S", "type": "S", "blob": "bytea"},
    "checkpoint_writes": {
        "thread_id": "S",
        "checkpoint_ns": "S",
        "checkpoint_id": "S",
        "task_id": "S",
        "blob": "bytea",
    },
}
# Tables only, partitioned or not: reading a view or a foreign table would run what the database defines.
_CATALOG = """
SELECT n.nspname::text, c.relname::text, c.relkind = 'r',
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'),
    (SELECT jsonb_object_agg(a.attname, CASE t.typcategory WHEN 'S' THEN 'S' ELSE t.typname END)
     FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = ANY(%(names)s::name[]) AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
"""
_FIRST_RANGE_ROWS = 500
_MOST_RANGE_ROWS = 40_000
_RANGE_SECONDS = 0.5


class Tables(Struct, frozen=True):
    """Names and expressions for a query with parameters, in which `c`, `b` and `w` are rows of the three tables."""

    schema: str
    checkpoints: str
    blobs: str
    writes: str
    # The shallow saver keeps one checkpoint for each namespace and one blob for each channel.
    is_shallow: bool
    # False if a table is partitioned, and so has no pages of its own.
    are_plain: bool
    task_path: str

    @property
    def all(self) -> list[str]:
        return [self.checkpoints, self.blobs, self.writes]

    @property
    def plain_names(self) -> list[str]:
        """To pass as values."""
        return [name.replace("%%", "%") for name in self.all]

    @property
    def checkpoint_id(self) -> str:
        return "coalesce(c.checkpoint ->> 'id', '?')" if self.is_shallow else "c.checkpoint_id"

    @property
    def parent_id(self) -> str:
        return "NULL::text" if self.is_shallow else "nullif(c.parent_checkpoint_id, '')"

    @property
    def version(self) -> str:
        return "''" if self.is_shallow else "b.version"

    def blob_of(self, holder: str, channel: str, version: str) -> str:
        """A subquery by primary key. A join would be planned for a usual thread, and be quadratic in a long one."""
        same_version = "" if self.is_shallow else f"AND b.version = {version}"
        return (
            f"(SELECT b.*, b.xmin::text AS born FROM {self.blobs} b WHERE b.thread_id = {holder}.thread_id AND"
            f" b.checkpoint_ns = {holder}.checkpoint_ns AND b.channel = {channel} {same_version}"
            " AND b.type <> 'empty' LIMIT 1)"
        )

    def blobs_of(self) -> str:
        """The blobs `b` that the checkpoint `c` refers to."""
        versions = f"jsonb_each_text({members('c.body', 'channel_versions')}) v"
        return f"{versions} CROSS JOIN LATERAL {self.blob_of('c', 'v.key', 'v.value')} b"


def whole(column: str) -> str:
    """A JSONB value decompressed, so that `pg_column_size` gives its full size and later uses are cheap."""
    return f"({column} #> '{{}}')"


def members(jsonb: str, name: str) -> str:
    """An object's field as an object, whatever a damaged row holds there."""
    return f"(CASE jsonb_typeof({jsonb} -> '{name}') WHEN 'object' THEN {jsonb} -> '{name}' ELSE '{{}}' END)"


# Raw bytes and None count with the msgpack header that they are given when they are read.
BLOB_SIZE = (
    "(coalesce(octet_length(b.blob), 0) + CASE WHEN b.type = 'null' THEN 1"
    " WHEN b.type NOT IN ('bytes', 'bytearray') THEN 0 WHEN octet_length(b.blob) < 256 THEN 2"
    " WHEN octet_length(b.blob) < 65536 THEN 3 ELSE 5 END)"
)


def find_tables(server: Server, schema: str | None) -> Tables:
    path = server.search_path()
    found: dict[str, dict[str, tuple[Any, ...]]] = {}
    for place, name, *facts in server.rows(_CATALOG, names=list(_COLUMNS)):
        found.setdefault(place, {})[name] = tuple(facts)
    usable = sorted(place for place, tables in found.items() if _are_the_savers(tables))
    if schema is None:
        schema = next((place for place in path if place in usable), usable[0] if len(usable) == 1 else None)
    elif schema not in found and schema.lower() in usable:
        schema = schema.lower()
    if schema not in usable:
        raise InspectorError(_not_found(server.name, schema, usable, found))
    tables = found[schema]
    if denied := [name for name, (_, may_read, _) in tables.items() if not may_read]:
        raise InspectorError(
            f"This role may not read {listing(denied)} in {server.name}. Ask for: GRANT USAGE ON SCHEMA "
            f"{_quoted(schema)} TO role; GRANT SELECT ON {', '.join(_COLUMNS)} TO role."
        )
    checkpoints, blobs, writes = (f"{_quoted(schema).replace('%', '%%')}.{name}" for name in _COLUMNS)
    return Tables(
        schema,
        checkpoints,
        blobs,
        writes,
        is_shallow="checkpoint_id" not in tables["checkpoints"][2],
        are_plain=all(is_plain for is_plain, _, _ in tables.values()),
        task_path="w.task_path" if "task_path" in tables["checkpoint_writes"][2] else "''",
    )


def _are_the_savers(tables: dict[str, tuple[Any, ...]]) -> bool:
    return all(
        name in tables and needed.items() <= (tables[name][2] or {}).items() for name, needed in _COLUMNS.items()
    )


def _not_found(name: str, schema: str | None, usable: list[str], found: dict[str, dict[str, tuple[Any, ...]]]) -> str:
    if usable and schema is None:
        return f"{name} has checkpoints in the schemas {listing(usable)}. Choose one with --schema."
    if usable:
        advice = did_you_mean(schema or "", usable) or f" They are in {listing(usable)}."
        return f"The schema '{schema}' of {name} has no checkpoint tables.{advice}"
    if found:
        return (
            f"The tables in {name} are not PostgresSaver's. lgi reads {listing(list(_COLUMNS))}, with ids as text. "
            "Check the database's name, or let the application finish its setup()."
        )
    return (
        f"{name} has no checkpoint tables. Check the database's name, which ends the URL. "
        "The application makes them when it calls its saver's setup()."
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Range(Struct, frozen=True):
    """Consecutive threads, in the server's order: those past `after`, up to and with `last`."""

    after: str | None = None
    last: str | None = None
    only: str | None = None

    @property
    def where(self) -> str:
        bounds = {"> %(after)s": self.after, "<= %(last)s": self.last, "= %(only)s": self.only}
        return " AND ".join(f"thread_id {test}" for test, value in bounds.items() if value is not None) or "true"

    @property
    def parameters(self) -> dict[str, Any]:
        return {"after": self.after, "last": self.last, "only": self.only}


def next_range(server: Server, tables: list[str], after: str | None, rows: int) -> Range:
    """The threads that hold about so many rows of the fullest table. The last range has no end."""
    where = Range(after).where
    ends = (f"(SELECT thread_id FROM {table} WHERE {where} ORDER BY 1 OFFSET %(rows)s LIMIT 1)" for table in tables)
    return Range(after, server.rows(f"SELECT least({', '.join(ends)})", after=after, rows=rows)[0][0])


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
