"""Where a thread would go on from, at every depth."""

from collections.abc import Iterator

from inspector.history.thread import Thread
from inspector.inprocess.faults import Stop
from inspector.support.keys import Key


def stops_of(thread: Thread, key: Key, is_called_by_a_tool: bool = False) -> Iterator[Stop]:
    """Outermost first."""
    outline, tasks = thread.outline(key), thread.snapshot(key).tasks
    yield Stop(key.ns, key.checkpoint_id, thread.delta_channels(outline), is_called_by_a_tool)
    for run in thread.runs.get((key.ns, key.checkpoint_id), ()):
        callers = [task for task in tasks if (run.task_id or run.node) in (task.id, task.name)]
        head = thread.key(run.ns, run.checkpoint_ids[-1])
        has_ended = thread.snapshot(head).status == "done" and not thread.snapshot(head).status_inferred
        if not has_ended and not (callers and all(task.finished for task in callers)):
            yield from stops_of(thread, head, any(task.tool or task.name == "tools" for task in callers))
