"""Invoking the graph, sync or async, until it ends, asks or reaches the place where the user wants it stopped."""

from __future__ import annotations

import asyncio
import dataclasses
import json
from contextlib import suppress
from typing import Any

from langgraph.types import Command
from pydantic import TypeAdapter

from ..protocol import Answer, Plan
from .editing import ABSENT, value_at
from .graphs import declared

_ASYNC_ONLY = ("No synchronous function", "sync invocation", "Synchronous implementation")


class Runner:
    def __init__(self, plan: Plan, ns: str, watched: Any, loop: asyncio.AbstractEventLoop) -> None:
        self.stop = Stop(plan, ns, watched)
        self._loop = loop
        self._thread_id = plan.thread_id
        configurable = {**plan.config.get("configurable", {}), "thread_id": self._thread_id}
        self._config = {**plan.config, "configurable": configurable}
        self._context = plan.context
        self._needs_async, self._secret_keys = plan.is_async, plan.secret_keys

    def go_on(self, graph: Any, answer: Answer | None) -> None:
        graph.checkpointer.should_stop, graph.checkpointer.secret_keys = self.stop, self._secret_keys
        options = {"durability": "sync", **({} if self._context is None else {"context": _typed(graph, self._context)})}
        given: Any = answer and Command(resume={self._interrupt_id(graph.checkpointer, answer): answer.value})
        if not (self._needs_async or _has_async_nodes(graph)):
            try:
                graph.invoke(given, self._config, **options)
                return
            except (TypeError, NotImplementedError) as error:  # a tool or an edge that is async only
                if not any(words in str(error) for words in _ASYNC_ONLY):
                    raise
                self._needs_async, given = True, None
        self._loop.run_until_complete(graph.ainvoke(given, self._config, **options))

    def _interrupt_id(self, saver: Any, answer: Answer) -> str:
        """Read here, since lgi does not open a pickled question."""
        ns, checkpoint_id = answer.place
        place = {"thread_id": self._thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
        writes = saver.get_tuple({"configurable": place}).pending_writes
        asked = next(value for task_id, name, value in writes if (task_id, name) == (answer.task_id, "__interrupt__"))
        return str((asked[answer.question] if isinstance(asked, list | tuple) else asked).id)


class Stop:
    """Counts and watches the graph that was forked, and those above it."""

    def __init__(self, plan: Plan, ns: str, watched: Any) -> None:
        self._steps_left, self._path, self._ns, self._watched = plan.steps, plan.until_change, ns, watched
        self.has_stopped = False

    def __call__(self, ns: str, checkpoint: Any, updated: Any) -> bool:
        if self.has_stopped or not self._ns.startswith(ns):
            return False
        if self._steps_left:
            self._steps_left -= 1
            self.has_stopped = not self._steps_left
        if self._path and self._path[0] in updated:
            values = checkpoint["channel_values"]
            # A DeltaChannel's value is not at hand, so any write to it counts.
            is_delta = self._path[0] not in values or type(values[self._path[0]]).__name__ == "_DeltaSnapshot"
            now = value_at(values, self._path)
            self.has_stopped |= is_delta or (
                now is not self._watched if ABSENT in (now, self._watched) else bool(now != self._watched)
            )
        return self.has_stopped


def _typed(graph: Any, context: Any) -> Any:
    """LangGraph makes a dataclass of a dict, but not the objects inside it: a date, a SecretStr, another dataclass."""
    schema = getattr(graph, "context_schema", None)
    if isinstance(schema, type) and dataclasses.is_dataclass(schema) and isinstance(context, dict):
        with suppress(Exception):  # a dataclass need not hold what it declares
            if context.keys() <= {field.name for field in dataclasses.fields(schema)}:
                return TypeAdapter(schema).validate_json(json.dumps(context), strict=True)
    return context


def _has_async_nodes(graph: Any) -> bool:
    bodies = [node.bound for each in declared(graph).values() for node in each.nodes.values()]
    return any(getattr(body, "afunc", None) and not getattr(body, "func", None) for body in bodies)
