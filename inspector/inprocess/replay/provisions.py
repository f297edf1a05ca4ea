"""What the application, or a LangGraph server, would have given the graph and its factory."""

from __future__ import annotations

import inspect
import sqlite3
import sys
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore

from ..protocol import Load
from . import Refusal

_BY_NAME = {name: name for name in ("config", "store", "checkpointer", "runtime")} | {"saver": "checkpointer"}
_BY_ANNOTATION = {"RunnableConfig": "config", "BaseStore": "store", "Checkpoint": "checkpointer", "Runtime": "runtime"}


class Provisions:
    def __init__(self, request: Load) -> None:
        self._request = request
        self._is_postgres = (request.source or "").startswith(("postgres://", "postgresql://"))

    def arguments_for(self, factory: Any) -> dict[str, Any]:
        """A saver or a Store that is optional is left to the factory, which may make its own."""
        arguments = {}
        for name, parameter in inspect.signature(factory).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            annotation, is_needed = str(parameter.annotation), parameter.default is parameter.empty
            kind = _BY_NAME.get(name) or next((kind for word, kind in _BY_ANNOTATION.items() if word in annotation), "")
            # An optional `config` may be the application's own kind of settings.
            takes_config = parameter.annotation is parameter.empty or any(
                word in annotation for word in ("RunnableConfig", "dict", "Dict", "Mapping", "Any")
            )
            if kind == "config" and (is_needed or takes_config):
                arguments[name] = {"configurable": {}, **(self._request.config or {})}
            elif kind == "runtime":
                arguments[name] = self._runtime(annotation)
            elif kind == "store" and (is_needed or self._has_a_store):
                arguments[name] = self._store
            elif kind == "checkpointer" and is_needed:
                arguments[name] = self._saver()
            elif is_needed:
                raise Refusal(
                    f"{self._request.spec} needs the argument '{name}'. Name a function that takes none, or only "
                    "config, store, checkpointer or runtime."
                )
        return arguments

    def store_for(self, builder: Any) -> Any:
        """The application compiles a builder, and must have given it a Store if a node takes one."""
        accepted = (getattr(getattr(node, "runnable", None), "func_accepts", {}) for node in builder.nodes.values())
        return self._store if any("store" in each for each in accepted) else None

    def with_a_store(self, graph: Any) -> Any:
        if graph.store is None and self._has_a_store:
            graph.store = self._store
        return graph

    @property
    def _has_a_store(self) -> bool:
        return self._request.is_served or self._source_store is not None

    @cached_property
    def _store(self) -> Any:
        return self._source_store or InMemoryStore()

    @cached_property
    def _source_store(self) -> Any:
        if self._is_postgres:
            return self._postgres_store()
        if not self._request.source:
            return None
        with closing(self._connect()) as connection:
            columns = {row[1] for row in connection.execute("PRAGMA table_info(store)")}
        if not {"prefix", "key", "value"} <= columns:
            return None
        from langgraph.store.sqlite import SqliteStore

        return SqliteStore(self._connect())

    def _postgres_store(self) -> Any:
        try:
            from langgraph.store.postgres import PostgresStore
            from psycopg import connect
            from psycopg.rows import dict_row
        except ImportError:
            print(f"lgi: {sys.executable} has no Postgres Store, so it cannot read the database's.", file=sys.stderr)
            return None
        connection = connect(self._request.source or "", autocommit=True, prepare_threshold=None, row_factory=dict_row)
        if connection.execute("SELECT 1 WHERE to_regclass('store_migrations') IS NOT NULL").fetchone():
            return PostgresStore(connection)
        connection.close()
        return None

    def _saver(self) -> Any:
        return SqliteSaver(self._connect()) if self._request.source and not self._is_postgres else InMemorySaver()

    def _connect(self) -> sqlite3.Connection:
        path = Path(self._request.source or "")
        # With no log there is nothing to miss, and SQLite then makes no file beside it.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        return sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, check_same_thread=False, isolation_level=None)

    def _runtime(self, annotation: str) -> Any:
        if "langgraph.runtime" not in annotation:
            try:
                from langgraph_sdk.runtime import _ExecutionRuntime
            except ImportError:  # a release from before servers gave factories one
                pass
            else:
                return _ExecutionRuntime(
                    access_context="threads.create_run", store=self._store, context=self._request.context
                )
        return Runtime(context=self._request.context, store=self._store)
