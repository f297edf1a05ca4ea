"""What the application, or a LangGraph server, would have given the graph and its factory."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import re
from contextlib import suppress
from functools import cached_property
from typing import Any, get_args, get_type_hints

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.runtime import Runtime
from pydantic import TypeAdapter

from ..protocol import Load
from . import Refusal
from .isolation import isolation_of_this_process
from .isolation.connections import read_only
from .source_store import StandInStore, is_sqlite, source_store
from .unsaved import uses_a_store

_BY_NAME = {name: name for name in ("config", "store", "checkpointer", "runtime")}
_BY_NAME |= {"cfg": "config", "saver": "checkpointer"}
_BY_ANNOTATION = {"RunnableConfig": "config", "BaseStore": "store", "(Server|_Execution)?Runtime": "runtime"}
_BY_ANNOTATION |= {"(BaseCheckpointSaver|Checkpointer)": "checkpointer"}


class Provisions:
    def __init__(self, request: Load) -> None:
        self._request = request
        self.isolation = isolation_of_this_process(request.source)
        self.was_asked_for_config = False

    def configure(self, config: Any, context: Any) -> None:
        self._request = dataclasses.replace(self._request, config=config, context=context)

    def call(self, factory: Any) -> Any:
        """A saver or a Store that is optional is left to the factory, which may make its own."""
        signature = inspect.signature(factory)
        given = signature.bind_partial()
        for name, parameter in signature.parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            kind, is_needed = _kind_of(parameter), parameter.default is parameter.empty
            if not kind and is_needed and self._request.is_served:  # as a server does
                kind = "config"
            self.was_asked_for_config |= kind in ("config", "runtime")
            if kind == "config":
                given.arguments[name] = {"configurable": {}, **copy.deepcopy(self._request.config or {})}
            elif kind == "runtime":
                given.arguments[name] = self._runtime(factory, parameter)
            elif kind == "store" and (is_needed or self._has_a_store):
                given.arguments[name] = self._store
            elif kind == "checkpointer" and is_needed:
                given.arguments[name] = self._saver()
            elif is_needed:
                raise Refusal(
                    f"{self._request.spec} needs the argument '{name}'. Name a function that takes none, or only "
                    "config, store, checkpointer or runtime."
                )
        return factory(*given.args, **given.kwargs)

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
        return SqliteSaver(read_only(source)) if source and is_sqlite(source) else InMemorySaver()

    def _runtime(self, factory: Any, parameter: inspect.Parameter) -> Any:
        hint, context = parameter.annotation, self._request.context
        with suppress(Exception):  # the annotation may name what is never imported
            hint = get_type_hints(factory)[parameter.name]
            context = TypeAdapter(_context_schema(hint)).validate_python(context)
        if "langgraph.runtime" not in str(hint):
            with suppress(ImportError):  # a release from before servers gave factories one
                from langgraph_sdk.runtime import _ExecutionRuntime

                return _ExecutionRuntime(access_context="threads.create_run", store=self._store, context=context)
        return Runtime(context=context, store=self._store)


def _kind_of(parameter: inspect.Parameter) -> str:
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    annotated = (kind for word, kind in _BY_ANNOTATION.items() if re.search(rf"\b{word}\b", annotation))
    kind = next(annotated, "") or _BY_NAME.get(parameter.name.lstrip("_"), "")
    # An optional `config` may be the application's own kind of settings.
    is_own = annotation and not re.search(r"RunnableConfig|[dD]ict|Mapping|Any", annotation)
    return "" if kind == "config" and is_own and parameter.default is not parameter.empty else kind


def _context_schema(hint: Any) -> Any:
    """`Context`, of `Runtime[Context]` or of a union of such."""
    return _context_schema(get_args(hint)[0]) if "Runtime" in str(get_args(hint)[0]) else get_args(hint)[0]
