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
    listed = _allowed_by(serde)
    if listed is True:
        return set()
    allowed = set(listed or ())
    if getattr(graph, "_serde_allowlist", None) is not None:
        graphs = (each for each in gc.get_objects() if issubclass(type(each), Pregel))
        allowed.update(entry for each in graphs for entry in getattr(each, "_serde_allowlist", None) or ())
    return allowed | {(other, entry[-1]) for entry in allowed for other in _other_names(entry[0])}


def _other_names(module: str) -> Iterator[str]:
    """One for each folder above its file, since the application may have been started from any."""
    file = _own_file(sys.modules.get(module))
    if file:
        yield "__main__"
        yield from _names_of(file)


def _own_file(module: Any) -> str | None:
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return file if isinstance(file, str) and not is_library(file) else None


def _names_of(file: str) -> dict[str, Path]:
    """Each with the folder that it is found in."""
    path = Path(file).resolve().with_suffix("")
    path = path.parent if path.name == "__init__" else path
    return {".".join(path.relative_to(root).parts): root for root in path.parents}


def missing_classes(saver: Any, thread_id: str, trail: Trail) -> list[str]:
    """Finds the classes that the steps name. A warning for the rest, of which LangGraph would say nothing."""
    named: set[tuple[str, str]] = set()

    def note(code: int, data: bytes) -> None:
        parts = ormsgpack.unpackb(data, ext_hook=note, option=ormsgpack.OPT_NON_STR_KEYS)
        if code <= 5:  # those that start with a module and a class
            named.add((parts[0], parts[1]))

    where = "WHERE (thread_id, checkpoint_ns, checkpoint_id) = (:thread, :ns, :id) AND type LIKE 'msgpack%'"
    query = f"SELECT type, checkpoint FROM checkpoints {where} UNION ALL SELECT type, value FROM writes {where}"
    for ns, checkpoint_id in trail:
        for tag, blob in saver.conn.execute(query, {"thread": thread_id, "ns": ns, "id": checkpoint_id}).fetchall():
            with suppress(ValueError, AttributeError):  # a key that is an object, or a cipher that is not at hand
                plain = saver.serde.cipher.decrypt(tag.partition("+")[2], blob) if "+" in tag else blob
                ormsgpack.unpackb(plain, ext_hook=note, option=ormsgpack.OPT_NON_STR_KEYS)
    allowed = _allowed_by(saver.serde)
    missing = sorted(".".join(each) for each in named if not _is_loadable(*each, allowed))
    if not missing:
        return []
    return [f"The class {quoted(missing)} cannot be loaded, so a node gets plain data in place of such an object."]


def _allowed_by(serde: Any) -> Any:
    """True for any class."""
    return getattr(getattr(serde, "serde", serde), "_allowed_msgpack_modules", True)


def _is_loadable(module: str, name: str, allowed: Any) -> bool:
    if allowed is not True and (module, name) not in (allowed or ()):  # a strict serializer imports nothing else
        return module.partition(".")[0] in {*sys.stdlib_module_names, "langchain_core", "langgraph", "pydantic"}
    with suppress(Exception):
        return hasattr(importlib.import_module(module), name)
    # The application may have been started from another folder, from which a loaded file has this name.
    files = [_own_file(each) for each in list(sys.modules.values()) if type(each) is ModuleType and name in vars(each)]
    for root in filter(None, (_names_of(file).get(module) for file in files if file)):
        sys.path.append(str(root))
        with suppress(Exception):
            return hasattr(importlib.import_module(module), name)
    return False
