"""The Time tab: the turn's tasks and calls as bars."""

from inspector.render.entries import Entry
from inspector.support.keys import Key
from inspector.tui.selection import Selected
from inspector.tui.tabs.tab import Room, Tab


def _page(selected: Selected, room: Room) -> tuple[list[Entry], str]:
    from inspector.api.timing import turn_times  # which the first frame does not need
    from inspector.render.timing import time_entries, time_title

    times, task = turn_times(selected.step), selected.row.task
    return time_entries(times, room.width, selected.step.key, task.id if task else None), time_title(times)


def _leads_to(entry: Entry, direction: int) -> Key | None:
    return entry.place[0] if entry.place and not direction else None


TIME = Tab(
    "Time",
    _page,
    has_fields=False,
    leads_to=_leads_to,
    hints=(("enter", "go to step"), ("h/l", "fold"), ("J/K", "step"), ("T", "totals"), ("[/]", "tab"), ("+", "zoom")),
)
