"""Knowing which task a call is made in."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, cast

from langgraph.pregel import _runner

from ...recording.endings import hide_this_frame
from ...recording.patches import Patches
from .inferred import settle_writes
from .run import OfflineRun, RunningTask, current_task


def install(patches: Patches) -> None:
    def watching(original: Any) -> Any:
        def run_with_retry(task: Any, *args: Any, **kwargs: Any) -> Any:
            with _Running(task):
                try:
                    return original(task, *args, **kwargs)
                except BaseException as error:
                    hide_this_frame(error)
                    raise

        return run_with_retry

    def watching_async(original: Any) -> Any:
        async def arun_with_retry(task: Any, *args: Any, **kwargs: Any) -> Any:
            with _Running(task):
                try:
                    return await original(task, *args, **kwargs)
                except BaseException as error:
                    hide_this_frame(error)
                    raise

        return arun_with_retry

    patches.wrap(_runner, "run_with_retry", watching)
    patches.wrap(_runner, "arun_with_retry", watching_async)


class _Running:
    def __init__(self, task: Any) -> None:
        self._run, self._outer = OfflineRun.current, current_task.get()
        outer = self._outer
        # A `@task` runs beside its caller, in the same graph.
        parent = outer.parent if outer and outer.ns == _graph_ns(task) else outer
        self._running: RunningTask = self._run.begin_task(task, _label(task), _graph_ns(task), parent)
        if self._run.offline.reuses_answers and (past := self._run.past_task(self._running)):
            given = task.config["configurable"]["__pregel_scratchpad"].resume
            readable = takewhile(lambda place: place is not None, past.answers[len(given) :])
            given.extend(map(self._run.requests.revived, cast("Iterator[int]", readable)))

    def __enter__(self) -> None:
        current_task.set(self._running)

    def __exit__(self, kind: object, *_: object) -> None:
        current_task.set(self._outer)
        if kind is None:
            settle_writes(self._run, self._running)
            self._note_unasked()
        self._running.task = None  # or its input would be kept for the whole run

    def _note_unasked(self) -> None:
        run, task = self._run, self._running.task
        past = run.past_task(self._running)
        if past and past.answers and run.offline.reuses_answers and self._running.past not in run.callers:
            asked = task.config["configurable"]["__pregel_scratchpad"].interrupt_counter()
            if asked < len(past.answers) and not run.offline.stubs:  # a stub asks nothing
                run.unasked[task.name] = None


def _graph_ns(task: Any) -> str:
    return str(task.config["configurable"]["checkpoint_ns"].rpartition("|")[0])


def _label(task: Any) -> str:
    indexes = [part for part in task.path[1:3] if type(part) is int] if task.path[0] == "__pregel_push" else []
    return f"{task.name}[{indexes[0]}]" if indexes else str(task.name)
