"""The calls that an offline run is answered from: a recording's, or those that a plain file's messages imply."""

import base64
import json
import math
from functools import cached_property

from inspector.analysis.calls.call import Call
from inspector.analysis.calls.inferred import inferred_calls
from inspector.codec.channels import CONTROL_WRITES
from inspector.codec.json import JsonValue
from inspector.codec.msgpack import MsgpackValue
from inspector.codec.pickled import Pickled
from inspector.codec.value import Opaque, Scalar, Value
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.inprocess.past import Exchange, Past, PastCall, PastTask, Span, Stored, Write
from inspector.inprocess.recording.format import LIST
from inspector.replay.course import Course
from inspector.store.recorded import Attempt, RecordedCall
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled
from inspector.support.times import time_of_id


class PastCalls:
    def __init__(self, thread: Thread, recording: Recording | None, course: Course) -> None:
        self._thread, self._recording, self._course = thread, recording, course
        self._places = {ran.task.id: place for place, ran in enumerate(course.tasks) if ran.task.id}
        self._values: list[Stored] = []

    @property
    def is_recorded(self) -> bool:
        """A replay's own steps are not, even in a copy of a recording."""
        return bool(self._attempts) or (self._recording is not None and not self._course.tasks)

    def tool_names(self) -> list[str]:
        """One for each call."""
        calls = self._recorded if self.is_recorded else self._inferred
        return [call.name for call in calls if call.kind == "tool"]

    def outcomes(self) -> set[str | None]:
        return {call.outcome for call in (self._recorded if self.is_recorded else self._inferred)}

    def has_answers(self) -> bool:
        return any(ran.task.answers for ran in self._course.tasks)

    def whole(self) -> Past:
        calls = self._recorded_calls() if self.is_recorded else [self._inferred_call(each) for each in self._inferred]
        with_tools = set() if self.is_recorded else {call.task for call in calls if call.kind == "tool"}
        exchanges = self._exchanges()
        tasks = [
            PastTask(
                parent,
                task.name if task.index is None else f"{task.name}[{task.index}]",
                exchanges[place],
                list(map(self._keep, task.answers)),
                self._writes(task) if place in with_tools else [],
                *((end.ns, end.checkpoint_id) if end else ()),
            )
            for place, (task, parent, end) in enumerate(self._course.tasks)
        ]
        inside = tuple(place for place, row in enumerate(self._recorded) if self._is_inside_a_tool(row))
        return Past(self.is_recorded, tasks, calls, self._values, inside, self._span())

    def _span(self) -> Span | None:
        times = [each for key in self._course.keys if (each := time_of_id(key.checkpoint_id))]
        times += [attempt.ended_at for attempt in self._attempts.values() if attempt.ended_at]
        return Span(min(times), max(times)) if times else None

    @cached_property
    def _attempts(self) -> dict[int, Attempt]:
        rows = self._recording.attempts(self._thread.id).rows if self._recording else []
        return {row.attempt_id: row for row in rows if row.task_id in self._places or self._is_unsaved(row)}

    def _is_unsaved(self, attempt: Attempt) -> bool:
        """A step of this turn that durability="exit" never stored. Ids hold the time."""
        thread, start, end = self._thread, self._course.start, self._course.end
        tree = thread.trees.get(attempt.checkpoint_ns)
        if (tree and attempt.checkpoint_id in tree.links) or attempt.checkpoint_id < start.checkpoint_id:
            return False
        return attempt.checkpoint_id < end.checkpoint_id or bool(thread.snapshot(end).underway and end == thread.head())

    @cached_property
    def _all_recorded(self) -> list[RecordedCall]:
        rows = self._recording.calls(self._thread.id).rows if self._recording else []
        return [row for row in rows if row.attempt_id in self._attempts and row.kind in ("model", "tool")]

    @cached_property
    def _recorded(self) -> list[RecordedCall]:
        """A task that was resumed or tried again by a later invocation counts as it ran the last time."""
        last = {attempt.task_id: attempt.invocation_id for attempt in self._attempts.values()}
        final = {key for key, attempt in self._attempts.items() if last[attempt.task_id] == attempt.invocation_id}
        return [row for row in self._all_recorded if row.attempt_id in final]

    def _recorded_calls(self) -> list[PastCall]:
        columns = ("messages_value", "tools_value", "arguments_value", "response_value", "error_value", "writes_value")
        asked: dict[object, list[int]] = {}
        for row in self._all_recorded:
            if row.outcome == "interrupted" and row.response_value is not None:
                asked.setdefault(self._asker(row), []).append(row.response_value)
        wanted = [getattr(row, column) for row in self._recorded for column in columns]
        places = self._load([*filter(None, wanted), *(each for questions in asked.values() for each in questions)])
        return [
            PastCall(
                row.kind,
                row.name,
                self._places.get(self._attempts[row.attempt_id].task_id),
                row.tool_call_id,
                row.outcome,
                None if row.ended_at is None else row.ended_at - row.started_at,
                [places[each] for each in asked.get(self._asker(row), ()) if each in places],
                *(places.get(getattr(row, column)) for column in columns),
            )
            for row in self._recorded
        ]

    @cached_property
    def _tools_of(self) -> dict[int | None, list[RecordedCall]]:
        """By their task's place."""
        tools: dict[int | None, list[RecordedCall]] = {}
        for row in self._recorded:
            if row.kind == "tool":
                tools.setdefault(self._places.get(self._attempts[row.attempt_id].task_id), []).append(row)
        return tools

    def _is_inside_a_tool(self, row: RecordedCall) -> bool:
        """By its time, and its task or one above that."""
        place, end = self._places.get(self._attempts[row.attempt_id].task_id), row.ended_at or math.inf
        while place is not None:
            tools = (each for each in self._tools_of.get(place, ()) if each.started_at < row.started_at)
            if any(end <= (each.ended_at or math.inf) for each in tools):
                return True
            place = self._course.tasks[place].parent
        return False

    def _asker(self, row: RecordedCall) -> object:
        return self._attempts[row.attempt_id].task_id, row.name, row.tool_call_id or row.arguments_value

    def _load(self, value_ids: list[int]) -> dict[int, int]:
        """Each one's place. A prompt with an unreadable part is left out whole, so that it matches nothing."""
        assert self._recording is not None
        reach = self._recording.reach()
        places: dict[int, int] = {}
        for value_id in sorted(reach.add((each, "") for each in value_ids)):  # a list is newer than what it holds
            stop_if_cancelled()
            inside = reach.found[value_id].inside
            if inside is None:
                place = self._keep(self._recording.value(value_id))
            elif all(each in places for each in inside):
                place = self._keep_bytes(LIST, json.dumps([places[each] for each in inside]).encode())
            else:
                place = None
            if place is not None:
                places[value_id] = place
        return places

    @cached_property
    def _inferred(self) -> list[Call]:
        start = self._course.start

        def is_ahead(call: Call) -> bool:
            is_unowned = call.task_id is None and call.key.ns == start.ns and call.key != start
            return is_unowned or call.task_id in self._places

        return list(filter(is_ahead, inferred_calls(self._thread, self._course.keys)))

    def _inferred_call(self, call: Call) -> PastCall:
        arguments, response, failure = call.contents()
        error = None
        if failure and response is None:
            kind, colon, message = failure.message.partition(": ")
            record = {"type": kind, "message": message}
            if not (colon and kind.isidentifier()):
                record = {"type": kind.partition("(")[0], "message": failure.message, "repr": failure.message}
            error = self._keep_bytes("json", json.dumps(record).encode())
        outcome, task = "done" if error is None else "failed", self._places.get(call.task_id or "")
        values = (None, None, self._keep(arguments), self._keep(response), error, None)
        return PastCall(call.kind, call.name, task, call.tool_call_id, outcome, None, [], *values)

    def _exchanges(self) -> list[list[Exchange]]:
        """Of each task. One whose subgraph asked has that subgraph's."""
        tasks = self._course.tasks
        inner: list[list[Exchange]] = [[] for _ in tasks]
        for place in reversed(range(len(tasks))):
            task, parent, _ = tasks[place]
            inner[place] = inner[place] or self._own_exchanges(task)
            if parent is not None:
                inner[parent][:0] = inner[place]
        return inner

    def _own_exchanges(self, task: Task) -> list[Exchange]:
        answers = [*map(self._keep, task.answers), *[None] * (task.outcome == "interrupted")]
        last = self._keep(task.questions[0]) if answers and task.questions else None
        return [Exchange(last if place == len(answers) else None, each) for place, each in enumerate(answers, 1)]

    def _writes(self, task: Task) -> list[Write]:
        kept = ((row.channel, self._keep(row.value)) for row in task.rows if row.channel not in CONTROL_WRITES)
        return [Write(channel, place) for channel, place in kept if place is not None]

    def _keep(self, value: Value | None) -> int | None:
        """None if it cannot be read."""
        if isinstance(value, MsgpackValue | JsonValue):
            return self._keep_bytes("json" if isinstance(value, JsonValue) else "msgpack", value.stored)
        if isinstance(value, Pickled):
            return self._keep_bytes("pickle", value.stored)
        shape = value.shape if value else None
        if isinstance(shape, Opaque) and shape.type_name == "bytes":
            return self._keep_bytes(shape.type_name, bytes(shape.data))
        return self._keep_bytes("json", json.dumps(shape.value).encode()) if isinstance(shape, Scalar) else None

    def _keep_bytes(self, tag: str, data: bytes) -> int:
        self._values.append(Stored(tag, base64.b64encode(data).decode()))
        return len(self._values) - 1
