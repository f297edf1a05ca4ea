"""What lgi can ask of a loaded graph."""

from __future__ import annotations

import asyncio
import base64
import difflib
import traceback
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from . import Refusal
from .editing import ABSENT, value_at
from .forking import Forker, finished_tasks, graph_at, stored_values
from .loading import load_graph
from .saving import Saver, open_saver


class Session:
    def __init__(self, spec: str, paths: list[str]) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._loaded = load_graph(spec, paths, self._loop)
        self._saver: Saver | None = None

    def _open(self, path: str) -> tuple[Any, Saver]:
        self.release()
        self._saver = open_saver(path, self._loaded)
        return self._loaded.copy(update={"checkpointer": self._saver}), self._saver

    def release(self) -> None:
        """Closing folds the -wal into the file, which lgi may then rename."""
        if self._saver:
            self._saver.conn.close()
            self._saver = None

    def describe(self) -> dict[str, Any]:
        """The root graph and each subgraph, by its node names."""
        graphs = {"": self._loaded, **dict(self._loaded.get_subgraphs(recurse=True))}
        return {name: _description(graph) for name, graph in graphs.items()}

    def history(self, path: str, thread_id: str, ns: str, before: str | None, limit: int) -> list[dict[str, Any]]:
        """A page of `get_state_history`. Of the values, only those that the checkpoint does not itself hold."""
        graph, saver = self._open(path)
        config = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ns}}
        bound = {"configurable": {**config["configurable"], "checkpoint_id": before}} if before else None
        page, serde = [], JsonPlusSerializer()
        for state in graph.get_state_history(config, before=bound, limit=limit):
            saved = saver.get_tuple(state.config)
            assert saved is not None
            commands = {name for task_id, name, _ in saved.pending_writes or () if task_id.startswith("00000000-")}
            values = state.values if isinstance(state.values, dict) and hasattr(graph_at(graph, ns), "builder") else {}
            rebuilt = {
                name: serde.dumps_typed(value)
                for name, value in values.items()
                if name in commands or name not in saved.checkpoint["channel_values"]
            }
            page.append(
                {
                    "checkpoint_id": state.config["configurable"]["checkpoint_id"],
                    "tasks": [[task.id, task.name] for task in state.tasks],
                    "values": {name: [tag, base64.b64encode(data).decode()] for name, (tag, data) in rebuilt.items()},
                }
            )
        return page

    def prepare(self, path: str, plan: dict[str, Any]) -> dict[str, Any]:
        """Writes the fork, if the run needs one, and runs no node."""
        graph, saver = self._open(path)
        trail, forker = plan["trail"], Forker(graph, saver, plan["thread_id"], plan["runs"])
        if plan["until_node"]:
            self._stop_before(plan["until_node"], graph_at(self._loaded, trail[-1][0]))
        inner = graph_at(graph, trail[-1][0])
        if plan["until_change"] and plan["until_change"][0] not in inner.channels:
            raise Refusal(f"The graph has no channel '{plan['until_change'][0]}' to watch. Check the path.")
        place = forker.fork(trail, plan["edits"], plan["is_stopped"]) if plan["forks"] else trail[-1]
        due = {task.name for task in graph.get_state(forker.config(*place)).tasks}
        guards = inner.interrupt_before_nodes
        for name in sorted(due if guards == "*" else due & set(guards)):
            if name != plan["until_node"]:
                forker.warnings.append(
                    f"'{name}' is guarded by interrupt_before. This run passes that guard, and runs it at once."
                )
        self._watched = value_at(
            stored_values(inner, saver, saver.get_tuple(forker.config(*place))), plan["until_change"] or [None]
        )
        self.release()
        return {"place": place, "due": sorted(due), "warnings": forker.warnings}

    def _stop_before(self, node: str, innermost: Any) -> None:
        graphs = [innermost, self._loaded, *(graph for _, graph in self._loaded.get_subgraphs(recurse=True))]
        owner = next((graph for graph in graphs if node in graph.nodes), None)
        if owner is None:
            near = difflib.get_close_matches(node, [name for graph in graphs for name in graph.nodes], n=1)
            raise Refusal(
                f"The graph has no node '{node}'." + (f" Did you mean '{near[0]}'?" if near else " Check the name.")
            )
        if owner.interrupt_before_nodes != "*":
            owner.interrupt_before_nodes = [*owner.interrupt_before_nodes, node]

    def run(self, path: str, plan: dict[str, Any], ns: str) -> dict[str, Any]:
        graph, saver = self._open(path)
        stop = saver.should_stop = _Stop(plan, ns, self._watched)
        config = {
            **plan["config"],
            "configurable": {**plan["config"].get("configurable", {}), "thread_id": plan["thread_id"]},
        }
        options = {"durability": "sync", **({} if plan["context"] is None else {"context": plan["context"]})}
        answers, error = list(plan["answers"]), None
        self._is_async = _has_async_nodes(graph)
        try:
            if plan["forks"] or not answers:
                self._invoke(graph, None, config, options)
            while (
                answers and not stop.has_stopped and (asking := _next_question(graph, saver, config, plan["answer_to"]))
            ):
                self._invoke(graph, Command(resume={asking: answers.pop(0)}), config, options)
        except BaseException as raised:  # LangGraph has recorded it, if a node raised it
            traceback.print_exc()
            error = f"{type(raised).__name__}: {raised}"
        self.release()
        return {"error": error, "unused_answers": len(answers)}

    def _invoke(self, graph: Any, given: Any, config: dict[str, Any], options: dict[str, Any]) -> None:
        if not self._is_async:
            try:
                graph.invoke(given, config, **options)
                return
            except (TypeError, NotImplementedError) as error:  # a tool or an edge that is async only
                if not any(
                    words in str(error)
                    for words in ("No synchronous function", "sync invocation", "Synchronous implementation")
                ):
                    raise
                self._is_async, given = True, None
        self._loop.run_until_complete(graph.ainvoke(given, config, **options))


