"""What lgi can ask of a loaded graph."""

from __future__ import annotations

import asyncio
import base64
import difflib
import re
import traceback
from collections.abc import Iterator
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Command

from . import Refusal
from .description import description, fixed_edges
from .editing import ABSENT, value_at
from .forking import INPUT_TASK, Forker, graph_at, stored_values
from .loading import load_graph
from .questions import Questions, label_of
from .saving import Saver, open_saver
from .sends import SENDS


class Session:
    def __init__(self, spec: str, paths: list[str]) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._loaded = load_graph(spec, paths, self._loop)
        self._saver: Saver | None = None
        self._watched: Any = ABSENT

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
        return {name: description(graph) for name, graph in graphs.items()}

    def history(self, path: str, thread_id: str, ns: str, before: str | None, limit: int) -> list[dict[str, Any]]:
        """A page of `get_state_history`. Of the values, only those that the checkpoint does not itself hold."""
        graph, saver = self._open(path)
        config = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ns}}
        bound = {"configurable": {**config["configurable"], "checkpoint_id": before}} if before else None
        page, serde = [], JsonPlusSerializer()
        for state in graph.get_state_history(config, before=bound, limit=limit):
            saved = saver.get_tuple(state.config)
            assert saved is not None
            commands = {name for task_id, name, _ in saved.pending_writes or () if task_id == INPUT_TASK}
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
        trail, forker = plan["trail"], Forker(graph, saver, plan["thread_id"], plan["runs"], bool(plan["answers"]))
        inner = graph_at(graph, trail[-1][0])
        guards = inner.interrupt_before_nodes
        if plan["until_node"]:
            owner = self._owner(plan["until_node"], graph_at(self._loaded, trail[-1][0]))
            if owner.interrupt_before_nodes != "*":
                owner.interrupt_before_nodes = [*owner.interrupt_before_nodes, plan["until_node"]]
        if plan["until_change"] and plan["until_change"][0] not in inner.channels:
            raise Refusal(f"The graph has no channel '{plan['until_change'][0]}' to watch. Check the path.")
        place = forker.fork(trail, plan["edits"], plan["is_stopped"]) if plan["forks"] else trail[-1]
        tasks = graph.get_state(forker.config(*place)).tasks
        due = {task.name for task in tasks}
        forker.warnings += _cautions(plan, inner, due, guards)
        if plan["forks"] and plan["answer_to"]:
            self._check_asker(plan["answer_to"], tasks)
        if not plan["forks"] and (plan["answer_to"] or plan["answers"]):
            _check_waiting(plan["answer_to"], Questions(graph, saver, plan["thread_id"], place[0]))
        if plan["until_change"]:
            values = stored_values(inner, saver, saver.get_tuple(forker.config(*place)))
            self._watched = value_at(values, plan["until_change"])
        self.release()
        return {"place": place, "due": sorted(due), "warnings": forker.warnings}

    def _check_asker(self, label: str, due: Any) -> None:
        """After a fork the question is yet to be asked, so only the name can be checked."""
        if label in self._loaded.nodes:
            return
        node = re.sub(r"\[\d+\]$", "", label)
        self._owner(node, self._loaded)
        sent = [label_of(task) for task in due if task.name == node]
        if node != label and sent and label not in sent:
            raise Refusal(f"'{label}' does not run at this step. These do: {_quoted(sent)}.")

    def _owner(self, node: str, innermost: Any) -> Any:
        graphs = [innermost, self._loaded, *(graph for _, graph in self._loaded.get_subgraphs(recurse=True))]
        owner = next((graph for graph in graphs if node in graph.nodes), None)
        if owner is None:
            near = difflib.get_close_matches(node, [name for graph in graphs for name in graph.nodes], n=1)
            raise Refusal(
                f"The graph has no node '{node}'." + (f" Did you mean '{near[0]}'?" if near else " Check the name.")
            )
        return owner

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
        questions = Questions(graph, saver, plan["thread_id"], ns)
        try:
            if plan["forks"] or not answers:
                self._invoke(graph, None, config, options)
            while answers and not stop.has_stopped:
                asked = next((each for each in questions.waiting() if each.is_for(plan["answer_to"])), None)
                if asked is None:
                    break
                print(f"Answering {' > '.join(asked.labels)}")
                self._invoke(graph, Command(resume={asked.id: answers.pop(0)}), config, options)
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


def _cautions(plan: dict[str, Any], graph: Any, due: set[str], guards: Any) -> Iterator[str]:
    for name in sorted(due if guards == "*" else due & set(guards)):
        yield f"'{name}' is guarded by interrupt_before. This run passes that guard, and runs it at once."
    if plan["until_node"] in due:
        yield f"'{plan['until_node']}' is due now, so it runs at once. The run stops before its next turn."
    if plan["edits"] and hasattr(graph, "builder") and any(graph.builder.branches.values()):
        routed = due - {target for _, target in fixed_edges(graph)} - {"__start__"}
        if routed and any(edit["path"][0] != SENDS for edit in plan["edits"]):
            yield f"The route to {_quoted(sorted(routed))} was chosen before this edit, and is kept."


def _check_waiting(node: str | None, questions: Questions) -> None:
    waiting = questions.waiting()
    if not waiting:
        raise Refusal("No question is waiting at this step. Name the step at which it was asked.")
    if not any(question.is_for(node) for question in waiting):
        labels = dict.fromkeys(label for question in waiting for label in question.labels)
        raise Refusal(f"'{node}' is not waiting for an answer. These are: {_quoted(list(labels))}.")


def _quoted(names: list[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:10])


def _has_async_nodes(graph: Any) -> bool:
    graphs = [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True))]
    bodies = [node.bound for each in graphs for node in each.nodes.values()]
    return any(getattr(body, "afunc", None) and not getattr(body, "func", None) for body in bodies)
