"""Waiting for the chosen task to reach its first line.

It watches through the profiler's hook, since the tracer's belongs to the debugger, which may be an editor's.
"""

from __future__ import annotations

import builtins
import sys
import threading
import time
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any, Protocol

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseLanguageModel
from langchain_core.tools import BaseTool
from langgraph.pregel import Pregel

from .frames import is_own, is_users
from .node_code import code_of, runnable_of

_CALLS = ("invoke", "ainvoke", "stream", "astream", "run", "arun")
# How long a task that fails waits for the chosen one to start. With max_concurrency=1, it never would.
_START_SECONDS = 2.0

# The task that is running, after those that it runs inside.
running: ContextVar[tuple[Any, ...]] = ContextVar("lgi_debugged_tasks", default=())


class Stopper(Protocol):
    # An editor passes over libraries, by default.
    shows_libraries: bool

    def stop_on_entering(self, frame: FrameType, note: str) -> None: ...

    def stop_after(self, label: str, note: str, values: dict[str, Any]) -> None: ...


class Entry:
    def __init__(self, task_id: str | None, label: str, stopper: Stopper, live: list[str] | None) -> None:
        """With no id, it takes the first task of that name. `live` is the offline run's own list."""
        self._task_id, self.label, self._stopper, self._live = task_id, label, stopper, live
        self.task: Any = None
        self._subgraph: Any = None
        self._code: set[CodeType] = set()
        self._offline_tool: Any = None
        self._first = threading.Lock()
        self._is_waiting = self._has_ended = False
        self._note = ""

    def begin(self, task: Any) -> None:
        """In each task's own context, as it starts."""
        if self.task is not None or not self._is_chosen(task):
            return
        runnable = runnable_of(task)
        if isinstance(runnable, Pregel):
            self._subgraph = task
            return
        if self._subgraph is not None:
            self._note = f"'{self.label}' is a subgraph, and '{task.name}' is the first of its nodes to run. "
            self.label = task.name
        self.task, self._code, self._is_waiting = task, code_of(runnable, task.name), True
        vars(builtins)["node_input"] = task.input
        self.watch_this_thread()

    def end(self, task: Any) -> None:
        if task is not self.task:
            return
        try:
            if self._is_waiting:
                self._is_waiting = False
                note = f"{self._note}'{self.label}' has ended, and ran no line of yours to stop on."
                if tool := self._offline_tool:
                    note += f" To really run your tool, and stop in it, add --live {tool.name}."
                self._stopper.stop_after(self.label, note, {"writes": list(task.writes)})
        finally:
            self._has_ended = True

    def holds_back(self, failed_at: float) -> bool:
        """Whether this task's error must wait, since LangGraph would cancel the chosen task for it."""
        if self._has_ended or any(each is self.task or each is self._subgraph for each in running.get()):
            return False
        return self.task is not None or time.monotonic() < failed_at + _START_SECONDS

    def watch_this_thread(self) -> None:
        if self._is_waiting:
            sys.setprofile(self._watch)

    def go_live(self) -> bool:
        tool, self._offline_tool = self._offline_tool, None
        if tool is None or self._live is None or self._has_ended:
            return False
        self._live.append(tool.name)
        self._code, self._note, self._is_waiting = code_of(tool, tool.name), "", True
        self.watch_this_thread()
        return True

    def _is_chosen(self, task: Any) -> bool:
        if self._subgraph is not None:
            return task.name != "__start__" and any(each is self._subgraph for each in running.get())
        return bool(task.id == self._task_id if self._task_id else task.name == self.label.rsplit("[", 1)[0])

    def _watch(self, frame: FrameType, event: str, _: Any) -> None:
        if not self._is_waiting:
            sys.setprofile(None)
        elif event == "call" and (note := self._why_here(frame)) is not None:
            with self._first:
                is_first, self._is_waiting = self._is_waiting, False
            sys.setprofile(None)
            if is_first:
                self._stopper.stop_on_entering(frame, f"{self._note}{note}".strip())

    def _why_here(self, frame: FrameType) -> str | None:
        """None unless this call is the place to stop."""
        code, tasks = frame.f_code, running.get()
        if self._code:  # a decorator may run it in a thread that has no context
            is_in_task = not tasks or tasks[-1] is self.task
            return "" if is_in_task and any(code is each for each in self._code) else None
        if not any(each is self.task for each in tasks) or self.task.writes:  # once it has written, its edges run
            return None
        library, given = f"'{self.label}' is library code", "The node's input is `node_input`."
        if is_users(code.co_filename) and not _is_incidental(frame):
            return f"{library}, so this is the first code of yours that it runs. {given}"
        if code.co_name not in _CALLS or is_own(code.co_filename):
            return None
        called, place = frame.f_locals.get("self"), None
        if isinstance(called, BaseLanguageModel):
            place = f"{library}, so this is where it calls the model. The messages are `input`. {given}"
        elif isinstance(called, BaseTool) and not self._runs_a_live_tool(called):
            place = f"{library}, so this is where it calls the tool '{called.name}'. The call is `input`. {given}"
            if code_of(called, called.name):
                self._offline_tool = called
                place += f"\nOffline, the tool's body does not run. To really run '{called.name}' from now on, and "
                place += "stop on its first line, type: live"
        return place if self._stopper.shows_libraries else None

    def _runs_a_live_tool(self, called: BaseTool) -> bool:
        """One of the user's. It may be another of this node's tools."""
        tools = {**getattr(runnable_of(self.task), "tools_by_name", {}), called.name: called}
        is_alone = self.task.path[0] == "__pregel_push"  # a Send holds one call
        names = [called.name] if is_alone or self._live is None else tools
        return any((self._live is None or name in self._live) and code_of(tools[name], name) for name in names)


def _is_incidental(frame: FrameType) -> bool:
    """The user's code that a library runs in passing: an import, a validator, a callback, a model's own method."""
    name = frame.f_code.co_name
    if (name.startswith("<") and name != "<lambda>") or (name.startswith("__") and name != "__call__"):
        return True
    caller = str(frame.f_back.f_globals.get("__name__")) if frame.f_back else ""
    is_of_a_model = isinstance(frame.f_locals.get("self"), BaseLanguageModel | BaseCallbackHandler)
    return is_of_a_model or caller.startswith(("pydantic", "langgraph.channels"))
