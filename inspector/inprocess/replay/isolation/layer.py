"""What one run has written, which lies over the application's data."""

from __future__ import annotations

import hashlib
import threading
from typing import Any, NamedTuple

from langgraph.checkpoint.base.id import uuid6

from ...protocol import Plan
from ..saving import Saver

LOG_TABLE = "replay_writes"
THREAD, ITEM = "thread", "item"
_STORE_TABLES = """
CREATE TABLE store (
    prefix TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, expires_at TIMESTAMP, ttl_minutes REAL, PRIMARY KEY (prefix, key)
);
CREATE TABLE store_migrations (v INTEGER PRIMARY KEY);
INSERT INTO store_migrations VALUES (0), (1), (2), (3);
"""


class Written(NamedTuple):
    """A row of the log, from which a later replay of this one's file goes on."""

    # It sorts among the checkpoints' ids.
    written_id: str
    kind: str
    # Which saver or Store.
    owner: str
    # The thread's id or the item's namespace.
    name: str
    # The thread's id in this file, or the item's key.
    key: str
    # An item's JSON. None once it is deleted.
    value: bytes | None


class Layer:
    """Without a plan, it takes what the code writes as it is loaded."""

    def __init__(self, file: Saver, graph: Any = None, plan: Plan | None = None, loading: Layer | None = None) -> None:
        self.file, self.graph, self.plan, self.loading = file, graph, plan, loading
        # Checkpoints from this id on had not been written at the step. A thread that had stopped goes on from today.
        self.horizon = plan.trail[-1].checkpoint_id if plan and not plan.is_stopped else None
        self.lock = threading.RLock()
        # By owner and thread id, the id that the thread has in the file.
        self.threads: dict[tuple[str, str], str] = {}
        # The items that an earlier replay wrote.
        self.carried: list[Written] = []
        # What each kind of object keeps for the run.
        self.kept: dict[Any, Any] = {}

    def execute(self, statement: str, *parameters: Any) -> list[Any]:
        with self.file.cursor() as cursor:
            return cursor.execute(statement, parameters).fetchall()

    def log(self, kind: str, owner: str, name: str, key: str, value: bytes | None = None, at: str = "") -> None:
        """An item also goes into the tables of a SqliteStore, so that the file can be read as one."""
        with self.file.cursor() as cursor:
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {LOG_TABLE} ({', '.join(Written._fields)})")
            if kind == ITEM and not cursor.execute("PRAGMA table_info(store)").fetchall():
                cursor.executescript(_STORE_TABLES)
            row = Written(at or str(uuid6()), kind, owner, name, key, value)
            cursor.execute(f"INSERT INTO {LOG_TABLE} VALUES (?, ?, ?, ?, ?, ?)", row)
            if kind == ITEM and value is None:
                cursor.execute("DELETE FROM store WHERE (prefix, key) = (?, ?)", (name, key))
            elif kind == ITEM:
                cursor.execute("INSERT OR REPLACE INTO store (prefix, key, value) VALUES (?, ?, ?)", (name, key, value))


def owner_of(theirs: Any) -> str:
    """The same for two objects that reach the same data. It is a digest, since an address may hold a password."""
    connection = getattr(theirs, "conn", None)
    address = getattr(theirs, "_lgi_address", None) or getattr(connection, "conninfo", None)
    address = address or getattr(getattr(connection, "info", None), "dsn", None)
    if not address and any(kind.__name__ in ("InMemorySaver", "InMemoryStore") for kind in type(theirs).__mro__):
        address = f"memory {id(getattr(theirs, 'storage', theirs))}"  # LangGraph makes shallow copies of a saver
    text = address if isinstance(address, str) else type(theirs).__qualname__
    return ("memory " if text.startswith("memory ") else "") + hashlib.sha256(text.encode()).hexdigest()[:16]
