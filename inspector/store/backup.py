"""The file in which `lgi prune` keeps rows before it deletes them. docs/pruning.md describes it."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from xxhash import xxh3_128_digest

from inspector.store.editing import Rows
from inspector.store.sqlite.file import primary_code
from inspector.store.sqlite.schema import table_names
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.new_file import new_file

VERSION = 1
_TABLES = {
    "lgi_backup": "version INTEGER NOT NULL, kind TEXT NOT NULL",
    "prunes": "prune_id INTEGER PRIMARY KEY, started_at REAL NOT NULL, source TEXT NOT NULL, place TEXT NOT NULL",
    "witnesses": "thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL,"
    " UNIQUE (thread_id, checkpoint_ns, checkpoint_id)",
    "parts": "part_id INTEGER PRIMARY KEY, prune_id INTEGER NOT NULL, thread_id TEXT, head_ns TEXT, head_id TEXT,"
    " is_last INTEGER NOT NULL, pieces INTEGER NOT NULL, bytes INTEGER NOT NULL",
    "pieces": "part_id INTEGER NOT NULL, position INTEGER NOT NULL, digest BLOB NOT NULL, data BLOB NOT NULL,"
    " UNIQUE (part_id, position)",
}
# SQLite holds at most a gigabyte in one value.
_PIECE_BYTES = 4_000_000
_MOST_WITNESSES = 500
_Piece = tuple[str, list[str], list[list[Any]]]


class Part(NamedTuple):
    """The rows that one transaction takes from one thread, or from a recording's values."""

    thread_id: str | None
    # The thread's last checkpoint at that time, if it had any.
    head: Key | None
    # Whether nothing of the thread was left.
    is_last: bool


class SavedPart(NamedTuple):
    part_id: int
    part: Part
    pieces: int
    bytes: int


