"""Running a node's conditional edges without the node."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

from langgraph.errors import EmptyChannelError
from langgraph.runtime import Runtime

from ..description import fixed_edges
from . import Refusal
from .editing import ABSENT
from .graphs import Graphs
from .modes import Mode
from .sends import SENDS
from .state import reduced

Rows = list[tuple[str, Any]]
_TRIGGER = "branch:to:"


class Router(NamedTuple):
    """With what the run gives its nodes."""

    mode: Mode
    config: dict[str, Any]
    context: Any
    store: Any

    def route(self, graph: Any, node: str, values: dict[str, Any], results: Sequence[tuple[str, Any]] = ()) -> Rows:
        """What the node's edges write, once its `results` are applied to `values`."""
        state = self._state(graph, values, results)
        rows: Rows = []
        schema = graph.builder.context_schema
        context = schema(**self.context) if schema and isinstance(self.context, dict) else self.context

        def read(select: Any, fresh: bool = False) -> Any:
            return state.get(select) if isinstance(select, str) else {k: state[k] for k in select if k in state}

        seams = {
            "__pregel_read": read,
            "__pregel_send": rows.extend,
            "__pregel_runtime": Runtime(context=context, store=self.store),
        }
        own = graph.config or {}
        config = {
            **self.config,
            "configurable": {**own.get("configurable", {}), **self.config["configurable"], **seams},
        }
        output = {name: value for name, value in results if name in graph.builder.channels}
        for edge in graph.nodes[node].writers:
            if getattr(getattr(edge, "func", None), "__name__", "") == "_route":
                self.mode.run(partial(edge.invoke, output, config), partial(edge.ainvoke, output, config))
        return rows

    def _state(self, graph: Any, values: dict[str, Any], results: Sequence[tuple[str, Any]]) -> dict[str, Any]:
        limit = self.config.get("recursion_limit") or (graph.config or {}).get("recursion_limit") or 25
        state = {name: each.get(SimpleNamespace(step=0, stop=limit)) for name, each in graph.builder.managed.items()}
        for name, channel in graph.builder.channels.items():
            live = channel.from_checkpoint(values[name]) if name in values else channel.copy()
            if writes := [value for written, value in results if written == name]:
                live.update(writes)
            with suppress(EmptyChannelError):
                state[name] = live.get()
        return state


def has_router(graph: Any, node: str) -> bool:
    return hasattr(graph, "builder") and bool(graph.builder.branches.get(node))


def router_raised(graph: Any, node: str, rows: Rows) -> bool:
    """LangGraph then saves the node's results beside the error, and takes the task for finished.

    An error also outlives a retry that worked, but then the route is there.
    """
    names = {name for name, _ in rows}
    if "__error__" not in names or "__error_source_node__" in names or not has_router(graph, node):
        return False
    return sum(is_routed(graph, node, row) for row in rows) < len(graph.builder.branches[node])


def is_routed(graph: Any, node: str, row: tuple[str, Any]) -> bool:
    """Whether a conditional edge wrote this, and not a plain edge or the node's own Command."""
    name, value = row
    if not has_router(graph, node) or not (name == SENDS or name.startswith(_TRIGGER)):
        return False
    target = value.node if name == SENDS else name.removeprefix(_TRIGGER)
    if name != SENDS and (node, target) in fixed_edges(graph):
        return False
    ends = [branch.ends for branch in graph.builder.branches[node].values()]
    if any(target in each.values() for each in ends if each):
        return True
    return (name == SENDS or not all(ends)) and target not in (getattr(graph.builder.nodes.get(node), "ends", ()) or ())


def reroute(graphs: Graphs, router: Router, saved: Any, values: dict[str, Any]) -> list[str]:
    """Changes `values` to lead where the edges now do, and gives the channels that were written."""
    ns = saved.config["configurable"]["checkpoint_ns"]
    graph, before = graphs.at(ns), _step_before(graphs, saved)
    ran = graphs.tasks(graph, ns, before.config["configurable"]["checkpoint_id"]) if before else ()
    if not any(has_router(graph, task.name) for task in ran):
        raise Refusal(
            "No conditional edge led to this step, so there is none to run again. If a node chose the route with a "
            "Command, replay from the step before."
        )
    names = {task.id: task.name for task in ran}
    rows = [(names.get(task_id, ""), (name, value)) for task_id, name, value in before.pending_writes]
    kept = [row for node, row in rows if not is_routed(graph, node, row)]
    for node, row in rows:
        if is_routed(graph, node, row):
            values.pop(row[0], None)
    for node in dict.fromkeys(name for name in names.values() if has_router(graph, name)):
        try:
            kept += router.route(graph, node, values)
        except Exception as error:
            raise Refusal(f"The edge from '{node}' raised {error!r:.200}. Correct the edit or the code.") from None
    written = [name for name, _ in kept if name.startswith(_TRIGGER) and name not in values]
    if unknown := [name.removeprefix(_TRIGGER) for name in written if name not in graph.channels]:
        raise Refusal(f"The edge now leads to '{unknown[0]}', which is not a node. Correct the edit or the code.")
    values.update({name: reduced(graph.channels[name], ABSENT, None) for name in written})
    if sends := [value for name, value in kept if name == SENDS]:
        values[SENDS] = sends
        written.append(SENDS)
    return [*written, *_release_deferred(graph, values)]


def _step_before(graphs: Graphs, saved: Any) -> Any:
    """The checkpoint whose tasks chose this one's route. A fork has the route of what it copies."""
    ns = saved.config["configurable"]["checkpoint_ns"]
    while saved and saved.parent_config and saved.metadata.get("source") != "input":
        parent = graphs.saved(ns, saved.parent_config["configurable"]["checkpoint_id"])
        if parent and parent.metadata.get("step", 0) + 1 != saved.metadata.get("step"):
            break
        if parent and saved.metadata.get("source") == "loop":
            return parent
        saved = parent
    if saved and saved.metadata.get("source") == "input":
        return None
    raise Refusal("The step before this one was not saved, so its edges are not known. Replay without --reroute.")


def _release_deferred(graph: Any, values: dict[str, Any]) -> list[str]:
    """A deferred node is due only once nothing else is."""
    names = [name for name in values if name.startswith((_TRIGGER, "join:")) and name in graph.channels]
    live = {name: graph.channels[name].from_checkpoint(values[name]) for name in names}
    if values.get(SENDS) or any(channel.is_available() for channel in live.values()):
        return []
    released = {name: channel.checkpoint() for name, channel in live.items() if channel.finish()}
    values.update(released)
    return list(released)
