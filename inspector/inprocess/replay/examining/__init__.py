"""Whether a thread that has stopped could go on with the loaded code. No node runs here."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...faults import Fault, Stop, StopFaults
from ..graphs import AGENT_NAME, Graphs, node_names
from ..state import stored_values
from .objects import unloadable_objects
from .routes import Awaited, route_faults
from .schemas import dropped_values, schema_faults


class Examiner:
    """For many threads, since finding the graphs in memory takes far longer than a thread does."""

    def __init__(self, root: Any) -> None:
        self._graphs = Graphs(root, None, "", set())

    def examine(self, saver: Any, thread_id: str, stops: list[Stop]) -> list[StopFaults]:
        found: list[StopFaults] = []
        for stop in stops:
            # A subgraph is lost with its node.
            lost = [each.stop.ns for each in found if _loses(each, stop.ns)]
            if not lost and (faults := self._faults(saver, thread_id, stop)):
                found.append(StopFaults(stop, faults))
        return found

    def _faults(self, saver: Any, thread_id: str, stop: Stop) -> list[Fault]:
        place = {"thread_id": thread_id, "checkpoint_ns": stop.ns, "checkpoint_id": stop.checkpoint_id}
        try:
            saved = saver.get_tuple({"configurable": place})
        except Exception as error:
            is_a_class = isinstance(error, ImportError | AttributeError)  # as a pickle reports it
            return [Fault("missing-class" if is_a_class else "cannot-resume", "", _raised("Loading it", error))]
        if graph := self._graphs.declared.get(node_names(stop.ns)):
            return _faults_in(graph, saver, saved, stop)
        tried = [_faults_in(each, saver, saver.get_tuple(saved.config), stop) for each in self._likely(saved)]
        if tried:
            return [fault._replace(is_inferred=True) for fault in min(tried, key=len)]
        message = (
            f"It is inside the subgraph '{node_names(stop.ns)}', and the code holds no graph like that. It is gone, "
            "or is built anew for each call."
        )
        return [Fault("missing-subgraph", stop.ns, message, "info" if stop.is_called_by_a_tool else "warning", True)]

    def _likely(self, saved: Any) -> list[Any]:
        """Of the graphs that LangGraph does not know as subgraphs, those with the most of this checkpoint's nodes."""
        stored, name = saved.checkpoint["channel_versions"].keys(), saved.metadata.get(AGENT_NAME)

        def likeness(graph: Any) -> tuple[bool, int, bool]:
            is_named = name is not None and (graph.config or {}).get("metadata", {}).get(AGENT_NAME) == name
            shared = stored & graph.channels.keys()
            is_whole = all(each in shared for each in stored if ":" not in each)
            return is_named, sum(each.startswith("branch:") for each in shared), is_whole

        scored = [(likeness(graph), graph) for graph in (*self._graphs.undeclared, *self._graphs.declared.values())]
        # The outer graph often has the same state, so only a name or a node can point to it.
        scored = [pair for pair in scored if any(pair[0][: 2 if pair[1] in self._graphs.declared.values() else 3])]
        best = max((score for score, _ in scored), default=None)
        return [graph for score, graph in scored if score == best]


def _loses(outer: StopFaults, ns: str) -> bool:
    above = node_names(outer.stop.ns)
    gone = (f"{above}|{each.subject}|".removeprefix("|") for each in outer.faults if each.rule == "missing-node")
    return any(f"{node_names(ns)}|".startswith(each) for each in gone)


def _faults_in(graph: Any, saver: Any, saved: Any, stop: Stop) -> list[Fault]:
    graph._migrate_checkpoint(saved.checkpoint)
    awaited = Awaited(saved)
    tasks, failure = None, None
    try:
        # Handed a saver, a graph reads the namespace as its own.
        tasks = graph.get_state(
            {"configurable": {**saved.config["configurable"], "__pregel_checkpointer": saver}}
        ).tasks
    except Exception as error:
        failure = error
    if not (awaited.due or awaited.sends or tasks or failure):
        return []  # it has ended, which lgi cannot tell of a row that is pickled or old
    faults = [*route_faults(graph, saved, awaited, tasks), *unloadable_objects(saver, saved, stop.deltas)]
    try:
        faults += _state_faults(graph, saver, saved, awaited, faults)
    except Exception as error:
        failure = failure or error
    if failure and not any(fault.severity == "error" and fault.rule != "missing-node" for fault in faults):
        faults.append(Fault("cannot-resume", "", _raised("Reading its state", failure)))
    return faults or list(dropped_values(graph, saved))


def _state_faults(graph: Any, saver: Any, saved: Any, awaited: Awaited, known: list[Fault]) -> Iterator[Fault]:
    """Less those of a value that already has one."""
    blamed = {fault.path[:1] for fault in known if fault.path}
    for fault in schema_faults(graph, saved, stored_values(graph, saver, saved), awaited):
        if fault.path[:1] not in blamed:
            yield fault


def _raised(doing: str, error: Exception) -> str:
    return f"{doing} raises {type(error).__name__}: {str(error).partition(chr(10))[0][:300].rstrip('.')}."
