"""The interrupts that wait for an answer, at any depth, in the order in which lgi lists their tasks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .forking import finished_tasks


class Question(NamedTuple):
    id: str
    # The task that asks, after each task that it runs inside, as `node` or `node[index]`.
    labels: list[str]

    def is_for(self, node: str | None) -> bool:
        return node is None or any(node == label or label.startswith(f"{node}[") for label in self.labels)


def label_of(task: Any) -> str:
    is_send = task.path[0] == "__pregel_push" and isinstance(task.path[1], int)
    return f"{task.name}[{task.path[1]}]" if is_send else str(task.name)


class Questions:
    """A run from inside the subgraph `ns` leaves alone the tasks that were waiting beside that subgraph."""

    def __init__(self, graph: Any, saver: Any, thread_id: str, ns: str) -> None:
        self._graph, self._saver, self._ns = graph, saver, ns
        self._config = {"configurable": {"thread_id": thread_id}}
        parts = ns.split("|") if ns else []
        outer = ({"thread_id": thread_id, "checkpoint_ns": "|".join(parts[:depth])} for depth in range(len(parts)))
        heads = (saver.get_tuple({"configurable": place}) for place in outer)
        self._outer_heads = {head.checkpoint["id"] for head in heads if head}

    def waiting(self) -> list[Question]:
        return list(self._within(self._graph.get_state(self._config, subgraphs=True), []))

    def _within(self, state: Any, above: list[str]) -> Iterator[Question]:
        if not state.tasks:
            return
        saved = self._saver.get_tuple(state.config)
        finished, is_outer = finished_tasks(saved), saved.checkpoint["id"] in self._outer_heads
        for task in state.tasks:
            if task.id in finished or not task.interrupts or (is_outer and not self._leads_inward(task)):
                continue
            labels = [*above, label_of(task)]
            if hasattr(task.state, "tasks") and any(inner.interrupts for inner in task.state.tasks):
                yield from self._within(task.state, labels)
            else:
                yield Question(task.interrupts[0].id, labels)

    def _leads_inward(self, task: Any) -> bool:
        return not {task.name, f"{task.name}:{task.id}"}.isdisjoint(self._ns.split("|"))
