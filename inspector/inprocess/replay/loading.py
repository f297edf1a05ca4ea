"""From `file.py:name` or `package.module:name` to a compiled graph."""

from __future__ import annotations

import asyncio
import difflib
import importlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, NoReturn, TypeVar

from langgraph.pregel import Pregel

from ..protocol import Load
from . import Refusal, WrongInterpreter
from .classes import OneModulePerFile
from .isolation import Isolation
from .provisions import Provisions
from .stopping import stopping_at_a_run

T = TypeVar("T")
_kept_open: list[Any] = []
# By their files, since another module may have a script's name.
_scripts: dict[str, ModuleType] = {}


class Loaded(NamedTuple):
    graph: Any
    # What an async factory opened belongs to this, so runs use it too.
    loop: asyncio.AbstractEventLoop
    isolation: Isolation
    has_async_factory: bool
    # Makes the graph for another config and context. None unless its factory takes them.
    rebuild: Callable[[Any, Any], Any] | None = None


def load_graph(request: Load, carry_on: Callable[[Callable[[], Loaded]], NoReturn]) -> Loaded:
    provisions = Provisions(request)

    def graph_in(found: Any, loop: asyncio.AbstractEventLoop) -> Loaded:
        def rebuild(config: Any, context: Any) -> Any:
            provisions.configure(config, context)
            with _explained(request.spec):
                _close_kept(loop)
                return provisions.with_a_store(_compiled(found, request.spec, loop, provisions)[0])

        graph, is_async = _compiled(found, request.spec, loop, provisions)
        again = rebuild if provisions.was_asked_for_config else None
        return Loaded(provisions.with_a_store(graph), loop, provisions.isolation, is_async, again)

    return load(request, graph_in, carry_on)


def load(
    request: Load, use: Callable[[Any, asyncio.AbstractEventLoop], T], carry_on: Callable[[Callable[[], T]], NoReturn]
) -> T:
    """If the code starts to run a graph, this never returns. `carry_on` then gets a function that gives the result."""
    spec = request.spec
    where, _, name = spec.rpartition(":")
    sys.path[:0] = request.import_paths
    sys.argv[:] = [where, *request.arguments]
    sys.meta_path.insert(0, OneModulePerFile(_scripts))
    is_imported = False

    def is_defined() -> bool:
        return not is_imported and hasattr(_partly_imported(where), name.partition(".")[0])

    def stopped_at(place: str) -> T:
        if not is_defined():
            raise Refusal(
                f"Loading {spec} would run a graph at {place}, before it gives this one. Put that call under "
                '`if __name__ == "__main__":`, or name a function that only builds the graph.'
            )
        print(f"lgi: Loading stopped at {place}, where the program starts to run.", file=sys.stderr)
        with _explained(spec):
            return use(_named(_partly_imported(where), spec), _new_loop())  # the script may be inside the first

    loop = _new_loop()
    with stopping_at_a_run(lambda place: carry_on(lambda: stopped_at(place)), is_defined), _explained(spec):
        module = _module(where)
        is_imported = True
        return use(_named(module, spec), loop)


def _new_loop() -> asyncio.AbstractEventLoop:
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    return loop


def _named(module: Any, spec: str) -> Any:
    where, _, name = spec.rpartition(":")
    # A script that was run directly stored its classes as __main__'s.
    vars(sys.modules["__main__"]).update({key: value for key, value in vars(module).items() if isinstance(value, type)})
    if not hasattr(module, name.partition(".")[0]):
        graphs = [key for key, value in vars(module).items() if _is_graph(value)]
        near = graphs or difflib.get_close_matches(name, list(vars(module)), n=3)
        raise Refusal(
            f"{where} has no '{name}'."
            + (f" Did you mean {', '.join(map(repr, near))}?" if near else " Check the name.")
        )
    found = module
    for part in name.split("."):
        found = getattr(found, part)
    return found


def _close_kept(loop: asyncio.AbstractEventLoop) -> None:
    while _kept_open:
        kept = _kept_open.pop()
        with suppress(Exception):  # it may never have been entered
            if hasattr(kept, "__aenter__"):
                loop.run_until_complete(kept.__aexit__(None, None, None))
            else:
                kept.__exit__(None, None, None)


def _partly_imported(where: str) -> ModuleType | None:
    if not where.endswith(".py"):
        return sys.modules.get(where)
    return _scripts.get(where) or sys.modules.get(_module_name(Path(where).resolve())[0])


@contextmanager
def _explained(spec: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except BaseException as error:  # SystemExit too
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "importlib" not in frame.filename]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames[-1].filename != __file__ else ""
        cause = f"Loading {spec} raised {type(error).__name__}: {error}{place}."
        if isinstance(error, ImportError):
            raise WrongInterpreter(cause) from None
        raise Refusal(f"{cause} Correct that, and try again.") from None


def _module_name(path: Path) -> tuple[str, Path]:
    """And the folder that it is found in. Stored objects name their module, so it is the project's own name for it."""
    parts, root = [path.stem], path.parent
    while (root / "__init__.py").exists():
        parts, root = [root.name, *parts], root.parent
    # A package needs no __init__.py, and a relative import shows that the file is in one.
    dots = re.findall(rb"^\s*from\s+(\.+)", path.read_bytes(), re.MULTILINE)
    while len(parts) <= max(map(len, dots), default=0) and root.name:
        parts, root = [root.name, *parts], root.parent
    return ".".join(part for part in parts if part != "__init__"), root


def _module(where: str) -> ModuleType:
    if not where.endswith(".py"):
        return importlib.import_module(where)
    path = Path(where).resolve()
    name, root = _module_name(path)
    sys.path.insert(0, str(root))
    if root != path.parent:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = _scripts[where] = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(name, module)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        if sys.modules.get(name) is module:  # as an import does, since it may be tried again
            del sys.modules[name]
        raise
    return module


def _is_graph(value: Any) -> bool:
    return isinstance(value, Pregel) or (
        not isinstance(value, type) and hasattr(value, "compile") and hasattr(value, "nodes")
    )


def _compiled(found: Any, spec: str, loop: asyncio.AbstractEventLoop, provisions: Provisions) -> tuple[Any, bool]:
    """And whether anything was awaited."""
    is_async = False
    for _ in range(5):
        if isinstance(found, Pregel):
            return found, is_async
        if _is_graph(found):
            found = provisions.compiled(found)
        elif inspect.isawaitable(found):
            found, is_async = loop.run_until_complete(found), True
        elif hasattr(type(found), "__aenter__") or hasattr(type(found), "__enter__"):
            _kept_open.append(found)
            found = found.__aenter__() if hasattr(found, "__aenter__") else found.__enter__()
        elif callable(found) and not isinstance(found, type):
            found = provisions.call(found)
        else:
            break
    raise Refusal(
        f"{spec} gives a {type(found).__name__}. Name a compiled graph, a builder, an entrypoint, or a "
        "function that returns one."
    )
