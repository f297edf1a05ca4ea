"""Putting one piece of logic in front of a class's sync and async methods alike."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextvars import ContextVar
from functools import wraps
from typing import Any, ClassVar

from .layer import Layer

_MARK = "_lgi_diverts"
_NO_SUCH_TABLE = "42P01"
# The object whose own methods are being asked. Only reads ever get through to it.
_being_read: ContextVar[Any] = ContextVar("being_read", default=None)


class Diverted:
    """One call of the application's object. A subclass has a coroutine for each method that it takes over."""

    reads: ClassVar[tuple[str, ...]] = ()
    writes: ClassVar[tuple[str, ...]] = ()

    def __init__(self, theirs: Any, layer: Layer, is_async: bool) -> None:
        self.theirs, self.layer, self.is_async = theirs, layer, is_async

    @classmethod
    def is_read(cls, name: str, *args: Any, **kwargs: Any) -> bool:
        return name in cls.reads

    @classmethod
    def leaves(cls, theirs: Any, name: str, layer: Layer) -> bool:
        """Whether the object's own method is safe to call."""
        return False

    @classmethod
    def takes(cls, name: str, method: Any) -> bool:
        """Whether a class's own method has to be replaced."""
        return True

    async def read(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """From the application's object. None if its tables were never made, which a replay does not do."""
        token = _being_read.set(self.theirs)
        try:
            if self.is_async:
                try:
                    found = getattr(self.theirs, f"a{name}")(*args, **kwargs)
                    return [each async for each in found] if isinstance(found, AsyncIterator) else await found
                except NotImplementedError:  # it is sync only
                    pass
            found = getattr(self.theirs, name)(*args, **kwargs)
            return list(found) if isinstance(found, Iterator) else found
        except Exception as error:
            if getattr(error, "sqlstate", None) != _NO_SUCH_TABLE:
                raise
            return None
        finally:
            _being_read.reset(token)


def for_each_subclass(base: Any, change: Callable[[type], None]) -> None:
    """Those that exist, and those yet to be defined."""

    def on_subclass(kind: type, /, **options: Any) -> None:
        super(base, kind).__init_subclass__(**options)
        change(kind)

    base.__init_subclass__ = classmethod(on_subclass)
    left = base.__subclasses__()
    while left:
        change(kind := left.pop(0))
        left += kind.__subclasses__()


def divert(kind: type, base: type, diverted: type[Diverted], layer: Callable[[], Layer]) -> None:
    for name in (*diverted.reads, *diverted.writes):
        for spelled in (name, f"a{name}"):
            method = getattr(kind, spelled, None)
            is_done = method is getattr(base, spelled, None) or getattr(method, _MARK, None) is method
            if callable(method) and not is_done and diverted.takes(name, method):
                wrapper = wraps(method)(_wrapper(method, name, spelled != name, diverted, layer))
                setattr(wrapper, _MARK, wrapper)  # itself, since a decorator copies attributes
                setattr(kind, spelled, wrapper)


def _wrapper(method: Any, name: str, is_async: bool, diverted: type[Diverted], layer: Callable[[], Layer]) -> Any:
    def passes(theirs: Any, args: Any, kwargs: Any) -> bool:
        if getattr(type(theirs), "is_replays_own", False) or diverted.leaves(theirs, name, layer()):
            return True
        return _being_read.get() is theirs and diverted.is_read(name, *args, **kwargs)

    def instead(theirs: Any, args: Any, kwargs: Any) -> Any:
        return getattr(diverted(theirs, layer(), is_async), name)(*args, **kwargs)

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if passes(self, args, kwargs):
            return method(self, *args, **kwargs)
        result = _at_once(instead(self, args, kwargs))
        return iter(result) if name == "list" else result

    async def acall(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await (method(self, *args, **kwargs) if passes(self, args, kwargs) else instead(self, args, kwargs))

    async def alist(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        if passes(self, args, kwargs):
            found = method(self, *args, **kwargs)
            async for each in await found if inspect.isawaitable(found) else found:
                yield each
        else:
            for each in await instead(self, args, kwargs):
                yield each

    return call if not is_async else alist if name == "list" else acall


def _at_once(work: Coroutine[Any, Any, Any]) -> Any:
    """For a sync caller the logic awaits nothing that waits, so it needs no event loop."""
    try:
        work.send(None)
    except StopIteration as ended:
        return ended.value
    raise AssertionError("a sync call waited")
