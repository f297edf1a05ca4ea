"""Recording a command, or what this process runs."""

import os
import shlex
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from inspector.inprocess.recording.waiting import once_langgraph_is_imported
from inspector.recording.destination import Destination
from inspector.store import trust
from inspector.store.opening import open_store
from inspector.store.recorded import Tally
from inspector.store.recordings_folder import LAST, recordings_folder, recordings_in
from inspector.support.errors import InspectorError
from inspector.support.new_file import new_file

if TYPE_CHECKING:
    from inspector.inprocess.recording.recorder import Recorder

# A service may enter `record` for each request. Blocks that overlap share the file's one recorder.
_open: dict[str, ExitStack] = {}
_users: Counter[str] = Counter()
_lock = threading.RLock()


class RecordedRun(NamedTuple):
    # Minus a signal's number, if that ended it.
    exit_status: int
    # None if the file cannot be read.
    tally: Tally | None
    # Why the recording is incomplete.
    problem: str | None
    # What to give as DB, quoted for a shell.
    db: str


def run(command: Sequence[str], out: str | None = None) -> RecordedRun:
    """The command has this process's streams, and gets its signals."""
    from inspector.recording.command import environment_for, title_of, words_to_run
    from inspector.recording.supervision import run_to_its_end

    words = words_to_run(command)
    destination = Destination(out, title_of(command))
    destination.create(command)
    try:
        status = run_to_its_end(words, environment_for(destination.path))
    except InspectorError:
        destination.discard()
        raise
    destination.end(status)
    tally, problem = _finish(destination)
    is_last = not destination.is_named and recordings_in(recordings_folder())[:1] == [destination.path]
    return RecordedRun(status, tally, problem, LAST if is_last else shlex.quote(destination.typed))


@contextmanager
def record(path: str | os.PathLike[str] | None = None) -> Iterator[str]:
    """Record the graphs that this process runs inside the block, in any thread. It yields the recording's path.

    With no `path`, the recording goes in the project's `.lgi`, and is `@last`. One that exists is added to.
    """
    destination = Destination(None if path is None else os.fspath(path), "record")
    key = os.path.realpath(destination.path)
    with _lock:
        if key not in _open:
            stack = ExitStack()
            stack.enter_context(_kept(destination))
            _open[key] = stack
        _users[key] += 1
    try:
        yield destination.path
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _open.pop(key).close()


@contextmanager
def _kept(destination: Destination) -> Iterator[None]:
    destination.create(sys.orig_argv, may_exist=True)
    try:
        with _recording_into(destination, is_made=True):
            yield
    finally:
        destination.end(None)
        if not destination.is_named:
            destination.make_room()


@contextmanager
def record_apart(path: str, command: Sequence[str]) -> Iterator[None]:
    """Into a new file, whole or not at all. It is not one of the project's recordings, and so is not `@last`."""
    with new_file(path) as partial:
        destination = Destination(partial, "")
        destination.create(command, is_last=False)
        try:
            with _recording_into(destination, is_made=True):
                yield
        finally:
            destination.end(None)
            trust.forget(partial)
    trust.note_made(os.path.expanduser(path))


class Trial:
    """A recording that may not be wanted, as of a test. Its file is made only if a graph runs."""

    def __init__(self, title: str) -> None:
        self._destination = Destination(None, title)

    def make_room(self) -> None:
        self._destination.make_room()

    def recording(self) -> AbstractContextManager[None]:
        return _recording_into(self._destination, is_made=False)

    def keep(self) -> str | None:
        """Its path, if a graph ran."""
        if not os.path.exists(self._destination.path):
            return None
        self._destination.end(None)
        return self._destination.path

    def discard(self) -> None:
        self._destination.discard()


@contextmanager
def _recording_into(destination: Destination, is_made: bool) -> Iterator[None]:
    started: list[Recorder] = []

    def start() -> None:
        from inspector.inprocess.recording.recorder import Recorder

        started.append(Recorder(destination.path, None if is_made else lambda: destination.create(sys.orig_argv)))
        started[0].start()

    stop_waiting = once_langgraph_is_imported(start)
    try:
        yield
    finally:
        stop_waiting()
        for recorder in started:
            recorder.stop()


def _finish(destination: Destination) -> tuple[Tally | None, str | None]:
    try:
        with closing(open_store(destination.path)) as store:
            if store.recording is None:
                return None, "it is no longer a recording"
            tally, problem = store.recording.tally(), store.recording.info().problem
    except InspectorError as error:
        return None, str(error)
    if not (tally.threads or problem):
        destination.discard()
    elif not destination.is_named:
        destination.make_room()
    return tally, problem
