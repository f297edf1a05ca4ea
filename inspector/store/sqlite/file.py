"""Reading a SQLite file without changing it, whoever else is using it.

There are four ways in:

- A quiet file, with no -wal or -journal beside it, is opened as immutable. That takes no lock and leaves no -wal or
  -shm behind. Its state is checked after every read, and the read is repeated if a writer has arrived.
- A file in use is opened with `mode=ro`, which sees the rows that are only in the -wal.
- Where that fails (a folder that cannot be written, an exclusive lock, a crash's journal), a private copy is read.
- A truncated file is read from a temporary database, made of the rows on the pages that are left.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from inspector.store.sqlite import truncation
from inspector.support.cancel import Cancelled, is_cancelled, stop_if_cancelled
from inspector.support.errors import InspectorError, did_you_mean
from inspector.support.units import format_size

if TYPE_CHECKING:
    from inspector.store.sqlite.private_copy import OneConnection

T = TypeVar("T")
SIDE_FILES = ("-wal", "-journal")
_LOCK_WAIT_SECONDS = 1.0
_ATTEMPTS = 8
# Far longer than a writer takes between the two halves of a frame.
_FRAME_WAIT_SECONDS = 0.1
_SLOW_TO_REOPEN_BYTES = 16_000_000
_ABANDONED_SECONDS = 600
_NEEDS_A_COPY = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_BUSY)

# Closing any descriptor of a file drops all of this process's POSIX locks on it, a host application's too. SQLite
# guards against that except for immutable connections, so those wait here until the file is quiet again.
_parked: list[tuple[str, sqlite3.Connection]] = []
_parked_lock = threading.Lock()


class Source(Protocol):
    """Somewhere to run short reads."""

    name: str
    # Says so if the file or its log was cut short, as of the last read.
    truncation: str | None

    @property
    def path(self) -> str:
        """The real path of the file. Empty for a database in memory."""

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T: ...

    def identity(self) -> Hashable: ...

    def state(self) -> Hashable: ...

    def size(self) -> int: ...

    def log_size(self) -> int: ...

    def is_in_use(self) -> bool: ...

    def release(self) -> None: ...

    def close(self) -> None: ...


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int


class _Access(NamedTuple):
    """One way in, good for as long as the files still give the same one."""

    uri: str
    valid_for: Hashable
    # Read in place of `uri`.
    copy: "OneConnection | None" = None


class SqliteFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = _existing_file(self.name)
        self._uri = Path(self.path).as_uri()
        self._idle: list[tuple[_Access, sqlite3.Connection]] = []
        self._lock = threading.Lock()
        self._copy: _Access | None = None
        self._quiet: _Access | None = None
        self._lenient_text = False
        self.truncation: str | None = None
        self._is_salvaged = False
        # The files' state when their length was last checked.
        self._measured: Hashable = None
        self._measuring = threading.RLock()
        self._finalizer = weakref.finalize(self, _release, self.path, self._idle)

    def read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        if self._measured is None or self.truncation:
            self._measure()
        try:
            return self._read(job)
        except sqlite3.DatabaseError as error:
            if primary_code(error) != sqlite3.SQLITE_CORRUPT or not self._measure():
                raise
        return self._read(job)

    def _measure(self) -> bool:
        """True if the file has just been found truncated, and what is left of it is now read in its place."""
        with self._measuring:
            state = self.state()
            if state == self._measured:
                return False
            self._is_salvaged, warning = False, None
            if self._lacks_pages():
                warning = self._salvage(state)
            elif truncation.log_ends_midway(self.path):
                time.sleep(_FRAME_WAIT_SECONDS)
                warning = truncation.log_warning(self.name) if state == self.state() else None
            self._measured, self.truncation = state, warning
            return self._is_salvaged

    def _lacks_pages(self) -> bool:
        if self._main_stamp().size < truncation.SMALLEST_PAGE and self.log_size():
            return True  # SQLite must not see it, as it deletes the log of an empty file
        try:
            return truncation.lacks_pages(self.path, *self._read(truncation.extent))
        except OSError:
            return False
        except (sqlite3.Error, UnicodeDecodeError) as error:
            return isinstance(error, sqlite3.Error) and primary_code(error) == sqlite3.SQLITE_CORRUPT

    def _salvage(self, state: Hashable) -> str | None:
        """None if it is damaged in some other way, or has grown whole meanwhile."""
        from inspector.store.sqlite.salvage.pages import NothingLeft
        from inspector.store.sqlite.salvage.rebuilding import Salvage, is_whole

        try:
            if is_whole(self.path):
                return None
            salvage = Salvage(self.path, _connect)
        except NothingLeft:
            raise InspectorError(
                f"{self.name} is truncated before its first checkpoint, so nothing of it can be shown. "
                "If it is a copy, copy it again, with its -wal file."
            ) from None
        except (OSError, sqlite3.Error) as error:
            stop_if_cancelled()
            raise InspectorError(
                f"{self.name} is truncated, and copying its rows to a temporary file failed ({error}). "
                "Copy it again, or set TMPDIR to a disk with room."
            ) from None
        self._copy, self._quiet, self._is_salvaged = _Access("", state, salvage), None, True
        return truncation.file_warning(self.name, salvage)

    def _read(self, job: Callable[[sqlite3.Connection], T]) -> T:
        for attempt in range(_ATTEMPTS):
            stop_if_cancelled()
            # An immutable read is checked afterwards, so one that follows another needs no check before.
            access = self._quiet if self._quiet and not attempt else self._access()
            self._quiet = access if "immutable" in access.uri else None
            try:
                result = self._run(job, access)
            except InspectorError:
                if self._access() == access:
                    raise
            except sqlite3.Error as error:
                code = primary_code(error)
                if code == sqlite3.SQLITE_INTERRUPT:
                    # The progress handler swallows Ctrl+C, which then shows only as an interrupted query.
                    raise (Cancelled if is_cancelled() else KeyboardInterrupt) from None
                if self._access() != access:
                    continue
                if "Could not decode" in str(error) and not self._lenient_text:
                    self._lenient_text = True
                elif code in _NEEDS_A_COPY and access.uri.endswith("mode=ro"):
                    self._make_copy()
                else:
                    raise
            else:
                if "immutable" not in access.uri or self._access() == access:
                    return result
        raise InspectorError(f"{self.name} kept being replaced while it was read. Try again.")

    def identity(self) -> Hashable:
        """The rows that a truncated file gains may come between those that it had."""
        return self.state() if self.truncation else self._main_stamp().inode

    def state(self) -> Hashable:
        return self._main_stamp(), *(_stamp(self.path + suffix) for suffix in SIDE_FILES)

    def size(self) -> int:
        return self._main_stamp().size + self.log_size()

    def log_size(self) -> int:
        stamp = _stamp(self.path + "-wal")
        return stamp.size if stamp else 0

    @property
    def is_read_in_place(self) -> bool:
        return self._copy is None and not self.truncation

    def is_in_use(self) -> bool:
        return _in_use(self.path)

    def release(self) -> None:
        """A writer that closes folds its -wal into the file only if no other connection is open."""
        wal = _stamp(self.path + "-wal")
        if wal and wal.size > _SLOW_TO_REOPEN_BYTES and time.time() - wal.modified / 1e9 > _ABANDONED_SECONDS:
            return  # with no writer to keep its index, each opening would read the whole log again
        with self._lock:
            for entry in [entry for entry in self._idle if entry[0].uri.endswith("mode=ro")]:
                self._idle.remove(entry)
                entry[1].close()

    def close(self) -> None:
        with self._lock:
            _release(self.path, self._idle)
            access, self._copy = self._copy, None
        if access and access.copy:
            access.copy.close()

    def _main_stamp(self) -> _Stamp:
        stamp = _stamp(self.path)
        if stamp is None:
            raise InspectorError(f"{self.name} no longer exists. It was moved or deleted while it was open.")
        return stamp

    def _access(self) -> _Access:
        main = self._main_stamp()
        if (copied := self._copy) and (self._is_salvaged or copied.valid_for == self.state()):
            return copied
        if not _in_use(self.path):
            return _Access(f"{self._uri}?mode=ro&immutable=1", main)
        wal = _stamp(self.path + "-wal")
        return _Access(f"{self._uri}?mode=ro", (main.inode, wal and wal.inode))

    def _run(self, job: Callable[[sqlite3.Connection], T], access: _Access) -> T:
        if access.copy:
            with access.copy.connection() as only:
                return job(self._with_text_factory(only))
        connection = None
        with self._lock:
            while self._idle and connection is None:
                opened_for, idle = self._idle.pop()
                if opened_for == access:
                    connection = idle
                else:
                    _close(self.path, opened_for, idle)
        connection = connection or _connect(access.uri)
        try:
            return job(self._with_text_factory(connection))
        finally:
            with self._lock:
                self._idle.append((access, connection))

    def _with_text_factory(self, connection: sqlite3.Connection) -> sqlite3.Connection:
        if self._lenient_text:
            connection.text_factory = lambda data: data.decode("utf-8", "replace")
        return connection

    def _make_copy(self) -> None:
        import shutil
        import tempfile

        from inspector.store.sqlite.private_copy import PrivateCopy

        state = self.state()
        cause = f"{self.name} cannot be read in place, because it is locked or its folder cannot be written"
        if shutil.disk_usage(tempfile.gettempdir()).free < self.size():
            raise InspectorError(f"{cause}. A copy needs {format_size(self.size())}: set TMPDIR to a larger disk.")
        paths = [self.path, *(self.path + suffix for suffix in SIDE_FILES if _stamp(self.path + suffix))]
        try:
            # The copy before closes itself once no other thread is reading it.
            self._copy = _Access("", state, PrivateCopy(paths, _connect))
        except (OSError, sqlite3.Error) as error:
            if state != self.state():  # the writer has moved on, and the next attempt starts afresh
                return
            if isinstance(error, sqlite3.Error):
                raise
            advice = "Copy it, with its -wal, and open that."
            raise InspectorError(f"{cause}, and copying it failed ({error}). {advice}") from None


def _connect(uri: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS, check_same_thread=False)
    connection.set_progress_handler(is_cancelled, 50_000)
    connection.execute("PRAGMA trusted_schema = OFF")
    connection.execute("PRAGMA cache_size = -4000")  # kB: the rows of a few hundred threads
    return connection


def is_part_of(path: str, database: str) -> bool:
    """Whether `path` leads to the file whose real path is `database`, or to one of its side files."""
    path = os.path.realpath(os.path.expanduser(path))
    if os.path.exists(path) and os.path.exists(database) and os.path.samefile(path, database):
        return True
    return path in (database + suffix for suffix in ("", *SIDE_FILES, "-shm"))


def primary_code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


def _in_use(path: str) -> bool:
    return os.access(path + "-wal", os.F_OK) or os.access(path + "-journal", os.F_OK)


def _close(path: str, access: _Access, connection: sqlite3.Connection) -> None:
    if "immutable" not in access.uri:
        connection.close()
        return
    with _parked_lock:
        _parked.append((path, connection))
        for entry in [entry for entry in _parked if not _in_use(entry[0])]:
            _parked.remove(entry)
            entry[1].close()


def _release(path: str, idle: list[tuple[_Access, sqlite3.Connection]]) -> None:
    while idle:
        _close(path, *idle.pop())


def _existing_file(name: str) -> str:
    """The real path, since SQLite keeps the -wal beside the target of a link."""
    if "\0" in name or not name:
        raise InspectorError("That is not a file name. Give the path of a checkpoint database.")
    path = os.path.realpath(name)
    if os.path.isfile(os.path.join(path, "langgraph.json")):
        raise InspectorError(
            f"`langgraph dev` has saved nothing in {path} yet. Run a graph on it, or give a server's address, such as "
            "http://127.0.0.1:2024."
        )
    if os.path.isdir(path):
        raise InspectorError(f"{name} is a folder. Name a database, or run `lgi` inside it to choose from its files.")
    if not os.path.exists(path):
        folder = os.path.dirname(name)
        try:
            beside = [entry for entry in os.listdir(folder or ".") if not entry.endswith(("-wal", "-shm"))]
        except PermissionError:
            raise InspectorError(f"You may not read the folder {folder}. Ask for access, or for a copy.") from None
        except OSError:
            beside = []
        advice = did_you_mean(os.path.basename(name), beside) or " Check the path."
        raise InspectorError(f"{name} does not exist.{advice}")
    if not os.path.isfile(path):
        raise InspectorError(f"{name} is not a regular file. SQLite cannot read a pipe or a device: save it first.")
    if not os.access(path, os.R_OK):
        raise InspectorError(f"You may not read {name}. Ask for read permission, or for a copy.")
    for suffix in ("-wal", "-shm", "-journal"):
        if name.endswith(suffix) and os.path.isfile(main := name.removesuffix(suffix)):
            raise InspectorError(f"{name} is a side file of a database. Open {main}, which reads it too.")
    return path
