"""The table of PostgresStore, which LangGraph Server has too. The server does the listing and the sums."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from inspector.codec.blobs import read_blob
from inspector.store.held_memory import MemoryOnly
from inspector.store.long_term import LongTermMemory, MemoryItem, MemoryUsage, Namespace, joined
from inspector.store.postgres.server import Server, Unspellable
from inspector.store.postgres.tables import Found, quoted, tables_named
from inspector.store.protocol import Capabilities
from inspector.store.records import BATCH_BYTES
from inspector.support.errors import InspectorError, listing

_NAMES = ("store", "store_vectors")
_MOST_ITEMS, _FIRST_CHILDREN, _MOST_CHILDREN = 5000, 2000, 128_000
_FILTERED = "Row-level security may hide some of the Store's items from this role."


class MemoryTables(NamedTuple):
    schema: str
    store: Found
    vectors: Found | None

    def name(self, table: str) -> str:
        return f"{quoted(self.schema)}.{table}"

    def sizes(self, server: Server) -> dict[str, tuple[int, int]]:
        """Each table's bytes on disk, with its indexes and without."""
        tables = _NAMES[: 1 + bool(self.vectors)]
        rows = server.rows(
            "SELECT sum(pg_total_relation_size(part))::bigint, sum(pg_table_size(part))::bigint"
            " FROM unnest(%(names)s::regclass[]) WITH ORDINALITY t(name, place), LATERAL"
            " (SELECT name UNION SELECT relid FROM pg_partition_tree(name)) p(part) GROUP BY place ORDER BY place",
            names=list(map(self.name, tables)),
        )
        return dict(zip(tables, rows, strict=True))


def memory_tables(server: Server) -> dict[str, MemoryTables]:
    """By schema."""
    found = {}
    for schema, tables in tables_named(server, _NAMES).items():
        store, vectors = map(tables.get, _NAMES)
        if store and {"prefix", "key", "value"} <= (store.columns or {}).keys():
            is_usable = vectors and vectors.may_read and {"prefix", "key", "embedding"} <= {*(vectors.columns or ())}
            found[schema] = MemoryTables(schema, store, vectors if is_usable else None)
    return found


