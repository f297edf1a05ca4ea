"""What LangGraph's SQLite and Postgres classes write of their own accord: tables, migrations, a log, expiry."""

from __future__ import annotations

import inspect
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import wraps
from pathlib import Path
from typing import Any

_MEMORY = ":memory:"
_SQLITE = ("langgraph.checkpoint.sqlite", "langgraph.store.sqlite")
_POSTGRES = ("langgraph.checkpoint.postgres", "langgraph.store.postgres")


def read_only(path: str) -> sqlite3.Connection:
    return sqlite3.connect(_uri(path), uri=True, check_same_thread=False, isolation_level=None)


def columns_of(path: str, table: str) -> list[str]:
    """Empty if there is no such table, or no such database."""
    with suppress(sqlite3.Error), closing(read_only(path)) as connection:
        return [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
    return []


def keep_from_writing(kind: Any) -> None:
    def replace(name: str, replacement_of: Callable[[Any], Any]) -> None:
        if inspect.isfunction(method := vars(kind).get(name)):
            setattr(kind, name, wraps(method)(replacement_of(method)))

    replace("sweep_ttl", lambda method: _giving(0, method))
    if kind.__module__.startswith(_POSTGRES):
        replace("setup", lambda method: _giving(None, method))
    elif kind.__module__.startswith(_SQLITE) and kind.__name__.startswith("Async"):
        replace("setup", _async_setup)
    elif kind.__module__.startswith(_SQLITE):
        replace("__init__", _sync_init)
        replace("setup", _sync_setup)
    elif kind.__module__.startswith("langgraph.cache.sqlite"):
        replace("__init__", lambda init: lambda self, **options: init(self, **{**options, "path": _MEMORY}))


def _giving(result: Any, method: Any) -> Any:
    async def later(*_: Any, **__: Any) -> Any:
        return result

    return later if inspect.iscoroutinefunction(method) else lambda *_, **__: result


def _uri(path: str) -> str:
    # With no log there is nothing to miss, and SQLite then makes no file beside it.
    is_in_use = any(Path(path + suffix).exists() for suffix in ("-wal", "-journal"))
    return f"{Path(path).as_uri()}?mode=ro{'' if is_in_use else '&immutable=1'}"


def _readable(owner: Any, path: str) -> str:
    """An empty database stands in for a file that lacks the tables."""
    return _uri(path) if columns_of(path, "store" if hasattr(owner, "batch") else "checkpoints") else _MEMORY


def _sync_init(init: Any) -> Any:
    def replacement(self: Any, conn: Any, *args: Any, **options: Any) -> None:
        if not getattr(self, "is_replays_own", False) and isinstance(conn, sqlite3.Connection):
            with closing(conn.cursor()) as cursor:
                cursor.row_factory = None
                path = cursor.execute("PRAGMA database_list").fetchall()[0][2]
            self._lgi_address = path or f"memory {id(conn)}"
            if path:
                conn = sqlite3.connect(_readable(self, path), uri=True, check_same_thread=False, isolation_level=None)
        init(self, conn, *args, **options)

    return replacement


def _sync_setup(setup: Any) -> Any:
    def replacement(self: Any) -> None:
        try:
            setup(self)
        except sqlite3.OperationalError as error:
            _go_without_migrating(self, error)

    return replacement


def _async_setup(setup: Any) -> Any:
    async def replacement(self: Any) -> None:
        async with self.lock:
            if not hasattr(self, "_lgi_address"):
                await _reconnect(self)
        try:
            await setup(self)
        except sqlite3.OperationalError as error:
            _go_without_migrating(self, error)

    return replacement


async def _reconnect(owner: Any) -> None:
    import aiosqlite

    with suppress(RuntimeError):  # it has been started already
        await owner.conn
    path = tuple((await owner.conn.execute_fetchall("PRAGMA database_list"))[0])[2]
    if path:
        owner.conn = await aiosqlite.connect(_readable(owner, path), uri=True, isolation_level=None)
    owner._lgi_address = path or f"memory {id(owner.conn)}"


def _go_without_migrating(owner: Any, error: sqlite3.OperationalError) -> None:
    if "readonly" not in str(error) or not hasattr(owner, "_lgi_address"):
        raise error
    owner.is_setup, owner._has_task_path = True, "task_path" in columns_of(owner._lgi_address, "writes")
