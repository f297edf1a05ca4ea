"""Watching each attempt at a task."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any

from langgraph.pregel import _runner

from ..endings import hide_this_frame
from ..invocation import Attempt
from .loop import LoopWatch, Running

if TYPE_CHECKING:
    from ..recorder import Recorder


def install(recorder: Recorder, running: Running, before_each: Sequence[Callable[[], None]]) -> None:
    def watched(task: Any) -> Any:
        for prepare in before_each:
            prepare()
        given = task.config["configurable"]
        checkpoint_id = given["checkpoint_map"].get(given["checkpoint_ns"].rpartition("|")[0])
        watches = list(running.get(checkpoint_id, ()))
        # Two runs may go on from one checkpoint at once.
        watch = next((each for each in watches if each.runs(task)), None)
        return watch and dataclasses.replace(task, proc=_WatchedNode(recorder, watch, task, checkpoint_id))

    def watching(original: Any) -> Any:
        def run_with_retry(task: Any, *args: Any, **kwargs: Any) -> Any:
            """Of the async one, this only makes the coroutine."""
            task = recorder.safely(watched, task) or task
            try:
                return original(task, *args, **kwargs)
            except BaseException as error:
                hide_this_frame(error)
                raise

        return run_with_retry

    recorder.patches.wrap(_runner, "run_with_retry", watching)
    recorder.patches.wrap(_runner, "arun_with_retry", watching)


class _WatchedNode:
    """LangGraph calls one of these three methods for each attempt."""

    def __init__(self, recorder: Recorder, watch: LoopWatch, task: Any, checkpoint_id: str) -> None:
        self._recorder, self._invocation, self._task = recorder, watch.invocation, task
        self._place = (checkpoint_id, watch.step)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task.proc, name)

    def invoke(self, *args: Any, **kwargs: Any) -> Any:
        begun = self._begin()
        try:
            returned = self._task.proc.invoke(*args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            self._end(*begun, None, error)
            raise
        self._end(*begun, returned, None)
        return returned

    async def ainvoke(self, *args: Any, **kwargs: Any) -> Any:
        begun = self._begin()
        try:
            returned = await self._task.proc.ainvoke(*args, **kwargs)
        except BaseException as error:
            hide_this_frame(error)
            self._end(*begun, None, error)
            raise
        self._end(*begun, returned, None)
        return returned

    async def astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        begun, chunk = self._begin(), None
        try:
            async for chunk in self._task.proc.astream(*args, **kwargs):
                yield chunk
        except BaseException as error:
            hide_this_frame(error)
            self._end(*begun, None, error)
            raise
        self._end(*begun, chunk, None)

    def _begin(self) -> tuple[Attempt | None, Attempt | None]:
        """The attempt, and the one that it runs inside."""
        recorder, outer = self._recorder, self._recorder.current.get()
        attempt = recorder.safely(self._invocation.attempt, self._task, *self._place) if self._invocation else None
        if attempt:
            recorder.attempts[self._task.id] = attempt
            recorder.current.set(attempt)
        return attempt, outer

    def _end(self, attempt: Attempt | None, outer: Attempt | None, returned: Any, error: BaseException | None) -> None:
        if attempt:
            attempt.is_running = False
            self._recorder.current.set(outer)
            self._recorder.attempts.pop(self._task.id, None)
            self._recorder.safely(attempt.end, self._task, returned, error)
