"""`breakpoint()` and `pdb.set_trace()`. Left alone, either would find stdin empty and end the run."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any


class Breakpoints:
    def __init__(self) -> None:
        # While nodes run with a debugger.
        self.stop: Callable[[FrameType], None] | None = None
        self.post_mortem: Callable[[BaseException | TracebackType], None] | None = None
        self.why_not = "only a run of the nodes can stop"
        self._pid = os.getpid()
        self._skipped: set[str] = set()

    def install(self) -> None:
        def breakpoint(*_: Any, **__: Any) -> None:
            if os.environ.get("PYTHONBREAKPOINT") != "0":
                self._reach(sys._getframe(1))

        def set_trace(*_: Any, **__: Any) -> None:
            self._reach(sys._getframe(1))

        def set_trace_of(_debugger: Any, frame: FrameType | None = None, **_: Any) -> None:
            self._reach(frame or sys._getframe(1))

        def post_mortem(t: BaseException | TracebackType | None = None) -> None:
            error = t or sys.exc_info()[1]
            if self.post_mortem and error and os.getpid() == self._pid:
                self.post_mortem(error)
            else:
                self._skip("post-mortem", sys._getframe(1))

        pdb = standard_pdb()
        sys.breakpointhook = breakpoint
        pdb.set_trace, pdb.post_mortem = set_trace, post_mortem
        pdb.Pdb.set_trace = set_trace_of  # ipdb and its like come to this

    def _reach(self, frame: FrameType) -> None:
        if self.stop and os.getpid() == self._pid:
            self.stop(frame)
        else:
            self._skip("breakpoint", frame)

    def _skip(self, what: str, frame: FrameType) -> None:
        place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        why = self.why_not if os.getpid() == self._pid else "it is in another process"
        if place not in self._skipped:
            self._skipped.add(place)
            print(f"lgi: The {what} at {place} is skipped, since {why}.", file=sys.stderr)


def standard_pdb() -> Any:
    """A project may have a `cmd` or a `code` of its own. pdb must not get those, nor the project pdb's."""
    path, unloaded = sys.path[:], [name for name in ("cmd", "code") if name not in sys.modules]
    sys.path[:] = filter(None, path)
    try:
        return importlib.import_module("pdb")
    finally:
        sys.path[:] = path
        for name in unloaded:
            sys.modules.pop(name, None)
