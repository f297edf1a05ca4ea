"""A trail is a checkpoint, after the checkpoint of each outer graph that it runs inside."""

from collections.abc import Iterator
from itertools import pairwise

from inspector.history.namespaces import Run, caller_of
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.errors import InspectorError
from inspector.support.keys import Key


def trail_to(thread: Thread, key: Key) -> list[Key]:
    if not key.ns:
        return [key]
    for (ns, start), runs in thread.runs.items():
        if start and any(run.ns == key.ns and key.checkpoint_id in run.checkpoint_ids for run in runs):
            return [*trail_to(thread, thread.key(ns, start)), key]
    raise InspectorError("The step that started this subgraph is not in the database, so it cannot be run on its own.")


def is_stopped(thread: Thread, trail: list[Key]) -> bool:
    return not any(map(thread.children, trail))


def runs_of(thread: Thread, key: Key, task: Task) -> list[Run]:
    """The subgraphs that a task called."""
    runs = thread.runs.get((key.ns, key.checkpoint_id), [])
    return [run for run in runs if (run.task_id or run.node) in (task.id, task.name)]


def runs_under(thread: Thread, key: Key) -> Iterator[Run]:
    """The subgraphs that ran from a checkpoint, at every depth."""
    for run in thread.runs.get((key.ns, key.checkpoint_id), ()):
        yield run
        for checkpoint_id in run.checkpoint_ids:
            yield from runs_under(thread, thread.key(run.ns, checkpoint_id))


def keys_under(thread: Thread, key: Key) -> Iterator[Key]:
    return (thread.key(run.ns, each) for run in runs_under(thread, key) for each in run.checkpoint_ids)


def callers(thread: Thread, trail: list[Key]) -> list[str]:
    """At each outer checkpoint, the label of the task that leads inward."""
    labels = []
    for outer, inner in pairwise(trail):
        tasks = thread.snapshot(outer).scheduled
        found = (task.label for task in tasks if any(run.ns == inner.ns for run in runs_of(thread, outer, task)))
        labels.append(next(found, caller_of(inner.ns)[0]))
    return labels
