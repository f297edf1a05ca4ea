"""Reaching every thread and task of a run. A trace function belongs to the thread that set it."""

from __future__ import annotations

import asyncio
import dataclasses
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import thread as pool
from contextlib import contextmanager
from typing import Any

from langgraph.errors import GraphBubbleUp
from langgraph.pregel import _runner

from ...recording.patches import Patches
from .entry import Entry, running

_POLL_SECONDS = 0.02


def reach_every_thread(join: Callable[[], None]) -> None:
    """`join` is called in each new thread, and in an old one as it takes up a task or a pool's work."""

    def joining(original: Any) -> Any:
        def run(*args: Any, **kwargs: Any) -> Any:
            join()
            return original(*args, **kwargs)

        return run

    def started(*_: object) -> None:
        sys.setprofile(None)
        join()

    threading.setprofile(started)
    for owner, name in ((pool._WorkItem, "run"), (_runner, "run_with_retry"), (_runner, "arun_with_retry")):
        if hasattr(owner, name):
            Patches().wrap(owner, name, joining)


def watch_tasks(entry: Entry) -> None:
    """It also lifts LangGraph's time limits, which would run out at the prompt."""

    def watching(original: Any) -> Any:
        def run_with_retry(task: Any, *args: Any, **kwargs: Any) -> Any:
            with _entered(entry, task := _untimed(task)):
                try:
                    return original(task, *args, **kwargs)
                except GraphBubbleUp:
                    raise
                except BaseException:
                    failed_at = time.monotonic()
                    while entry.holds_back(failed_at):
                        time.sleep(_POLL_SECONDS)
                    raise

        return run_with_retry

    def watching_async(original: Any) -> Any:
        async def arun_with_retry(task: Any, *args: Any, **kwargs: Any) -> Any:
            with _entered(entry, task := _untimed(task)):
                try:
                    return await original(task, *args, **kwargs)
                except (GraphBubbleUp, asyncio.CancelledError):
                    raise
                except BaseException:
                    failed_at = time.monotonic()
                    while entry.holds_back(failed_at):
                        await asyncio.sleep(_POLL_SECONDS)
                    raise

        return arun_with_retry

    def untimed(original: Any) -> Any:
        return lambda *args, **kwargs: original(*args, **{**kwargs, "timeout": None})

    patches = Patches()
    patches.wrap(_runner, "run_with_retry", watching)
    patches.wrap(_runner, "arun_with_retry", watching_async)
    patches.wrap(_runner.PregelRunner, "tick", untimed)
    patches.wrap(_runner.PregelRunner, "atick", untimed)


@contextmanager
def _entered(entry: Entry, task: Any) -> Iterator[None]:
    outer = running.get()
    running.set((*outer, task))
    entry.begin(task)
    try:
        yield
    finally:
        entry.end(task)
        running.set(outer)


def _untimed(task: Any) -> Any:
    return dataclasses.replace(task, timeout=None) if getattr(task, "timeout", None) else task
