"""From `file.py:name` or `package.module:name` to a compiled graph."""

from __future__ import annotations

import asyncio
import difflib
import importlib
import importlib.util
import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.pregel import Pregel

from . import Refusal, WrongInterpreter

_kept_open: list[Any] = []


def load_graph(spec: str, paths: list[str], loop: asyncio.AbstractEventLoop) -> Any:
    where, _, name = spec.rpartition(":")
    sys.path[:0] = paths
    try:
        module = _module(where)
        if not hasattr(module, name.partition(".")[0]):
            graphs = [key for key, value in vars(module).items() if _is_graph(value)]
            near = graphs or difflib.get_close_matches(name, list(vars(module)), n=3)
            raise Refusal(
                f"{where} has no '{name}'."
                + (f" Did you mean {', '.join(map(repr, near))}?" if near else " Check the name.")
            )
        found: Any = module
        for part in name.split("."):
            found = getattr(found, part)
        return _compiled(found, spec, loop)
    except Refusal:
        raise
    except BaseException as error:  # SystemExit too
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "importlib" not in frame.filename]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames[-1].filename != __file__ else ""
        cause = f"Loading {spec} raised {type(error).__name__}: {error}{place}."
        if isinstance(error, ImportError):
            raise WrongInterpreter(cause) from None
        raise Refusal(f"{cause} Correct that, and try again.") from None


def _module(where: str) -> ModuleType:
    if not where.endswith(".py"):
        return importlib.import_module(where)
    path = Path(where).resolve()
    parts, root = [path.stem], path.parent
    # Stored objects name their module, so the file gets the name that the project itself imports it by.
    while (root / "__init__.py").exists():
        parts, root = [root.name, *parts], root.parent
    sys.path.insert(0, str(root))
    if len(parts) > 1:
        module = importlib.import_module(".".join(part for part in parts if part != "__init__"))
    else:
        spec = importlib.util.spec_from_file_location(path.stem, path)
        assert spec is not None
        assert spec.loader is not None
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(path.stem, module)
        spec.loader.exec_module(module)
    # A script that was run directly stored its classes as __main__'s.
    vars(sys.modules["__main__"]).update({key: value for key, value in vars(module).items() if isinstance(value, type)})
    return module


def _is_graph(value: Any) -> bool:
    return isinstance(value, Pregel) or (
        not isinstance(value, type) and hasattr(value, "compile") and hasattr(value, "nodes")
    )


def _compiled(found: Any, spec: str, loop: asyncio.AbstractEventLoop) -> Any:
    for _ in range(5):
        if isinstance(found, Pregel):
            return found
        if _is_graph(found):
            found = found.compile()
        elif inspect.isawaitable(found):
            found = loop.run_until_complete(found)
        elif hasattr(type(found), "__aenter__") or hasattr(type(found), "__enter__"):
            _kept_open.append(found)
            found = found.__aenter__() if hasattr(found, "__aenter__") else found.__enter__()
        elif callable(found) and not isinstance(found, type):
            found = found(**_factory_arguments(found, spec))
        else:
            break
    raise Refusal(
        f"{spec} gives a {type(found).__name__}. Name a compiled graph, a builder, an entrypoint, or a "
        "function that returns one."
    )


def _factory_arguments(factory: Any, spec: str) -> dict[str, Any]:
    known: dict[str, Any] = {"config": {"configurable": {}}, "checkpointer": None, "saver": None, "store": None}
    parameters = inspect.signature(factory).parameters.values()
    needed = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if unknown := [name for name in needed if name not in known]:
        raise Refusal(
            f"{spec} needs the argument '{unknown[0]}'. Name a function that takes none, or only config "
            "or checkpointer."
        )
    return {name: known[name] for name in needed}
