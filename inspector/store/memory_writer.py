"""Adding LangGraph's SqliteStore table to a new file."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from inspector.store.long_term import MemoryItem, joined
from inspector.store.writer import writing

# As SqliteStore leaves them after its first five migrations. A later release runs its own from there.
_TABLES = """
CREATE TABLE store (
    prefix TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
    created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    expires_at TIMESTAMP, ttl_minutes REAL, PRIMARY KEY (prefix, key));
CREATE INDEX store_prefix_idx ON store (prefix);
CREATE INDEX idx_store_expires_at ON store (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE store_migrations (v INTEGER PRIMARY KEY);
INSERT INTO store_migrations VALUES (0), (1), (2), (3), (4);
"""
_INSERT = "REPLACE INTO store VALUES (?, ?, ?, ifnull(?, CURRENT_TIMESTAMP), ifnull(?, CURRENT_TIMESTAMP), ?, NULL)"


def can_hold(item: MemoryItem) -> bool:
    return bool(joined(item.namespace)) and item.key.encode(errors="replace").decode() == item.key


def write_items(path: str, items: Iterable[tuple[MemoryItem, bytes]]) -> int:
    """Each comes with its value as JSON. With none, no table is made."""
    written = 0
    with writing(path) as new:
        for written, (item, value) in enumerate(items, 1):
            if written == 1:
                new.executescript(_TABLES)
            times = map(_timestamp, (item.created_at, item.updated_at, item.expires_at))
            new.execute(_INSERT, (joined(item.namespace), item.key, value, *times))
    return written


def _timestamp(seconds: float | None) -> str | None:
    """As SQLite writes its own, since the Store compares them as text."""
    with suppress(ValueError, OverflowError, OSError):
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat(" ")
    return None
