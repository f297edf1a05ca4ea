"""Short reads from a SQLite source, with SQLite's errors turned into advice."""

import sqlite3
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from inspector.codec.blobs import Decrypt
from inspector.store.sqlite.file import Source, primary_code
from inspector.store.sqlite.schema import Schema, read_schema
from inspector.support.errors import InspectorError

T = TypeVar("T")
DAMAGED_PAGE = "the file is damaged where this row is stored"
# A file with only long-term memory reads as one with no threads, until a saver adds its tables.
_NO_CHECKPOINTS = "WITH checkpoints (thread_id, checkpoint_id, checkpoint) AS (SELECT '', '', '' WHERE 0)"


class DamagedPages(InspectorError):
    """SQLite found the pages of one read corrupt. Other rows may be sound."""


class Reader:
    def __init__(self, source: Source, decrypt: Decrypt) -> None:
        self.source = source
        self.decrypt = decrypt
        self._schema_seen: Hashable = None
        self.schema = self._read_schema()

    def refresh_schema(self) -> None:
        """A newer saver adds a column when it first opens a file."""
        if self._schema_seen != (seen := (self.source.identity(), self.rows("PRAGMA schema_version")[0])):
            self.schema = self._read_schema()
            self._schema_seen = seen

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self.source.read(job)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise _explained(error, self.source.name) from None

    def rows(self, query: str, parameters: Sequence[object] = ()) -> list[Any]:
        if not self.schema.has_checkpoints and query.startswith("SELECT"):
            query = f"{_NO_CHECKPOINTS} {query}"
        return self.read(lambda connection: connection.execute(query, parameters).fetchall())

    def sound_row(self, query: str, parameters: Sequence[object] = ()) -> Any:
        """The first row, or None if there is none or its pages are damaged."""
        try:
            return next(iter(self.rows(query, parameters)), None)
        except DamagedPages:
            return None

    def _read_schema(self) -> Schema:
        return self.read(lambda connection: read_schema(connection, self.source.name))


def _explained(error: sqlite3.Error | UnicodeDecodeError, name: str) -> InspectorError:
    # SQLite quotes a damaged schema in its message, which then may not be UTF-8.
    code = sqlite3.SQLITE_CORRUPT if isinstance(error, UnicodeDecodeError) else primary_code(error)
    if code == sqlite3.SQLITE_NOTADB:
        return InspectorError(f"{name} is not a SQLite database. Open the file that your SqliteSaver writes.")
    if code == sqlite3.SQLITE_CORRUPT:
        return DamagedPages(
            f"{name} is truncated or damaged. If it is a copy, copy it again, with its -wal file. "
            "If it replaced another file, move that one's -wal and -shm aside too. "
            f"Otherwise the sqlite3 shell's .recover command can save what is left to a new file."
        )
    if code == sqlite3.SQLITE_BUSY:
        return InspectorError(f"{name} is locked by a writer. Try again when its transaction has ended.")
    return InspectorError(f"SQLite cannot read {name}: {error}. Check the file, or try a copy of it.")