class PostgresMemory(LongTermMemory):
    tables = _NAMES

    def __init__(self, server: Server, tables: MemoryTables) -> None:
        self._server, self._found = server, tables
        self.notes = [_FILTERED] * tables.store.is_filtered
        columns = tables.store.columns or {}
        self._from = f"FROM {tables.name('store').replace('%', '%%')} s"
        self._value = "s.value" if columns["value"] == "bytea" else "convert_to(s.value::text, 'UTF8')"
        self._created, self._updated, self._expires = (
            f"CASE WHEN isfinite(s.{name}) THEN extract(epoch FROM s.{name})::float8 END"
            if columns.get(name, "").startswith("timestamp")
            else "NULL::float8"
            for name in ("created_at", "updated_at", "expires_at")
        )
        self._vectors = "0"
        if tables.vectors:
            self._vectors = (
                f"(SELECT coalesce(sum(pg_column_size(v.embedding)), 0)"
                f" FROM {tables.name('store_vectors').replace('%', '%%')} v"
                " WHERE v.prefix::text = s.prefix::text AND v.key::text = s.key::text)"
            )
        self._select = (
            f"SELECT s.prefix::text, s.key::text, {self._value}, {self._created}, {self._updated}, {self._expires},"
            f" {self._vectors} {self._from}"
        )
        self._sums = (
            f"count(*), coalesce(sum(octet_length({self._value})), 0), coalesce(sum({self._vectors}), 0)::bigint,"
            f" count(*) FILTER (WHERE {self._expires} < extract(epoch FROM now())), max({self._updated})"
        )

    def items(self, prefix: Namespace = ()) -> Iterator[MemoryItem]:
        yield from self.items_in(prefix)
        yield from self._items(prefix, _below(prefix), "s.prefix::text, s.key::text", "%(last)s, %(key)s")

    def items_in(self, namespace: Namespace) -> Iterator[MemoryItem]:
        return self._items(namespace, _OWN, "s.key::text", "%(key)s") if namespace else iter(())

    def item(self, namespace: Namespace, key: str) -> MemoryItem | None:
        if "\0" in key or key.encode(errors="replace").decode() != key:
            return None
        rows = self._rows(f"{self._select} WHERE {_OWN} AND s.key::text = %(key)s", namespace, key=key)
        return _item(rows[0]) if rows else None

    def children(self, prefix: Namespace = ()) -> Iterator[MemoryUsage]:
        # No index orders the labels, so each page is a pass of its own, and the pages grow.
        label = f"split_part(s.prefix::text, '.', {len(prefix) + 1}) COLLATE \"C\""
        after, limit = None, _FIRST_CHILDREN
        while True:
            where = _below(prefix) + ("" if after is None else f" AND {label} > %(after)s")
            query = f"SELECT {label}, {self._sums} {self._from} WHERE {where} GROUP BY 1 ORDER BY 1 LIMIT {limit}"
            rows = self._rows(query, prefix, after=after)
            yield from (MemoryUsage((*prefix, name), *figures) for name, *figures in rows)
            if len(rows) < limit:
                return
            after, limit = rows[-1][0], min(8 * limit, _MOST_CHILDREN)

    def usage(self, prefix: Namespace = ()) -> MemoryUsage:
        rows = self._rows(f"SELECT {self._sums} {self._from} WHERE {_OWN} OR {_below(prefix)}", prefix)
        return MemoryUsage(prefix, *(rows[0] if rows else ()))

    def holds(self, prefix: Namespace = ()) -> bool:
        return bool(self._rows(f"SELECT 1 {self._from} WHERE {_OWN} OR {_below(prefix)} LIMIT 1", prefix))

    def _items(self, namespace: Namespace, where: str, order: str, place: str) -> Iterator[MemoryItem]:
        last, key, limit = None, None, 16
        while True:
            after = "" if key is None else f" AND ({order}) > ({place})"
            query = f"{self._select} WHERE {where} AND s.key IS NOT NULL{after} ORDER BY {order} LIMIT {limit}"
            rows = self._rows(query, namespace, last=last, key=key)
            yield from map(_item, rows)
            if len(rows) < limit:
                return
            (last, key), average = rows[-1][:2], sum(len(row[2] or b"") for row in rows) // len(rows)
            limit = max(min(4 * limit, BATCH_BYTES // (average + 1), _MOST_ITEMS), 1)

    def _rows(self, query: str, namespace: Namespace, **more: object) -> list[Any]:
        if not self._found.store.may_read:
            raise InspectorError(
                f"This role may not read the Store in {self._server.name}. "
                f"Ask for SELECT on {self._found.name('store')}."
            )
        if (text := joined(namespace)) is None:
            return []
        try:
            return self._server.rows(query, None, prefix=text, low=f"{text}.", high=f"{text}/", **more)
        except Unspellable:
            return []


_OWN = "s.prefix::text = %(prefix)s"


def _below(prefix: Namespace) -> str:
    """These operators compare bytes under any collation, and the Store's index on `prefix` serves them."""
    return "(s.prefix::text ~>=~ %(low)s AND s.prefix::text ~<~ %(high)s)" if prefix else "s.prefix IS NOT NULL"


def _item(row: Any) -> MemoryItem:
    prefix, key, data, *rest = row
    return MemoryItem(tuple(prefix.split(".")), key, read_blob("json", data), len(data or b""), *rest)


class PostgresMemoryOnly(MemoryOnly):
    capabilities = Capabilities(exact_sizes=True, following=False, disk_usage=True)

    def __init__(self, server: Server, tables: MemoryTables) -> None:
        self._server, self._tables = server, tables

    @property
    def name(self) -> str:
        return self._server.name + ("" if self._tables.schema == "public" else f"?schema={self._tables.schema}")

    @property
    def address(self) -> tuple[str, ...]:
        return (self._server.address, "--schema", self._tables.schema)

    @property
    def long_term_memory(self) -> LongTermMemory:
        return PostgresMemory(self._server, self._tables)

    def size(self) -> int:
        return sum(size for size, _ in self._tables.sizes(self._server).values())

    def other_tables(self) -> dict[str, int]:
        return {name: size for name, (_, size) in self._tables.sizes(self._server).items()}

    def close(self) -> None:
        self._server.close()


def memory_only(server: Server, schema: str | None) -> PostgresMemoryOnly | None:
    """For a database or a schema that has no checkpoint tables."""
    found = memory_tables(server)
    wanted = server.introduce()[1] if schema is None else [schema, schema.lower()]
    chosen = [name for name in wanted if name in found][:1] or (sorted(found) if schema is None else [])
    if len(chosen) > 1:
        raise InspectorError(f"{server.name} has a Store in the schemas {listing(chosen)}. Choose one with --schema.")
    return PostgresMemoryOnly(server, found[chosen[0]]) if chosen else None
