"""How a graph can be loaded again: a module's variable that holds it, or a function that returns it."""

from __future__ import annotations

import ast
import inspect
import os
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from langgraph.pregel import Pregel

from .endings import is_library

# What a replay can pass to a factory.
_SUPPLIED = ("config", "checkpointer", "saver", "store")
_FRAMES_SEARCHED = 12
_RUNS = {f"{prefix}{name}" for prefix in ("", "a") for name in ("invoke", "stream", "batch", "stream_events")}


class GraphSources:
    """It runs none of the program's code, and names only what an import would find."""

    def __init__(self) -> None:
        self._makers: weakref.WeakKeyDictionary[Any, list[tuple[str, CodeType, int]]] = weakref.WeakKeyDictionary()
        self._modules: tuple[int, list[str]] = (0, [])
        # For each file that ran a graph as it was imported: its variables then, since loading it stops there.
        self._at_first_run: dict[str, dict[str, weakref.ref[Any]]] = {}

    def note_maker(self, graph: Any, frame: FrameType | None) -> None:
        """While it is being built: the program's functions that are on the stack, innermost first."""
        makers = []
        for _ in range(_FRAMES_SEARCHED):
            if frame is None:
                break
            if not is_library(frame.f_code.co_filename):
                function = _function_of(frame)
                is_callable = function is not None and _has_its_defaults(function, frame)
                makers.append(
                    (frame.f_globals.get("__name__", "") if is_callable else "", frame.f_code, frame.f_lineno)
                )
            frame = frame.f_back
        self._makers[graph] = makers

    def source_of(self, graph: Any) -> dict[str, str | None]:
        """At its first run. `spec` is `FILE:NAME` or `MODULE:NAME`."""
        self._note_run(graph)
        spec = self._spec_of(graph, self._is_there_on_loading)
        return {"spec": spec} if spec else {"spec": None, "why_no_spec": self._why_no_spec(graph)}

    def _note_run(self, graph: Any) -> None:
        frames: list[FrameType | None] = [sys._getframe()]
        if threading.current_thread() is not threading.main_thread():  # as in a batch
            frames.append(sys._current_frames().get(threading.main_thread().ident or 0))
        for frame, line in (place for top in frames if top for place in traceback.walk_stack(top)):
            file = frame.f_globals.get("__file__") if frame.f_code.co_name == "<module>" else None
            if not isinstance(file, str) or is_library(file) or file in self._at_first_run:
                continue
            if not any(_is_guard(each) and each.lineno <= line <= (each.end_lineno or 0) for each in _statements(file)):
                # Any other builder may yet be added to.
                self._at_first_run[file] = {
                    name: weakref.ref(value)
                    for name, value in list(frame.f_globals.items())
                    if issubclass(type(value), (Pregel, FunctionType)) or value is getattr(graph, "builder", graph)
                }

    def _is_there_on_loading(self, module: ModuleType, name: str) -> bool:
        then = self._at_first_run.get(_file_of(module) or "")
        is_the_same = then is None or (name in then and then[name]() is vars(module).get(name))
        return is_the_same and _is_set_on_import(module, name)

    def _why_no_spec(self, graph: Any) -> str:
        if self._spec_of(graph, _is_set_on_import):
            return "its script runs another graph before it builds this one, and loading stops at the first run"
        for _, code, line in self._makers.get(graph, ())[:1]:
            if not os.path.isfile(code.co_filename):
                return "it was built in code that has no file, such as a notebook's"
            place = f"{os.path.basename(code.co_filename)}:{line}"
            if code.co_name != "<module>":
                return f"it was built in {code.co_name}() at {place}, which takes arguments or does more than return it"
            return f"it was built at {place}, and no variable holds it once that file is imported"
        return "no variable or function that an import would find gives it"

    def _spec_of(self, graph: Any, can_load: Callable[[ModuleType, str], bool]) -> str | None:
        builder = getattr(graph, "builder", graph)
        holders = [
            (value is not graph, module.__name__ == "__main__", module, name, value)
            for module in self._own_modules()
            for name, value in list(vars(module).items())
            if value is graph or value is builder or (type(value) is type(graph) and _is_copy(value, graph))
        ]
        importable = [found for found in holders if can_load(found[2], found[3])]
        compiled = [found for found in importable if found[4] is not builder or builder is graph]
        for _, _, module, name, _ in sorted(compiled, key=lambda found: found[:2]):
            return _spec(module, name)
        for module_name, code, line in self._makers.get(graph, ()):
            if not _returns_what_is_made_at(code.co_filename, code.co_name, line):
                break
            if (home := sys.modules.get(module_name)) and can_load(home, code.co_name):
                return _spec(home, code.co_name)
        return next((_spec(module, name) for _, _, module, name, _ in importable), None)

    def _own_modules(self) -> list[ModuleType]:
        if self._modules[0] != len(sys.modules):
            files = ((name, _file_of(module)) for name, module in list(sys.modules.items()))
            self._modules = (len(sys.modules), [name for name, file in files if file and not is_library(file)])
        return [module for name in self._modules[1] if _file_of(module := sys.modules.get(name))]  # type: ignore[misc]


