"""What happened in one step, or in one task.

Messages are taken from the step's writes and short values from the outlines, so most steps open neither state.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from msgspec import Struct

from inspector.analysis.diff.values import Change, diff_fields
from inspector.codec.channels import CONTROL_WRITES, END, RETURN, START
from inspector.codec.messages import pair_role, role_of
from inspector.codec.value import Value, built
from inspector.history.snapshot import Step
from inspector.history.task import Task
from inspector.history.thread import Thread

_MOST_CHANNELS = 6
_MOST_CHANGES = 3
# The functional API's memory between turns, which is most often a copy of its result.
_PREVIOUS = "__previous__"
_NOTHING = built(None)


class Said(Struct, frozen=True):
    """Messages that joined a conversation, oldest first."""

    messages: list[Value]


class Revised(Struct, frozen=True):
    """Earlier messages that were taken out of a conversation, or altered."""

    removed: int
    edited: int


class Asked(Struct, frozen=True):
    question: Value
    # None while it waits.
    answer: Value | None


class Raised(Struct, frozen=True):
    error: str
    # True if a retry or a handler got past it.
    is_past: bool


class Changed(Struct, frozen=True):
    """The first few changes of one channel."""

    changes: list[Change]
    has_more: bool = False


class Wrote(Struct, frozen=True):
    """A write as it was made, before any reducer. With no channel, what a function returned."""

    channel: str | None
    value: Value


class Touched(Struct, frozen=True):
    """Channels that also changed, and were not looked into."""

    channels: list[str]


Event: TypeAlias = Said | Revised | Asked | Raised | Changed | Wrote | Touched


def step_events(thread: Thread, step: Step, only_messages: bool = False) -> list[Event]:
    """The most telling first."""
    outline, parent = step.outline, step.parent
    if outline.problem or (parent and parent.outline.problem) or (parent is None and outline.parent_id):
        return []
    writes = _writes_by_channel(step)
    talk: list[Event] = []
    others = []
    for channel in step.changed:
        told = _conversation(thread, step, channel, writes.get(channel))
        if told is None:
            others.append(channel)
        else:
            talk += told
    if only_messages:
        return talk
    events = [*_overcome(step), *talk]
    if END in writes:
        events.append(Wrote(None, writes[END][-1]))
        others = [channel for channel in others if channel not in (END, _PREVIOUS)]
    return events + _changes(thread, step, others, writes, in_brief=bool(talk))


def task_events(task: Task) -> list[Event]:
    if (outcome := task.outcome) == "failed":
        return [Raised(task.error or "", False)]
    if outcome == "interrupted":
        return [Asked(task.questions[-1], None)]
    events = list(_stops_of(task, []))
    rest: list[Event] = []
    for row in task.updates[:_MOST_CHANNELS] if outcome == "done" else ():
        if messages := messages_in(row.value):
            events.append(Said(messages[-1:]))
        else:
            rest.append(Wrote(None if row.channel in (RETURN, END) else row.channel, row.value))
    return events + rest


def input_events(thread: Thread, step: Step) -> list[Event]:
    """What a run was given: its last message, or else its fields."""
    given = thread.checkpoint(step.outline.key).body.channels.get(START)
    if given is None:
        return []
    fields = {} if given.is_text or messages_in(given) else given.fields
    for name, value in islice(fields.items(), 4 * _MOST_CHANNELS):
        if messages := messages_in(value):
            return [Said(messages[-1:])]
        if name == "messages" and (words := value if value.is_text else next(reversed(value.items), None)):
            return [Wrote("", words)]
    if messages := messages_in(given):
        return [Said(messages[-1:])]
    return [Wrote(*field) for field in islice(fields.items(), _MOST_CHANNELS)] or [Wrote("", given)]


def messages_in(value: Value) -> list[Value]:
    """Empty unless the value is a message or a list of them, which is judged by its last."""
    if value.primitive_type or value.is_text:
        return []
    items = value.items
    if not items:
        return [value] if role_of(value) else []
    if not items[-1].primitive_type and (role_of(items[-1]) or pair_role(items[-1])):
        return items
    return [value] if pair_role(value) else []


def _writes_by_channel(step: Step) -> dict[str, list[Value]]:
    writes: dict[str, list[Value]] = {}
    for task in step.tasks:
        for row in task.rows if task.kind != "input" else ():
            writes.setdefault(row.channel, []).append(row.value)
    return writes


def _overcome(step: Step) -> Iterator[Event]:
    """The questions that were answered, and the errors that were got past, on the way to this checkpoint."""
    if not any(row.channel in CONTROL_WRITES for task in step.tasks for row in task.rows):
        return
    commands = [task for task in step.parent.tasks if task.kind == "input"] if step.parent else []
    stops = (event for task in step.tasks if task.kind != "input" for event in _stops_of(task, commands))
    seen: set[object] = set()
    for event in stops:  # a function's question or error is also that of each caller
        mark = event.question.digest if isinstance(event, Asked) else event
        if mark not in seen:
            seen.add(mark)
            yield event


def _stops_of(task: Task, commands: list[Task]) -> Iterator[Event]:
    """A question from inside a subgraph has its answer only in the Command that gave it."""
    if task.error is not None:
        yield Raised(task.error, True)
    if questions := task.questions:
        answers = task.answers or [answer for command in commands for answer in command.answers]
        yield Asked(questions[-1], answers[-1] if answers else None)


def _conversation(thread: Thread, step: Step, channel: str, writes: list[Value] | None) -> list[Event] | None:
    """None if the channel does not hold messages."""
    if channel == END:
        return None
    if writes:
        written = [messages_in(value) for value in writes]
        # A longer write may be the whole conversation again, as a subgraph's is.
        if all(len(messages) == 1 and messages[0].text_field("type") != "remove" for messages in written):
            return [Said([messages[0] for messages in written])]
        if channel == _PREVIOUS or (channel != "messages" and not any(written)):
            return None
    elif channel != "messages" and not messages_in(_sides(thread, step, channel)[1].get(channel) or _NOTHING):
        return None
    added: list[Value] = []
    removed, edited = 0, set()
    for change in diff_fields(*_sides(thread, step, channel)):
        if len(change.path) == 1 and change.after:
            added += messages_in(change.after)
        elif len(change.path) == 2 and change.op == "added" and change.after:
            added.append(change.after)
        elif len(change.path) == 2 and change.op == "removed":
            removed += 1
        elif len(change.path) > 1:
            edited.add(change.path[1])
    if any(message.is_text or not (role_of(message) or pair_role(message)) for message in added[-1:]):
        return None
    said: list[Event] = [Said(added)] if added else []
    return [*said, Revised(removed, len(edited))] if removed or edited else said or None


def _changes(
    thread: Thread, step: Step, channels: list[str], writes: dict[str, list[Value]], in_brief: bool
) -> list[Event]:
    """Beside a message, `in_brief`, only short values are told."""
    outline, before = step.outline, step.parent.outline if step.parent else None
    events: list[Event] = []
    touched = []
    for channel in channels:
        was, now = before.short_values.get(channel) if before else None, outline.short_values.get(channel)
        is_new = before is None or channel not in before.versions
        if len(events) >= _MOST_CHANNELS:
            touched.append(channel)
        elif now and was and now.primitive_type and was.primitive_type and not now.same_bytes(was):
            events.append(Changed([Change((channel,), "changed", was, now)]))
        elif now and (was or is_new):
            changes = list(diff_fields({channel: was} if was else {}, {channel: now}))
            is_several = len(changes) > 1 and not all(change.op == "added" for change in changes)
            events.append(_first([Change((channel,), "changed", was, now)] if is_several else changes, channel))
        elif in_brief:
            touched.append(channel)
        elif channel in writes and channel not in outline.sizes and channel in thread.delta_channels(outline):
            events += (Wrote(channel, value) for value in writes[channel][:_MOST_CHANGES])
        else:
            events.append(_first(diff_fields(*_sides(thread, step, channel)), channel))
    return [*events, Touched(touched)] if touched else events


def _first(changes: Iterable[Change], channel: str) -> Event:
    first = list(islice(changes, _MOST_CHANGES + 1))
    return Changed(first[:_MOST_CHANGES], len(first) > _MOST_CHANGES) if first else Touched([channel])


def _sides(thread: Thread, step: Step, channel: str) -> tuple[dict[str, Value], dict[str, Value]]:
    before = thread.state(step.parent.outline.key).values if step.parent else {}
    after = thread.state(step.outline.key).values
    return {channel: before[channel]} if channel in before else {}, {
        channel: after[channel]
    } if channel in after else {}
