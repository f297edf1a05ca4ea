"""Stopping a script where it would start to run its graph, so that loading it never runs the program.

An exception would run the script's `except` and `finally` blocks, which may swallow it or close what the graph needs.
So the call that is stopped never returns, and lgi is answered from inside it.
"""

from __future__ import annotations

import asyncio
import builtins
import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import Any, NoReturn

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import Pregel

from ..recording.endings import is_library

# An update writes to the application's own saver.
_RUNS = ("invoke", "stream", "batch", "batch_as_completed", "stream_events", "bulk_update_state")


@contextmanager
def stopping_at_a_run(carry_on: Callable[[str], NoReturn], is_loaded: Callable[[], bool]) -> Iterator[None]:
    """`carry_on` is told the place. Once `is_loaded`, a prompt for the user's input is the start of a run too."""
    gate, patches = _Gate(carry_on), ExitStack()

    def patch(owner: Any, name: str, before: Callable[..., object]) -> None:
        if name in vars(owner):
            patches.callback(setattr, owner, name, vars(owner)[name])
        else:
            patches.callback(delattr, owner, name)
        setattr(owner, name, _preceded(getattr(owner, name), before))

    for name in (f"{prefix}{run}" for run in _RUNS for prefix in ("", "a")):
        if hasattr(Pregel, name):
            patch(Pregel, name, gate.enter)
    patch(builtins, "input", lambda *_: gate.enter() if is_loaded() else None)
    patch(threading.Thread, "start", gate.note_start)
    try:
        yield
    finally:
        gate.open()
        patches.close()


class _Gate:
    """The first thread to reach it answers lgi. The script's other threads wait at it for good."""

    def __init__(self, carry_on: Callable[[str], NoReturn]) -> None:
        self._carry_on = carry_on
        self._first = threading.Lock()
        self._is_open = False
        # The thread that answers lgi, and those that it leads to.
        self._let_through: weakref.WeakSet[threading.Thread] = weakref.WeakSet()

    def enter(self, *_: object) -> None:
        if self._is_open or threading.current_thread() in self._let_through:
            return
        if self._first.acquire(blocking=False):
            place = _place()
            self._let_through.add(threading.current_thread())
            _end_imports()
            var_child_runnable_config.set(None)  # the graph may be a step of a chain
            if _is_in_an_event_loop():
                threading.Thread(target=self._carry_on, args=(place,)).start()
            else:  # in this thread, to which a connection that the script made may be tied
                self._carry_on(place)
        threading.Event().wait()

    def note_start(self, thread: threading.Thread) -> None:
        if threading.current_thread() in self._let_through:
            self._let_through.add(thread)

    def open(self) -> None:
        """Loading has ended. The code may have kept a stand-in, as in `add_node("a", subgraph.invoke)`."""
        if not self._first.acquire(blocking=False):  # another of the script's threads answers lgi
            threading.Event().wait()
        self._is_open = True


def _preceded(function: Any, before: Callable[..., object]) -> Any:
    """LangGraph reads a node's signature, and whether it is async."""

    def call(*args: Any, **kwargs: Any) -> Any:
        before(*args[:1])
        return function(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    return wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)


def _place() -> str:
    frame: Any = sys._getframe()
    while frame.f_back and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _end_imports() -> None:
    """Or a node that imports the script would wait for this thread to finish importing it."""
    for module in list(sys.modules.values()):
        with suppress(AttributeError, TypeError):
            spec = object.__getattribute__(module, "__dict__").get("__spec__")
            if spec._initializing:
                spec._initializing = False


def _is_in_an_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
