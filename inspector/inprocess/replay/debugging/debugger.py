"""A run with a debugger: where it stops, and how it ends."""

from __future__ import annotations

import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from types import FrameType
from typing import TYPE_CHECKING, Any

from ...past import CallReport
from ...protocol import Debug, Ended, Event, Replied
from .. import Refusal
from .breakpoints import Breakpoints
from .console import RemoteConsole

if TYPE_CHECKING:
    from ..graphs import Graphs
    from .editor import Editor
    from .entry import Entry
    from .threaded_pdb import ThreadedPdb


class Debugger:
    """There is one in every child. Until something stops, a plain replay is not traced, and imports no more."""

    shows_libraries = True

    def __init__(self, console: RemoteConsole, send: Callable[[Event], None]) -> None:
        self._console, self._send = console, send
        self._request: Debug | None = None
        self._entry: Entry | None = None
        self._editor: Editor | None = None
        self._made_pdb: ThreadedPdb | None = None
        self._making = threading.RLock()
        self._has_waited = False
        self._calls: Callable[[], CallReport] = CallReport
        self._breakpoints = Breakpoints()
        self._breakpoints.install()
        # The graph's module, or its file.
        self.module = ""

    def set_up(self, request: Debug, graphs: Graphs | None, live: list[str] | None) -> int | None:
        """Gives the port that an editor is to connect to."""
        self._request = request
        if request.task is None or graphs is None:
            return None
        from .editor import Editor
        from .entry import Entry
        from .finding import id_in_this_run
        from .frames import adopt

        adopt(self.module)
        task_id = id_in_this_run(graphs, request.task)
        if request.port is not None:
            self._editor = Editor(request.port)
            self._breakpoints.install()  # debugpy has put in its own
        self._entry = Entry(task_id, request.task.label, self._editor or self, live)
        try:
            from .threads import reach_every_thread, watch_tasks

            watch_tasks(self._entry)
        except (ImportError, AttributeError) as error:
            raise Refusal(
                f"This release of LangGraph lacks what lgi needs to stop in a node ({error}). Upgrade lgi, or put "
                "breakpoint() in the node and replay it."
            ) from None
        if self._editor:
            reach_every_thread(self._entry.watch_this_thread)
        else:
            self._pdb.go_live = self._entry.go_live
        return self._editor.port if self._editor else None

    @contextmanager
    def running(self, calls: Callable[[], CallReport]) -> Iterator[None]:
        hooks, self._calls = self._breakpoints, calls
        hooks.why_not = "there is no terminal"
        if self._editor:
            hooks.stop, hooks.why_not = self._editor.set_trace, "the editor is the debugger"
            if not self._has_waited:
                self._has_waited = True
                self._editor.wait()
        elif self._request and self._request.stops_at_breakpoints:
            hooks.stop = lambda frame: self._pdb.set_trace(frame)
            hooks.post_mortem = lambda error: self._pdb.post_mortem(error)
        try:
            yield
        finally:
            hooks.stop = hooks.post_mortem = None
            if self._made_pdb:
                self._made_pdb.wait_until_idle()

    @property
    def missed(self) -> str | None:
        """The chosen task's label, if it has not started."""
        return self._entry.label if self._entry and self._entry.task is None else None

    def report(self, error: BaseException) -> None:
        """Prints what the run raised, and opens a post-mortem if one was asked for."""
        if not (self._request and (self._request.task or self._request.post_mortem)):
            traceback.print_exception(error)
            return
        from .frames import adopt, short_traceback, telling_error

        adopt(self.module)
        if self._request.post_mortem:
            note = f"{short_traceback(error)}\nThis is a post-mortem: the run has ended, and its variables can be read."
            self._pdb.post_mortem(telling_error(error), note)
        else:
            print(short_traceback(error), file=sys.stderr)

    def stop_on_entering(self, frame: FrameType, note: str) -> None:
        self._pdb.stop_on_entering(frame, note)

    def stop_after(self, label: str, note: str, values: dict[str, Any]) -> None:
        code = compile("__import__('sys')._getframe()", f"<after {label}>", "eval")
        self._pdb.look_at(eval(code, values), f"{note} Its input is `node_input`, and what it wrote is `writes`.")

    @cached_property
    def _pdb(self) -> ThreadedPdb:
        from .frames import adopt
        from .threaded_pdb import ThreadedPdb
        from .threads import reach_every_thread

        with self._making:
            if self._made_pdb is None:
                adopt(self.module)
                self._made_pdb = ThreadedPdb(self._console, self._quit)
                reach_every_thread(self._join)
            return self._made_pdb

    def _join(self) -> None:
        if self._made_pdb:
            self._made_pdb.trace_this_thread()
        if self._entry:
            self._entry.watch_this_thread()

    def _quit(self) -> None:
        """The run's reply, after which lgi ends this process."""
        self._send(Replied(Ended(None, True, self._calls(), has_quit=True)))
        threading.Event().wait()
