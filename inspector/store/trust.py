"""Which recordings may say what code to run: those made on this machine, until something else changes them.

A cloned repository can hold a recording and anything beside it, so this is kept in the user's state folder. A file is
known by what the system says of it, which no copy or edit keeps. Its bytes are not read, since closing a file drops
the SQLite locks that this process holds on it.
"""

import os
from collections.abc import Callable
from contextlib import suppress

import msgspec
from xxhash import xxh3_128_hexdigest

from inspector.support.errors import InspectorError
from inspector.support.state_folder import state_folder


class _Entry(msgspec.Struct):
    stamp: list[int]
    # The code that the user has accepted from it. None is all, for a file that was made here.
    accepted: list[str] | None = None
    # While it grows: the process that is making it, and when the recording started.
    maker: tuple[int, float] | None = None


def note_start(path: str, started_at: float) -> None:
    _write(path, _Entry(_stamp(path), maker=(os.getpid(), started_at)))


def note_end(path: str) -> None:
    """Of a recording that this process began."""
    entry = _read(path)
    if entry and entry.maker and entry.stamp[:2] == _stamp(path)[:2]:
        _write(path, _Entry(_stamp(path)))


def note_made(path: str) -> None:
    """Of a finished recording that this process has just moved there."""
    _write(path, _Entry(_stamp(path)))


def is_made_here(path: str, started_at: float) -> bool:
    entry = _current(path, started_at)
    return entry is not None and entry.accepted is None


def is_trusted(path: str, started_at: float, code: str) -> bool:
    entry = _current(path, started_at)
    return entry is not None and (entry.accepted is None or code in entry.accepted)


def accept(path: str, started_at: float, code: str) -> None:
    entry = _current(path, started_at) or _Entry(_stamp(path), [])
    if entry.accepted is not None and not _write(path, _Entry(entry.stamp, [*entry.accepted, code])):
        raise InspectorError(f"Cannot keep that answer in {state_folder()}. Set XDG_STATE_HOME, or name the graph.")


def pass_on(path: str, started_at: float, copy: str) -> None:
    """To a copy that lgi has just finished."""
    if entry := _current(path, started_at):
        _write(copy, _Entry(_stamp(copy), entry.accepted))


def keeper(path: str, started_at: float) -> Callable[[], None]:
    """For a recording that lgi is about to delete rows from. Calling it afterwards keeps it as trusted as it is now."""
    entry = _current(path, started_at)

    def keep() -> None:
        if entry and entry.stamp[:2] == _stamp(path)[:2]:
            _write(path, _Entry(_stamp(path), entry.accepted))

    return keep


def forget(path: str) -> None:
    with suppress(OSError):
        os.remove(_entry_path(path))


def is_running(pid: int) -> bool:
    """A process of this user's."""
    if os.name != "posix" or not 0 < pid < 2**31:  # elsewhere, asking would end it
        return False
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _current(path: str, started_at: float) -> _Entry | None:
    entry, stamp = _read(path), _stamp(path)
    if entry is None or not stamp:
        return None
    if entry.maker:
        pid, noted = entry.maker
        return entry if entry.stamp[:2] == stamp[:2] and noted == started_at and is_running(pid) else None
    return entry if entry.stamp == stamp else None


def _stamp(path: str) -> list[int]:
    """The first two say which file it is, and the rest how it stands."""
    stamp: list[int] = []
    with suppress(OSError):
        file = os.stat(path)
        stamp += (file.st_dev, file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns)
        log = os.stat(f"{os.path.realpath(path)}-wal")
        if log.st_size:  # a reader may leave an empty one
            stamp += (log.st_ino, log.st_size, log.st_mtime_ns)
    return stamp


def _entry_path(path: str) -> str:
    return os.path.join(state_folder(), "trusted", xxh3_128_hexdigest(os.fsencode(os.path.realpath(path))))


def _read(path: str) -> _Entry | None:
    try:
        with open(_entry_path(path), "rb") as file:
            return msgspec.json.decode(file.read(), type=_Entry)
    except (OSError, msgspec.DecodeError):
        return None


def _write(path: str, entry: _Entry) -> bool:
    """A failure costs only a question later."""
    try:
        os.makedirs(os.path.dirname(name := _entry_path(path)), mode=0o700, exist_ok=True)
        with open(name, "wb") as file:  # half of one trusts nothing
            file.write(msgspec.json.encode(entry))
    except OSError:
        return False
    return True
