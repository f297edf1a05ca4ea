"""The Store that an application keeps in the same database as its checkpoints."""

from __future__ import annotations

import json
import sys
import threading
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any
from urllib.parse import unquote

from langgraph.store.base import GetOp, Item
from langgraph.store.memory import InMemoryStore

from . import Refusal
from .isolation.connections import columns_of, read_only
from .isolation.earlier import is_a_replays_file

# Before the path of a file that has, on each line, a namespace, a key, a value and two times.
# A line that is only a text says why there are none.
_ITEMS = "items://"


class StandInStore(InMemoryStore):
    is_stand_in = True


class ListedStore(StandInStore):
    has_the_items = True


def is_postgres(source: str) -> bool:
    return source.startswith("postgresql://")


def source_store(source: str) -> Any:
    """None if the database has none."""
    if source.startswith(_ITEMS):
        return _listed_store(source.removeprefix(_ITEMS))
    try:
        return _postgres_store(source) if is_postgres(source) else _sqlite_store(source)
    except ImportError as error:
        needed = "langgraph-checkpoint-postgres and psycopg[binary]" if is_postgres(source) else error.name
        print(f"lgi: To read the database's Store, install {needed} for {sys.executable}.", file=sys.stderr)
        return StandInStore()


def is_sqlite(source: str) -> bool:
    return not is_postgres(source) and not source.startswith(_ITEMS)


def _listed_store(path: str) -> StandInStore:
    store, with_objects = ListedStore(), 0
    with open(path, "rb") as file:
        for row in file:
            if row.startswith(b'"'):
                print(f"lgi: {json.loads(row)}", file=sys.stderr)
                return StandInStore()
            labels, key, value, *times = json.loads(row)
            created, updated = (datetime.fromtimestamp(each or 0, timezone.utc) for each in times)
            item = Item(namespace=tuple(labels), key=key, value=value, created_at=created, updated_at=updated)
            store._data[item.namespace][key] = item  # a `put` would be the replay's own, and lose the times
            with_objects += b'{"$type":' in row
    if with_objects:
        print(f"lgi: Objects in {with_objects} of the Store's items are given as plain dicts.", file=sys.stderr)
    return store


def _sqlite_store(source: str) -> Any:
    if not {"prefix", "key", "value"} <= set(columns_of(source, "store")):
        return None
    if is_a_replays_file(source):  # it has only what that replay wrote, which is carried over
        return StandInStore()
    from langgraph.store.sqlite import SqliteStore

    store: Any = SqliteStore(read_only(source))
    store.lacks_its_index = bool(columns_of(source, "store_vectors"))
    return store


def _postgres_store(source: str) -> Any:
    import psycopg
    from langgraph.store.postgres import PostgresStore
    from psycopg.rows import dict_row

    url, _, schema = source.partition("#")
    try:
        connection = psycopg.connect(url, autocommit=True, prepare_threshold=None, row_factory=dict_row)
    except psycopg.Error as error:  # its words may hold the password
        raise Refusal(f"The graph's process cannot open the Store ({type(error).__name__}). Try again.") from None

    one_at_a_time = threading.Lock()

    vectors = "SELECT 1 WHERE to_regclass(quote_ident(%s) || '.store_vectors') IS NOT NULL"

    class SourceStore(PostgresStore):
        lacks_its_index = connection.execute(vectors, [unquote(schema)]).fetchone() is not None

        def batch(self, ops: Iterable[Any]) -> list[Any]:
            # The settings end with the transaction, since a pooler may hand the connection to the application next.
            with one_at_a_time, connection.transaction():
                connection.execute("SET TRANSACTION READ ONLY")
                connection.execute("SELECT set_config('search_path', quote_ident(%s), true)", [unquote(schema)])
                return [self._item(op) if isinstance(op, GetOp) else PostgresStore.batch(self, [op])[0] for op in ops]

        def _item(self, op: GetOp) -> Item | None:
            """LangGraph's query holds an UPDATE, even when it is to change nothing."""
            query = "SELECT value, created_at, updated_at FROM store WHERE prefix = %s AND key = %s"
            row = connection.execute(query, [".".join(op.namespace), op.key]).fetchone()
            return Item(namespace=op.namespace, key=op.key, **row) if row else None

    return SourceStore(connection)
