"""The id that the chosen task has in this run. A fork gives each task a new one."""

from __future__ import annotations

from ...protocol import ChosenTask
from .. import Refusal, quoted
from ..calls import Calls, Task
from ..graphs import Graphs, label_of


def id_in_this_run(graphs: Graphs, chosen: ChosenTask) -> str | None:
    """None where only its name can tell."""
    old, new = chosen.start, chosen.fork
    if old == new and chosen.id and not graphs.can_enter(old.ns):
        return chosen.id
    if new is None or not graphs.can_enter(old.ns):
        return None
    graph = graphs.at(old.ns)
    due = {label_of(task): task for task in graphs.tasks(graph, *new)}
    before = graphs.tasks(graph, *old)
    label = next((label_of(task) for task in before if task.id == chosen.id), None)
    if label in due or (chosen.is_scheduled and chosen.label in due):
        return str(due[label if label in due else chosen.label].id)
    if chosen.is_scheduled:
        now = f"It runs {quoted(due)} there." if due else "It runs nothing there."
        raise Refusal(f"The code has no '{chosen.label}' to run at this step. {now} Has the graph changed?")
    saved = graphs.saved(*old)
    unclaimed = {task_id for task_id, _, _ in saved.pending_writes or ()} - {task.id for task in before}
    calls = Calls(graph, saved, graphs.saved(*new), unclaimed | {chosen.id or ""})
    pairs = [
        (Task(task.id, task.name, task.path, old.ns), Task(twin.id, twin.name, twin.path, new.ns))
        for task in before
        if (twin := due.get(label_of(task)))
    ]
    for pair in pairs:  # grows, since a call may make calls
        pairs += calls.of(*pair)
    return next((twin.id for task, twin in pairs if task.id == chosen.id), None)
