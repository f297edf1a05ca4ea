"""Invoking the graph, sync or async, until it ends, asks or reaches the place where the user wants it stopped."""

from __future__ import annotations

import dataclasses
import json
from contextlib import suppress
from functools import partial
from typing import Any

from langgraph.types import Command
from pydantic import TypeAdapter

from ..protocol import Answer, Plan
from .calls import path_text
from .editing import ABSENT, value_at
from .forking import Unrouted
from .older_releases import keep_finished_tasks_of_subgraphs
from .routing import Router
from .state import stored_values


class Runner:
    """One prepared run."""

    def __init__(self, plan: Plan, router: Router, stop: Stop, given: Any, unrouted: list[Unrouted]) -> None:
        keep_finished_tasks_of_subgraphs()
        self.stop, self.mode = stop, router.mode
        self._thread_id, self._secret_keys = plan.thread_id, plan.secret_keys
        self._router, self._input, self._unrouted = router, given, unrouted

    def go_on(self, graph: Any, answer: Answer | None) -> None:
        saver, config, context = graph.checkpointer, self._router.config, self._router.context
        saver.should_stop, saver.secret_keys = self.stop, self._secret_keys
        while self._unrouted:
            self._route(saver, self._unrouted.pop(0))
        options = {"durability": "sync", **({} if context is None else {"context": context})}
        given, self._input = self._input, None
        if answer:
            given = Command(resume={self._interrupt_id(saver, answer): answer.value})
        self.mode.run(partial(graph.invoke, given, config, **options), partial(graph.ainvoke, given, config, **options))

    def _route(self, saver: Any, unrouted: Unrouted) -> None:
        graph, fork, task, rows = unrouted
        try:
            values = stored_values(graph, saver, saver.get_tuple(fork))
            rows = [*rows, *self._router.route(graph, task.name, values, rows)]
        except BaseException as error:
            rows = [*rows, ("__error__", error)]
            raise
        finally:
            saver.put_writes(fork, rows, task.id, path_text(task.path))

    def _interrupt_id(self, saver: Any, answer: Answer) -> str:
        """As LangGraph itself reads it."""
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


def typed_context(graph: Any, context: Any) -> Any:
    """LangGraph makes a dataclass of a dict, but not the objects inside it: a date, a SecretStr, another dataclass."""
    schema = getattr(graph, "context_schema", None)
    if isinstance(schema, type) and dataclasses.is_dataclass(schema) and isinstance(context, dict):
        with suppress(Exception):  # a dataclass need not hold what it declares
            if context.keys() <= {field.name for field in dataclasses.fields(schema)}:
                return TypeAdapter(schema).validate_json(json.dumps(context), strict=True)
    return context


def run_config(plan: Plan) -> dict[str, Any]:
    return {**plan.config, "configurable": {**plan.config.get("configurable", {}), "thread_id": plan.thread_id}}
