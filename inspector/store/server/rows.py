"""Checkpoints and writes, rebuilt from the states that a server reports.

The server gives values and tasks. The channels and versions made here are those from which LangGraph, and so `history`,
would work out the same tasks with the same ids.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from inspector.codec.channels import (
    END,
    ERROR,
    FORMAT_WITH_OWN_SENDS,
    INTERRUPT,
    NO_WRITES,
    NOT_GIVEN,
    RESUME,
    SENDS,
    START,
    UNNAMED,
)
from inspector.codec.checkpoint import Body, Version, read_metadata
from inspector.codec.value import Value
from inspector.store.records import Checkpoint, Link, Write
from inspector.store.server import packing
from inspector.store.server.packing import Packed, listed, mapped, plain, size_of, value_of
from inspector.store.server.resumes import Answers
from inspector.store.server.states import PULL, PUSH, WHOLE, State, Task
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

_ROUTE = "branch:to:"
_ROOT_CHANNEL = "__root__"
_INDEXES = {ERROR: -1, INTERRUPT: -3, RESUME: -4}
_NOTHING = plain(None)
# A route holds anything, but a deferred node's must unpack as a value and a true flag. This serves both.
_DUE = plain("go")
_NOT_GIVEN = plain(NOT_GIVEN)


class _Write(NamedTuple):
    task: Task
    position: int
    channel: str
    value: Packed


class Row(Struct, frozen=True):
    state: State
    link: Link
    depth: int
    run_id: str | None
    channels: dict[str, Packed]
    versions: dict[str, Version]
    versions_seen: dict[str, dict[str, Version]]
    # In the order they were written, as far as that can be told.
    written: list[_Write]

    def checkpoint(self, key: Key) -> Checkpoint:
        state = self.state
        channels: dict[str, Value] = {name: value_of(packed) for name, packed in self.channels.items()}
        body = Body(FORMAT_WITH_OWN_SENDS, state.created_at, channels, self.versions, self.versions_seen)
        body = Body(problem=state.problem) if state.problem else body
        return Checkpoint(key, state.parent_id, self.link.size, body, read_metadata(state.metadata))

    def writes(self) -> list[Write]:
        writes = [
            Write(task.id, _path_of(task), position, channel, value_of(value), size_of(value), serial)
            for serial, (task, position, channel, value) in enumerate(self.written)
        ]
        return sorted(writes, key=lambda write: (write.task_path, write.task_id, write.index))


def rows_of(
    states: Mapping[str, Mapping[str, State]], answers: Answers, has_failed: bool
) -> dict[tuple[str, str], Row]:
    """By namespace and id, in that order."""
    return {
        (ns, row.state.checkpoint_id): row
        for ns in sorted(states)
        for row in _Namespace(states, ns, answers, has_failed).rows()
    }


class _Namespace:
    def __init__(self, thread: Mapping[str, Mapping[str, State]], ns: str, answers: Answers, has_failed: bool) -> None:
        self._thread, self._ns, self._answers, self._has_failed = thread, ns, answers, has_failed
        self._states = [thread[ns][checkpoint_id] for checkpoint_id in sorted(thread[ns])]
        self._parents = {state.parent_id for state in self._states}
        inputs = (state for state in self._states if read_metadata(state.metadata).source == "input")
        takers = {task.name for state in inputs for task in state.tasks}
        # In the functional API, the input goes straight to the entrypoint, and the state is its last result.
        self._is_functional = bool(takers) and START not in takers
        self._whole = _ROOT_CHANNEL if START in takers else END

    def rows(self) -> Iterator[Row]:
        rows: dict[str | None, Row] = {}
        for state in self._states:
            stop_if_cancelled()
            rows[state.checkpoint_id] = self._row(state, rows.get(state.parent_id))
            yield rows[state.checkpoint_id]

    def _row(self, state: State, parent: Row | None) -> Row:
        metadata = read_metadata(state.metadata)
        run_id, depth = metadata.value.text_field("run_id"), parent.depth + 1 if parent else 1
        values = dict(self._named(list(state.values.items())))
        triggers = self._triggers(state, values)
        before = parent.channels if parent else {}
        has_run = parent is not None and metadata.source == "loop"
        written = {write.channel for write in parent.written} if parent and has_run else set()
        changed = {name for name, value in values.items() if name in written or before.get(name) != value}
        version = f"{depth:032}.{0:016}"  # as SqliteSaver writes them
        versions = (parent.versions if parent else {}) | dict.fromkeys(sorted({*changed, *triggers}), version)
        seen = dict(parent.versions_seen) if parent else {}
        if parent and has_run:
            self._see(seen, parent, run_id)
        if self._is_functional:
            unseen: dict[str, Version] = {START: ""}
            seen = {task.name: unseen for task in state.tasks} | seen
        channels = values | triggers
        # Both of the server's own savers store a value once until it changes, and a DeltaChannel's only as its writes.
        shared = tuple(name for name in values if name not in changed or name in metadata.delta_channels)
        envelope = msgspec.msgpack.encode([state.checkpoint_id, state.created_at, versions, seen])
        size = len(envelope) + sum(map(size_of, channels.values()))
        place = self._ns, state.checkpoint_id, state.parent_id
        link = Link(*place, size, len(state.metadata), state.digest, shared, sum(size_of(values[n]) for n in shared))
        writes = [write for task in state.tasks if task.id for write in self._writes(state, task)]
        return Row(state, link, depth, run_id, channels, versions, seen, writes)

    def _named(self, pairs: list[tuple[str, Packed]]) -> list[tuple[str, Packed]]:
        if self._is_functional and pairs and pairs[0][0] != WHOLE:
            return [(END, mapped(pairs))]
        return [(name or self._whole, value) for name, value in pairs]

    def _trigger(self, task: Task) -> str:
        return START if task.name == START or self._is_functional else f"{_ROUTE}{task.name}"

    def _triggers(self, state: State, values: Mapping[str, Packed]) -> dict[str, Packed]:
        triggers = {
            self._trigger(task): self._input(task) if self._trigger(task) == START else _DUE
            for task in state.tasks
            if task.send_index is None
        }
        if sent := sorted((task for task in state.tasks if task.send_index is not None), key=_send_order):
            arguments = _tool_calls(sent, values) or [self._argument(task) for task in sent]
            triggers[SENDS] = listed([packing.send(t.name, given) for t, given in zip(sent, arguments, strict=True)])
        return triggers

    def _input(self, task: Task) -> Packed:
        """What the first task copied into the state."""
        if task.result is None or self._is_functional:
            return _NOT_GIVEN
        return task.result[0][1] if task.result and task.result[0][0] == WHOLE else mapped(task.result)

    def _argument(self, sent: Task) -> Packed:
        """Only a subgraph shows what it was given."""
        inner = self._thread.get(sent.inner_ns or UNNAMED)
        first = inner[min(inner)].tasks if inner else []
        return self._input(first[0]) if first and first[0].name == START else _NOT_GIVEN

    def _see(self, seen: dict[str, dict[str, Version]], parent: Row, run_id: str | None) -> None:
        for task in parent.state.tasks:
            trigger = self._trigger(task)
            own = {trigger: parent.versions[trigger]} if task.send_index is None else {}
            seen[task.name] = seen.get(task.name, {}) | own
        if not parent.state.tasks and parent.state.problem is None:
            # The server leaves out a node that a join starts. Something ran, all the same.
            seen[UNNAMED] = {f"{_ROUTE}{UNNAMED}": f"{parent.depth:032}.{0:016}"}
        if run_id != parent.run_id:
            seen[INTERRUPT] = parent.versions

    def _writes(self, state: State, task: Task) -> list[_Write]:
        rows: list[tuple[str, Packed]] = []
        if task.interrupts:
            rows.append((INTERRUPT, listed([packing.interrupt(*asked) for asked in task.interrupts])))
        if answers := self._answers.get(task.id):
            rows.append((RESUME, listed(answers)))
        results = [] if task.result is None else self._named(task.result) or [(NO_WRITES, _NOTHING)]
        writes = [_Write(task, _INDEXES[channel], channel, value) for channel, value in rows]
        writes += [_Write(task, index, channel, value) for index, (channel, value) in enumerate(results)]
        if task.error is not None:
            # An error outlives a retry. It is the task's last word only if the thread still stands failed there.
            is_last = self._has_failed and state.checkpoint_id not in self._parents
            writes.insert(len(writes) * is_last, _Write(task, _INDEXES[ERROR], ERROR, plain(task.error)))
        return writes


def _send_order(task: Task) -> int:
    return task.send_index or 0


def _path_of(task: Task) -> str:
    return f"~{PULL}, {task.name}" if task.send_index is None else f"~{PUSH}, {task.send_index:010d}, {0:010d}"


def _tool_calls(sent: list[Task], values: Mapping[str, Packed]) -> list[Packed] | None:
    """The prebuilt agents send each call of the last reply that has no result yet to `tools`, in order."""
    if "messages" not in values or any(task.name != "tools" for task in sent):
        return None
    answered = set[str | None]()
    for message in reversed(value_of(values["messages"]).items):
        if message.text_field("type") == "ai":
            made = message.fields["tool_calls"].items if "tool_calls" in message.fields else []
            calls = [call for call in made if call.text_field("id") not in answered]
            fits = len(calls) == len(sent) and all(map(_may_answer, sent, calls))
            return [plain([Raw(call.stored)]) for call in calls] if fits else None
        answered.add(message.text_field("tool_call_id"))
    return None


def _may_answer(task: Task, call: Value) -> bool:
    messages = (message for name, value in task.result or () if name == "messages" for message in value_of(value).items)
    answered = {message.text_field("tool_call_id") for message in messages} - {None}
    return not answered or call.text_field("id") in answered
