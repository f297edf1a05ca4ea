"""Watching the public methods of every Store. Only the outermost call counts, since they call one another."""

from __future__ import annotations

import asyncio
import inspect
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from types import FunctionType, GeneratorType
from typing import TYPE_CHECKING, Any

from langgraph.store.base import BaseStore

from ..endings import hide_this_frame
from ..store_calls import ARGUMENTS, record_batch, record_call

if TYPE_CHECKING:
    from ..recorder import Recorder

_BATCH = "batch"
_LAZY = (GeneratorType, map, filter)
_COLLECTIONS: tuple[type, ...] = (list, tuple, set, frozenset, type({}.values()))


def install(recorder: Recorder) -> Callable[[], None]:
    """Gives what to call before each task, by when the program may have defined more Stores."""
    seen: weakref.WeakSet[type] = weakref.WeakSet()
    is_inside: ContextVar[bool] = ContextVar("lgi_in_a_store", default=False)

    def wrap_new_classes() -> None:
        kinds: list[type] = [BaseStore]
        for kind in kinds:
            kinds += type.__subclasses__(kind)
            if kind not in seen:
                for operation in (*ARGUMENTS, _BATCH):
                    for name in (operation, f"a{operation}"):
                        if _needs_a_wrapper(kind, name, is_async=name != operation):
                            recorder.patches.wrap(kind, name, _watching(recorder, operation, is_inside))
                seen.add(kind)  # only now, so that no parallel task starts too soon; a second wrapper does no harm

    return wrap_new_classes


def _needs_a_wrapper(kind: type, name: str, is_async: bool) -> bool:
    """Not if it is another Store's, which has one. A mixin's does."""
    owner = next((each for each in kind.__mro__ if name in vars(each)), None)
    if owner is None or (owner is not kind and BaseStore in owner.__mro__):
        return False
    method = vars(owner)[name]
    is_plain = type(method) is FunctionType and not getattr(method, "__isabstractmethod__", False)
    return is_plain and inspect.iscoroutinefunction(method) == is_async


def _watching(recorder: Recorder, operation: str, is_inside: ContextVar[bool]) -> Callable[[Any], Any]:
    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Call | None:
        attempt = None if is_inside.get() or not args else recorder.attempt_at(None)
        return _Call(recorder, attempt, operation, args, kwargs) if attempt else None

    def wrapper_of(original: Any) -> Any:
        def plain(*args: Any, **kwargs: Any) -> Any:
            call = recorder.safely(begin, args, kwargs)
            if call:
                is_inside.set(True)
            try:
                result = original(*(call.args if call else args), **kwargs)
            except BaseException as error:
                hide_this_frame(error)
                end(call, None, error)
                raise
            end(call, result, None)
            return result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            call = recorder.safely(begin, args, kwargs)
            if call:
                is_inside.set(True)
                if operation == _BATCH and _is_the_stores_own_task(args[0]):
                    call = None  # and that task stays inside for good
            try:
                result = await original(*(call.args if call else args), **kwargs)
            except BaseException as error:
                hide_this_frame(error)
                end(call, None, error)
                raise
            end(call, result, None)
            return result

        return awaited if inspect.iscoroutinefunction(original) else plain

    def end(call: _Call | None, result: Any, error: BaseException | None) -> None:
        if call:
            is_inside.set(False)
            recorder.safely(call.end, result, error)

    return wrapper_of


def _is_the_stores_own_task(store: Any) -> bool:
    """It sends on what callers have queued. If the Store was made inside a node, it has that node's context."""
    with suppress(AttributeError, RuntimeError):
        return object.__getattribute__(store, "_task") is asyncio.current_task()
    return False


class _Call:
    def __init__(
        self, recorder: Recorder, attempt: Any, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self._recorder, self._attempt, self._operation = recorder, attempt, operation
        self.args, self._kwargs, self._started_at = args, kwargs, time.time()
        self._ops: list[Any] = []
        if operation == _BATCH:
            ops = args[1] if len(args) > 1 else kwargs.get("ops")
            if type(ops) in _COLLECTIONS:
                self._ops = list(ops or ())
            elif type(ops) in _LAZY and len(args) > 1:
                self.args = (args[0], self._noting(args[1]), *args[2:])

    def _noting(self, ops: Iterator[Any]) -> Iterator[Any]:
        """So that the Store still draws them itself."""
        for op in ops:
            self._ops.append(op)
            yield op

    def end(self, result: Any, error: BaseException | None) -> None:
        if self._operation == _BATCH:
            record_batch(self._recorder, self._attempt, self._started_at, self._ops, result, error)
        else:
            given = {**dict(zip(ARGUMENTS[self._operation], self.args[1:], strict=False)), **self._kwargs}
            record_call(self._recorder, self._attempt, self._started_at, self._operation, given, result, error)
