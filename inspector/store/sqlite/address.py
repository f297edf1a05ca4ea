"""The path in a SQLite URL, as SQLAlchemy, JDBC, sqlx or SQLite itself spell it. Its parameters are never applied."""

import os
import re

from inspector.support.errors import InspectorError

_SCHEME = re.compile(r"\s*(?:(?:jdbc:)?sqlite3?(?:\+\w+)?|(?P<file>file)):", re.IGNORECASE)
# SQLCipher's driver takes its passphrase as a password.
_LOGIN = re.compile(r"^//[^/:]*:.*@", re.DOTALL)
_IN_MEMORY = re.compile(r"\?(?:.*&)?(?:mode=memory|vfs=memdb)(?:[&#]|$)")
_MEMORY = ":memory:"


def names_a_file(db: object) -> bool:
    if isinstance(db, str) and (db == _MEMORY or _SCHEME.match(db)):
        return True
    return isinstance(db, str | os.PathLike) and any(map(os.path.isfile, (db, _expanded(os.fspath(db)))))


def path_in(db: str | os.PathLike[str]) -> str:
    """Where a URL can be read in several ways, the one that exists."""
    typed = os.fspath(db)
    if os.path.lexists(typed):
        return typed
    readings = [_expanded(path) for path in _readings(typed)]
    if path := next(filter(os.path.lexists, readings), None):
        return path
    if _MEMORY in readings:
        raise InspectorError(
            "That is a database in memory, which only its own process can read. "
            "There, pass the saver to inspector.Inspector, or else save to a file."
        )
    return readings[-1]


def _readings(typed: str) -> list[str]:
    """In the order to try them. The last is the one to name if none exists."""
    scheme = _SCHEME.match(typed)
    if scheme is None:
        return [typed]
    from urllib.parse import unquote

    rest = typed[scheme.end() :]
    if _IN_MEMORY.search(rest):
        return [_MEMORY]
    if scheme["file"]:
        path = _without_host(re.split("[?#]", rest.rstrip())[0])
        decoded = unquote(path, errors="surrogateescape")
        return [decoded, path, decoded]
    whole = re.sub("^///?", "", _LOGIN.sub("//", rest))
    path = whole.rstrip().partition("?")[0]
    if whole.lower().startswith("file:"):  # SQLAlchemy's way to pass a URI on
        return [whole, *_readings(whole)]
    decoded = unquote(path, errors="surrogateescape") or _MEMORY
    # After three slashes, SQLAlchemy reads a relative path, and sqlx and Tortoise an absolute one.
    absolute = [f"/{decoded}"] if rest.startswith("///") else []
    return [whole, path, decoded, *absolute, decoded]


def _without_host(path: str) -> str:
    if path.startswith("//"):
        host, slash, path = path[2:].partition("/")
        if host.lower() in ("", "localhost"):
            path = slash + path
        elif host in (".", "..", "~") or not slash:  # not valid, but plain in its meaning
            path = host.rpartition("@")[2] + slash + path
        else:
            raise InspectorError(
                f"That file: URL names the host '{host.rpartition('@')[2]}', and lgi opens only local files. "
                "Write file:///absolute/path, or give the plain path."
            )
    return re.sub("^/(?=[A-Za-z]:)", "", path) if os.name == "nt" else path


def _expanded(path: str) -> str:
    return path if "\0" in path else os.path.expanduser(path)
