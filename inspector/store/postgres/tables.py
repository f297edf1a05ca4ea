"""Finding the saver's tables, and the SQL that reads the same for the full saver and the shallow one."""

from collections.abc import Iterable
from typing import NamedTuple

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
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid),
    (SELECT jsonb_object_agg(a.attname, CASE t.typcategory WHEN 'S' THEN 'S' ELSE t.typname END)
     FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
     WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = ANY(%(names)s::name[]) AND c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
"""


class Found(NamedTuple):
    is_plain: bool
    may_read: bool
    is_filtered: bool
    # Each column's type, which is `S` for any kind of text.
    columns: dict[str, str] | None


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
    # True if row-level security may hide rows from this role.
    are_filtered: bool
    task_path: str
    # LangGraph Server's ids are of the type uuid.
    has_uuids: bool = False

    def as_id(self, text: str) -> str:
        return as_id(text, self.has_uuids)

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
        return "NULL::text" if self.is_shallow else "nullif(c.parent_checkpoint_id::text, '')"

    @property
    def version(self) -> str:
        return "''" if self.is_shallow else "b.version"

    def blob_of(self, holder: str, channel: str, version: str) -> str:
        """A subquery by primary key. A join would be planned for a usual thread, and be quadratic in a long one."""
        same_version = "" if self.is_shallow else f"AND b.version = {version}"
        thread_id = "c.thread_id" if holder == "c" else self.as_id(f"{holder}.thread_id")
        return (
            f"(SELECT b.*, b.xmin::text AS born FROM {self.blobs} b WHERE b.thread_id = {thread_id} AND"
            f" b.checkpoint_ns = {holder}.checkpoint_ns AND b.channel = {channel} {same_version}"
            " AND b.type <> 'empty' LIMIT 1)"
        )

    def blobs_of(self) -> str:
        """The blobs `b` that the checkpoint `c` refers to."""
        versions = f"jsonb_each_text({members('c.body', 'channel_versions')}) v"
        return f"{versions} CROSS JOIN LATERAL {self.blob_of('c', 'v.key', 'v.value')} b"


def as_id(text: str, is_uuid: bool) -> str:
    """An expression of text as an id column's type, so that its index is used. What is no uuid matches no row."""
    is_one = "'^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$'"
    return f"(CASE WHEN ({text})::text ~ {is_one} THEN ({text})::text::uuid END)" if is_uuid else text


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


def readable_columns(server: Server, schema: str, table: str) -> tuple[str, dict[str, str]]:
    """Its name for a query, and its columns' types. None of those if it is absent, or this role may not read it."""
    found = [Found(*facts) for place, _, *facts in server.rows(_CATALOG, names=[table]) if place == schema]
    name = f"{quoted(schema)}.{quoted(table)}".replace("%", "%%")
    return name, next((each.columns or {} for each in found if each.may_read), {})


class NoCheckpointTables(InspectorError):
    """Not even a table of such a name."""


def tables_named(server: Server, names: Iterable[str]) -> dict[str, dict[str, Found]]:
    """By schema, and then by name."""
    found: dict[str, dict[str, Found]] = {}
    for place, name, *facts in server.rows(_CATALOG, names=list(names)):
        found.setdefault(place, {})[name] = Found(*facts)
    return found


def find_tables(server: Server, schema: str | None) -> Tables:
    role, path = server.introduce()
    found = tables_named(server, _COLUMNS)
    usable = sorted(place for place, tables in found.items() if _are_the_savers(tables))
    if schema is None:
        schema = next((place for place in path if place in usable), usable[0] if len(usable) == 1 else None)
    else:
        spellings = (schema, schema.lower(), *(part.strip(' "') for part in schema.split(",")))
        schema = next((spelled for spelled in spellings if spelled in usable), schema)
    if schema not in usable:
        kind = InspectorError if (found if schema is None else schema in found) else NoCheckpointTables
        raise kind(_not_found(server.name, schema, usable, bool(found)))
    tables, names = found[schema], [f"{quoted(schema)}.{name}" for name in _COLUMNS]
    if denied := [name for name, table in tables.items() if not table.may_read]:
        raise InspectorError(
            f"This role may not read {listing(denied)} in {server.name}. Ask for: GRANT USAGE ON SCHEMA "
            f"{quoted(schema)} TO {quoted(role)}; GRANT SELECT ON {', '.join(names)} TO {quoted(role)};"
        )
    checkpoints, blobs, writes = (name.replace("%", "%%") for name in names)
    return Tables(
        schema,
        checkpoints,
        blobs,
        writes,
        is_shallow="checkpoint_id" not in (tables["checkpoints"].columns or ()),
        are_plain=all(table.is_plain for table in tables.values()),
        are_filtered=any(table.is_filtered for table in tables.values()),
        task_path="w.task_path" if "task_path" in (tables["checkpoint_writes"].columns or ()) else "''",
        has_uuids=_has_uuids(tables),
    )


def _are_the_savers(tables: dict[str, Found]) -> bool:
    ids = dict.fromkeys(("thread_id", "checkpoint_id", "task_id"), "uuid") if _has_uuids(tables) else {}
    return all(
        name in tables and (tables[name].columns or {}).get(column) == ids.get(column, kind)
        for name, needed in _COLUMNS.items()
        for column, kind in needed.items()
    )


def _has_uuids(tables: dict[str, Found]) -> bool:
    return "checkpoints" in tables and (tables["checkpoints"].columns or {}).get("thread_id") == "uuid"


def _not_found(name: str, schema: str | None, usable: list[str], has_lookalikes: bool) -> str:
    if usable and schema is None:
        return f"{name} has checkpoints in the schemas {listing(usable)}. Choose one with --schema."
    if usable:
        advice = did_you_mean(schema or "", usable) or f" They are in {listing(usable)}."
        return f"The schema '{schema}' of {name} has no checkpoint tables.{advice}"
    if has_lookalikes:
        return (
            f"The tables in {name} are not PostgresSaver's. lgi reads {listing(list(_COLUMNS))}, "
            "whose ids are text or uuid. "
            "Check the database's name, or let the application finish its setup()."
        )
    return (
        f"{name} has no checkpoint tables. Check the database's name, which ends the URL. "
        "The application makes them when it calls its saver's setup()."
    )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
