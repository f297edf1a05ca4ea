"""The Store for the tables of PostgresSaver, ShallowPostgresSaver and LangGraph Server."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import chain, islice
from typing import TYPE_CHECKING
from urllib.parse import quote

from msgspec import Raw, msgpack

from inspector.codec.checkpoint import CheckpointHeader, read_header
from inspector.codec.json import JsonValue
from inspector.codec.value import Value
from inspector.store.advice import Advice, Waste
from inspector.store.capabilities import Capabilities
from inspector.store.long_term import LongTermMemory
from inspector.store.postgres import advice, changes, threads, usage
from inspector.store.postgres.address import parse_address
from inspector.store.postgres.logs import logs
from inspector.store.postgres.long_term import MemoryTables, PostgresMemory, memory_only, memory_tables
from inspector.store.postgres.opened_thread import OpenedThread
from inspector.store.postgres.ranges import Range, among, even_parts, even_ranges, ranges
from inspector.store.postgres.rows import (
    INPUT,
    SCHEDULE,
    WHOLE,
    Row,
    Rows,
    checkpoints_at_keys,
    key_parameters,
    old_sends,
)
from inspector.store.postgres.server import Server, Unspellable
from inspector.store.postgres.shallow_threads import ShallowThreads
from inspector.store.postgres.small_threads import small_threads
from inspector.store.postgres.tables import NoCheckpointTables, find_tables, members, whole
from inspector.store.postgres.thread_table import find_thread_table
from inspector.store.postgres.values import checkpoint_of, saved_of, writes_of, written_value
from inspector.store.protocol import Store
from inspector.store.records import (
    Checkpoint,
    ControlWrites,
    Follower,
    Link,
    Saved,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadLog,
    ThreadRecord,
    ThreadRow,
    ThreadRows,
    Write,
    scanned,
    scanned_write,
)
from inspector.store.sweep import Split, Sweep
from inspector.store.thread_filter import ThreadFilter
from inspector.store.usage import Orphans, Usage
from inspector.support.cache import Cache
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.editing import Editor

_THREADS_KEPT_OPEN = 3
# Less work than this is done before other processes would have started.
_FEWEST_PARTS = 5


def open_postgres(typed: str, schema: str | None) -> Store:
    try:
        return PostgresStore(typed, schema)
    except NoCheckpointTables:
        address = parse_address(typed)
        server, found = Server(address), None
        try:
            found = memory_only(server, address.schema if schema is None else schema)
        finally:
            if found is None:
                server.close()
        if found is None:
            raise
        return found


class PostgresStore(Store):
    capabilities = Capabilities(exact_sizes=True, following=True, disk_usage=True)

    def __init__(self, typed: str, schema: str | None) -> None:
        self._typed = typed
        self._address = address = parse_address(typed)
        self._server = Server(address)
        self._is_schema_given = schema is not None or address.schema is not None
        try:
            self._tables = find_tables(self._server, address.schema if schema is None else schema)
            self._thread_table = find_thread_table(self._server, self._tables.schema)
        except InspectorError:
            self._server.close()
            raise
        self._is_thread = f"thread_id = {self._tables.as_id('%(id)s')}"
        self._rows = Rows(self._server, self._tables)
        self._opened: Cache[str, OpenedThread] = Cache(_THREADS_KEPT_OPEN)
        self._shallow = ShallowThreads(self._rows) if self._tables.is_shallow else None
        self._advice = advice.advice_for(self._tables)

    @property
    def name(self) -> str:
        return self._server.name + ("" if self._tables.schema == "public" else f"?schema={self._tables.schema}")

    @property
    def short_name(self) -> str:
        return self.name.removeprefix("postgresql://") + " (row security)" * self._tables.are_filtered

    @property
    def address(self) -> tuple[str, ...]:
        schema = self._tables.schema
        return (self._server.address, *(("--schema", schema) if self._is_schema_given else ()))

    @property
    def location(self) -> str | None:
        found = self._memory_tables()
        return f"{self._server.url_with_password()}#{quote(found.schema)}" if found and found.store.may_read else None

    @property
    def long_term_memory(self) -> LongTermMemory | None:
        found = self._memory_tables()
        return PostgresMemory(self._server, found) if found else None

    @property
    def advice(self) -> Advice:
        return self._advice

    def size(self) -> int:
        """The database is shared with the application, so only the saver's tables and the Store's are counted."""
        return sum(size for size, _ in (*usage.table_sizes(self._server, self._tables), *self._memory_sizes().values()))

    def other_tables(self) -> dict[str, int]:
        return {name: size for name, (_, size) in self._memory_sizes().items()}

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        if newest is None:
            return threads.all_threads(self._server, self._tables)
        return list(threads.newest_threads(self._server, self._tables, newest).values())

    def candidates(self, wanted: ThreadFilter) -> Iterable[list[ThreadRow]]:
        from inspector.store.postgres.choosing import candidates

        return candidates(self._server, self._tables, self._thread_table, wanted)

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        prefix = prefix.encode("utf-8", "replace").decode()
        try:
            return [] if "\0" in prefix else threads.ids_starting_with(self._server, self._tables, prefix, most)
        except Unspellable:
            return []

    def thread_records(self, thread_ids: Sequence[str]) -> Mapping[str, ThreadRecord]:
        return self._thread_table.records(thread_ids) if self._thread_table else {}

    def links(self, thread_id: str) -> list[Link]:
        if self._shallow:
            return self._shallow.links(thread_id)
        opened = self._opened.get(thread_id) or OpenedThread(self._server, self._tables, self._rows, thread_id)
        return self._opened.put(thread_id, opened).links()

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        if len(keys) == 1 and (opened := self._opened_at(keys[0])):
            return iter([checkpoint_of(keys[0], opened.row(keys[0]))])
        return map(checkpoint_of, keys, self._whole_rows(keys))

    def read_ahead(self, thread_ids: Iterable[str]) -> Iterator[tuple[str, ThreadRows]]:
        if self._shallow or self._tables.are_filtered:  # for both, a write with no checkpoint is no orphan
            return super().read_ahead(thread_ids)
        found = small_threads(self._server, self._tables, self._rows, thread_ids)
        return ((thread_id, small or self) for thread_id, small in found)

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        tables = self._tables
        query = f"""
            SELECT jsonb_build_object('v', body -> 'v', 'ts', body -> 'ts', 'versions_seen', body -> 'versions_seen',
                'pending_sends', CASE WHEN EXISTS (SELECT FROM {old_sends(tables)}) THEN '[0]' ELSE '[]' END::jsonb,
                'channel_values', (SELECT coalesce(jsonb_object_agg(name, 0), '{{}}') FROM (
                    SELECT jsonb_object_keys({members("body", "channel_values")})
                    UNION ALL SELECT b.channel FROM {tables.blobs_of()}) held(name)))::text
            FROM (SELECT c.*, {whole("c.checkpoint")} AS body FROM {checkpoints_at_keys(tables, is_sketch=True)}
                ORDER BY k.place OFFSET 0) c
        """
        return [read_header("json", text.encode()) for (text,) in self._server.rows(query, **key_parameters(keys))]

    def metadata(self, keys: Sequence[Key]) -> Iterable[Value]:
        query = (
            "SELECT CASE jsonb_typeof(c.metadata) WHEN 'object' THEN (c.metadata - 'writes')::text END"
            f" FROM {checkpoints_at_keys(self._tables, is_sketch=True)} ORDER BY k.place"
        )
        return [JsonValue(Raw(text or "{}")) for (text,) in self._server.rows(query, **key_parameters(keys))]

    def logs(self, thread_ids: Sequence[str]) -> list[ThreadLog | None]:
        if self._shallow or self._tables.are_filtered:
            return super().logs(thread_ids)
        return logs(self._server, self._tables, thread_ids)

    def heads(self, keys: Sequence[Key]) -> Iterator[tuple[Checkpoint, list[Write]]]:
        rows = chain.from_iterable(self._rows.rows(keys, SCHEDULE))
        for key, row, writes in zip(keys, rows, self._rows.writes(keys, SCHEDULE), strict=True):
            yield checkpoint_of(key, row, is_whole=False), writes_of(writes)

    def inputs(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        rows = chain.from_iterable(self._rows.rows(keys, INPUT))
        return (checkpoint_of(key, row, is_whole=False) for key, row in zip(keys, rows, strict=True))

    def writes(self, key: Key) -> list[Write]:
        opened = self._opened_at(key)
        return writes_of(opened.writes(key) if opened else next(self._rows.writes([key], WHOLE)))

    def task_starts(self, thread_id: str) -> dict[str, str]:
        query = f"SELECT DISTINCT task_id::text, checkpoint_id::text FROM {self._tables.writes} WHERE {self._is_thread}"
        return dict(self._server.rows(query, id=thread_id))

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        query = (
            "SELECT checkpoint_ns::text, checkpoint_id::text, coalesce(sum(octet_length(blob)), 0)"
            f" FROM {self._tables.writes} WHERE {self._is_thread} GROUP BY 1, 2"
        )
        return {Key(thread_id, ns, id_): size for ns, id_, size in self._server.rows(query, id=thread_id)}

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        return usage.usage(self._server, self._tables, ranges(self._server, self._tables.all, thread_id))

    def usage_of(self, thread_ids: Sequence[str]) -> Iterator[list[Usage]]:
        return usage.usage(self._server, self._tables, among(thread_ids))

    def waste(self) -> Iterator[Waste]:
        return iter(()) if self._tables.are_filtered else advice.waste(self._server, self._tables)

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        """A row that a policy hides would pass for one that is missing."""
        return iter(()) if self._tables.are_filtered else usage.orphans(self._server, self._tables, thread_id)

    def threads_with_errors(self) -> set[str]:
        writes, found = self._tables.writes, set[str]()
        for span in ranges(self._server, [writes]):
            query = f"SELECT DISTINCT thread_id::text FROM {writes} WHERE {span.where} AND idx = -1"
            found.update(thread_id for (thread_id,) in self._server.rows(query, **span.parameters))
        return found

    def control_writes(self, thread_id: str | None = None) -> Iterator[ControlWrites]:
        for span in ranges(self._server, [self._tables.writes], thread_id):
            yield from self._server.rows(usage.control_writes_query(self._tables, span.where), **span.parameters)

    def sweeps(self, rows: Sequence[ThreadRow] | None = None) -> Iterable[Sweep]:
        if self._shallow:
            return super().sweeps(rows)
        ids = [row.thread_id for row in rows or ()]
        return self._sweeps_in(ranges(self._server, self._tables.all) if rows is None else among(ids))

    def split(self, rows: Sequence[ThreadRow] | None = None) -> Split | None:
        server, tables = self._server, self._tables
        spans = even_ranges(server, tables.all) if rows is None else even_parts(rows)
        first = list(islice(spans, _FEWEST_PARTS))
        if self._shallow or len(first) < _FEWEST_PARTS:
            return None
        return Split(self._typed, tables.schema, map(msgpack.encode, chain(first, spans)))

    def sweeps_of(self, part: bytes) -> Iterable[Sweep]:
        return self._sweeps_in([msgpack.decode(part, type=Range)])

    def _sweeps_in(self, spans: Iterable[Range]) -> Iterator[Sweep]:
        from inspector.store.postgres.sweeps import sweeps

        return sweeps(self, self._server, self._tables, self._rows, spans)

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        for keys in self._keys(self._tables.checkpoints, self._tables.checkpoint_id, thread_id):
            before: set[tuple[str, ...]] = set()
            for row in filter(None, self._whole_rows(keys)):
                size = row.disk_size + sum(blob.disk_size for blob in row.blobs if blob[:3] not in before)
                before = {blob[:3] for blob in row.blobs}
                yield scanned(checkpoint_of(row.key, row), size, row.metadata)

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        for keys in self._keys(self._tables.writes, "checkpoint_id", thread_id):
            for key, writes in zip(keys, self._rows.writes(keys, WHOLE), strict=True):
                for write in writes:
                    yield scanned_write(key.thread_id, key.checkpoint_id, write.channel, written_value(write))

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]:
        if shallow := self._shallow:
            return (saved_of(shallow.row(key), shallow.writes(key)) for key in keys)
        return map(saved_of, self._whole_rows(keys), self._rows.writes(keys, WHOLE))

    def mark(self) -> str:
        return changes.snapshot(self._server)

    def changes_since(self, mark: str, thread_id: str | None = None) -> set[str] | None:
        return changes.written_since(self._server, self._tables, mark, thread_id) or None

    def follow(self) -> Follower:
        return changes.PostgresFollower(self._server, self._tables)

    def editor(self) -> "Editor":
        from inspector.store.postgres.editor import PostgresEditor

        return PostgresEditor(self._address, self._tables, self._through)

    def close(self) -> None:
        self._server.close()

    def _memory_tables(self) -> MemoryTables | None:
        return memory_tables(self._server).get(self._tables.schema)

    def _memory_sizes(self) -> dict[str, tuple[int, int]]:
        found = self._memory_tables()
        return found.sizes(self._server) if found else {}

    def _through(self, server: Server) -> "PostgresStore":
        """The same tables over another connection, with nothing remembered."""
        other = copy(self)
        other._server, other._rows, other._opened = server, Rows(server, self._tables), Cache(_THREADS_KEPT_OPEN)
        return other

    def _opened_at(self, key: Key) -> OpenedThread | ShallowThreads | None:
        opened = self._shallow or self._opened.get(key.thread_id)
        return opened if opened and key in opened else None

    def _whole_rows(self, keys: Sequence[Key]) -> Iterator[Row | None]:
        for batch in self._rows.rows(keys, WHOLE):
            for place, row in enumerate(batch):
                yield row if row is None or row.is_whole else self._rows.with_blobs(row, batch[place + 1 :])

    def _keys(self, table: str, checkpoint_id: str, only: str | None) -> Iterator[list[Key]]:
        for span in ranges(self._server, [table], only):
            query = (
                f"SELECT DISTINCT thread_id::text, checkpoint_ns::text, {checkpoint_id}::text FROM {table} c"
                f" WHERE {span.where}"
            )
            yield sorted(map(Key._make, self._server.rows(query, **span.parameters)))
