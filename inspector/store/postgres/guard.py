"""Ending a read from outside, since the thread that waits for it cannot."""

import contextvars
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import psycopg

from inspector.support.cancel import is_cancelled

_GUARD_SECONDS = 0.05
_CANCEL_SECONDS = 1
# How long a server may take to act on its own timeout, before its connection is given up.
_GRACE_SECONDS = 2
Connection: TypeAlias = psycopg.Connection[Any]


class Guard:
    """One thread that cancels the reads whose callers have given up, and ends those that a server never answers."""

    def __init__(self) -> None:
        self._reads: dict[Connection, tuple[contextvars.Context, float]] = {}
        self._lock = threading.Lock()
        self._is_running = False

    @contextmanager
    def watching(self, connection: Connection, seconds: float) -> Iterator[None]:
        with self._lock:
            self._reads[connection] = (contextvars.copy_context(), time.monotonic() + seconds + _GRACE_SECONDS)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._watch, name="lgi-postgres-guard", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._reads.pop(connection, None)

    def _watch(self) -> None:
        while True:
            time.sleep(_GUARD_SECONDS)
            with self._lock:  # held while cancelling, so that a cancellation cannot land on the connection's next read
                for connection, (context, deadline) in list(self._reads.items()):
                    if time.monotonic() > deadline or context.run(is_cancelled):
                        del self._reads[connection]
                        _end(connection)
                if not self._reads:
                    self._is_running = False
                    return


def _end(connection: Connection) -> None:
    """Stops the server's work, and then the wait for it, which a broken network would make endless."""
    with suppress(psycopg.Error):
        connection.cancel_safe(timeout=_CANCEL_SECONDS)
    with suppress(psycopg.Error, OSError), socket.socket(fileno=socket.dup(connection.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)
