"""A recording's calls and tracebacks for a report, which must not grow with the square of a conversation."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.calls.failure import failure_in
from inspector.analysis.calls.nesting import Nesting
from inspector.analysis.provenance.recorded import RecordedValues
from inspector.api import records
from inspector.api.calls import Call, call_records
from inspector.api.views import ThreadView
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.support.keys import Key
from inspector.support.pacing import Progress


class Repeat(Struct):
    """Stands for `count` messages of an earlier call's prompt, from its index `start`."""

    call: int
    start: int
    count: int


class ExportedCall(NamedTuple):
    number: int
    call: Call
    # The saved step that shows it.
    key: Key
    # A model's. None for a tool.
    messages: list[Value | Repeat] | None
    # With stored values in place of plain ones.
    stored: records.Call

    def record(self) -> records.Call:
        request, response = self.stored.request, self.stored.response
        if self.messages is not None:
            messages = [{"repeats": each} if isinstance(each, Repeat) else to_plain(each) for each in self.messages]
            request = {**{name: _plain(part) for name, part in request.items()}, "messages": messages}
        return replace(self.stored, request=_plain(request), response=_plain(response))


class Traceback(Struct, frozen=True):
    ns: str
    checkpoint_id: str
    node: str | None
    call: records.CallName | None
    error: str
    traceback: str | None


def exported_calls(thread: ThreadView, progress: Progress) -> Iterator[ExportedCall]:
    calls, nesting = thread.recorded.calls if thread.recorded else [], Nesting(thread.history)
    # Where each message last stood: the call, and the index.
    places: dict[bytes, tuple[int, int]] = {}
    for number, (call, stored) in enumerate(zip(calls, map(_stored, calls), strict=True)):
        progress("reading calls", number, len(calls))
        messages: list[Value | Repeat] | None = None
        if isinstance(stored.request, dict):
            sent, messages = stored.request.pop("messages"), []
            for message in sent:
                place, last = places.get(message.digest), messages[-1] if messages else None
                if isinstance(last, Repeat) and place == (last.call, last.start + last.count):
                    last.count += 1
                else:
                    messages.append(Repeat(*place, 1) if place else message)
            places.update((message.digest, (number, index)) for index, message in enumerate(sent))
        yield ExportedCall(number, call, nesting.nearest_saved(call.key), messages, stored)


def tracebacks(thread: ThreadView) -> list[Traceback]:
    """Of calls, tasks and runs, retried ones too. An error that passed through several has all its frames."""
    recorded = RecordedValues.of(thread.database.store.recording, thread.history)
    found: dict[tuple[Key, str], Traceback] = {}
    for leaf in (leaf for leaf in (recorded.roots() if recorded else ()) if leaf.where == "error"):
        failure, call = failure_in(leaf.value), records.CallName(*leaf.call) if leaf.call else None
        new = Traceback(leaf.key.ns, leaf.key.checkpoint_id, leaf.node, call, str(failure), failure.traceback)
        known = found.setdefault((leaf.key, new.error), new)
        if len(new.traceback or "") > len(known.traceback or ""):
            found[leaf.key, new.error] = replace(known, traceback=new.traceback)
    return sorted(found.values(), key=lambda each: each.checkpoint_id)


def _stored(call: Call) -> records.Call:
    return next(call_records([call], lambda value: value))


def _plain(part: Any) -> Any:
    return to_plain(part) if isinstance(part, Value) else part
