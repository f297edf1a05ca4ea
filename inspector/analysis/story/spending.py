"""The time and the tokens that one step took, for adding up over a turn."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from inspector.analysis.story.events import Event, Said, messages_in, step_events
from inspector.codec.billing import Billed, billed_for
from inspector.codec.channels import CONTROL_WRITES, START
from inspector.codec.value import Value
from inspector.history.snapshot import Step
from inspector.history.thread import Thread
from inspector.support.keys import Key

if TYPE_CHECKING:
    from inspector.analysis.calls.call import Call
    from inspector.analysis.calls.recorded import RecordedThread


class Spent(NamedTuple):
    # None if it is not known, or if the step stood still for an answer or a retry.
    seconds: float | None
    # By the reply's id, since a subgraph's reply is met again in the step that holds the subgraph.
    bills: dict[object, Billed]
    time: float | None


class Spending:
    def __init__(self, thread: Thread, recorded: "RecordedThread | None") -> None:
        self._thread, self._recorded = thread, recorded

    def of(self, step: Step, events: list[Event] | None = None) -> Spent:
        """`events` are the step's, if they are at hand."""
        thread, key = self._thread, step.outline.key
        replies: Iterable[tuple[Value | None, str | None]]
        if calls := self._model_calls.get(key):
            replies = ((call.contents().response, call.name) for call in calls)
        else:
            replies = ((each, None) for each in self._replies(step, events) if "tool_call_id" not in each.fields)
        bills: dict[object, Billed] = {}
        for reply, model in replies:
            if reply and (billed := billed_for(reply, model)):
                bills[reply.text_field("id") or (key, len(bills))] = billed
        has_waited = thread.was_resumed(key) or any(row.channel in CONTROL_WRITES for t in step.tasks for row in t.rows)
        seconds = None if has_waited else step.seconds
        return Spent(seconds, bills, step.outline.time if bills else None)

    def _replies(self, step: Step, events: list[Event] | None) -> Iterator[Value]:
        """An input's messages were paid for earlier, as were those that a subgraph starts with."""
        key = step.outline.key
        if step.ran != [START] and step.outline.source in ("loop", None) and (step.parent or not key.ns):
            for event in step_events(self._thread, step, only_messages=True) if events is None else events:
                yield from event.messages if isinstance(event, Said) else ()
        # No state holds what a function returned, nor the work of a step that never ended.
        unended = [] if self._thread.children(key) else step.snapshot.scheduled
        for task in (*(task for task in step.tasks if task.kind == "call"), *unended):
            yield from (last for row in task.updates for last in messages_in(row.value)[-1:] if task.name != START)

    @cached_property
    def _model_calls(self) -> dict[Key, list["Call"]]:
        """A recording also has the calls whose replies never reached the state."""
        if self._recorded is None:
            return {}
        from inspector.analysis.calls.nesting import Nesting

        nesting, calls = Nesting(self._thread), dict[Key, list["Call"]]()
        for call in self._recorded.calls:
            if call.kind == "model":
                calls.setdefault(nesting.nearest_saved(call.key), []).append(call)
        return calls
