"""The runs, tasks and calls of any thread: measured in a recording, and otherwise worked out from its steps."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from inspector.analysis.calls.call import Call
from inspector.analysis.calls.inferred import inferred_calls
from inspector.analysis.calls.recorded import RecordedThread
from inspector.analysis.totals.work import Kind, Work
from inspector.codec.billing import billed_for, model_of
from inspector.codec.channels import CONTROL_WRITES, ERROR, INTERRUPT, START
from inspector.history.namespaces import caller_of, node_name
from inspector.history.task import UNKNOWN_NAME, Task, readable_error
from inspector.history.thread import Thread
from inspector.history.unreadable import checked
from inspector.store.recorded import REPLAYED, Attempt
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.times import time_of_id

_FAILURES = ("failed", "recursion_limit")


class TaskRun(NamedTuple):
    # The checkpoint that it started from.
    start: Key
    task_id: str | None
    node: str
    tool: str | None
    outcome: str | None
    # Its last error, even if a retry got past that.
    error: str | None
    time: float | None
    seconds: float | None
    # Known only in a recording.
    attempts: int | None = None


class ThreadWork:
    """`thread` is None for a recorded run that saved no checkpoint."""

    def __init__(self, thread_id: str, thread: Thread | None, recording: Recording | None) -> None:
        self._id, self._thread, self._recording = thread_id, thread, recording
        self._recorded = RecordedThread(recording, thread_id) if recording else None

    def work(self, kind: Kind) -> Iterator[Work]:
        """Of this kind, and every model call."""
        if kind == "run":
            yield from self._runs()
        for task in self.tasks if kind == "task" else ():
            yield Work("task", task.time, task.seconds, task.error is not None, _named(task.start, task.node))
        yield from (work for _, work in self.calls() if work.kind in (kind, "model"))

    @cached_property
    def tasks(self) -> list[TaskRun]:
        """Those that began, in every branch and subgraph."""
        unrecorded = {(task.start, task.task_id or place): task for place, task in enumerate(self._saved_tasks())}
        recorded = []
        for (start, task_id), tries in self._attempts.items():
            saved, last = unrecorded.pop((start, task_id), None), tries[-1]
            failures = [each.error_value for each in tries if each.outcome == "failed"]
            error = str(self._recorded.failure(failures[-1]) or "failed") if failures and self._recorded else None
            spans = [max(each.ended_at - each.started_at, 0) for each in tries if each.ended_at is not None]
            timing = tries[0].started_at, sum(spans) if len(spans) == len(tries) else None, len(tries)
            recorded.append(TaskRun(start, task_id, last.node, saved and saved.tool, last.outcome, error, *timing))
        return [*recorded, *unrecorded.values()]

    def calls(self) -> Iterator[tuple[Call, Work]]:
        tasks = {task.task_id: task for task in self.tasks if task.task_id}
        ends: dict[object, float] = {}
        for call in self._calls():
            stop_if_cancelled()
            task = tasks.get(call.task_id or "")
            time = call.started_at or (task.time if task else self._time(call.key))
            seconds = call.seconds if call.is_recorded else task and task.seconds
            work = Work(call.kind, time, seconds, call.outcome == "failed", _named(call.key, call.node))
            if call.kind == "tool":
                work.tool = call.name
            else:
                reply = call.contents().response
                around = (call.task_id, *(caller_of(part)[1] for part in reversed(call.key.ns.split("|"))))
                work.tool = next((tasks[each].tool for each in around if each in tasks and tasks[each].tool), None)
                work.model = call.name if call.is_recorded else model_of(reply) if reply else None
                work.billed = billed_for(reply, work.model) if reply else None
                if reply and call.started_at is not None:
                    # A model that hands the work to another reports the same reply twice.
                    mark = call.task_id, reply.text_field("id") or reply.digest
                    if call.started_at < ends.get(mark, 0):
                        continue
                    ends[mark] = call.started_at + (call.seconds or 0)
            yield call, work

    def _calls(self) -> list[Call]:
        thread, recorded = self._thread, self._recorded
        if thread is None or recorded is None:
            return inferred_calls(thread) if thread else recorded.calls if recorded else []
        later = inferred_calls(thread, filter(recorded.is_later, thread.oldest_first()))
        if any(call.kind == "model" for call in recorded.calls):
            return [*recorded.calls, *later]
        # A provider's own SDK is not recorded, but its replies may be in the state.
        unseen = (call for call in inferred_calls(thread) if call.kind == "model" and not recorded.is_later(call.key))
        return [*recorded.calls, *unseen, *later]

    @cached_property
    def _attempts(self) -> dict[tuple[Key, str], list[Attempt]]:
        found: dict[tuple[Key, str], list[Attempt]] = {}
        for each in self._recording.attempts(self._id).rows if self._recording else ():
            if each.node != START:
                found.setdefault((Key(self._id, each.checkpoint_ns, each.checkpoint_id), each.task_id), []).append(each)
        return found

    def _saved_tasks(self) -> Iterator[TaskRun]:
        if (thread := self._thread) is None:
            return
        for key in checked(thread, thread.reading_ahead(thread.oldest_first())):
            stop_if_cancelled()
            step, time = thread.step(key), self._time(key)
            if step.spans_steps and not self._is_recorded(key):  # all that is known is that these ran, once or more
                yield from (
                    TaskRun(key, None, name, None, "done", None, time, None) for name in step.ran if name != START
                )
            ends = [child for child in thread.children(key) if thread.step(child).tasks]
            ended = ends[0] if ends else None
            seconds = self._seconds(key, ended) if ended else None
            for task in step.snapshot.tasks:
                if _is_node(task) and (task.rows or (ended and self._ran_silently(task, key, ended))):
                    error = task.error and readable_error(task.error)
                    outcome = task.outcome if task.rows else "done"
                    own = seconds if task.is_scheduled else None
                    yield TaskRun(key, task.id, task.name, task.tool, outcome, error, time, own)
                    # In earlier releases, a fork runs the same task again, and leaves no rows of its own.
                    for child in () if self._is_recorded(key) else ends[1:]:
                        yield TaskRun(key, None, task.name, task.tool, "done", None, self._time(child), None)

    def _ran_silently(self, task: Task, start: Key, end: Key) -> bool:
        """In some releases, a node that writes nothing leaves no row. But a join may also be saved as full too soon."""
        assert self._thread is not None
        before, after = (self._thread.outline(key).versions_seen.get(task.name) for key in (start, end))
        return (task.kind == "send" or (task.kind == "node" and before != after)) and not self._is_recorded(start)

    def _runs(self) -> Iterator[Work]:
        for each in self._recording.invocations(self._id).rows if self._recording else ():
            if not each.checkpoint_ns and each.outcome != REPLAYED:
                seconds = None if each.ended_at is None else max(each.ended_at - each.started_at, 0)
                yield Work("run", each.started_at, seconds, each.outcome in _FAILURES)
        if (thread := self._thread) is None:
            return
        runs: list[Work] = []
        run_at: dict[Key | None, Work] = {}
        for key in reversed(thread.newest_first(thread.top)):
            stop_if_cancelled()
            step, parent = thread.step(key), thread.parent(key)
            if self._is_recorded(key) or step.outline.problem:
                continue
            source, run = step.outline.source, run_at.pop(parent, None)  # a second child is another run's
            is_edit = source in ("update", "fork")
            if source == "input":
                runs.append(run := Work("run", self._time(key), 0))
            elif is_edit:
                run = None
            elif run is None or parent is None or step.spans_steps or thread.was_resumed(key):
                runs.append(run := Work("run", self._time(key), None))  # when it began is not stored
            elif run.seconds is not None:
                seconds = self._seconds(parent, key)
                run.seconds = None if seconds is None else run.seconds + seconds
            if any(row.channel == ERROR for row in thread.writes(key)) and not _is_handled(step.snapshot.tasks):
                if run is None:
                    runs.append(run := Work("run", self._time(key), None))
                run.failed = True
            if run:
                run_at[key] = run
                if step.snapshot.status != "done" and not self._goes_on(thread, key):
                    run.seconds = None  # when it stopped is not stored
        yield from runs

    def _goes_on(self, thread: Thread, key: Key) -> bool:
        return any(thread.step(child).tasks and not thread.was_resumed(child) for child in thread.children(key))

    def _seconds(self, start: Key, end: Key) -> float | None:
        """None if the step includes a wait for an answer or a retry."""
        assert self._thread is not None
        if self._thread.was_resumed(end) or any(row.channel in CONTROL_WRITES for row in self._thread.writes(start)):
            return None
        began, ended = self._time(start), self._time(end)
        return None if began is None or ended is None or ended < began else ended - began

    def _time(self, key: Key) -> float | None:
        time = time_of_id(key.checkpoint_id)
        return self._thread.outline(key).time if time is None and self._thread and key in self._thread else time

    def _is_recorded(self, key: Key) -> bool:
        return self._recorded is not None and not self._recorded.is_later(key)


def _is_node(task: Task) -> bool:
    if task.kind == "other":  # under durability="exit", rows with made-up ids hold what several tasks wrote
        return task.name != UNKNOWN_NAME or any(row.channel in (ERROR, INTERRUPT) for row in task.rows)
    return task.name != START and task.kind not in ("input", "edit")


def _is_handled(tasks: list[Task]) -> bool:
    handled = {task.handles for task in tasks if task.handles and task.finished}
    return bool(handled) and all(task.id in handled for task in tasks if task.error_value)


def _named(key: Key, node: str | None) -> str:
    return node_name(key, node or UNKNOWN_NAME)
