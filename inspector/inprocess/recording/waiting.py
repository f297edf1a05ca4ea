"""Starting the recorder when LangGraph is imported, and not before.

Every process under `lgi run` loads this file, so it imports nothing, and keeps to the syntax of Python 3.6.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_AWAITED = "langgraph.pregel"


class _Finder:
    def __init__(self, then: "Callable[[], object]") -> None:
        self._then = then
        self._is_asking = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name != _AWAITED or self._is_asking:
            return None
        from importlib.util import find_spec

        self._is_asking = True
        try:
            spec: Any = find_spec(name)
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec, self)
        return spec

    def arrive(self) -> None:
        if self.give_up():
            self._then()

    def give_up(self) -> bool:
        is_waiting = self in sys.meta_path
        if is_waiting:
            sys.meta_path.remove(self)
        return is_waiting


class _Loader:
    """Stands in for the real one until the module runs."""

    def __init__(self, spec: "Any", finder: _Finder) -> None:
        self._spec, self._loader, self._finder = spec, spec.loader, finder

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._finder.arrive()


def once_langgraph_is_imported(then: "Callable[[], object]") -> "Callable[[], object]":
    """At once, if it has been. Gives a way to stop waiting."""
    finder = _Finder(then)
    sys.meta_path.insert(0, finder)
    if _AWAITED in sys.modules:
        finder.arrive()
    return finder.give_up


def record_from_startup(package: str, path: str) -> None:
    """`package` is the folder `inprocess`. It is loaded under a name of its own, since lgi may not be installed."""

    def start() -> None:
        import importlib.util

        try:
            if sys.version_info < (3, 10):  # noqa: UP036
                raise RuntimeError("that needs Python 3.10 or later")
            spec: Any = importlib.util.spec_from_file_location("_lgi_recorder", package + "/__init__.py")
            sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            importlib.import_module("_lgi_recorder.recording.recorder").Recorder(path).start()
        except Exception as error:
            print(f"lgi: This process is not recorded: {error}. The program carries on.", file=sys.stderr)

    once_langgraph_is_imported(start)
