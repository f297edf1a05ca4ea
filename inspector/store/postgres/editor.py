"""Deleting and restoring rows of PostgresSaver's three tables."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from inspector.store.editing import Editor, HeldBlob, Removal, Rows
from inspector.store.postgres.address import Address
from inspector.store.postgres.rows import checkpoints_at_keys, key_parameters
from inspector.store.postgres.server import Server
from inspector.store.postgres.session import EXACT_TEXT, Session
from inspector.store.postgres.tables import BLOB_SIZE, Tables, members
from inspector.store.protocol import Store
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

_CHECKPOINTS, _BLOBS, _WRITES = "checkpoints", "checkpoint_blobs", "checkpoint_writes"
_AT_A_CHECKPOINT = ("thread_id", "checkpoint_ns", "checkpoint_id")
# In the order of the saver's own delete_thread().
_KEYS = {
    _CHECKPOINTS: _AT_A_CHECKPOINT,
    _BLOBS: ("thread_id", "checkpoint_ns", "channel", "version"),
    _WRITES: _AT_A_CHECKPOINT,
}
_WITH_PARTITIONS = """
    WITH RECURSIVE ours(id) AS (SELECT unnest(%(names)s::text[])::regclass::oid
        UNION SELECT inhrelid FROM pg_inherits, ours WHERE inhparent = id)
"""
# 12 is the bits for INSERT and DELETE.
_SIDE_EFFECTS = f"""{_WITH_PARTITIONS}
    SELECT 'trigger', tgname::text FROM pg_trigger, ours
        WHERE tgrelid = id AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & 12 <> 0
    UNION ALL SELECT 'foreign key', conname::text FROM pg_constraint, ours WHERE confrelid = id
    UNION ALL SELECT 'rule', rulename::text FROM pg_rewrite, ours WHERE ev_class = id
"""
_RIGHTS = """
    SELECT quote_ident(current_user), pg_is_in_recovery(),
        bool_and(has_table_privilege(name, 'DELETE') AND has_table_privilege(name, 'INSERT'))
    FROM unnest(%(names)s::text[]) name
"""
_COLUMNS = """
    SELECT place, attname::text, atttypid = 'bytea'::regtype
    FROM unnest(%(names)s::text[]) WITH ORDINALITY t(name, place), pg_attribute a
    WHERE attrelid = name::regclass AND attnum > 0 AND NOT attisdropped
        AND coalesce(to_jsonb(a) ->> 'attgenerated', '') = '' ORDER BY place, attnum
