"""The tasks that a node starts as it runs: its `@task` calls, and its error handler.

A checkpoint does not list them, and their ids change with it. So each is found by trying the names that it could have.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

from langgraph.pregel import _algo

from ..recording.endings import is_library
from .modes import nested_code

_PUSH = "__pregel_push"
_HANDLER = "node_error_handler"
# Calls that left no row leave gaps in the numbering.
_LONGEST_GAP = 12


class Task(NamedTuple):
    id: str
    name: str
    path: tuple[Any, ...]
    # Of the graph or the task that it runs inside.
    outer_ns: str

    @property
    def ns(self) -> str:
        return f"{self.outer_ns}|{self.name}:{self.id}".removeprefix("|")

    @property
    def is_handler(self) -> bool:
        return _HANDLER in self.path


class Calls:
    """Pairs those of a checkpoint with those of its fork. `unclaimed` has the ids that are not yet accounted for."""

    def __init__(self, graph: Any, old: Any, new: Any, unclaimed: set[str]) -> None:
        self._graph, self._old, self._new, self.unclaimed = graph, old, new, unclaimed

    def of(self, old: Task, new: Task) -> Iterator[tuple[Task, Task]]:
        """In the order in which they were started."""
        index = gap = 0
        while self.unclaimed and gap < _LONGEST_GAP:
            tried = (_call(self._old, old, name, index) for name in self._names)
            if call := next((each for each in tried if each.id in self.unclaimed), None):
                self.unclaimed.remove(call.id)
                yield call, _call(self._new, new, call.name, index)
            index, gap = index + 1, 0 if call else gap + 1
        name = getattr(self._graph.nodes.get(old.name), "error_handler_node", None)
        if name and (handler := _handler(self._old, old, name)).id in self.unclaimed:
            self.unclaimed.remove(handler.id)
            yield handler, _handler(self._new, new, name)

    @cached_property
    def _names(self) -> list[str]:
        """Each `@task` in memory, and then what a function of the user's may name one that it makes as it runs."""
        tasks: list[str] = []
        made: list[str] = []
        for each in gc.get_objects():
            if type(each).__name__ == "_TaskFunction":
                tasks.append(getattr(each.func, "__name__", type(each.func).__name__))
            elif type(each) is FunctionType and not is_library(each.__code__.co_filename):
                codes = list(nested_code(each.__code__))
                if any("task" in code.co_names + code.co_freevars for code in codes):
                    words = (word for code in codes for word in (code.co_name, *code.co_names, *code.co_consts))
                    made += [word for word in words if isinstance(word, str)]
        return list(dict.fromkeys([*tasks, *made]))


def _call(saved: Any, caller: Task, name: str, index: int) -> Task:
    task_id = _id(saved, caller, name, path_text(caller.path), str(index))
    return Task(task_id, name, (_PUSH, caller.path, index, True), caller.ns)


def _handler(saved: Any, failed: Task, name: str) -> Task:
    return Task(_id(saved, failed, name, _HANDLER, failed.id), name, (*failed.path[:3], _HANDLER, False), failed.ns)


def _id(saved: Any, caller: Task, name: str, *parts: str) -> str:
    hashed = _algo._xxhash_str if saved.checkpoint["v"] > 1 else _algo._uuid5_str
    seed, step = bytes.fromhex(saved.checkpoint["id"].replace("-", "")), saved.metadata.get("step", -1) + 1
    return hashed(seed, f"{caller.ns}|{name}", str(step), name, _PUSH, *parts)


def path_text(path: Any) -> str:
    """As LangGraph's private `task_path_str` spells it."""
    if isinstance(path, tuple | list):
        return "~" + ", ".join(map(path_text, path))
    return f"{path:010d}" if isinstance(path, int) else str(path)
