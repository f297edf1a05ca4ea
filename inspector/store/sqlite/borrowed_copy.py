"""Copying from a saver's own connection. Attaching a file to it would change its settings, and commit its work."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from inspector.store.sqlite.copy import Ends, SqliteCopy


class BorrowedCopy(SqliteCopy):
    """The rows pass through Python to a second connection."""

    @contextmanager
    def _ends(self, source: sqlite3.Connection) -> Iterator[Ends]:
        with closing(sqlite3.connect(self._path)) as target:
            target.execute("PRAGMA trusted_schema = OFF")
            yield Ends(source, target, "main")

    def _move(
        self, ends: Ends, table: str, columns: list[str], selected: list[str], rows: str, keys: Sequence[Sequence[str]]
    ) -> None:
        # The + hides a column's declared type from the converters of a connection with `detect_types`.
        query = f"SELECT {', '.join(f'+{column}' for column in columns)} FROM main.{rows}"
        row = ", ".join(f"? AS {column}" for column in columns)
        insert = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(selected)} FROM (SELECT {row})"
        for key in keys:
            with closing(ends.source.execute(query, key)) as found:
                ends.target.executemany(insert, found)
