"""Model and tool calls: each on one line, or in full."""

from collections.abc import Hashable, Iterator
from functools import cached_property

import msgspec
from rich.text import Text

from inspector.analysis.calls.call import Call, Contents
from inspector.api.calls import ThreadCalls, calls_of, request_of
from inspector.api.views import StepView
from inspector.codec.messages import ToolCall, role_of, usage_of
from inspector.codec.value import Value
from inspector.render.documents import document
from inspector.render.entries import Entry, ValueEntry, paragraph
from inspector.render.names import fit_name
from inspector.render.previews import call_preview, preview
from inspector.render.prompts import Room, prompt_entries, prompt_in_full, said_entry
from inspector.render.text import Part, line
from inspector.render.threads import STATUS_MARKS
from inspector.render.tracebacks import failure_entries, source_of
from inspector.render.transcript import message_in_full
from inspector.support.units import format_duration

_MOST_OPEN = 3
_MOST_ARGUMENTS = 20
_MOST_QUIET_STEPS = 20
_ROOM_FOR_PLACES = 70
_SHORT_PLACE = 12
_INFERRED = "≈ Inferred from the messages. `lgi run` would record the prompts."
_UNENDED = "not ended: it is running, or the program was killed"
_ENDINGS = {
    "interrupted": "interrupted, to ask a question",
    "handed_off": "handed off to the parent graph",
    "abandoned": "abandoned: its task ended first",
}


def call_mark(call: Call, contents: Contents) -> tuple[str, str]:
    if contents.failure or call.outcome == "failed" or _is_error(contents.response):
        return STATUS_MARKS["failed"]
    if call.outcome in ("done", "handed_off"):
        return STATUS_MARKS["done"]
    return STATUS_MARKS["interrupted" if call.outcome == "interrupted" else "unfinished"]


def call_name(call: Call, contents: Contents, room: int = 80) -> Text:
    if call.kind == "model":
        return line((call.name[:room], "strong"))
    arguments = contents.arguments
    return (
        call_preview(ToolCall(call.name, arguments, None, arguments, ()), room)
        if arguments
        else line(call.name[:room], "(?)")
    )


def call_place(calls: ThreadCalls, call: Call) -> str:
    return "|".join(filter(None, (calls.graph_name(call), call.node or "?")))


def call_outcome(call: Call, contents: Contents) -> Text:
    """Its error or its response, on one line."""
    response = contents.response
    if contents.failure:
        return line((str(contents.failure)[:300], "bad"))
    if call.outcome != "done" or response is None:
        return line((_ending(call), "warning"))
    response = _message_in(response) or response
    if response.is_text or not role_of(response):
        return preview(response)
    shown = preview(response)
    return shown[shown.plain.find("  ") + 2 :]


def call_tokens(contents: Contents) -> str:
    usage = contents.response and not contents.response.is_text and usage_of(contents.response)
    return f"{usage.input_tokens:,} in, {usage.output_tokens:,} out" if usage else ""


def call_time(call: Call) -> str:
    return "" if call.seconds is None else format_duration(call.seconds)


def step_call_entries(step: StepView, width: int, task_id: str | None = None) -> list[Entry]:
    """The Calls tab: a step's calls, or one task's."""
    calls = calls_of(step.thread)
    notices = [entry for text in calls.warnings for entry in paragraph("damaged", text, "bad", width)]
    footnote = [] if calls.covers(step.key) else paragraph("inferred", _INFERRED, "warning", width)
    if found := calls.of_task(step.key, task_id) if task_id else calls.at(step.key):
        return [*notices, *call_entries(calls, found, Room(width)), *footnote]
    if task_id:
        return [*notices, *paragraph("empty", "No call of this task is known.", "dim", width), *footnote]
    notice = "No model or tool call was recorded here." if calls.covers(step.key) else "No message implies a call here."
    earlier, found = calls.last_before(step, _MOST_QUIET_STEPS) or (None, [])
    if earlier is None or step.thread.history.children(step.key):
        notice += f" The last was in {earlier.name}." if earlier else ""
        return [*notices, *paragraph("empty", notice, "dim", width), *footnote]
    # A thread opens on its last step, which in an agent is seldom the one that called the model.
    heading = paragraph("last", f"None in this step. The last, in {earlier.name}:", "dim", width)
    return [*notices, *heading, *call_entries(calls, found, Room(width)), *footnote]


def call_entries(calls: ThreadCalls, found: list[Call], room: Room) -> Iterator[Entry]:
    stopped = next((call for call in reversed(found) if call.outcome != "done"), None)
    for place, call in enumerate(found):
        is_open = room.is_whole or len(found) <= _MOST_OPEN or call is stopped
        yield _CallEntry(("call", place), calls, call, room, is_open)


