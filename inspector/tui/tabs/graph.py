"""The Graph tab: the graph that the step is in, with the path to the step. Choosing a node goes to its runs."""

from typing import TYPE_CHECKING

from inspector.render.entries import Entry
from inspector.support.keys import Key
from inspector.tui.report import Report
from inspector.tui.selection import Selected
from inspector.tui.tabs.tab import Room, Tab

if TYPE_CHECKING:
    from inspector.api.flowchart import GraphView


def _view(selected: Selected) -> "GraphView":
    from inspector.api.flowchart import graph_view  # which the first frame does not need

    return graph_view(selected.step, selected.code.shapes if selected.code else None)


def _page(selected: Selected, room: Room) -> tuple[list[Entry], str]:
    from inspector.render.graph import channel_entries, drawing_entries, graph_title

    view, task = _view(selected), selected.row.task
    marked = {task.name} if task and task.name in view.chart.nodes else None
    return [*drawing_entries(view, room.width, room.height, marked), *channel_entries(view)], graph_title(view)


def _leads_to(entry: Entry, direction: int) -> Key | Report | str | None:
    from inspector.render.graph import DrawnRow, run_entries

    if not isinstance(entry, DrawnRow) or (node := entry.node) is None:
        return None
    view = entry.view
    runs, places = view.runs_of(node), view.route.places
    if not runs:
        return "That node did not run on this branch."
    if direction:
        further = (key for key in runs[::direction] if (places[key] - places[view.step.key]) * direction > 0)
        return next(further, f"That node has no {'later' if direction > 0 else 'earlier'} run on this branch.")
    if len(runs) == 1:
        return runs[0]
    return Report(f"Runs of {node}", view.step.thread.id, lambda width: run_entries(view, node, width), "step")


GRAPH = Tab(
    "Graph",
    _page,
    has_fields=False,
    leads_to=_leads_to,
    hints=(
        ("enter", "its runs"),
        ("h/l", "earlier/later run"),
        ("J/K", "step"),
        ("y", "copy Mermaid"),
        ("V", "load the code"),
        ("[/]", "tab"),
        ("+", "zoom"),
    ),
)
