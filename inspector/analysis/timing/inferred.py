"""Spans from checkpoint times alone: a task took at most the time between the checkpoints before and after it."""

from collections.abc import Iterable, Iterator

from inspector.analysis.timing.spans import Span, all_of
from inspector.codec.channels import START
from inspector.history.namespaces import Run
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key


def inferred_spans(thread: Thread, keys: list[Key]) -> list[Span]:
    """Of consecutive steps of one graph."""
    spans = [span for key in thread.reading_ahead(keys) for span in _made(thread, key)]
    last = thread.snapshot(keys[-1])
    has_stopped = not any(thread.outline(child).source == "loop" for child in thread.children(keys[-1]))
    if has_stopped and (start := last.outline.time) is not None:
        spans += _tasks(thread, last.underway, keys[-1], keys[-1], start, None)
    return spans


def _made(thread: Thread, key: Key) -> Iterator[Span]:
    stop_if_cancelled()
    step, parent = thread.step(key), thread.parent(key)
    start, end = step.parent.outline.time if step.parent else None, step.outline.time
    if parent is None or start is None or end is None or end < start or step.outline.source == "input":
        return
    if step.spans_steps:
        return
    is_late = step.outline.source in ("update", "fork") or thread.was_resumed(key)
    tasks = step.tasks or [Task(None, name, "node", []) for name in step.ran if step.outline.source == "loop"]
    spans = list(_tasks(thread, [task for task in tasks if task.kind != "input"], parent, key, start, end))
    inner = list(all_of(span for each in spans for span in each.inside))
    if is_late and not any(span.kind == "wait" for span in inner):
        # The task's own time cannot be told from the wait before it.
        resumed = min((span.start for span in inner), default=end)
        yield Span((key, "wait"), "wait", "", start, resumed, "done", key)
        spans = [span if span.inside else span._replace(start=end, end=None) for span in spans]
    yield from spans


def _tasks(thread: Thread, tasks: list[Task], before: Key, key: Key, start: float, end: float | None) -> Iterator[Span]:
    runs: dict[str, list[Run]] = {}
    for run in thread.runs.get((before.ns, before.checkpoint_id), ()):
        runs.setdefault(run.task_id or run.node, []).append(run)
    for place, task in enumerate(tasks):
        if task.name == START:
            continue
        own = runs.get(task.id or "") or runs.get(task.name, [])
        inside = tuple(span for run in own for span in inferred_spans(thread, _keys(thread, run)))
        # A subgraph's own checkpoints tell when it ended, while its neighbours went on.
        ended = _last_moment(inside) if inside and (len(tasks) > 1 or end is None) else end
        outcome = "done" if end is not None else None if task.outcome == "pending" else task.outcome
        name = task.title if task.tool else task.label
        is_bound = len(tasks) > 1 and not inside and end is not None
        yield Span((key, end is None, place), "task", name, start, ended, outcome, key, task.id, inside, is_bound)


def _keys(thread: Thread, run: Run) -> list[Key]:
    return [thread.key(run.ns, checkpoint_id) for checkpoint_id in run.checkpoint_ids]


def _last_moment(spans: Iterable[Span]) -> float:
    return max(span.end or span.start for span in all_of(spans))
