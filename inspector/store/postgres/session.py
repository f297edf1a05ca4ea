"""The one connection that may write, in short transactions that never wait for the application."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors

from inspector.store.editing import Contended
from inspector.store.postgres.address import Address
from inspector.store.postgres.guard import Connection
from inspector.store.postgres.server import SETTINGS, Server
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError

# Far less than the second after which Postgres looks for a deadlock, so it is lgi that gives way. The other limit
# frees the rows if lgi is suspended or cut off.
_WRITING = (
    "SELECT set_config('lock_timeout', '25ms', true), set_config('idle_in_transaction_session_timeout', '30s', true)"
)
# Whatever the role's own settings, a value's text then reads back as the same value.
EXACT_TEXT = (
    "SELECT set_config('DateStyle', 'ISO, YMD', true), set_config('IntervalStyle', 'postgres', true),"
    " set_config('extra_float_digits', '3', true)"
)
_CONTENTION = (errors.LockNotAvailable, errors.SerializationFailure, errors.DeadlockDetected)


class Session(Server):
    """Outside a transaction it reads as a `Server` does. Inside one, its reads see what it has changed."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._writing: Connection | None = None

    def read(self, *queries: str, patience: float | None = None, **parameters: object) -> list[list[Any]]:
        if (connection := self._writing) is None:
            return super().read(*queries, patience=patience, **parameters)
        with self._guard.watching(connection, self._timeout * len(queries)):
            with connection.pipeline():
                cursors = [connection.execute(query.encode(), parameters, binary=True) for query in queries]
            return [cursor.fetchall() for cursor in cursors]

    def change(self, statement: str, each: Iterable[Sequence[object]]) -> int:
        """Once for each set of parameters, in one round trip. Gives how many rows changed."""
        assert self._writing is not None
        with self._guard.watching(self._writing, self._timeout), self._writing.cursor() as cursor:
            cursor.executemany(statement.encode(), each)
            return max(cursor.rowcount, 0)

    def run(self, statement: str) -> None:
        assert self._writing is not None
        with self._guard.watching(self._writing, self._timeout):
            self._writing.execute(statement.encode())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            connection = self._idle.pop() if self._idle else None
        self._writing = connection = connection or self._connect()
        try:
            with self._guard.watching(connection, self._timeout), connection.pipeline():
                connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ WRITE")
                connection.execute(SETTINGS, (f"{max(self._timeout * 1000, 1):.0f}",))
                connection.execute(_WRITING)
                connection.execute(EXACT_TEXT)
            yield
            self.run("COMMIT")
        except BaseException as error:
            with suppress(psycopg.Error), self._guard.watching(connection, 1):
                connection.rollback()  # closing does it too, but only once the server has noticed
            connection.close()
            if not isinstance(error, psycopg.Error):
                raise
            stop_if_cancelled()
            if isinstance(error, _CONTENTION):
                raise Contended from None
            raise InspectorError(f"Postgres cannot change {self.name}: {self._said(error)}.") from None
        else:
            self._keep(connection)
        finally:
            self._writing = None
