"""What lgi can ask of a loaded graph."""

from __future__ import annotations

import asyncio
import base64
import traceback
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from .description import description
from .graphs import Graphs, declared, node_names
from .loading import load_graph
from .preparing import prepare
from .running import Runner
from .saving import Saver, open_saver
from .state import command_updates


class Session:
    def __init__(self, spec: str, paths: list[str]) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self._loaded = load_graph(spec, paths, self._loop)
        self._saver: Saver | None = None
        self._runner: Runner | None = None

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
        return {name: description(graph) for name, graph in declared(self._loaded).items()}

    def history(self, path: str, thread_id: str, ns: str, before: str | None, limit: int) -> list[dict[str, Any]]:
        """A page of `get_state_history`. Of the values, only those that the checkpoint does not itself hold."""
        graph, saver = self._open(path)
        config = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ns}}
        bound = {"configurable": {**config["configurable"], "checkpoint_id": before}} if before else None
        page, serde = [], JsonPlusSerializer()
        has_state = hasattr(declared(graph).get(node_names(ns)), "builder")
        for state in graph.get_state_history(config, before=bound, limit=limit):
            saved = saver.get_tuple(state.config)
            assert saved is not None
            commands = dict(command_updates(saved))
            values = state.values if isinstance(state.values, dict) and has_state else {}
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
        _, saver = self._open(path)
        graphs = Graphs(self._loaded, saver, plan["thread_id"], {run["ns"] for run in plan["runs"]})
        prepared = prepare(graphs, plan)
        self._runner = Runner(plan, prepared.trail[-1][0], prepared.watched, self._loop)
        self.release()
        return {"trail": prepared.trail, "due": prepared.due, "warnings": prepared.warnings}

    def run(self, path: str, answer: dict[str, Any] | None) -> dict[str, Any]:
        """Goes on with the prepared run, as far as its next question."""
        assert self._runner is not None
        graph, _ = self._open(path)
        error = None
        try:
            self._runner.go_on(graph, answer)
        except BaseException as raised:  # LangGraph has recorded it, if a node raised it
            traceback.print_exc()
            error = f"{type(raised).__name__}: {raised}"
        self.release()
        return {"error": error, "has_stopped": self._runner.stop.has_stopped}
