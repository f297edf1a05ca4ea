"""The calls that a thread's messages imply: a model call for each AI message, and a tool call for each result.

A message counts where a node first wrote it. It does not count when it is given as input, handed up by a subgraph or
written again with the rest of its list.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from inspector.analysis.calls.call import Call, Contents, Kind
from inspector.analysis.calls.failure import Failure
from inspector.codec.billing import model_of
from inspector.codec.channels import END, START
from inspector.codec.content_blocks import content_text
from inspector.codec.message_summary import MessageSummary, summary_of
from inspector.codec.messages import ToolCall, tool_calls, usage_of
from inspector.codec.value import Encoded, Value
from inspector.history.reducers import overwritten_with
from inspector.history.subagents import call_of
from inspector.history.task import UNKNOWN_NAME, Task, readable_error
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.pacing import Progress, counting, unwatched

_SMALLEST_MESSAGE = 20
_LONGEST_ERROR = 2000


def inferred_calls(thread: Thread, steps: Iterable[Key] | None = None, progress: Progress = unwatched) -> list[Call]:
    """Oldest first, over every branch and subgraph, or else in `steps` alone. None has a prompt or a time."""
    keys = thread.oldest_first() if steps is None else sorted(steps, key=lambda key: key.checkpoint_id)
    inference, wanted = _Inference(thread), set(keys)
    for key in counting(thread.reading_ahead(keys), len(keys), "steps", progress):
        stop_if_cancelled()
        if (parent := thread.parent(key)) and parent not in wanted:
            inference.learn_state(parent)
        inference.take_step(key)
    # Last, since what a subgraph did comes before what its unfinished caller wrote.
    for key in sorted((key for key in keys if not thread.children(key)), key=lambda key: -_depth(key)):
        inference.take_tasks(key, key, thread.snapshot(key).tasks)
    return inference.calls


@dataclass(frozen=True, eq=False)
class _InferredCall(Call):
    known: Contents

    def contents(self) -> Contents:
        return self.known


class _Message(NamedTuple):
    value: Value
    summary: MessageSummary
    # Equal for messages that say the same. A message may be written with no id, and be given one by its reducer.
    likeness: Hashable


class _Inference:
    def __init__(self, thread: Thread) -> None:
        self.calls: list[Call] = []
        self._thread = thread
        self._ids: set[str] = set()
        # By likeness: how deep in subgraphs and tasks such a message was last new.
        self._depths: dict[Hashable, float] = {}
        # The likenesses that were met with no id.
        self._nameless: set[Hashable] = set()
        self._answered: set[str] = set()
        # By tool call id and then namespace, the message that asked. Some models number their calls from 0 each time.
        self._askers: dict[str, dict[str, Value]] = {}
        self._ns = ""
        # The checkpoints whose rows have been counted.
        self._started: set[Key] = set()

    def learn_state(self, key: Key) -> None:
        self._ns = key.ns
        for value in self._state(key).values():
            for message in _messages_in(value):
                self._learn(message, _depth(key))

    def take_step(self, key: Key) -> None:
        thread, self._ns = self._thread, key.ns
        step, parent = thread.step(key), thread.parent(key)
        # Before LangGraph saved a checkpoint for a fork, a step that ran again kept the rows of its first run.
        ran_again = bool(step.tasks) and parent in self._started
        if step.tasks and parent and not ran_again:
            self._started.add(parent)
            self.take_tasks(key, parent, step.tasks)
        elif ran_again or step.spans_steps or (parent is None and thread.link(key).parent_id):
            # The writes are not in the file, so the state is all there is to go by.
            for channel, value in self._state(key).items():
                writers = [task for task in step.tasks if any(row.channel == channel for row in task.rows)]
                task = writers[0] if len(writers) == 1 else None
                for message in self._new(list(_messages_in(value)), parent, channel, _depth(key)):
                    if task and task.name == START:
                        self._learn(message, _depth(key))
                    else:
                        self._count(message, key, task, _depth(key))
        elif step.outline.source == "update":
            self.learn_state(key)

    def take_tasks(self, key: Key, start: Key, tasks: list[Task]) -> None:
        self._ns = key.ns
        # A functional-API task ends before the entrypoint that returns its result.
        for task in sorted(tasks, key=lambda task: task.kind != "call"):
            depth = _depth(key) + (task.kind == "call") / 2
            for row in task.updates:
                messages = list(_messages_in(row.value))
                if task.name == START or task.kind in ("input", "edit"):
                    for message in messages:
                        self._learn(message, depth)
                    continue
                if row.channel == END or row.channel.startswith("__previous"):  # an entrypoint's whole history
                    messages = [message for message in messages if message.likeness not in self._depths]
                for message in self._new(messages, start, row.channel, depth):
                    self._count(message, key, task, depth)
            if task.outcome == "failed" and (asked := call_of(self._thread, start, task)):
                failure = Failure(readable_error(task.error or ""))
                self._add("tool", asked.name, key, task, asked.id, Contents(asked.args, None, failure))

    def _new(self, messages: list[_Message], start: Key | None, channel: str, depth: float) -> Iterator[_Message]:
        """The state that the task started from is opened only for a message that looks like one already met."""
        unseen = [(place, each) for place, each in enumerate(messages) if each.summary.id not in self._ids]
        before: list[_Message] = []
        if start and any(self._is_familiar(each) and (each.summary.id or len(messages) > 1) for _, each in unseen):
            held = self._state(start).get(channel)
            before = list(_messages_in(held)) if held else []
        self._ids.update(filter(None, (message.summary.id for message in before)))
        repeated = _repeated(before, messages)
        deeper = (each for _, each in unseen if self._depths.get(each.likeness, 0) > depth)
        handed_up = {each.likeness for each in deeper if not self._is_another_reply(each)}
        for place, message in unseen:
            if place < repeated or message.likeness in handed_up or message.summary.id in self._ids:
                self._learn(message, depth)
            else:
                yield message

    def _is_another_reply(self, message: _Message) -> bool:
        """Two models may say the same. Then each reply has its own id, and its own tokens."""
        return bool(message.summary.id and message.likeness not in self._nameless and usage_of(message.value))

    def _is_familiar(self, message: _Message) -> bool:
        return message.likeness in self._depths or message.summary.answers in self._answered

    def _learn(self, message: _Message, depth: float) -> None:
        summary = message.summary
        self._depths[message.likeness] = depth
        if summary.id:
            self._ids.add(summary.id)
        else:
            self._nameless.add(message.likeness)
        if summary.answers:
            self._answered.add(summary.answers)
        for call in summary.calls:
            if call.id:
                self._askers.setdefault(call.id, {})[self._ns] = _detached(message.value)

    def _count(self, message: _Message, key: Key, task: Task | None, depth: float) -> None:
        self._learn(message, depth)
        value, summary = _detached(message.value), message.summary
        if summary.role == "ai":
            self._add("model", model_of(value) or "model", key, task, None, Contents(None, value, None))
        elif summary.role == "tool":
            asked = self._asked(summary.answers)
            name = asked.name if asked else value.text_field("name") or "tool"
            failure = Failure(content_text(value, _LONGEST_ERROR)) if summary.failed else None
            self._add("tool", name, key, task, summary.answers, Contents(asked.args if asked else None, value, failure))

    def _asked(self, call_id: str | None) -> ToolCall | None:
        askers = self._askers.get(call_id or "", {})
        asker = askers.get(self._ns) or next(reversed(askers.values()), None)
        return next((call for call in tool_calls(asker) if call.id == call_id), None) if asker else None

    def _add(self, kind: Kind, name: str, key: Key, task: Task | None, call_id: str | None, known: Contents) -> None:
        node = task.name if task and task.name != UNKNOWN_NAME else None
        step, outcome = self._thread.outline(key).step, "failed" if known.failure else "done"
        self.calls.append(
            _InferredCall(kind, name, node, task.id if task else None, key, step, call_id, outcome, None, known)
        )

    def _state(self, key: Key) -> dict[str, Value]:
        return {} if self._thread.outline(key).problem else self._thread.state(key).values


def _repeated(before: list[_Message], written: list[_Message]) -> int:
    """How many of the messages written are the list as it was, whole or trimmed."""
    if not before or len(written) < 2:
        return 0
    old, new = ([message.likeness for message in side] for side in (before, written))
    if new[: len(old)] == old:
        return len(old)
    return next((place + 1 for place in reversed(range(len(new) - 1)) if new[place] == old[-1]), 0)


def messages_in(value: Value, levels: int = 2) -> Iterator[tuple[Value, MessageSummary]]:
    """Those that a write or a channel holds: one, a list, or a list inside an object."""
    if value.is_text or value.size < _SMALLEST_MESSAGE:
        return
    if summary := summary_of(value):
        yield value, summary
    elif levels:
        value = overwritten_with(value) or value
        for part in (*value.items, *value.fields.values()):
            yield from messages_in(part, levels - 1)


def _messages_in(holder: Value) -> Iterator[_Message]:
    for value, summary in messages_in(holder):
        calls = tuple((call.name, call.id) for call in summary.calls)
        yield _Message(value, summary, (summary.role, summary.content, calls, summary.answers))


def _depth(key: Key) -> int:
    return key.ns.count("|") + bool(key.ns)


def _detached(value: Value) -> Value:
    """So that one message does not keep a whole list in memory."""
    return value.detached() if isinstance(value, Encoded) else value
