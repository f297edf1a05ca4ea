"""A thread and its steps, read as they are asked for."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.api.records import Snapshot, Task
from inspector.codec.lookup import value_at
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history import task
from inspector.history.database import Database
from inspector.history.ending import thread_status
from inspector.history.lookup import LATEST, find_checkpoint, find_namespace, short_name
from inspector.history.namespaces import without_ids
from inspector.history.snapshot import Status
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.paths import Path, format_path

if TYPE_CHECKING:
    from inspector.analysis.calls.recorded import RecordedThread, TaskReport

__all__ = ["LATEST", "Convert", "Part", "StepView", "ThreadView"]

# Turns a stored value into what a record holds.
Convert = Callable[[Value], Any]
# With less, a pass is over before another process could help.
_FEWEST_SHARED, _SHARED_BYTES = 400, 250_000_000


class ThreadView:
    """As it stood when it was opened. `database` and `history` are for `api` and `render`, and not for a front."""

    def __init__(self, database: Database, history: Thread) -> None:
        self.database = database
        self.history = history
        self.id = history.id

    @property
    def bytes(self) -> int:
        return self.history.size

    @property
    def status(self) -> Status:
        """By its last checkpoint and, in a recording, by how its last run ended."""
        head = self.history.head()
        of_rows = self.history.snapshot(head).status
        return thread_status(self.database.store.recording, self.id, head.checkpoint_id, of_rows)

    @cached_property
    def recorded(self) -> "RecordedThread | None":
        """None unless the database is a recording."""
        if (recording := self.database.store.recording) is None:
            return None
        from inspector.analysis.calls.recorded import RecordedThread

        return RecordedThread(recording, self.id)

    def reopened(self) -> "ThreadView":
        """As it stands now."""
        return ThreadView(self.database, self.database.thread(self.id))

    def unattached(self) -> "ThreadView":
        """As the file alone shows it, without asking the graph's code."""
        return ThreadView(self.database, self.history.unattached())

    def namespace(self, typed: str) -> str:
        return find_namespace(self.history, typed)

    def at(self, key: Key) -> "StepView":
        return StepView(self, key)

    def head(self, ns: str | None = None) -> "StepView":
        return self.at(self.history.head(ns))

    def step(self, typed: int | str = LATEST, ns: str = "") -> "StepView":
        return self.at(find_checkpoint(self.history, self.namespace(ns), typed))

    def steps(self, ns: str) -> list["StepView"]:
        """Newest first. Nothing is read."""
        return list(map(self.at, self.history.newest_first(ns)))

    def snapshots(self, ns: str, convert: Convert | None, progress: Progress = unwatched) -> Iterator[Snapshot]:
        """Newest first. With `convert`, they include the values."""
        keys = self.history.newest_first(ns)
        steps = map(self.at, keys) if convert else self.reading_ahead(keys)
        return counting((step.record(convert) for step in steps), len(keys), "steps", progress)

    def keys(self, ns: str) -> list[Key]:
        """Of one graph's steps, newest first."""
        return self.history.newest_first(ns)

    def reading_ahead(self, keys: Sequence[Key]) -> Iterator["StepView"]:
        """For a pass that wants many steps and none of their values."""
        is_heavy = len(keys) >= _FEWEST_SHARED and sum(self.history.link(key).size for key in keys) >= _SHARED_BYTES
        return map(self.at, self.history.reading_ahead(keys, self.database.store.shared_file if is_heavy else None))

    def subgraphs(self, ns: str, shortened: int) -> list[str]:
        """Those that ran in a graph. A short name takes reading, so only so many get one."""
        runs = (run for (outer, _), started in self.history.runs.items() if outer == ns for run in started)
        inner = list(dict.fromkeys(run.ns for run in runs))
        return [short_name(self.history, name) for name in inner[:shortened]] + inner[shortened:]


class Part(NamedTuple):
    value: Value
    # One for each channel in it that no row holds.
    inferences: list[str]

    def record(self) -> Any:
        return to_plain(self.value)


class StepView(NamedTuple):
    thread: ThreadView
    key: Key

    @property
    def located(self) -> tuple[Thread, Key]:
        """For the layers below."""
        return self.thread.history, self.key

    @property
    def name(self) -> str:
        return self.thread.history.step_name(self.key)

    @property
    def graph(self) -> str:
        """The subgraph's name, which is empty for the root."""
        return without_ids(self.key.ns)

    @property
    def problem(self) -> str | None:
        """Why the row cannot be read."""
        return self.thread.history.outline(self.key).problem

    @property
    def parent(self) -> "StepView | None":
        parent = self.thread.history.parent(self.key)
        return parent and self.thread.at(parent)

    def reopened(self) -> "StepView":
        """In the thread as it stands now, which may have lost it."""
        thread = self.thread.reopened()
        return thread.at(self.key) if self.key in thread.history else thread.step(self.key.checkpoint_id, self.key.ns)

    def report(self, started: task.Task) -> "TaskReport | None":
        """What a recording adds about a task that started from this step."""
        recorded = self.thread.recorded
        return recorded.report(self.key, started.id) if recorded else None

    def part(self, wanted: Path) -> Part:
        """Of the state, or of a bookkeeping channel. Nothing else is decoded."""
        thread, key = self.located
        state, stored = thread.readable_state(key), thread.checkpoint(key).body.channels
        is_bookkeeping = wanted and wanted[0] in stored and wanted[0] not in state.values
        value, path = value_at(stored if is_bookkeeping else state.values, wanted)
        inferred = ((name, how) for name, how in state.inferred.items() if path[:1] in ((), (name,)))
        return Part(value, [f"{format_path((name,))} is {how}." for name, how in inferred])

    def record(self, convert: Convert | None = to_plain) -> Snapshot:
        """With `convert`, it includes the values."""
        thread, key = self.located
        step = thread.step(key)
        outline = step.outline
        state = thread.state(key) if convert else None
        return Snapshot(
            key.checkpoint_id,
            thread.link(key).parent_id,
            outline.step,
            outline.source,
            outline.created_at,
            step.snapshot.next,
            [_task_record(scheduled, self.report(scheduled)) for scheduled in step.snapshot.scheduled],
            dict(outline.sizes),
            step.ran,
            step.changed,
            outline.problem,
            {name: convert(value) for name, value in state.values.items()} if state and convert else None,
            {name: str(how) for name, how in state.inferred.items()} or None if state else None,
        )


def _task_record(scheduled: task.Task, report: "TaskReport | None") -> Task:
    questions = [to_plain(question) for question in scheduled.questions]
    traceback = report.failure.traceback if report and report.failure else None
    dropped = list(report.dropped_keys) if report and report.dropped_keys else None
    return Task(
        scheduled.id, scheduled.name, scheduled.error, questions, scheduled.tool, scheduled.subagent, traceback, dropped
    )
