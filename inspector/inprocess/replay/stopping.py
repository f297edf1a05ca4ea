"""Stopping a script where it would start to run its graph, so that loading it never runs the program.

An exception would run the script's `except` and `finally` blocks, which may swallow it or close what the graph needs.
So the call that is stopped never returns, and lgi is answered from inside it.
"""

from __future__ import annotations

import asyncio
import builtins
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import Pregel

from ..recording.endings import is_library

# An update writes to the application's own saver.
_RUNS = ("invoke", "stream", "batch", "batch_as_completed", "stream_events", "bulk_update_state")


@contextmanager
def stopping_at_a_run(carry_on: Callable[[str], NoReturn], is_loaded: Callable[[], bool]) -> Iterator[None]:
    """`carry_on` is told the place. Once `is_loaded`, a prompt for the user's input is the start of a run too."""
    first, patches = threading.Lock(), ExitStack()

    def stop(*_: Any, **__: Any) -> None:
        if first.acquire(blocking=False):
            patches.close()
            place = _place()
            _end_imports()
            var_child_runnable_config.set(None)  # the graph may be a step of a chain
            if _is_in_an_event_loop():
                threading.Thread(target=carry_on, args=(place,)).start()
            else:  # in this thread, to which a connection that the script made may be tied
                carry_on(place)
        threading.Event().wait()

    def patch(owner: Any, name: str, new: Any) -> None:
        if name in vars(owner):
            patches.callback(setattr, owner, name, vars(owner)[name])
        else:
            patches.callback(delattr, owner, name)
        setattr(owner, name, new)

    for name in (f"{prefix}{run}" for run in _RUNS for prefix in ("", "a")):
        if hasattr(Pregel, name):
            patch(Pregel, name, stop)
    ask = builtins.input
    patch(builtins, "input", lambda *prompt: stop() if not first.locked() and is_loaded() else ask(*prompt))
    try:
        yield
    finally:
        if not first.acquire(blocking=False):  # another of the script's threads was stopped, and answers lgi
            threading.Event().wait()
        patches.close()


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
