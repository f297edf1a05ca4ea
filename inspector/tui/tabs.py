"""What each tab of the detail pane holds for the selected row. All of this runs in a job."""

from typing import Literal, NamedTuple, TypeAlias, get_args

from inspector.analysis.diff.comparison import Comparison
from inspector.history.thread import Thread
from inspector.render.details import (
    MOST_CHANGES_A_CHANNEL,
    diff_entries,
    metadata_entries,
    span_name,
    state_entries,
    stops,
    unreadable,
)
from inspector.render.entries import Entry
from inspector.render.tasks import task_entries, task_entry
from inspector.render.timeline import TimelineRow
from inspector.render.transcript import transcript_entries
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

Tab: TypeAlias = Literal["Diff", "State", "Messages", "Tasks", "Metadata"]
TABS: tuple[Tab, ...] = get_args(Tab)


class Selection(NamedTuple):
    thread: Thread
    row: TimelineRow
    marked: tuple[Thread, Key] | None
    bookkeeping: bool


def entries_for(tab: Tab, selection: Selection, width: int) -> list[Entry]:
    thread, key = selection.thread, selection.row.key
    try:
        if tab == "Diff":
            return _diff(selection, width)
        if tab == "State":
            return state_entries(thread, key, width, selection.bookkeeping)
        if tab == "Messages":
            return transcript_entries(thread.readable_state(key), width)
        return task_entries(thread, key, width) if tab == "Tasks" else list(metadata_entries(thread, key))
    except InspectorError as error:
        return unreadable(error, width)


def caption_for(tab: Tab, selection: Selection) -> str:
    thread, row, marked, _ = selection
    if tab != "Diff":
        return thread.step_name(row.key)
    if marked and marked[1] != row.key:
        return f"◆ {span_name(thread, row.key, marked)}"
    if row.task:
        return f"the task {row.task.title[:40]}"
    parent = thread.parent(row.key)
    return span_name(thread, row.key, parent and (thread, parent))


def _diff(selection: Selection, width: int) -> list[Entry]:
    thread, row, marked, _ = selection
    if marked and marked[1] != row.key:
        return diff_entries(Comparison(thread, row.key, marked), width, MOST_CHANGES_A_CHANNEL)
    if row.task and row.start and (row.task.rows or row.task.is_scheduled):
        return [task_entry(thread, row.start, row.task, width, "task")]
    try:
        changes = diff_entries(Comparison(thread, row.key), width, MOST_CHANGES_A_CHANNEL)
    except InspectorError as error:
        changes = unreadable(error, width)
    return [*stops(thread, row.key, width), *changes]
