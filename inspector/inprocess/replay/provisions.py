"""What the application, or a LangGraph server, would have given the graph and its factory."""

from __future__ import annotations

import inspect
from functools import cached_property
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.runtime import Runtime

from ..protocol import Load
from . import Refusal
from .isolation import isolation_of_this_process
from .isolation.connections import read_only
from .source_store import StandInStore, is_postgres, source_store
from .unsaved import uses_a_store

_BY_NAME = {name: name for name in ("config", "store", "checkpointer", "runtime")} | {"saver": "checkpointer"}
_BY_ANNOTATION = {"RunnableConfig": "config", "BaseStore": "store", "Checkpoint": "checkpointer", "Runtime": "runtime"}


class Provisions:
    def __init__(self, request: Load) -> None:
        self._request = request
        self.isolation = isolation_of_this_process(request.source)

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

    def compiled(self, builder: Any) -> Any:
        """The application compiles a builder, and must have given it a Store if its code uses one."""
        graph = builder.compile()
        graph.store = self._store if uses_a_store(graph) else None
        return graph

    def with_a_store(self, graph: Any) -> Any:
        if graph.store is None and self._has_a_store:
            graph.store = self._store
        return graph

    @property
    def _has_a_store(self) -> bool:
        return self._request.is_served or self._source_store is not None

    @cached_property
    def _store(self) -> Any:
        return self._source_store or StandInStore()

    @cached_property
    def _source_store(self) -> Any:
        return source_store(self._request.source) if self._request.source else None

    def _saver(self) -> Any:
        source = self._request.source
        return SqliteSaver(read_only(source)) if source and not is_postgres(source) else InMemorySaver()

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
