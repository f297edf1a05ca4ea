"""A copy of a SQLite file that cannot be read in place. It is never left behind, however this process ends.

It has a name only while it is being made, and for that time a child process stands ready to remove it. Then it lives
on as one open connection. Windows cannot remove an open file, so there it is removed when it is closed.
"""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.support.cancel import Cancelled, is_cancelled, stop_if_cancelled
from inspector.support.scratch import scratch_folder


class OneConnection:
    """A database that lives only as long as its connection, which the threads take turns at."""

    def __init__(self, connection: sqlite3.Connection, folder: str | None = None) -> None:
        self._lock = threading.RLock()
        self._connection = connection
        self._finalizer = weakref.finalize(self, _discard, connection, folder)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        while not self._lock.acquire(timeout=0.05):
            stop_if_cancelled()
        try:
            yield self._connection
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._finalizer()


class PrivateCopy(OneConnection):
    def __init__(self, paths: list[str], connect: Callable[[str], sqlite3.Connection]) -> None:
        """`paths` are the database and then its side files."""
        with scratch_folder(tempfile.gettempdir(), "lgi-copy-") as (folder, held):
            _copy_files(paths, folder, held)
            # Writable, so that SQLite can recover it.
            super().__init__(connect(f"{Path(folder, os.path.basename(paths[0])).as_uri()}?mode=rw"), folder)
            try:
                # The first read replays the journal or opens the log. In this mode, neither is looked up again.
                self._connection.execute("PRAGMA main.locking_mode = EXCLUSIVE").fetchall()
                self._connection.execute("PRAGMA schema_version").fetchall()
            except BaseException:
                self._finalizer()
                raise


def _copy_files(paths: list[str], folder: str, held: list[int]) -> None:
    if os.name == "posix":  # in a child, since closing a file here would drop this process's locks on it
        with subprocess.Popen(["cp", *paths, folder], stderr=subprocess.PIPE, pass_fds=held) as child:
            try:
                while child.poll() is None:
                    if is_cancelled():
                        raise Cancelled
                    time.sleep(0.005)
            finally:
                child.kill()
            if child.returncode:
                raise OSError(child.communicate()[1].decode(errors="replace").strip())
    else:
        for path in paths:
            shutil.copy(path, folder)
    for copy in Path(folder).iterdir():
        copy.chmod(0o600)


def _discard(connection: sqlite3.Connection, folder: str | None) -> None:
    connection.close()
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