class _Stop:
    """Counts and watches the graph that was forked, and those above it."""

    def __init__(self, plan: dict[str, Any], ns: str, watched: Any) -> None:
        self._steps_left, self._path, self._ns, self._watched = plan["steps"], plan["until_change"], ns, watched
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


def _next_question(graph: Any, saver: Saver, config: dict[str, Any], node: str | None) -> str | None:
    """The id of the first interrupt that waits, in the named node if there is one."""
    finished = finished_tasks(saver.get_tuple(config))  # type: ignore[arg-type]
    tasks = [task for task in graph.get_state(config).tasks if task.id not in finished and task.interrupts]
    labelled = [task for task in tasks if node in (None, task.name, f"{task.name}[{task.path[1]}]")]
    return next((task.interrupts[0].id for task in labelled), None)


def _has_async_nodes(graph: Any) -> bool:
    graphs = [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True))]
    bodies = [node.bound for each in graphs for node in each.nodes.values()]
    return any(getattr(body, "afunc", None) and not getattr(body, "func", None) for body in bodies)


def _type_name(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is None or not arguments:
        return "None" if kind is type(None) else str(getattr(kind, "__name__", kind))
    if origin is Annotated or getattr(origin, "__name__", "") in ("NotRequired", "Required"):
        return _type_name(arguments[0])
    names = [_type_name(argument) for argument in arguments]
    if origin in (Union, UnionType):
        return " | ".join(names if len(names) < 5 else [*names[:3], "…"])
    return f"{_type_name(origin)}[{', '.join(names)}]"


def _description(graph: Any) -> dict[str, Any]:
    try:
        edges = [[edge.source, edge.target, bool(edge.conditional)] for edge in graph.get_graph().edges]
    except Exception:  # drawing runs the reducers on empty input, which some refuse
        edges = []
    channels = {}
    for name, channel in graph.channels.items():
        if not name.startswith(("branch:", "join:", "start:", "__pregel")) and name != "__start__":
            reducer = getattr(channel, "operator", None) or getattr(channel, "reducer", None)
            channels[name] = {
                "kind": type(channel).__name__,
                "type": _type_name(channel.ValueType),
                "reducer": reducer and getattr(reducer, "__name__", type(reducer).__name__).lstrip("_"),
            }
    return {"nodes": list(graph.nodes), "edges": edges, "channels": channels}
