"""The function that a user would call the node, inside whatever wraps it."""

from __future__ import annotations

import inspect
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType
from typing import Any

from langchain_core.runnables import RunnableBinding

from .frames import adopt, is_framework, is_users

_MOST_WRAPPERS = 50


def runnable_of(task: Any) -> Any:
    """Without the steps that LangGraph adds, which write its result and follow its edges."""
    found = task.proc.steps[0] if type(task.proc).__name__ == "RunnableSeq" else task.proc
    while isinstance(found, RunnableBinding) or type(found).__name__ == "RunnableRetry":
        found = found.bound
    return found


def code_of(runnable: Any, name: str) -> set[CodeType]:
    """Of a node or a tool, in its sync and its async form. It is empty for LangChain's and LangGraph's own."""
    found = set()
    for part in ("func", "afunc", "coroutine", "_run", "_arun"):
        function = _unwrapped(getattr(runnable, part, None), name)
        if function and (is_users(function.__code__.co_filename) or not is_framework(_module_of(function))):
            adopt(_module_of(function))
            found.add(function.__code__)
    return found


def _module_of(function: FunctionType) -> str:
    return str(function.__globals__.get("__name__"))


def _unwrapped(found: Any, name: str) -> FunctionType | None:
    for _ in range(_MOST_WRAPPERS):
        if isinstance(found, MethodType):
            found = found.__func__
        elif hasattr(found, "__wrapped__"):
            found = found.__wrapped__
        elif isinstance(found, partial):
            found = found.func
        elif isinstance(found, FunctionType):
            if (inner := _decorated(found, _enclosed(found), name)) is None:
                return found
            found = inner
        elif callable(found) and isinstance(call := type(found).__call__, FunctionType):
            found = _decorated(call, list(getattr(found, "__dict__", {}).values()), name) or call
        else:
            break
    return None


def _enclosed(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values


def _decorated(wrapper: FunctionType, held: list[Any], name: str) -> FunctionType | None:
    """For a decorator that does not use `functools.wraps`. A node that merely holds a helper is not one."""
    functions = [each for each in held if isinstance(each, FunctionType) and each is not wrapper]
    if wrapper.__name__ == name:
        return None
    if named := [each for each in functions if each.__name__ == name]:
        return named[0]
    is_wrapper = wrapper.__code__.co_flags & inspect.CO_VARARGS or "wrap" in wrapper.__name__
    return functions[0] if is_wrapper and len(functions) == 1 else None
