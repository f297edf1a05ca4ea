"""The Calls tab: the step's Store, model and tool calls, with its subgraphs'. On a task's row, only its own."""

from inspector.render.entries import Entry
from inspector.tui.selection import Selected
from inspector.tui.tabs.tab import Room, Tab, captioned


def _entries(selected: Selected, room: Room) -> list[Entry]:
    from inspector.render.calls import step_call_entries  # which the first frame does not need
    from inspector.render.store_calls import step_store_entries

    task_id = selected.row.task.id if selected.row.task else None
    calls, stores = (entries(selected.step, room.width, task_id) for entries in (step_call_entries, step_store_entries))
    return [*stores, *calls]


def _caption(selected: Selected) -> str:
    task = selected.row.task
    return f"the task {task.title[:40]}" if task and task.id else selected.step.name


CALLS = Tab(
    "Calls",
    captioned(_entries, _caption),
    has_fields=False,
    hints=(
        ("enter", "read all"),
        ("y", "copy request"),
        ("h/l", "fold"),
        ("J/K", "step"),
        ("[/]", "tab"),
        ("+", "zoom"),
    ),
)
