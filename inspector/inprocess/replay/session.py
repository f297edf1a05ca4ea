"""What lgi can ask of a loaded graph."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ..description import shape_of
from ..faults import StopFaults
from ..past import CallReport
from ..protocol import (
    AnyRequest,
    Blob,
    CheckState,
    Debug,
    Describe,
    Ended,
    ExactState,
    Examine,
    ListThreads,
    Load,
    Malformed,
    OutlineThread,
    Prepare,
    Prepared,
    ReadHistory,
    ReadRows,
    Rebuild,
    Release,
    Replied,
    Resume,
    Task,
)
from .debugging.debugger import Debugger
from .examining import Examiner
from .graphs import Graphs, declared, node_names
from .live_calls import LiveCalls
from .loading import Loaded
from .modes import advice_on
from .preparing import prepare
from .running import Runner
from .saving import Saver, keep_ids_ahead, open_saver
from .state import command_updates
from .validating import invalid_values

if TYPE_CHECKING:
    from .offline.run import OfflineRun


class Session:
    def __init__(self, loaded: Loaded, is_offline: bool, debugger: Debugger) -> None:
        self._debugger = debugger
        self._live = None if is_offline else LiveCalls()
        self._offline: OfflineRun | None = None
        self._loaded, self._graph = loaded, loaded.graph
        self._saver: Saver | None = None
        self._runner: Runner | None = None
        self._guards: list[tuple[Any, Any]] = []
        self._examiner: Examiner | None = None
        self._path: str | None = None

    def answer(self, request: AnyRequest) -> Replied:
        match request:
            case Load():
                raise Malformed("Load came twice")
            case ListThreads() | OutlineThread() | ReadRows():
                raise Malformed(f"{type(request).__name__} needs a saver")
            case Describe():
                graphs = declared(self._graph)
                return request.reply({name: shape_of(graph, request.draws) for name, graph in graphs.items()})
            case Rebuild():
                return request.reply(self._rebuild(request))
            case Examine():
                return request.reply(self._examine(request))
            case ReadHistory():
                return request.reply(self._history(request))
            case CheckState():
                return request.reply(invalid_values(*self._open(request.database), request))
            case Release():
                self._release()
                return request.reply(None)
            case Prepare():
                return request.reply(self._prepare(request))
            case Debug():
                return request.reply(self._debug(request))
            case Resume():
                return request.reply(self._resume(request))

    def _open(self, path: str) -> tuple[Any, Saver]:
        self._release()
        self._saver, self._path = open_saver(path, self._graph), path
        return self._graph.copy(update={"checkpointer": self._saver}), self._saver

    def _release(self) -> None:
        if self._saver:
            self._saver.conn.close()
            self._saver = None

    def _rebuild(self, request: Rebuild) -> bool:
        if (build := self._loaded.rebuild) is None:
            return False
        self._release()
        self._loaded.isolation.load_again()
        self._graph, self._examiner = build(request.config, request.context), None
        self._loaded = self._loaded._replace(graph=self._graph)
        return True

    def _examine(self, request: Examine) -> dict[str, list[StopFaults]]:
        """Many threads come in one file."""
        saver = self._saver if self._saver and self._path == request.database else self._open(request.database)[1]
        self._examiner = self._examiner or Examiner(self._graph)
        return {thread: self._examiner.examine(saver, thread, stops) for thread, stops in request.stops.items()}

    def _history(self, request: ReadHistory) -> list[ExactState]:
        graph, saver = self._open(request.database)
        ns, before = request.ns, request.before
        config = {"configurable": {"thread_id": request.thread_id, "checkpoint_ns": ns}}
        bound = {"configurable": {**config["configurable"], "checkpoint_id": before}} if before else None
        page, serde = [], JsonPlusSerializer()
        has_state = hasattr(declared(graph).get(node_names(ns)), "builder")
        for state in graph.get_state_history(config, before=bound, limit=request.limit):
            saved = saver.get_tuple(state.config)
            assert saved is not None
            commands = dict(command_updates(saved))
            values = state.values if isinstance(state.values, dict) and has_state else {}
            rebuilt = {
                name: serde.dumps_typed(value)
                for name, value in values.items()
                if name in commands or name not in saved.checkpoint["channel_values"]
            }
            blobs = {name: Blob(tag, base64.b64encode(data).decode()) for name, (tag, data) in rebuilt.items()}
            tasks = [Task(task.id, task.name) for task in state.tasks]
            page.append(ExactState(state.config["configurable"]["checkpoint_id"], tasks, blobs))
        return page

    def _prepare(self, request: Prepare) -> Prepared:
        _, saver = self._open(request.database)
        plan = request.plan
        keep_ids_ahead(saver, afresh=True)
        for graph, guards in self._guards:  # the last run's `until_node`
            graph.interrupt_before_nodes = guards
        graphs = Graphs(self._graph, saver, plan.thread_id, {run.ns for run in plan.runs})
        self._guards = graphs.guards
        self._loaded.isolation.begin(self._graph, saver, plan)
        if (request.offline is None) != (self._live is not None):
            raise Malformed("Prepare and Load differ on whether the run is offline")
        if request.offline:
            from .offline.run import OfflineRun  # a live run must not depend on its seams

            self._offline = OfflineRun.start(request.offline, plan, graphs)
        elif self._live:
            self._live.count = 0
        prepared, self._runner = prepare(self._loaded, graphs, plan)
        self._release()
        return prepared

    def _debug(self, request: Debug) -> int | None:
        graphs = request.task and Graphs(self._graph, self._open(request.database)[1], request.thread_id, set())
        port = self._debugger.set_up(request, graphs, self._offline.offline.live if self._offline else None)
        self._release()
        return port

    def _resume(self, request: Resume) -> Ended:
        if self._runner is None:
            raise Malformed("Resume came before Prepare")
        graph, saver = self._open(request.database)
        self._loaded.isolation.reopened(saver)
        error = None
        if self._offline:
            self._offline.graphs.saver = saver
            self._offline.likeness.note_typed(request.answer and request.answer.value)
        try:
            with self._debugger.running(self._calls):
                self._runner.go_on(graph, request.answer)
        except BaseException as raised:  # LangGraph has recorded it, if a node raised it
            if not self._calls().mismatch:
                self._debugger.report(raised)
                error = f"{type(raised).__name__}: {raised}{advice_on(raised, self._runner.mode)}"
        self._release()
        return Ended(error, self._runner.stop.has_stopped, self._calls(), missed=self._debugger.missed)

    def _calls(self) -> CallReport:
        return self._offline.report() if self._offline else CallReport(live=self._live.count if self._live else 0)