"""


class PostgresEditor(Editor):
    kind = "Postgres"
    joins_sends = True

    def __init__(self, address: Address, tables: Tables, store_through: Callable[[Server], Store]) -> None:
        if tables.is_shallow:
            raise InspectorError("The shallow saver keeps only each thread's last checkpoint, so nothing is pruned.")
        if tables.has_uuids:
            raise InspectorError(
                "These are LangGraph Server's tables, which its threads and runs refer to. "
                "Set checkpointer.ttl in langgraph.json, and the server prunes them."
            )
        if tables.are_filtered:
            raise InspectorError(
                "Row-level security may hide rows that a thread needs from this role. Prune as the tables' owner, "
                "or with BYPASSRLS."
            )
        self._session, self._tables, self._store_through = Session(address), tables, store_through
        self._names = dict(zip(_KEYS, tables.all, strict=True))

    def space_advice(self) -> str:
        return (
            "Postgres reuses the room once autovacuum or a plain VACUUM has run, which block no reads or writes. "
            "The tables do not shrink: VACUUM FULL gives the room back to the disk, but locks each table against "
            "reads and writes until it ends."
        )

    def blobs(self, keys: Sequence[Key]) -> list[HeldBlob]:
        if not keys:
            return []
        places = {thread_id: place for place, thread_id in enumerate(dict.fromkeys(key[0] for key in keys), 1)}
        # A JSONB object is searched by halving. A join would be planned for a usual thread, and be quadratic.
        going = json.dumps({f"{places[key.thread_id]} {key.checkpoint_id} {key.ns}": 0 for key in keys})
        query = f"""
            SELECT t.id, h.ns, h.holder, h.channel, h.version, b.size, h.is_shared, h.is_charged
            FROM unnest(%(ids)s::text[]) WITH ORDINALITY t(id, place),
                LATERAL (SELECT ns, v.key AS channel, v.value AS version, min(id) FILTER (WHERE goes) AS holder,
                        NOT bool_and(goes) AS is_shared, min(id) = min(id) FILTER (WHERE goes) AS is_charged
                    FROM (SELECT checkpoint_ns::text AS ns, checkpoint_id::text COLLATE "C" AS id,
                            {members("checkpoint", "channel_versions")} AS versions,
                            (SELECT %(going)s::jsonb) ? concat_ws(' ', t.place, checkpoint_id, checkpoint_ns) AS goes
                        FROM {self._tables.checkpoints} WHERE thread_id = t.id OFFSET 0) c, jsonb_each_text(versions) v
                    GROUP BY 1, 2, 3 HAVING bool_or(goes)) h,
                LATERAL (SELECT CASE b.type WHEN 'empty' THEN 0 ELSE {BLOB_SIZE} END AS size FROM {self._tables.blobs} b
                    WHERE b.thread_id = t.id AND b.checkpoint_ns = h.ns AND b.channel = h.channel
                        AND b.version = h.version LIMIT 1) b
        """
        return [HeldBlob(Key(*row[:3]), *row[3:]) for row in self._session.rows(query, ids=list(places), going=going)]

    def open(self) -> None:
        name, names = self._session.name, self._tables.plain_names
        [(role, is_standby, may_write)], effects = self._session.read(_RIGHTS, _SIDE_EFFECTS, names=names)
        if is_standby:
            raise InspectorError(f"{name} is a read-only standby. Connect to the primary.")
        if not may_write:
            raise InspectorError(
                f"This role may not change {name}. Pruning deletes rows and undoing it inserts them, so ask for: "
                f"GRANT DELETE, INSERT ON {', '.join(names)} TO {role};"
            )
        for kind, effect in effects:
            raise InspectorError(
                f"The {kind} '{effect}' of {name} acts when these rows change, and a backup could not undo that. "
                "Drop it first, or prune from the application."
            )

    def place(self) -> str:
        query = "SELECT current_database()::text, %(name)s::text::regclass::oid::text"
        [(database, table)] = self._session.rows(query, name=self._tables.plain_names[0])
        return f"{table}:{database}:{self._session.name.removeprefix('postgresql://').rpartition('@')[2]}"

    def stamps(self, thread_ids: Sequence[str]) -> dict[str, Hashable]:
        # A row's xmin is the transaction that last wrote it.
        each = (
            f"(SELECT count(*) || ' ' || sum(xmin::text::bigint) FROM {table} WHERE thread_id = t.id)"
            for table in self._tables.all
        )
        query = f"SELECT t.id, {', '.join(each)} FROM unnest(%(ids)s::text[]) t(id)"
        return {row[0]: row[1:] for row in self._session.rows(query, ids=list(thread_ids)) if any(row[1:])}

    def present(self, keys: Sequence[Key]) -> set[Key]:
        query = f"SELECT k.place FROM {checkpoints_at_keys(self._tables)} WHERE c.thread_id IS NOT NULL"
        return {keys[place - 1] for (place,) in self._session.rows(query, **key_parameters(keys))}

    def read(self, removals: Sequence[Removal]) -> list[list[Rows] | None]:
        columns = self._columns()
        found = [{table: Rows(table, list(columns[table]), []) for table in _KEYS} for _ in removals]
        for table, key_columns in _KEYS.items():
            keys = [(owner, key) for owner, each in enumerate(removals) for key in _keys(each, table, with_shared=True)]
            cells = (f"r.{_quoted(name)}{'' if is_bytes else '::text'}" for name, is_bytes in columns[table].items())
            query = f"""
                SELECT k.place, {", ".join(cells)}
                FROM unnest({", ".join(f"%({column})s::text[]" for column in key_columns)})
                    WITH ORDINALITY k({", ".join(key_columns)}, place),
                    LATERAL (SELECT *, xmin, ctid FROM {self._names[table]} r
                        WHERE {" AND ".join(f"r.{column} = k.{column}" for column in key_columns)} OFFSET 0) r
                ORDER BY k.place, age(r.xmin) DESC, r.ctid
            """
            arrays: dict[str, Any] = {name: [key[at] for _, key in keys] for at, name in enumerate(key_columns)}
            for place, *row in self._session.read(EXACT_TEXT, query, **arrays)[1] if keys else ():
                found[keys[place - 1][0]][table].rows.append(row)
        return [list(tables.values()) for tables in found]

    @contextmanager
    def transaction(self) -> Iterator[Store]:
        with self._session.transaction():
            yield self._store_through(self._session)

    def delete(self, removals: Sequence[Removal]) -> int:
        gone = {}
        for table, (*leading, last) in _KEYS.items():
            groups: dict[tuple[str, ...], list[str]] = {}
            for key in (key for removal in removals for key in _keys(removal, table, with_shared=False)):
                groups.setdefault(key[:-1], []).append(key[-1])
            where = " AND ".join([*(f"{column} = %s" for column in leading), f"{last} = ANY(%s::text[])"])
            each = [(*start, ends) for start, ends in groups.items()]
            gone[table] = self._session.change(f"DELETE FROM {self._names[table]} WHERE {where}", each)
        return gone[_CHECKPOINTS]

    def insert(self, tables: Sequence[Rows]) -> dict[str, int]:
        known, gained = self._columns(), Counter[str]()
        waves: dict[tuple[int, str, tuple[str, ...]], list[Sequence[Any]]] = {}
        for rows in tables:
            if not known.get(rows.table, {}).keys() >= set(rows.columns):
                raise InspectorError(f"{self._session.name} has no table '{rows.table}' with the backup's columns.")
            for wave, row in zip(_waves(rows), rows.rows, strict=True):
                waves.setdefault((wave, rows.table, tuple(rows.columns)), []).append(row)
        for (wave, table, columns), alike in sorted(waves.items(), key=lambda item: item[0]):
            if wave:
                self._session.run("SAVEPOINT later")
            gained[table] += self._session.change(
                f"INSERT INTO {self._names[table]} ({', '.join(map(_quoted, columns))}) OVERRIDING SYSTEM VALUE"
                f" VALUES ({', '.join(['%s'] * len(columns))}) ON CONFLICT DO NOTHING",
                alike,
            )
        return gained

    def would_clash(self, tables: Sequence[Rows]) -> bool:
        """LangGraph.js counts versions from 1 with no random part, and a saver never overwrites a blob."""
        blobs = (rows for rows in tables if rows.table == _BLOBS)
        return any(str(row[rows.columns.index("version")]).isdigit() for rows in blobs for row in rows.rows)

    def close(self) -> None:
        self._session.close()

    def _columns(self) -> dict[str, dict[str, bool]]:
        """Whether each holds bytes. The others travel as text."""
        columns: dict[str, dict[str, bool]] = {table: {} for table in _KEYS}
        for place, name, is_bytes in self._session.rows(_COLUMNS, names=self._tables.plain_names):
            columns[list(_KEYS)[place - 1]][name] = is_bytes
        return columns


def _keys(removal: Removal, table: str, with_shared: bool) -> Sequence[tuple[str, ...]]:
    if table != _BLOBS:
        return removal.keys
    blobs = (blob for blob in removal.blobs if with_shared or not blob.is_shared)
    return [(*blob.holder[:2], blob.channel, blob.version) for blob in blobs]


def _waves(rows: Rows) -> Iterator[int]:
    """Only xmin tells whether a task's error, question or output came last, so each gets a later subtransaction."""
    kinds: dict[tuple[Any, ...], dict[int, int]] = {}
    for row in rows.rows:
        cells = dict(zip(rows.columns, row, strict=True)) if rows.table == _WRITES else {}
        seen = kinds.setdefault(tuple(map(cells.get, (*_AT_A_CHECKPOINT, "task_id"))), {})
        yield seen.setdefault(min(int(cells.get("idx", 0)), 0), len(seen))


def _quoted(column: str) -> str:
    return '"' + column.replace('"', '""').replace("%", "%%") + '"'
