"""The Diff tab: the step against its parent or the marked step or, on a task's row, what the task did."""

from inspector.api.diff import DiffView
from inspector.api.views import StepView
from inspector.render.changes import DiffLook
from inspector.render.details import diff_entries, span_name, stops, unreadable
from inspector.render.entries import Entry
from inspector.render.tasks import dropped_key_entries, task_entry
from inspector.support.errors import InspectorError
from inspector.tui.selection import Selected
from inspector.tui.tabs.tab import Room, Tab, captioned


def _entries(selected: Selected, room: Room) -> list[Entry]:
    width, look = room.width, DiffLook(is_side_by_side=room.is_wide and not room.is_plain)
    step, row, marked = selected.step, selected.row, selected.marked
    if marked and marked.key != step.key:
        return diff_entries(DiffView(step, marked), width, look=look)
    if row.task and row.start and (row.task.rows or row.task.is_scheduled):
        return [task_entry(step.thread.at(row.start), row.task, width, "task")]
    try:
        changes = diff_entries(DiffView(step), width, look=look)
    except InspectorError as error:
        changes = unreadable(error, width)
    return [*stops(step, width), *dropped_key_entries(step, width), *changes, *_store_writes(step, width)]


def _store_writes(step: StepView, width: int) -> list[Entry]:
    if step.thread.recorded is None:
        return []
    from inspector.render.store_calls import step_store_entries

    return step_store_entries(step, width, only_writes=True)


def _caption(selected: Selected) -> str:
    step, row, marked = selected.step, selected.row, selected.marked
    if marked and marked.key != step.key:
        return f"◆ {span_name(step, marked)}"
    return f"the task {row.task.title[:40]}" if row.task else span_name(step, step.parent)


DIFF = Tab("Diff", captioned(_entries, _caption), views=("side by side", "one column"), needs_width=True)
