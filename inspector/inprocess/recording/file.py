"""The file that is being recorded into, which other processes may be writing too.

Each event is committed as it happens, in the program's own thread. So the recorder starts no thread, and neither
SIGKILL nor a worker's `os._exit` loses anything.
"""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .format import INCOMPLETE_SUFFIX, LANGGRAPH_TABLES, OWN_TABLES, VERSION

_LOCK_SECONDS = 10
_open_files: weakref.WeakSet[RecordingFile] = weakref.WeakSet()


def create(path: str, command: Sequence[str]) -> float:
    """A new file, which only its owner can read. `command` has been masked. Gives its `started_at`."""
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    file = RecordingFile(path)
    try:
        file.connect().execute("PRAGMA journal_mode = WAL")
        with file as connection:
            for statement in (*LANGGRAPH_TABLES, *OWN_TABLES):
                connection.execute(statement)
            row = (VERSION, time.time(), json.dumps(command))
            connection.execute("INSERT INTO lgi_recording (version, started_at, command) VALUES (?, ?, ?)", row)
    except BaseException:
        file.close()
        os.remove(path)
        raise
    file.close()
    return row[1]


class RecordingFile:
    """`with file as connection` is a transaction. One may start inside another, as when a collection ends a stream."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        # Counts the transactions that were undone, since ids that they gave out mean nothing.
        self.rollbacks = 0
        self.lock = threading.RLock()
        self._depth = 0
        self._connection: sqlite3.Connection | None = None
        _open_files.add(self)

    def connect(self) -> sqlite3.Connection:
        if self._connection is None:
            uri = f"{Path(self.path).as_uri()}?mode=rw"
            connection = sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            # The end of a process loses nothing even so. Waiting for the disk would only guard against a power cut.
            connection.execute("PRAGMA synchronous = OFF")
            self._connection = connection
        return self._connection

    def __enter__(self) -> sqlite3.Connection:
        self.lock.acquire()
        self._depth += 1
        try:
            connection = self.connect()
            if not connection.in_transaction:
                connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._leave()
            raise
        return connection

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if self._depth == 1 and kind is None and self._connection:
                self._connection.commit()
                kind = False
        finally:
            self.rollbacks += self._depth == 1 and kind is not False
            self._leave()

    def _leave(self) -> None:
        self._depth -= 1
        try:
            if not self._depth and self._connection and self._connection.in_transaction:
                self._connection.rollback()
        finally:
            self.lock.release()

    def mark_incomplete(self, problem: str) -> None:
        try:
            with self as connection:
                connection.execute("UPDATE lgi_recording SET problem = ifnull(problem, ?)", (problem,))
        except sqlite3.Error:
            with suppress(OSError):
                if os.path.exists(self.path):
                    Path(self.path + INCOMPLETE_SUFFIX).touch(0o600)

    def mark_resumed(self) -> None:
        with self as connection:
            connection.execute("UPDATE lgi_recording SET ended_at = NULL, exit_status = NULL")
        self.close()

    def mark_ended(self, exit_status: int | None) -> None:
        """By whoever started the recording, who may be able to write where the program could not."""
        is_incomplete = os.path.exists(self.path + INCOMPLETE_SUFFIX)
        problem = "the file could not be written" if is_incomplete else None
        with suppress(sqlite3.Error, OSError):
            with self as connection:
                query = "UPDATE lgi_recording SET ended_at = ?, exit_status = ?, problem = ifnull(problem, ?)"
                connection.execute(query, (time.time(), exit_status, problem))
            if is_incomplete:
                os.remove(self.path + INCOMPLETE_SUFFIX)

    def close(self) -> None:
        """Until the next write."""
        with self.lock, suppress(sqlite3.Error):
            if self._connection and not self._depth:
                connection, self._connection = self._connection, None
                connection.close()


_held: list[RecordingFile] = []


def _before_fork() -> None:
    """A connection that crossed a fork would damage the file."""
    for file in sorted(_open_files, key=id):
        file.lock.acquire()
        _held.append(file)
        file.close()


def _after_fork() -> None:
    for file in [_held.pop() for _ in list(_held)]:
        file.lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