def _file_of(module: Any) -> str | None:
    """A lazy module would load itself if it were asked."""
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    return file if isinstance(file, str) and file.endswith(".py") else None


def _is_copy(one: Any, other: Any) -> bool:
    """As `with_config` makes."""
    return one.nodes.keys() == other.nodes.keys() and all(node is other.nodes[name] for name, node in one.nodes.items())


def _spec(module: ModuleType, name: str) -> str:
    imported_as = module.__spec__.name if module.__spec__ else ""
    return f"{imported_as if '.' in imported_as else os.path.abspath(module.__file__ or '')}:{name}"


def _function_of(frame: FrameType) -> Any:
    function = frame.f_globals.get(frame.f_code.co_name)
    return function if inspect.isfunction(function) and inspect.unwrap(function).__code__ is frame.f_code else None


def _has_its_defaults(function: Any, frame: FrameType) -> bool:
    """Called with other arguments, it may make another graph."""
    wanted = [each for each in inspect.signature(function).parameters.values() if each.name not in _SUPPLIED]
    given = frame.f_locals if wanted else {}
    return all(
        not given.get(each.name) if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        else given.get(each.name) is each.default
        for each in wanted
    )  # fmt: skip


@lru_cache(maxsize=16)
def _statements(file: str) -> list[ast.stmt]:
    try:
        with open(file, "rb") as source:
            return _quietly_parsed(source.read()).body
    except (OSError, SyntaxError, ValueError):
        return []


def _quietly_parsed(source: bytes) -> ast.Module:
    """The program has had its warnings about this file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(source)


def _is_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.dump(node.test)


def _is_set_on_import(module: ModuleType, name: str) -> bool:
    file = _file_of(module)
    return file is not None and name in _names_set_on_import(file)


@lru_cache(maxsize=64)
def _names_set_on_import(file: str) -> set[str]:
    """By the file itself: not by an import, inside a function, or under `if __name__ == "__main__"`."""
    names, waiting = set(), list[ast.AST](_statements(file))
    while waiting:
        node = waiting.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not _is_guard(node):
            waiting += ast.iter_child_nodes(node)
    return names


@lru_cache(maxsize=256)
def _returns_what_is_made_at(file: str, function: str, line: int) -> bool:
    """A function that goes on to run the graph is not one to call."""
    for definition in _statements(file):
        if isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)) and definition.name == function:
            nodes = list(ast.walk(definition))
            if any(isinstance(node, ast.Attribute) and node.attr in _RUNS for node in nodes):
                return False
            returns = [node for node in nodes if isinstance(node, (ast.Return, ast.Yield))]
            returned = {node.value.id for node in returns if isinstance(node.value, ast.Name)}
            made = [node.value for node in returns] + [
                node.value
                for node in nodes
                if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", None) in returned
            ]
            return any(isinstance(node, ast.Call) and node.lineno <= line <= (node.end_lineno or 0) for node in made)
    return False
