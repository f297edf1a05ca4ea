"""A thread's model and tool calls: recorded if the file is a recording, and otherwise inferred from its messages."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, proxy

from inspector.analysis.calls.call import Call, Prompt
from inspector.analysis.calls.inferred import inferred_calls
from inspector.analysis.calls.nesting import Nesting
from inspector.analysis.calls.recorded import RecordedThread
from inspector.api import records
from inspector.api.source import Source
from inspector.api.views import Convert, StepView, ThreadView
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.namespaces import without_ids
from inspector.history.subagents import graph_name
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress, unwatched
from inspector.support.units import count

__all__ = ["INFERRED", "Call", "ThreadCalls", "call_records", "calls_in", "calls_of", "request_of"]

INFERRED = (
    "Calls marked ≈, or not `recorded`, are inferred from the messages, which hold no prompt, time or retry. "
    "`lgi run` records those from the unchanged program."
)
_known: "WeakKeyDictionary[ThreadView, ThreadCalls]" = WeakKeyDictionary()


def calls_in(source: Source, typed: str) -> "ThreadCalls":
    """Of a thread, given its id or its unique start."""
    recording = source.database.store.recording
    if recording and source.database.has_only_runs(str(typed)):
        return _UnsavedCalls(RecordedThread(recording, str(typed)))
    return ThreadCalls(source.thread(typed))


def calls_of(thread: ThreadView) -> "ThreadCalls":
    """Kept for as long as the thread is, so that moving from step to step lists its rows once."""
    if thread not in _known:
        _known[thread] = ThreadCalls(proxy(thread))
    return _known[thread]


class ThreadCalls:
    """Lists are oldest first. A recorded call's contents are read only when they are asked for."""

    def __init__(self, thread: ThreadView) -> None:
        self._thread = thread
        self._recorded = thread.recorded

    @property
    def is_recorded(self) -> bool:
        return self._recorded is not None

    def covers(self, key: Key) -> bool:
        """Whether that step's calls were recorded. Those of a replay of a recording are not."""
        return self._recorded is not None and not self._recorded.is_later(key)

    @property
    def warnings(self) -> list[str]:
        skipped = self._recorded.skipped if self._recorded else 0
        return [f"At least {count(skipped, 'call')} cannot be read: the recording is damaged."] if skipped else []

    def chosen(self, step: int | str | None, ns: str = "", progress: Progress = unwatched) -> list[Call]:
        """Of one step, or else of every branch of the graph `ns`. Both include what ran inside them."""
        thread = self._thread
        if step is not None:
            return self.at(thread.step(step, ns).key)
        if ns:
            return self._among(thread.history.newest_first(thread.namespace(ns)))
        if self._recorded is None:
            return inferred_calls(thread.history, progress=progress)
        later = filter(self._recorded.is_later, thread.history.oldest_first())
        return [*self._recorded.calls, *inferred_calls(thread.history, later, progress)]

    def at(self, key: Key) -> list[Call]:
        return self._among([key])

    def of_task(self, key: Key, task_id: str) -> list[Call]:
        """Those of a step that one task made, itself or in its subgraphs."""
        return [call for call in self.at(key) if call.task_id == task_id or task_id in call.key.ns.removeprefix(key.ns)]

    def last_before(self, step: StepView, most_steps: int) -> tuple[StepView, list[Call]] | None:
        """The nearest earlier step on its branch that has calls."""
        earlier = step.parent
        for _ in range(most_steps):
            if earlier is None:
                break
            if calls := self.at(earlier.key):
                return earlier, calls
            earlier = earlier.parent
        return None

    def previous(self, call: Call) -> Call | None:
        """The model call to compare a prompt with, in its own graph and branch: the same node's last, or else any."""
        if not (self._recorded and call.is_recorded and call.kind == "model"):
            return None
        history, top = self._thread.history, self._outermost(call)
        branch = set(history.trees[top.ns].lineage(top.checkpoint_id))
        graph, best, best_rank = self.graph_name(call), None, (False, False)
        for other in reversed(self._recorded.calls[: self._order[call]]):
            if (
                other.kind == "model"
                and self.graph_name(other) == graph
                and self._outermost(other).checkpoint_id in branch
            ):
                rank = (other.node == call.node, other.key.ns == call.key.ns)
                if best is None or rank > best_rank:
                    best, best_rank = other, rank
                if all(rank):
                    break
        return best

    def graph_name(self, call: Call) -> str:
        """Of its subgraph or subagent. It is empty for the root."""
        if (ns := call.key.ns) not in self._graph_names:
            self._graph_names[ns] = graph_name(self._thread.history, ns) if ns else ""
        return self._graph_names[ns]

    def _outermost(self, call: Call) -> Key:
        return self._nesting.outermost(self._nesting.nearest_saved(call.key))

    def _among(self, steps: list[Key]) -> list[Call]:
        keys = [key for step in steps for key in self._nesting.within(step)]
        recorded = sorted((call for key in keys for call in self._by_step.get(key, ())), key=self._order.__getitem__)
        return [*recorded, *inferred_calls(self._thread.history, (key for key in keys if not self.covers(key)))]

    @cached_property
    def _graph_names(self) -> dict[str, str]:
        return {}

    @cached_property
    def _nesting(self) -> Nesting:
        return Nesting(self._thread.history)

    @cached_property
    def _order(self) -> dict[Call, int]:
        return {call: place for place, call in enumerate(self._recorded.calls if self._recorded else ())}

    @cached_property
    def _by_step(self) -> dict[Key, list[Call]]:
        found: dict[Key, list[Call]] = {}
        for call in self._order:
            found.setdefault(self._nesting.nearest_saved(call.key), []).append(call)
        return found


class _UnsavedCalls(ThreadCalls):
    """Of a run that has saved no checkpoint, as under `durability="exit"` until it ends. It can only be listed."""

    def __init__(self, recorded: RecordedThread) -> None:
        self._recorded = recorded
        self._all = recorded.calls

    def chosen(self, step: int | str | None, ns: str = "", progress: Progress = unwatched) -> list[Call]:
        if step is not None or ns:
            raise InspectorError("This thread has saved no step yet. Name no step or subgraph, to list all its calls.")
        return self._all

    def graph_name(self, call: Call) -> str:
        return without_ids(call.key.ns)


def call_records(calls: Iterable[Call], convert: Convert = to_plain) -> Iterator[records.Call]:
    """Prompts repeat one another, so a message is converted once and shared among the records."""
    converted: WeakKeyDictionary[Value, Any] = WeakKeyDictionary()

    def shared(value: Value) -> Any:
        if value not in converted:
            converted[value] = convert(value)
        return converted[value]

    for call in calls:
        prompt, (arguments, response, failure) = call.prompt(), call.contents()
        yield records.Call(
            call.kind,
            call.name,
            call.node,
            call.key.ns,
            call.key.checkpoint_id,
            call.step,
            call.seconds,
            _request(prompt, shared) if prompt else arguments and convert(arguments),
            response and convert(response),
            str(failure) if failure else None,
            call.is_recorded,
            call.outcome,
            call.tool_call_id,
            failure.traceback if failure else None,
        )


def request_of(call: Call) -> Any:
    """As its record has it."""
    return next(call_records([call])).request


def _request(prompt: Prompt, convert: Callable[[Value], Any]) -> dict[str, Any]:
    return {
        "messages": [convert(message) for message in prompt.messages],
        "tools": convert(prompt.tools) if prompt.tools else [],
        "parameters": convert(prompt.parameters) if prompt.parameters else {},
    }
