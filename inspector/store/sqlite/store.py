"""The Store for SQLite."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import msgpack
from msgspec.structs import replace

from inspector.codec.blobs import read_blob
from inspector.codec.checkpoint import CheckpointHeader, read_header
from inspector.codec.value import Value
from inspector.store.advice import Advice, Waste
from inspector.store.capabilities import Capabilities
from inspector.store.cipher import ENVIRONMENT_CIPHER, Cipher, cipher_of
from inspector.store.protocol import Store
from inspector.store.records import (
    Checkpoint,
    ControlWrites,
    Copy,
    Follower,
    Link,
    Rewrite,
    ScannedCheckpoint,
    ScannedWrite,
    ThreadLog,
    ThreadRow,
    Write,
)
from inspector.store.sqlite import advice, keyed, scan, usage
from inspector.store.sqlite.address import path_in
from inspector.store.sqlite.borrowed import Borrowed
from inspector.store.sqlite.changes import Changes, Mark, SqliteFollower
from inspector.store.sqlite.file import Source, SqliteFile, is_part_of
from inspector.store.sqlite.reader import DamagedPages, Reader
from inspector.store.sqlite.schema import Schema
from inspector.store.sqlite.spans import Span, even_spans
from inspector.store.sweep import Split, Sweep
from inspector.store.usage import Orphans, Space, Usage
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.store.editing import Editor
    from inspector.store.long_term import LongTermMemory
    from inspector.store.sqlite.recording import Recording

T = TypeVar("T")
_LARGEST_GLANCE = 64_000
_FEWEST_SPANS = 8


class SqliteStore(Store):
    capabilities = Capabilities(exact_sizes=True, following=True, disk_usage=True)
    is_local = True

    def __init__(self, source: Source, cipher: Cipher = ENVIRONMENT_CIPHER) -> None:
        self._cipher = cipher
        try:
            self._reader = Reader(source, cipher.decrypt)
        except InspectorError:
            source.close()
            raise
        self._changes = Changes(self._reader)

    @property
    def name(self) -> str:
        return self._reader.source.name

    @property
    def short_name(self) -> str:
        return os.path.basename(self.name)

    @property
    def address(self) -> tuple[str, ...]:
        source = self._reader.source
        path = source.path if isinstance(source, Borrowed) else source.name
        return (os.path.join(os.curdir, path) if path.startswith("-") else path,) if path else ()

    @property
    def location(self) -> str | None:
        return self._reader.source.path or None

    @property
    def advice(self) -> Advice:
        return replace(advice.ADVICE, partial_view=self.truncation) if self.truncation else advice.ADVICE

    @property
    def truncation(self) -> str | None:
        return self._reader.source.truncation

    @property
    def cipher(self) -> Cipher:
        return self._cipher

    @property
    def schema(self) -> Schema:
        return self._reader.schema

    @property
    def recording(self) -> "Recording | None":
        if not self.schema.recording_columns:
            return None
        from inspector.store.sqlite.recording import Recording

        return Recording(self._reader)

    @property
    def long_term_memory(self) -> "LongTermMemory | None":
        if (table := self.schema.memory) is None:
            return None
        from inspector.store.sqlite.long_term import SqliteMemory

        return SqliteMemory(self._reader, table)

    def size(self) -> int:
        return self._reader.source.size()

    def refresh(self) -> None:
        self._changes.mark()

    def release(self) -> None:
        self._reader.source.release()

    def close(self) -> None:
        self._reader.source.close()

    def threads(self, newest: int | None = None) -> list[ThreadRow]:
        return scan.thread_list(self._reader)

    def thread_ids(self, prefix: str, most: int) -> list[str]:
        prefix = prefix.encode("utf-8", "replace").decode()
        query = "SELECT DISTINCT thread_id FROM checkpoints WHERE thread_id BETWEEN ? AND ? ORDER BY 1 LIMIT ?"
        return [thread_id for (thread_id,) in self._reader.rows(query, (prefix, prefix + "\U0010ffff", most))]

    def links(self, thread_id: str) -> list[Link]:
        table = self.schema.checkpoints
        indexed = f"CAST({table.ns} AS TEXT), CAST({table.checkpoint_id} AS TEXT)"
        stored = f"nullif(CAST({table.parent_id} AS TEXT), ''), ifnull(length(checkpoint), 0)"
        stored += f", ifnull(length({table.metadata}), 0)"
        where = f"FROM checkpoints WHERE thread_id = ? AND {table.ns} NOT NULL AND {table.checkpoint_id} NOT NULL"
        try:
            links = [
                Link(*row)
                for row in self._reader.rows(f"SELECT {indexed}, {stored}, {table.serial} {where}", (thread_id,))
            ]
        except DamagedPages:
            links = []
            for ns, checkpoint_id, serial in self._reader.rows(
                f"SELECT {indexed}, {table.serial} {where}", (thread_id,)
            ):
                query = f"SELECT {stored} FROM checkpoints WHERE {table.where_key}"
                row = self._reader.sound_row(query, (thread_id, ns, checkpoint_id))
                parent_id, size, metadata = row or (None, 0, 0)
                links.append(Link(ns, checkpoint_id, parent_id, size, metadata, serial))
        return sorted(links, key=lambda link: (link.ns, link.checkpoint_id))

    def checkpoints(self, keys: Sequence[Key]) -> Iterator[Checkpoint]:
        return keyed.checkpoints(self._reader, keys)

    def reduced(self, keys: Sequence[Key], reduce: Callable[[Checkpoint], T]) -> Iterator[T]:
        return keyed.reduced(self._reader, keys, reduce)

    def headers(self, keys: Sequence[Key]) -> list[CheckpointHeader | None]:
        table = self.schema.checkpoints
        rows = self._at_keys(
            f"{table.type}, CASE WHEN length(checkpoint) < {_LARGEST_GLANCE} THEN checkpoint END", keys
        )
        return [None] * len(keys) if rows is None else [read_header(*row) for row in rows]

    def metadata(self, keys: Sequence[Key]) -> Iterable[Value]:
        rows = self._at_keys(f"CAST({self.schema.checkpoints.metadata} AS BLOB)", keys)
        return super().metadata(keys) if rows is None else [read_blob(None, data) for (data,) in rows]

    def logs(self, thread_ids: Sequence[str]) -> list[ThreadLog | None]:
        from inspector.store.sqlite.logs import logs

        return logs(self._reader, thread_ids)

    def _at_keys(self, columns: str, keys: Sequence[Key]) -> list[Any] | None:
        """A row for each key, in one read. None if they have to be read one by one."""
        table = self.schema.checkpoints
        query = (
            f"SELECT {columns} FROM (VALUES {', '.join(['(?, ?, ?)'] * len(keys))}) LEFT JOIN checkpoints"
            f" ON thread_id = column1 AND {table.ns} = column2 AND {table.checkpoint_id} = column3"
        )
        try:
            rows = self._reader.rows(query, list(chain.from_iterable(keys)))
        except DamagedPages:
            rows = []
        # A left join keeps the order of its left side. A table without its primary key may match a key twice.
        return rows if len(rows) == len(keys) else None

    def writes(self, key: Key) -> list[Write]:
        return next(self.writes_of([key]))

    def writes_of(self, keys: Sequence[Key]) -> Iterator[list[Write]]:
        return keyed.writes(self._reader, keys)

    def task_starts(self, thread_id: str) -> dict[str, str]:
        table = self.schema.writes
        if table is None:
            return {}
        return dict(
            self._reader.rows(f"SELECT task_id, {table.checkpoint_id} FROM writes WHERE thread_id = ?", (thread_id,))
        )

    def mark(self) -> Mark:
        return self._changes.mark()

    def changes_since(self, mark: Mark, thread_id: str | None = None) -> set[str] | None:
        return None if self.mark() == mark else self._changes.threads_written_since(mark)

    def follow(self) -> Follower:
        return SqliteFollower(self._changes, self.threads)

    def write_sizes(self, thread_id: str) -> dict[Key, int]:
        table = self.schema.writes
        if table is None:
            return {}
        query = f"SELECT {table.ns} AS ns, {table.checkpoint_id}, {{}} FROM writes WHERE thread_id = ? GROUP BY 1, 2"
        try:
            rows = self._reader.rows(query.format("ifnull(sum(length(value)), 0)"), (thread_id,))
        except DamagedPages:
            rows = self._reader.rows(query.format("0"), (thread_id,))
        return {Key(thread_id, ns, checkpoint_id): size for ns, checkpoint_id, size in rows}

    def usage(self, thread_id: str | None = None) -> Iterator[list[Usage]]:
        if thread_id is None and (spans := self._shared_spans()):
            from inspector.store.sqlite.sharing import shared_usage

            return shared_usage(self._reader, spans)
        return usage.usage(self._reader, thread_id)

    def split(self, rows: Sequence[ThreadRow] | None = None) -> Split | None:
        if rows is not None or not (spans := self._shared_spans()):
            return None
        from inspector.store.sqlite.sharing import helpers

        return Split(self._reader.source.path, None, map(msgpack.encode, spans), helpers(), is_local=True)

    def sweeps_of(self, part: bytes) -> Iterable[Sweep]:
        from inspector.store.sqlite.sharing import SpanSweep

        return [SpanSweep(self, self._reader, msgpack.decode(part, type=Span))]

    def _shared_spans(self) -> list[Span]:
        """Empty unless the pass is long, and can be shared."""
        spans = even_spans(self._reader) if isinstance(self._reader.source, SqliteFile) else []
        return spans if len(spans) >= _FEWEST_SPANS and self.shared_file else []

    @property
    def shared_file(self) -> str | None:
        from inspector.support.workers import cores

        source = self._reader.source
        is_alike = isinstance(source, SqliteFile) and source.is_read_in_place and self._cipher is ENVIRONMENT_CIPHER
        return source.path if is_alike and source.path.isprintable() and cores() > 1 else None

    def space(self) -> Space:
        return usage.space(self._reader)

    def waste(self) -> Iterator[Waste]:
        return advice.waste(self.space())

    def other_tables(self) -> dict[str, int]:
        return usage.other_tables(self._reader)

    def orphans(self, thread_id: str | None = None) -> Iterator[Orphans]:
        return usage.orphans(self._reader, thread_id)

    def threads_with_errors(self) -> set[str]:
        return usage.threads_with_errors(self._reader)

    def control_writes(self, thread_id: str | None = None) -> Iterator[ControlWrites]:
        return usage.control_writes(self._reader, thread_id)

    def scan(self, thread_id: str | None = None) -> Iterator[ScannedCheckpoint]:
        return scan.scan_checkpoints(self._reader, thread_id)

    def scan_writes(self, thread_id: str | None = None) -> Iterator[ScannedWrite]:
        return scan.scan_writes(self._reader, thread_id)

    def is_in_use(self) -> bool:
        return self._reader.source.is_in_use()

    def copy_to(self, path: str, other_tables: bool, rewrite: Rewrite | None = None) -> Copy:
        from inspector.store.sqlite.borrowed_copy import BorrowedCopy
        from inspector.store.sqlite.copy import SqliteCopy

        if not self.schema.has_checkpoints:
            raise InspectorError(f"{self.name} holds only long-term memory, so it has no checkpoints to copy.")
        kind = BorrowedCopy if isinstance(self._reader.source, Borrowed) else SqliteCopy
        return kind(self, self._reader, path, other_tables, rewrite)

    def editor(self) -> "Editor":
        from inspector.store.sqlite.editor import SqliteEditor

        return SqliteEditor(self, self._reader)

    def is_stored_at(self, path: str) -> bool:
        return is_part_of(path, self._reader.source.path)


def open_file(db: str | os.PathLike[str]) -> SqliteStore:
    return SqliteStore(SqliteFile(path_in(db)))


def open_saver(saver: Any) -> SqliteStore:
    """Even for a file, the saver's own connection is used: it also sees a database that is in memory."""
    return SqliteStore(Borrowed(saver.conn, getattr(saver, "lock", None)), cipher_of(saver))
