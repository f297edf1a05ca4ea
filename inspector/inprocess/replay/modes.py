"""Whether a graph needs `invoke` or `ainvoke`, read from the objects that its code can reach. Nothing is run."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from ..recording.endings import is_library
from . import quoted

_PLAIN = (str, bytes, int, float, type(None), type, ModuleType)
# A longer list is data, and not a graph's parts.
_MOST_ITEMS = 5000
_WRAPPERS = ("wrap_model_call", "wrap_tool_call")
_ASYNC_ONLY = ("No synchronous function", "sync invocation", "Synchronous implementation", "invoked synchronously")


class Mode(NamedTuple):
    is_async: bool
    # The one that a factory's connections belong to.
    loop: asyncio.AbstractEventLoop
    # Otherwise the loop is left alone, since a sync node may run it itself.
    has_async_factory: bool

    def run(self, call: Callable[[], Any], acall: Callable[[], Awaitable[Any]]) -> Any:
        """Either way in this thread, to which a connection or a debugger may be tied."""
        if self.is_async:
            return self.loop.run_until_complete(acall())
        if not self.has_async_factory:
            return call()
        # An async Store or saver serves a sync caller through its loop, which must be turning.
        turning = threading.Thread(target=self.loop.run_forever, daemon=True)
        turning.start()
        try:
            return call()
        finally:
            self.loop.call_soon_threadsafe(self.loop.stop)
            turning.join()


class Needs(NamedTuple):
    """The names of the parts that work only one way."""

    only_async: list[str]
    only_sync: list[str]
    # It has an async saver or Store.
    leans_async: bool

    def choose(self, asked: bool | None) -> tuple[bool, list[str]]:
        """Whether to run async, and warnings."""
        is_async = bool(self.only_async or (self.leans_async and not self.only_sync)) if asked is None else asked
        unfit, way, other = (self.only_sync, "async", "sync") if is_async else (self.only_async, "sync", "async")
        warning = f"This run is {way}, and {quoted(unfit)} can only run {other}. If the run needs that, add --{other}."
        return is_async, [warning] if unfit else []


def needs_of(graph: Any) -> Needs:
    only_async, only_sync = {}, {}
    for part in reachable(graph):
        if _is_only_async(part) or _lacks_a_wrapper(part, "a", ""):
            only_async[_name_of(part)] = True
        elif _lacks_a_wrapper(part, "", "a"):
            only_sync[_name_of(part)] = True
    leans_async = any(type(each).__name__.startswith("Async") for each in (graph.checkpointer, graph.store))
    return Needs(sorted(only_async), sorted(only_sync), leans_async)


def advice_on(error: BaseException, mode: Mode) -> str:
    """For a part that was made only once the run had started."""
    is_unfit = isinstance(error, TypeError | NotImplementedError) and any(words in str(error) for words in _ASYNC_ONLY)
    return "\nThis run was sync. Add --async." if is_unfit and not mode.is_async else ""


def _fields(part: Any) -> dict[str, Any]:
    """Past any `__getattr__`, since a proxy's may connect to something."""
    try:
        return dict(object.__getattribute__(part, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _name_of(part: Any) -> str:
    return str(_fields(part).get("name") or type(part).__name__)


def _is_only_async(part: Any) -> bool:
    if Runnable not in type(part).__mro__:
        return False
    fields = _fields(part)
    if fields.get("afunc") or fields.get("coroutine"):
        return not fields.get("func") or inspect.iscoroutinefunction(fields["func"])
    if fields.get("_atransform"):
        return not fields.get("_transform")
    return any(_only_refuses(getattr(type(part), name, None)) for name in ("_run", "_generate", "_call", "invoke"))


def _only_refuses(method: Any) -> bool:
    """The sync method that an abstract class makes an async tool or model write."""
    if not isinstance(method, FunctionType):
        return False
    return method.__code__.co_names in (("NotImplementedError",), ("RuntimeError",))


def _lacks_a_wrapper(part: Any, has: str, lacks: str) -> bool:
    """An agent's middleware raises for the kind of wrapper that it does not define."""
    kind = type(part)
    base = next((each for each in kind.__mro__ if each.__name__ == "AgentMiddleware"), None)

    def defines(name: str) -> bool:
        return getattr(kind, name, None) is not getattr(base, name, None)

    return base is not None and any(defines(has + name) and not defines(lacks + name) for name in _WRAPPERS)


def reachable(root: Any) -> Iterator[Any]:
    seen, left = {id(root): root}, [root]
    while left:
        yield (part := left.pop())
        for inner in _parts(part):
            if id(inner) not in seen and not issubclass(type(inner), _PLAIN):
                seen[id(inner)] = inner
                left.append(inner)


def _parts(part: Any) -> list[Any]:
    kind = type(part)
    if issubclass(kind, dict | list | tuple | set):
        return [] if len(part) > _MOST_ITEMS else list(part.values() if issubclass(kind, dict) else part)
    if kind is FunctionType:
        return _used_by(part)
    if kind is MethodType:
        return [part.__func__, part.__self__]
    if kind is partial:
        return [part.func, part.args, part.keywords]
    methods = [each for each in vars(kind).values() if type(each) is FunctionType]
    own = [each for each in methods if not is_library(each.__code__.co_filename)]
    is_followed = own or any(str(each.__module__).startswith(("lang", "deepagents")) for each in kind.__mro__)
    return [*_fields(part).values(), *own] if is_followed else []


def _used_by(function: FunctionType) -> list[Any]:
    used: list[Any] = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            used.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            continue
    if is_library(function.__code__.co_filename):
        return used
    names = {name for code in nested_code(function.__code__) for name in code.co_names}
    used += [function.__globals__.get(name) for name in names]
    modules = [vars(each) for each in used if type(each) is ModuleType]
    own = [each for each in modules if each.get("__file__") and not is_library(each["__file__"])]
    return used + [module.get(name) for module in own for name in names]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)