class Backup:
    def __init__(self, typed: str) -> None:
        """Of a file that exists."""
        self.name, path = typed, Path(typed).expanduser().absolute()
        self._prune_id: int | None = None
        if not path.is_file():
            raise InspectorError(f"{typed} is not a file. Name a backup that `lgi prune --backup` wrote.")
        with self._explaining():
            # First without a lock or a recovery, which would change a file that turns out to be something else.
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as glance:
                glance.execute("PRAGMA writable_schema = ON")  # a kill may have left it short of its stated size
                if "lgi_backup" not in (tables := table_names(glance)):
                    raise self._not_a_backup()
                version, kind = glance.execute("SELECT version, kind FROM lgi_backup").fetchone() or (None, "")
            if isinstance(version, int) and version > VERSION:
                raise InspectorError(
                    f"{typed} is a backup in format version {version}, and this lgi reads up to version {VERSION}. "
                    "Upgrade lgi to use it."
                )
            if not isinstance(version, int) or not _TABLES.keys() <= set(tables):
                raise self._not_a_backup()
            self.kind = str(kind)
            self._file = sqlite3.connect(f"{path.as_uri()}?mode=rw", timeout=30, uri=True)
            for setting in ("trusted_schema = OFF", "synchronous = EXTRA", "fullfsync = ON"):
                self._file.execute(f"PRAGMA {setting}")

    @classmethod
    def create(cls, typed: str, kind: str) -> "Backup":
        """Only its owner can read it, since it holds whatever the threads do."""
        with new_file(typed) as partial:
            os.close(os.open(partial, os.O_CREAT | os.O_WRONLY, 0o600))
            try:
                with closing(sqlite3.connect(partial)) as new, new:
                    new.execute("BEGIN")
                    for name, columns in _TABLES.items():
                        new.execute(f"CREATE TABLE {name} ({columns})")
                    new.execute("INSERT INTO lgi_backup VALUES (?, ?)", (VERSION, kind))
            except sqlite3.Error as error:
                raise InspectorError(f"Cannot write {typed}: {error}. Put the backup on a disk with room.") from None
        return cls(typed)

    def origins(self) -> list[tuple[str, str]]:
        """The name and the place of the database, at each prune."""
        with self._explaining():
            return self._file.execute("SELECT source, place FROM prunes ORDER BY prune_id").fetchall()

    def witnesses(self) -> list[Key]:
        """Checkpoints that the database held. Their ids are unique, so one that holds any is it, or a copy of it."""
        heads = "SELECT thread_id, head_ns, head_id FROM parts WHERE head_id NOT NULL ORDER BY is_last, part_id DESC"
        with self._explaining():
            return [
                Key(*map(str, row))
                for query in ("SELECT * FROM witnesses ORDER BY rowid DESC", heads)
                for row in self._file.execute(f"{query} LIMIT {_MOST_WITNESSES}")
            ]

    def begin(self, source: str, place: str, witnesses: Sequence[Key]) -> None:
        with self._explaining(), self._file:
            row = (time.time(), source.encode(errors="replace").decode(), place)
            self._prune_id = self._file.execute("INSERT INTO prunes VALUES (NULL, ?, ?, ?)", row).lastrowid
            self._file.executemany("INSERT OR REPLACE INTO witnesses VALUES (?, ?, ?)", witnesses)

    def save(self, parts: Sequence[tuple[Part, list[Rows]]]) -> list[int]:
        """They are on the disk when this returns. Gives their ids."""
        ids = []
        with self._explaining(), self._file:
            for (thread_id, head, is_last), tables in parts:
                pieces = [msgspec.msgpack.encode(piece) for rows in tables for piece in _pieces(rows)]
                row = (thread_id, *(head[1:] if head else (None, None)), is_last, len(pieces), sum(map(len, pieces)))
                added = self._file.execute(
                    "INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (self._prune_id, *row)
                )
                assert added.lastrowid is not None
                ids.append(added.lastrowid)
                numbered = ((ids[-1], position, xxh3_128_digest(data), data) for position, data in enumerate(pieces))
                self._file.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?)", numbered)
        return ids

    def withdraw(self, part_ids: Sequence[int]) -> None:
        """Those whose rows stayed after all, and must not come back if the application deletes them later."""
        with self._explaining(), self._file:
            for table in ("parts", "pieces") if part_ids else ():
                self._file.executemany(f"DELETE FROM {table} WHERE part_id = ?", [(each,) for each in part_ids])

    def parts(self, of_this_prune: bool = False) -> list[SavedPart]:
        """Last saved first, which is the order in which they go back."""
        query = "SELECT part_id, thread_id, head_ns, head_id, is_last, pieces, bytes FROM parts"
        query += " WHERE prune_id = ifnull(?, prune_id) ORDER BY part_id DESC"
        with self._explaining():
            found = self._file.execute(query, (self._prune_id if of_this_prune else None,)).fetchall()
        return [
            SavedPart(number, Part(thread_id, None if id_ is None else Key(thread_id, ns, id_), bool(is_last)), *sizes)
            for number, thread_id, ns, id_, is_last, *sizes in found
        ]

    def rows(self, saved: SavedPart) -> list[Rows] | None:
        """None if any of them is damaged or missing."""
        query = "SELECT digest, CAST(data AS BLOB) FROM pieces WHERE part_id = ? ORDER BY position"
        tables: dict[str, Rows] = {}
        whole = 0
        with self._explaining(), suppress(msgspec.DecodeError):
            try:
                for digest, data in self._file.execute(query, (saved.part_id,)):
                    if digest == xxh3_128_digest(data or b""):
                        table, columns, rows = msgspec.msgpack.decode(data, type=_Piece)
                        tables.setdefault(table, Rows(table, columns, [])).rows.extend(rows)
                        whole += all(len(row) == len(columns) for row in rows)
            except sqlite3.DatabaseError as error:
                if primary_code(error) != sqlite3.SQLITE_CORRUPT:
                    raise
        return list(tables.values()) if whole == saved.pieces else None

    def close(self) -> None:
        self._file.close()

    def _not_a_backup(self) -> InspectorError:
        return InspectorError(f"{self.name} exists, and is not a backup that `lgi prune` wrote. Name another file.")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if primary_code(error) == sqlite3.SQLITE_NOTADB:
                raise self._not_a_backup() from None
            advice = {
                sqlite3.SQLITE_CORRUPT: "If it is a copy, copy it again.",
                sqlite3.SQLITE_BUSY: "Another lgi prune is using it.",
            }.get(primary_code(error), "Check its permissions, and that its disk has room.")
            raise InspectorError(f"Cannot use the backup {self.name}: {error}. {advice}") from None


def _pieces(rows: Rows) -> Iterator[Rows]:
    start = size = 0
    for end, row in enumerate(rows.rows, 1):
        size += sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        if size > _PIECE_BYTES or end == len(rows.rows):
            yield rows._replace(rows=rows.rows[start:end])
            start, size = end, 0
