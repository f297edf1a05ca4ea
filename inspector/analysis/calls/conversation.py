"""Every message that a thread's state has held, once, where it first appeared."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.calls.inferred import messages_in
from inspector.codec.appending import appended_items
from inspector.codec.channels import START
from inspector.codec.message_summary import MessageSummary, summary_of_item
from inspector.codec.messages import is_transcript
from inspector.codec.value import Encoded, Value
from inspector.history.snapshot import Step
from inspector.history.task import UNKNOWN_NAME
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


class Said(NamedTuple):
    key: Key
    channel: str
    # None if it was given as input, or the file does not say.
    node: str | None
    id: str | None
    role: str
    # As the last state has it, if it is still there.
    value: Value
    is_current: bool


def conversation(thread: Thread) -> Iterator[Said]:
    """Oldest first, over every branch and subgraph. Messages with no id are told apart by their place in a list."""
    last = {_mark(*found): found[0] for value in _state(thread, thread.head()).values() for found in _held(value)}
    # The namespaces in which each was met.
    met: dict[object, set[str]] = {}
    for key in thread.oldest_first():
        stop_if_cancelled()
        step, parent = thread.step(key), thread.parent(key)
        parent = None if parent is None or thread.outline(parent).problem else parent
        if parent and not step.changed:
            continue
        before, after = _state(thread, parent) if parent else {}, _state(thread, key)
        for channel in step.changed if parent else after:
            if channel not in after:
                continue
            grown = appended_items(before[channel], after[channel]) if channel in before else None
            if grown and (channel.endswith("messages") or is_transcript(after[channel])):
                found = [each for item in grown[1] for each in _one(item)]
            else:
                found = [each for item in grown[1] for each in messages_in(item, 1)] if grown else _held(after[channel])
            for value, summary in found:
                mark = _mark(value, summary)
                places = met.setdefault(mark, set())
                # With no id, it is another message only if it was added to a list in a graph that had the like.
                is_new = not places or (summary.id is None and bool(grown) and places == {key.ns})
                places.add(key.ns)
                if is_new and summary.role != "remove":
                    shown = last.get(mark, value)
                    shown = shown.detached() if isinstance(shown, Encoded) else shown
                    node = _writer(step, channel, summary)
                    yield Said(key, channel, node, summary.id, summary.role, shown, mark in last)


def _state(thread: Thread, key: Key) -> dict[str, Value]:
    return {} if thread.outline(key).problem else thread.state(key).values


def _held(value: Value) -> list[tuple[Value, MessageSummary]]:
    if not value.is_text and is_transcript(value):
        return [each for item in value.items for each in _one(item)]
    return list(messages_in(value))


def _one(item: Value) -> list[tuple[Value, MessageSummary]]:
    summary = summary_of_item(item)
    return [(item, summary)] if summary else []


def _mark(value: Value, summary: MessageSummary) -> object:
    return summary.id or value.digest


def _writer(step: Step, channel: str, message: MessageSummary) -> str | None:
    tasks = [task for task in step.tasks if any(row.channel == channel for row in task.rows)]
    if len({task.name for task in tasks}) > 1:
        said = message.role, message.content, message.answers
        tasks = [
            task
            for task in tasks
            for row in task.updates
            if any((each.role, each.content, each.answers) == said for _, each in messages_in(row.value))
        ]
    names = {task.name if task.kind != "input" else START for task in tasks}
    return names.pop() if len(names) == 1 and names.isdisjoint((START, UNKNOWN_NAME)) else None
