"""Writing any store's checkpoints into a new file for LangGraph's SQLite saver: an export, a compaction or a replay."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Protocol

from inspector.codec.blobs import CannotDecrypt
from inspector.store.cipher import ENVIRONMENT_CIPHER, Cipher
from inspector.store.joining import CannotCopy, joined, json_metadata
from inspector.store.records import Rewrite, Saved
from inspector.support.errors import InspectorError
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


class _Original(Protocol):
    @property
    def cipher(self) -> Cipher: ...

    def saved(self, keys: Sequence[Key]) -> Iterator[Saved]: ...


class SqliteWriter:
    def __init__(self, original: _Original, path: str, rewrite: Rewrite | None) -> None:
        self._original = original
        self._path = os.path.abspath(path)
        self._rewrite = rewrite
        with self._writing() as new:
            self._create(new)

    def add(self, keys: Sequence[Key]) -> dict[Key, str]:
        lost: dict[Key, str] = {}
        with self._writing() as new:
            new.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
            for key, saved in zip(keys, self._original.saved(keys), strict=True):
                try:
                    self._insert(new, key, saved)
                except CannotCopy as reason:
                    lost[key] = str(reason)
        return lost

    def finish(self) -> None:
        """Every batch is complete as it is added."""

    def _create(self, new: sqlite3.Connection) -> None:
        os.chmod(self._path, 0o600)  # the original took a login, or was inside a process
        new.executescript(_TABLES)

    def _insert(self, new: sqlite3.Connection, key: Key, saved: Saved) -> None:
        if saved.problem:
            raise CannotCopy(saved.problem)
        if checkpoint := saved.checkpoint:
            tag, blob = joined(checkpoint, saved.envelope)
            if saved.is_encrypted:
                name, blob = self._original.cipher.encrypt(blob)
                tag = f"{tag}+{name}"
            metadata = json_metadata(checkpoint)
            blobs = self._rewritten("checkpoint", tag, blob), self._rewritten("metadata", None, metadata)
            row = (*key, checkpoint.parent_id, tag, *blobs)
            new.execute("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        for write in saved.writes:
            value = self._rewritten(f"value:{write.channel}", write.type, write.data)
            new.execute(
                "REPLACE INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*key, write.task_id, write.task_path or "", write.position, write.channel, write.type, value),
            )

    def _rewritten(self, column: str, tag: str | None, blob: bytes | None) -> bytes | None:
        if self._rewrite is None or not blob:
            return blob
        return rewritten(self._original.cipher, self._rewrite, column, tag, blob)

    def _writing(self) -> AbstractContextManager[sqlite3.Connection]:
        return writing(self._path, self._explained)

    def _explained(self, error: sqlite3.Error) -> InspectorError:
        return _not_written(error)


def rewritten(cipher: Cipher, rewrite: Rewrite, column: str, tag: str | None, blob: bytes) -> bytes:
    """Blobs are rewritten on their way, so that their old bytes never touch the new file."""
    if cipher is not ENVIRONMENT_CIPHER and isinstance(tag, str) and "+" in tag:  # `rewrite` lacks this key
        inner_tag, _, name = tag.partition("+")
        try:
            plain = cipher.decrypt(name, blob)
        except CannotDecrypt:
            return rewrite(column, tag, blob)
        new_name, encrypted = cipher.encrypt(rewrite(column, inner_tag, plain) if plain else plain)
        if new_name == name:
            return encrypted
    return rewrite(column, tag, blob)


def _not_written(error: sqlite3.Error) -> InspectorError:
    return InspectorError(f"The new file could not be written ({error}). Free some space, or choose another disk.")


@contextmanager
def writing(
    path: str, explained: Callable[[sqlite3.Error], InspectorError] = _not_written
) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path)) as new, new:
            new.execute("PRAGMA trusted_schema = OFF")
            yield new
    except sqlite3.Error as error:
        raise explained(error) from None
