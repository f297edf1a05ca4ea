"""Writing some of a recording's rows, and the values that they reach, into a copy of its checkpoints."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import astuple, replace

from inspector.inprocess.recording.format import OWN_TABLES
from inspector.store.cipher import Cipher
from inspector.store.recorded import RecordedRows, RecordingInfo
from inspector.store.sqlite.recorded_values import Reach, StoredValue
from inspector.store.writer import rewritten, writing

# Of the recorder's tables and indexes.
OWN_NAMES = frozenset(re.findall(r"IF NOT EXISTS (\w+)", " ".join(OWN_TABLES)))


class CannotMask(Exception):
    """The value is damaged, so what it holds cannot be known."""


class Masks(Protocol):
    def text(self, text: str, name: str | None) -> str: ...

    def recorded(self, use: str, tag: str | None, blob: bytes) -> bytes:
        """`use` is the column that leads to the value, less `_value`. Raises `CannotMask`."""


class RecordingCopy:
    """Every row keeps its id. With `masks`, digests are left out, since one would confirm a guess."""

    def __init__(self, info: RecordingInfo, reach: Reach, cipher: Cipher, path: str, masks: Masks | None) -> None:
        self._reach, self._cipher, self._path, self._masks = reach, cipher, path, masks
        self._skipped_rows = 0
        if masks:
            info = replace(
                info,
                command=_masked_command(info.command, masks),
                problem=info.problem and masks.text(info.problem, None),
            )
        with writing(path) as new:
            for statement in OWN_TABLES:
                new.execute(statement)
            _insert(new, "lgi_recording", [info])

    @property
    def skipped(self) -> int:
        return self._skipped_rows + len(self._reach.lost)

    def add(self, rows: RecordedRows) -> None:
        if masks := self._masks:
            calls = [
                replace(
                    call,
                    name=masks.text(call.name, "name"),
                    tool_call_id=call.tool_call_id and masks.text(call.tool_call_id, "tool_call_id"),
                )
                for call in rows.calls
            ]
            rows = replace(rows, calls=calls)
        with writing(self._path) as new:
            new.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
            self._skipped_rows += rows.skipped + sum(_insert(new, *table) for table in rows.tables.items())
            values = self._reach.stored(sorted(self._reach.add(rows.values())))
            new.executemany("INSERT OR IGNORE INTO lgi_values VALUES (?, ?, ?, ?)", self._masked(values))

    def _masked(self, values: Iterator[StoredValue]) -> Iterator[StoredValue]:
        for value in values:
            use, _, inside = self._reach.found[value.value_id]
            if self._masks is None:
                yield value
            elif inside is not None:
                yield value._replace(digest=None)
            else:
                try:
                    data = rewritten(self._cipher, self._masks.recorded, use, value.type, value.data)
                    yield value._replace(digest=None, data=data)
                except CannotMask:
                    self._reach.lost.add(value.value_id)


def _masked_command(command: str | None, masks: Masks) -> str | None:
    try:
        return command and masks.recorded("command", "json", command.encode(errors="replace")).decode(errors="replace")
    except CannotMask:
        return None


def _insert(new: sqlite3.Connection, table: str, rows: Sequence[Struct]) -> int:
    """Gives how many were refused, for an id that a damaged table holds twice."""
    if not rows:
        return 0
    columns = rows[0].__struct_fields__
    query = f"INSERT OR IGNORE INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    return len(rows) - new.executemany(query, map(astuple, rows)).rowcount
