"""`saver:FILE:NAME`: the user's own saver, read in a child process."""

from collections import deque
from typing import TypeVar

from inspector.inprocess.protocol import ListThreads, OutlineThread, ReadRows, Request
from inspector.inprocess.saved_rows import ListedGraph, RowOutline, SavedRow, SaverFailed
from inspector.replay.process import Child
from inspector.replay.target import find_target
from inspector.store.any_saver import AnySaverStore
from inspector.support.errors import InspectorError

R = TypeVar("R")


def open_saver_code(spec: str, python: str | None) -> AnySaverStore:
    if ":" not in spec:
        raise InspectorError("Name the saver, as in saver:app.py:checkpointer or saver:package.module:make_saver.")
    reader = _ChildReader(spec, python)
    address = (f"saver:{spec}", *(("--python", python) if python else ()))
    return AnySaverStore(reader, address[0], address, reader.close)


class _ChildReader:
    def __init__(self, spec: str, python: str | None) -> None:
        self._target = find_target(spec, python, ".")._replace(names_a_saver=True)
        self._child = self._started()

    def threads(self) -> list[ListedGraph]:
        return self._ask(ListThreads())

    def outline(self, thread_id: str) -> list[RowOutline]:
        return self._ask(OutlineThread(thread_id))

    def rows(self, keys: list[list[str]]) -> list[SavedRow | None]:
        return self._ask(ReadRows(keys))

    def close(self) -> None:
        self._child.end()

    def _started(self) -> Child:
        return Child(self._target, deque[str](maxlen=0).append)  # what it prints would spoil the screen

    def _ask(self, request: Request[R]) -> R:
        if not self._child.is_alive:
            self._child = self._started()
        try:
            # A listing may take long, so cancelling it ends the process. Other reads are cancelled at every key press.
            return self._child.ask(request, keep_alive=not isinstance(request, ListThreads))
        except InspectorError as error:
            raise SaverFailed(str(error)) from None
