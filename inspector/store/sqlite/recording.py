"""Reading the tables that the recorder adds."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from inspector.codec.blobs import Decrypt, read_blob, unreadable
from inspector.codec.value import Value
from inspector.inprocess.recording.format import INCOMPLETE_SUFFIX, LIST
from inspector.store.recorded import (
    Attempt,
    Invocation,
    RecordedCall,
    RecordedRows,
    RecordedThread,
    RecordingInfo,
    Tally,
)
from inspector.store.sqlite.reader import DamagedPages, Reader
from inspector.store.sqlite.recorded_values import Reach, listed_ids

S = TypeVar("S", bound=msgspec.Struct)
_DEEPEST_LIST = 32
MOST_MESSAGES = 1_000_000
_THREADS_TABLES = ("lgi_threads", "lgi_invocations", "lgi_attempts", "lgi_calls")


class Rows(NamedTuple, Generic[S]):
    """Oldest first."""

    rows: list[S]
    # How many could not be read. It is 1 if the whole table could not.
    skipped: int


class Recording:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.path = reader.source.path
        # Prompts share most of their lists and messages. None stands for a value that is not a list.
        self._lists: dict[int, list[int] | None] = {}

    def info(self) -> RecordingInfo:
        found = self._rows(RecordingInfo, "lgi_recording", None).rows
        info = found[0] if found else RecordingInfo(1, 0, None, None, None, "its first table is damaged")
        if info.problem is None and os.path.exists(self._reader.source.name + INCOMPLETE_SUFFIX):
            return msgspec.structs.replace(info, problem="the file could not be written")
        return info

    def invocations(self, thread_id: str | None) -> Rows[Invocation]:
        return self._rows(Invocation, "lgi_invocations", thread_id)

    def attempts(self, thread_id: str | None) -> Rows[Attempt]:
        return self._rows(Attempt, "lgi_attempts", thread_id)

    def calls(self, thread_id: str | None) -> Rows[RecordedCall]:
        return self._rows(RecordedCall, "lgi_calls", thread_id)

    def rows(self, thread_id: str) -> RecordedRows:
        """Those that refer to others are read first, so that each finds its own even while the file grows."""
        calls, attempts, invocations = self.calls(thread_id), self.attempts(thread_id), self.invocations(thread_id)
        threads = self._rows(RecordedThread, "lgi_threads", thread_id)
        skipped = sum(table.skipped for table in (threads, invocations, attempts, calls))
        return RecordedRows(thread_id, threads.rows, invocations.rows, attempts.rows, calls.rows, skipped)

    def thread_ids(self) -> list[str]:
        """Of those with any row here. A run that was killed or failed at once may have left no checkpoint."""
        ids: set[str] = set()
        for table in _THREADS_TABLES:
            with suppress(DamagedPages):
                query = f"SELECT DISTINCT thread_id FROM {table} WHERE typeof(thread_id) = 'text'"
                ids.update(row[0] for row in (self._reader.rows(query) if self._has(table, ("thread_id",)) else ()))
        return sorted(ids)

    def row_counts(self) -> dict[str, int]:
        """Of every table but the first. One that cannot be counted has none."""
        counts = dict.fromkeys((*_THREADS_TABLES, "lgi_values"), 0)
        for table in counts.keys() & self._reader.schema.recording_columns:
            (counts[table],) = self._reader.sound_row(f"SELECT count(*) FROM {table}") or (0,)
        return counts

    def reach(self) -> Reach:
        return Reach(self._reader)

    @property
    def decrypt(self) -> Decrypt:
        return self._reader.decrypt

    def value(self, value_id: int) -> Value:
        row = self._stored(value_id)
        return read_blob(*row, self._reader.decrypt) if row else unreadable("the recording lacks this value")

    def message_ids(self, messages_value: int) -> list[int]:
        """The values that a prompt is made of. Equal messages have one id. A list that is damaged stands as one id."""
        ids: list[int] = []
        waiting = [(messages_value, 0)]
        for _ in range(2 * MOST_MESSAGES):
            if not waiting:
                return ids
            value_id, depth = waiting.pop()
            if value_id not in self._lists:
                self._lists[value_id] = self._list(value_id)
            inside = self._lists[value_id] if depth < _DEEPEST_LIST else None
            if inside is None:
                ids.append(value_id)
            else:
                waiting += [(each, depth + 1) for each in reversed(inside)]
        return [messages_value]

    def threads_with_stops(self, among: Sequence[str] | None = None) -> set[str]:
        """Those with a run that neither reached its end nor asked a question."""
        if not self._has("lgi_invocations", ("thread_id", "checkpoint_ns", "outcome")):
            return set()
        query = "SELECT DISTINCT thread_id FROM lgi_invocations WHERE typeof(thread_id) = 'text' AND checkpoint_ns = ''"
        query += " AND ifnull(outcome, '') NOT IN ('done', 'interrupted')"
        query += "" if among is None else f" AND thread_id IN ({', '.join('?' * len(among))})"
        try:
            return {row[0] for row in self._reader.rows(query, among or ())}
        except DamagedPages:
            return set()

    def threads_with_dropped_keys(self) -> set[str]:
        if not self._has("lgi_attempts", ("thread_id", "dropped_keys_value")):
            return set()
        query = "SELECT DISTINCT thread_id FROM lgi_attempts WHERE dropped_keys_value NOT NULL"
        try:
            return {row[0] for row in self._reader.rows(query)}
        except DamagedPages:
            return set()

    def tally(self) -> Tally:
        runs = "FROM lgi_invocations WHERE checkpoint_ns = ''"
        counted = ("FROM lgi_threads", runs, f"{runs} AND outcome IN ('failed', 'recursion_limit')")
        calls = (f"FROM lgi_calls WHERE kind = '{kind}'" for kind in ("model", "tool"))
        return Tally(
            *self._reader.rows(f"SELECT {', '.join(f'(SELECT count(*) {of})' for of in (*counted, *calls))}")[0]
        )

    def _list(self, value_id: int) -> list[int] | None:
        row = self._stored(value_id, only_type=LIST)
        return listed_ids(row[1]) if row else None

    def _stored(self, value_id: int, only_type: str | None = None) -> tuple[str, bytes] | None:
        if not -(2**63) <= value_id < 2**63 or not self._has("lgi_values", ("value_id", "type", "value")):
            return None
        query = "SELECT CAST(type AS TEXT), CAST(value AS BLOB) FROM lgi_values"
        query += " WHERE value_id = ? AND type = ifnull(?, type)"
        row: tuple[str, bytes] | None = self._reader.sound_row(query, (value_id, only_type))
        return row

    def _rows(self, kind: type[S], table: str, thread_id: str | None) -> Rows[S]:
        names = kind.__struct_fields__
        if not self._has(table, names):
            return Rows([], 1)
        where, given = ("", ()) if thread_id is None else ("WHERE thread_id = ?", (thread_id,))
        select = f"SELECT {', '.join(names)} FROM {table}"
        stored: list[Any]
        try:
            stored = self._reader.rows(f"{select} {where} ORDER BY 1", given)
        except DamagedPages:
            try:  # the index alone gives these
                serials = sorted(self._reader.rows(f"SELECT rowid FROM {table} {where}", given))
            except DamagedPages:
                return Rows([], 1)
            stored = [self._reader.sound_row(f"{select} WHERE rowid = ?", serial) for serial in serials]
        rows = []
        for row in filter(None, stored):
            try:
                rows.append(msgspec.convert(dict(zip(names, row, strict=True)), kind))
            except msgspec.ValidationError:
                continue
        return Rows(rows, len(stored) - len(rows))

    def _has(self, table: str, columns: tuple[str, ...]) -> bool:
        return set(columns) <= self._reader.schema.recording_columns.get(table, set())
