"""Stored objects name their module, and have to come back as the classes that the nodes use.

One file can have several names: `app.graph`, `graph` and `__main__`. Each import of it would make its classes anew.
"""

from __future__ import annotations

import gc
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import ormsgpack
from langgraph.pregel import Pregel

from ..protocol import Trail
from ..recording.endings import is_library
from . import quoted


class OneModulePerFile(MetaPathFinder, Loader):
    """Gives a file of the user's that is already loaded, whichever name it is asked for by."""

    def __init__(self, scripts: dict[str, ModuleType]) -> None:
        self._scripts = scripts

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = None if target or name in sys.builtin_module_names else PathFinder.find_spec(name, path)
        if spec is None or not spec.origin or is_library(spec.origin):
            return None
        base, real = os.path.basename(spec.origin), os.path.realpath(spec.origin)
        for module in [*self._scripts.values(), *sys.modules.values()]:
            file = vars(module).get("__file__") if type(module) is ModuleType else None
            if isinstance(file, str) and file.endswith(base) and os.path.realpath(file) == real:
                return ModuleSpec(name, self, loader_state=module)
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        name, loaded = module.__name__, module.__spec__.loader_state
        sys.modules[name] = loaded
        if loaded in self._scripts.values():  # lgi guessed its name, and new rows should have the project's
            for value in list(vars(loaded).values()):
                if isinstance(value, type) and value.__module__ == loaded.__name__:
                    value.__module__ = name


def allowed_classes(graph: Any, serde: Any) -> set[tuple[str, ...]]:
    """If the serializer is strict: the classes that it, or any graph, lets through, under each of their names."""
    listed = getattr(getattr(serde, "serde", serde), "_allowed_msgpack_modules", True)
    if listed is True:
        return set()
    allowed = set(listed or ())
    if getattr(graph, "_serde_allowlist", None) is not None:
        graphs = (each for each in gc.get_objects() if issubclass(type(each), Pregel))
        allowed.update(entry for each in graphs for entry in getattr(each, "_serde_allowlist", None) or ())
    return allowed | {(other, entry[-1]) for entry in allowed for other in _other_names(entry[0])}


def _other_names(module: str) -> Iterator[str]:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and not is_library(file):
        yield "__main__"
        path = Path(file).resolve().with_suffix("")
        for root in (Path(entry).resolve() for entry in sys.path):
            if path.is_relative_to(root):
                yield ".".join(path.relative_to(root).parts).removesuffix(".__init__")


def missing_classes(saver: Any, thread_id: str, trail: Trail) -> list[str]:
    """A warning, since LangGraph gives plain data for such an object and raises nothing."""
    named: set[tuple[str, str]] = set()

    def note(code: int, data: bytes) -> None:
        parts = ormsgpack.unpackb(data, ext_hook=note, option=ormsgpack.OPT_NON_STR_KEYS)
        if code <= 5:  # those that start with a module and a class
            named.add((parts[0], parts[1]))

    query = "SELECT checkpoint FROM checkpoints WHERE (thread_id, checkpoint_ns, checkpoint_id, type) = (?, ?, ?, ?)"
    for place in trail:
        for (blob,) in saver.conn.execute(query, (thread_id, *place, "msgpack")).fetchall():
            with suppress(ValueError):  # a key that is an object
                ormsgpack.unpackb(blob, ext_hook=note, option=ormsgpack.OPT_NON_STR_KEYS)
    allowed = getattr(saver.serde, "_allowed_msgpack_modules", True)
    missing = sorted(".".join(each) for each in named if not _is_loadable(*each, allowed))
    if not missing:
        return []
    return [f"The class {quoted(missing)} cannot be loaded, so a node gets plain data in place of such an object."]


def _is_loadable(module: str, name: str, allowed: Any) -> bool:
    if allowed is not True and (module, name) not in (allowed or ()):  # a strict serializer imports nothing else
        return module.partition(".")[0] in {*sys.stdlib_module_names, "langchain_core", "langgraph", "pydantic"}
    try:
        return hasattr(importlib.import_module(module), name)
    except Exception:
        return False
