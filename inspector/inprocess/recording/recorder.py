"""Recording this process into a file, and giving up without harm if that fails."""

from __future__ import annotations

import atexit
import sqlite3
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from .file import RecordingFile
from .masking import Masker
from .patches import Patches

if TYPE_CHECKING:
    from .invocation import Attempt

R = TypeVar("R")


class Recorder:
    def __init__(self, path: str, before_writing: Callable[[], object] | None = None) -> None:
        """`before_writing` makes the file, if that is to wait until a graph runs."""
        self.file = RecordingFile(path)
        self.masker = Masker()
        self.patches = Patches()
        self.is_on = False
        self.problem: str | None = None
        # The attempts that are running, by their task's id, and the innermost in this context.
        self.attempts: dict[str, Attempt] = {}
        self.current: ContextVar[Attempt | None] = ContextVar("lgi_attempt", default=None)
        self._before_writing = before_writing

    def start(self) -> None:
        """LangGraph has been imported."""
        try:
            from . import seams
            from .calls import Calls
            from .encoding import Encoder
            from .surroundings import Surroundings
            from .threads import Threads
            from .values import Values

            self.encoder = Encoder(seams.SERIALIZER, self.masker)
            self.values = Values(self.file, self.encoder)
            self.threads = Threads()
            self.surroundings = Surroundings(self.masker)
            self.calls = Calls(self)
            self.is_on = True
            seams.install(self)
            atexit.register(self.file.close)
        except Exception as error:
            self._fail(f"this release of LangGraph lacks what lgi needs ({error}); it knows 0.6 and later", stops=True)

    def stop(self) -> None:
        self.is_on = False
        self.patches.undo()
        atexit.unregister(self.file.close)
        self.file.close()

    def safely(self, work: Callable[..., R], *arguments: Any) -> R | None:
        """All recording goes through here, so that no error of its own reaches the program."""
        if not self.is_on:
            return None
        try:
            return work(*arguments)
        except (sqlite3.Error, OSError) as error:
            self._fail(f"the file could not be written ({error})", stops=True)
        except Exception as error:
            self._fail(f"part of a run could not be recorded ({type(error).__name__}: {error})", stops=False)
        return None

    def make_file(self) -> None:
        with self.file.lock:
            if make := self._before_writing:
                self._before_writing = None
                make()

    def attempt_at(self, task_id: str | None) -> Attempt | None:
        """A thread that the program starts has no context, but may have been handed the config."""
        current = self.current.get()
        return current if current and current.is_running else self.attempts.get(task_id or "")

    def _fail(self, problem: str, stops: bool) -> None:
        if stops:
            self.is_on = False
            self.patches.undo()
        if self.problem is not None:
            return
        self.problem = problem
        with suppress(Exception):
            problem = "".join(filter(str.isprintable, self.masker.text(problem)[:500]))
            print(f"lgi: The recording is incomplete: {problem}. The program carries on.", file=sys.stderr)
        with suppress(Exception):
            self.make_file()
            self.file.mark_incomplete(problem)