class _CallEntry(Entry):
    """Copying it gives the request."""

    def __init__(self, key: Hashable, calls: ThreadCalls, call: Call, room: Room, starts_open: bool) -> None:
        self._calls, self._call, self._room = calls, call, room.inner
        contents = self._contents = call.contents()
        self._place = call_place(calls, call)
        # In a narrow pane, a subagent's name says more than its node's.
        place = line((self._place, "node"))
        if room.width < _ROOM_FOR_PLACES:
            place = line((calls.graph_name(call) or self._place, "node"))
            place = fit_name(place, min(place.cell_len, _SHORT_PLACE))
        has_request = contents.arguments is not None or (call.kind == "model" and call.is_recorded)
        super().__init__(
            key,
            line(
                call_mark(call, contents), " ", ("" if call.is_recorded else "≈ ", "warning"), call_name(call, contents)
            ),
            note=line(place, (f" {call_time(call)}".rstrip(), "dim")),
            children=self._details,
            starts_open=starts_open,
            in_full=self._everything,
            source=source_of(contents.failure.culprit if contents.failure else None),
            copied=("the request", self._request) if has_request else None,
        )

    def label(self, is_open: bool) -> Text:
        name = super().label(is_open)
        # In a short pane, a model's reply may be below the edge.
        return name if is_open and self._call.kind == "tool" else line(name, (" → ", "dim"), self._outcome)

    @property
    def is_heavy(self) -> bool:
        """Opening it reads the prompt."""
        return True

    @cached_property
    def _outcome(self) -> Text:
        return call_outcome(self._call, self._contents)

    def _request(self) -> str:
        return msgspec.json.format(msgspec.json.encode(request_of(self._call))).decode()

    def _details(self) -> Iterator[Entry]:
        call, room, (arguments, response, failure) = self._call, self._room, self._contents
        if failure and (call.is_recorded or response is None):
            yield from failure_entries(failure, room.width)
        elif call.outcome != "done" and not failure:
            yield from paragraph("ending", _ending(call).capitalize() + ".", "warning", room.width)
        if prompt := call.prompt():
            yield from prompt_entries(prompt, self._calls, call, room, self.copied)
        if arguments is not None:
            yield from _arguments(arguments, room)
        if response is None:
            return
        if call.kind == "model":
            name = "reply" if call.outcome == "done" else "reply so far"
            yield said_entry(name, line((name, "node")), response, room, True, call_tokens(self._contents))
        else:
            yield from _result(response, room)

    def _everything(self) -> Iterator[str | Text]:
        arguments, response, failure = self._contents
        facts: list[Part] = [f"  {fact}" for fact in (call_time(self._call), call_tokens(self._contents)) if fact]
        yield line(super().label(True), "  ", (self._place, "node"), *facts)
        if prompt := self._call.prompt():
            yield from prompt_in_full(prompt)
        if arguments:
            yield from ("", line(("── arguments", "strong")), document(arguments))
        if response:
            yield from ("", line(("── response", "strong")))
            yield from message_in_full(response) if not response.is_text and role_of(response) else [document(response)]
        if failure:
            yield from ("", line(("── error", "strong")), failure.traceback or str(failure))


def _arguments(arguments: Value, room: Room) -> Iterator[Entry]:
    if not arguments.fields:
        yield ValueEntry("arguments", arguments, None)
    for name, value in list(arguments.fields.items())[:_MOST_ARGUMENTS]:
        yield said_entry(f"{name[:60]} =", line((f"{name[:60]} =", "key")), value, room, True)
    if len(arguments.fields) > _MOST_ARGUMENTS:
        yield ValueEntry("all arguments", arguments, None)


def _result(response: Value, room: Room) -> Iterator[Entry]:
    said = response if response.is_text else _message_in(response)
    if said is not None:
        yield said_entry("result", line(("result", "bad" if _is_error(said) else "key")), said, room, True)
    if said is not response:
        yield ValueEntry("returned" if said else "result", response, None, starts_open=said is None)


def _message_in(response: Value) -> Value | None:
    """A tool's result, which may be inside a `Command`."""
    if response.is_text:
        return None
    update = response.fields.get("update") if (response.shape.type_name or "").endswith(".Command") else None
    written = (item for channel in update.fields.values() for item in channel.items[-1:]) if update else [response]
    return next((each for each in written if not each.is_text and role_of(each)), None)


def _is_error(response: Value | None) -> bool:
    """A tool may catch its error, and return it as its result."""
    return bool(response and not response.is_text and role_of(response) and response.text_field("status") == "error")


def _ending(call: Call) -> str:
    if call.outcome == "done":
        return "no response was recorded"
    return _UNENDED if call.outcome is None else _ENDINGS.get(call.outcome, call.outcome[:40])
