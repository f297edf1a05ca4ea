"""Copying checkpoints into a new file for LangGraph's SQLite saver, which keeps each checkpoint in one blob."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import msgspec
from msgspec import Raw

from inspector.codec import limits
from inspector.codec.blobs import encrypt_with_environment_key
from inspector.codec.json import JsonValue
from inspector.codec.value import DAMAGE, Encoded, Opaque, Value
from inspector.store.postgres.rows import Row, WriteRow
from inspector.store.postgres.values import checkpoint_of
from inspector.store.protocol import Rewrite
from inspector.store.sqlite.copy import cannot_write
from inspector.support.keys import Key

_TABLES = """
CREATE TABLE checkpoints (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    parent_checkpoint_id TEXT, type TEXT, checkpoint BLOB, metadata BLOB,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id));
CREATE TABLE writes (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL DEFAULT '', checkpoint_id TEXT NOT NULL,
    task_id TEXT NOT NULL, task_path TEXT NOT NULL DEFAULT '', idx INTEGER NOT NULL, channel TEXT NOT NULL,
    type TEXT, value BLOB, PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx));
"""
_Read = Callable[[Sequence[Key]], Iterator[tuple[Row | None, list[WriteRow]]]]


class _CannotJoin(Exception):
    pass


class PostgresCopy:
    def __init__(self, read: _Read, path: str, rewrite: Rewrite | None) -> None:
        self._read = read
        self._path = path
        self._rewrite = rewrite
        with self._writing() as new:
            new.executescript(_TABLES)
        os.chmod(path, 0o600)  # on the server, it took a login to read

    def add(self, keys: Sequence[Key]) -> dict[Key, str]:
        lost: dict[Key, str] = {}
        with self._writing() as new:
            for key, (row, writes) in zip(keys, self._read(keys), strict=True):
                try:
                    self._insert(new, key, row, writes)
                except _CannotJoin as reason:
                    lost[key] = str(reason)
        return lost

    def _insert(self, new: sqlite3.Connection, key: Key, row: Row | None, writes: list[WriteRow]) -> None:
        if any(write.data is None and write.size for write in writes):
            raise _CannotJoin(f"one of its writes is {limits.too_large()}")
        if row:  # writes may have none
            tag, blob = _joined(row)
            blobs = self._rewritten("checkpoint", tag, blob), self._rewritten("metadata", None, row.metadata)
            new.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", (*key, row.parent_id, tag, *blobs))
        for write in writes:
            value = self._rewritten(f"value:{write.channel}", write.type, write.data)
            new.execute(
                "REPLACE INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*key, write.task_id, write.task_path or "", write.position, write.channel, write.type, value),
            )

    def finish(self) -> None:
        """Every batch is complete as it is added."""

    def _rewritten(self, column: str, tag: str | None, blob: bytes | None) -> bytes | None:
        return self._rewrite(column, tag, blob) if self._rewrite and blob else blob

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as new, new:
                new.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
                yield new
        except sqlite3.Error as error:
            raise cannot_write(error) from None


def _joined(row: Row) -> tuple[str, bytes]:
    """The values keep their bytes, and none is opened."""
    body = checkpoint_of(row.key, row).body
    if body.problem:
        raise _CannotJoin(body.problem)
    sends = body.pending_sends.items if body.pending_sends else []
    kinds = {type(_encoded(name, value)) for name, value in (*body.channels.items(), *(("Sends", s) for s in sends))}
    if len(kinds) > 1:
        raise _CannotJoin("it holds both JSON and msgpack values, and a SQLite checkpoint has one encoding")
    tag, encode = ("json", msgspec.json.encode) if kinds == {JsonValue} else ("msgpack", msgspec.msgpack.encode)
    try:
        rest = msgspec.json.decode(row.body, type=dict[str, Raw])
        joined = {name: msgspec.json.decode(raw) for name, raw in rest.items() if name != "channel_values"}
        joined["channel_values"] = {name: _encoded(name, value).raw for name, value in body.channels.items()}
        if sends or "pending_sends" in joined:
            joined["pending_sends"] = [_encoded("Sends", send).raw for send in sends]
        blob = encode(joined)
    except (*DAMAGE, RecursionError):
        raise _CannotJoin("its row is not a checkpoint") from None
    if any(stored.type.endswith("+aes") for stored in row.blobs):
        return f"{tag}+aes", encrypt_with_environment_key(blob)
    return tag, blob


def _encoded(name: str, value: Value) -> Encoded:
    if isinstance(value, Encoded):
        return value
    shape = value.shape
    what = f"{shape.type_name} ({shape.reason})" if isinstance(shape, Opaque) else "of no known encoding"
    raise _CannotJoin(f"its value '{name}' is {what}, so it cannot be joined with the others into one blob")
