"""The graph that runs in each of a thread's namespaces."""

from __future__ import annotations

import gc
from functools import cached_property
from typing import Any

from langgraph.pregel import Pregel

from ..description import reducer_of
from . import Refusal

AGENT_NAME = "lc_agent_name"


class NotFound(Refusal):
    pass


def declared(root: Any) -> dict[str, Any]:
    """The root graph and each subgraph that LangGraph knows of, by its node names."""
    return {"": root, **dict(root.get_subgraphs(recurse=True))}


def node_names(ns: str) -> str:
    return "|".join(part.partition(":")[0] for part in ns.split("|") if not part.isdigit())


def label_of(task: Any) -> str:
    index = send_index(task)
    return str(task.name) if index is None else f"{task.name}[{index}]"


def send_index(task: Any) -> int | None:
    return task.path[1] if task.path[0] == "__pregel_push" and isinstance(task.path[1], int) else None


class Graphs:
    """LangGraph does not know of a subgraph that a tool calls, so that is looked for among the graphs in memory."""

    def __init__(self, root: Any, saver: Any, thread_id: str, namespaces: set[str]) -> None:
        self.saver = saver
        self.declared = declared(root)
        # Each graph whose `interrupt_before` this run changes, and what it was.
        self.guards: list[tuple[Any, Any]] = []
        self._thread_id = thread_id
        self._namespaces = namespaces

    def config(self, ns: str, checkpoint_id: str | None = None) -> Any:
        place = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
        return {"configurable": {"thread_id": self._thread_id, "checkpoint_ns": ns, **place}}

    def saved(self, ns: str, checkpoint_id: str | None = None) -> Any:
        return self.saver.get_tuple(self.config(ns, checkpoint_id))

    def tasks(self, graph: Any, ns: str, checkpoint_id: str) -> Any:
        config = self.config(ns, checkpoint_id)
        # Handed a saver, a graph reads the namespace as its own, and does not look for a subgraph of that name.
        config["configurable"]["__pregel_checkpointer"] = self.saver
        return graph.get_state(config).tasks

    def is_declared(self, ns: str) -> bool:
        return node_names(ns) in self.declared

    def can_enter(self, ns: str) -> bool:
        try:
            self.at(ns)
        except NotFound:
            return False
        return True

    def at(self, ns: str) -> Any:
        return self.all_at(ns)[0]

    def all_at(self, ns: str) -> list[Any]:
        """Several graphs may fit a tool's subgraph. Any of them will do, if they treat its channels alike."""
        names = node_names(ns)
        # Calls are numbered as they start, so tools that run side by side may swap numbers in the next run.
        if ns.rpartition("|")[2].isdigit() or (names not in self.declared and f"{ns}|1" in self._namespaces):
            raise NotFound(f"The subgraph '{names}' cannot be entered, since one task called several subgraphs.")
        if names in self.declared:
            return [self.declared[names]]
        saved = self.saved(ns)
        fitting = _fitting(self.undeclared, saved)
        if not fitting:
            raise NotFound(
                f"The subgraph '{names}' cannot be entered, since the loaded code holds no graph that fits it, as "
                "when a tool builds one for each call."
            )
        if all(graph.checkpointer is False for graph in fitting):  # only a recording has its steps
            raise NotFound(f"The subgraph '{names}' cannot be entered, since it has checkpointer=False.")
        stored = saved.checkpoint["channel_versions"]
        if any(_behaviour(graph, stored) != _behaviour(fitting[0], stored) for graph in fitting):
            raise NotFound(f"The subgraph '{names}' cannot be entered, since several different graphs fit it.")
        return fitting

    @cached_property
    def undeclared(self) -> list[Any]:
        gc.collect()
        # By its nodes, since a graph's copies share them.
        known = [graph.nodes for graph in self.declared.values()]
        return [each for each in gc.get_objects() if issubclass(type(each), Pregel) and each.nodes not in known]


def _fitting(graphs: list[Any], saved: Any) -> list[Any]:
    # The channels name the nodes too, as `branch:to:NODE`.
    alike = [graph for graph in graphs if saved.checkpoint["channel_versions"].keys() <= graph.channels.keys()]
    # An agent with no name of its own records its caller's.
    for name in (saved.metadata.get(AGENT_NAME), None):
        if named := [graph for graph in alike if (graph.config or {}).get("metadata", {}).get(AGENT_NAME) == name]:
            return named
    return []


def _behaviour(graph: Any, names: Any) -> list[Any]:
    channels = [graph.channels[name] for name in names]
    return [(type(each), getattr(reducer_of(each), "__code__", reducer_of(each))) for each in channels]
