"""The Store reads and writes of a recorded thread. Lists are oldest first, and include what ran inside a step."""

from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary, proxy

from inspector.analysis.calls.nesting import Nesting
from inspector.analysis.calls.recorded import RecordedThread
from inspector.analysis.calls.store_calls import WRITES, StoreCall, StoreContents
from inspector.api import records
from inspector.api.source import Source
from inspector.api.views import ThreadView
from inspector.codec.plain import to_plain
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

__all__ = ["WRITES", "StoreCall", "StoreCalls", "StoreContents", "chosen_store_calls", "store_calls_of"]

_known: "WeakKeyDictionary[ThreadView, StoreCalls]" = WeakKeyDictionary()


class StoreCalls:
    """There are none unless the source is a recording."""

    def __init__(self, recorded: RecordedThread | None, thread: ThreadView | None) -> None:
        self._recorded, self._thread = recorded, thread

    @property
    def all(self) -> list[StoreCall]:
        return self._recorded.store_calls if self._recorded else []

    def at(self, key: Key, task_id: str | None = None) -> list[StoreCall]:
        """With a `task_id`, only that task's and its subgraphs'."""
        found = self.among([key])
        return [c for c in found if task_id in (None, c.task_id) or str(task_id) in c.key.ns.removeprefix(key.ns)]

    def among(self, steps: Iterable[Key]) -> list[StoreCall]:
        if not self.all:
            return []
        found = (call for step in steps for key in self._nesting.within(step) for call in self._by_step.get(key, ()))
        return sorted(found, key=lambda call: call.row.call_id)

    def saved_step(self, call: StoreCall) -> Key:
        return self._nesting.nearest_saved(call.key)

    def contents(self, call: StoreCall) -> StoreContents:
        """It may read the file."""
        assert self._recorded is not None
        request, response = map(self._recorded.value_if_any, (call.row.arguments_value, call.row.response_value))
        return StoreContents(request, response, self._recorded.failure(call.row.error_value))

    def record(self, call: StoreCall) -> records.StoreCall:
        contents = self.contents(call)
        request, response = (value and to_plain(value) for value in contents[:2])
        place = call.node, call.key.ns, call.key.checkpoint_id, call.step, call.seconds
        error = str(contents.failure) if contents.failure else None
        return records.StoreCall(
            call.operation, list(contents.namespace), contents.key, *place, request, response, error
        )

    @cached_property
    def _nesting(self) -> Nesting:
        assert self._thread is not None
        return Nesting(self._thread.history)

    @cached_property
    def _by_step(self) -> dict[Key, list[StoreCall]]:
        found: dict[Key, list[StoreCall]] = {}
        for call in self.all:
            found.setdefault(self.saved_step(call), []).append(call)
        return found


def store_calls_of(thread: ThreadView) -> StoreCalls:
    """Kept for as long as the thread is."""
    if thread not in _known:
        _known[thread] = StoreCalls(thread.recorded, proxy(thread))
    return _known[thread]


def chosen_store_calls(
    source: Source, typed: str, step: int | str | None, ns: str
) -> tuple[StoreCalls, list[StoreCall]]:
    """Of one step, or else of every branch of the graph `ns`."""
    if (recording := source.database.store.recording) is None:
        raise InspectorError("Only a recording knows what a step read from the Store or wrote. `lgi run` makes one.")
    if step is None and not ns and source.database.has_only_runs(str(typed)):
        calls = StoreCalls(RecordedThread(recording, str(typed)), None)
        return calls, calls.all
    thread = source.thread(typed)
    calls = StoreCalls(thread.recorded, thread)
    if step is not None:
        return calls, calls.at(thread.step(step, ns).key)
    return calls, calls.among(thread.history.newest_first(thread.namespace(ns))) if ns else calls.all
