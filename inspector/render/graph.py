"""A graph as entries: its drawing with the path that a thread took, its channels, and a node's runs."""

from collections.abc import Collection, Iterator
from functools import partial

from rich.text import Text

from inspector.api.flowchart import GraphView
from inspector.api.views import StepView
from inspector.history.task import Task
from inspector.render.entries import INDENT, Copied, Entry, decoration, paragraph
from inspector.render.flowchart.drawing import Drawing
from inspector.render.mermaid import mermaid
from inspector.render.steps import counted
from inspector.render.tasks import task_entry, task_outcome
from inspector.render.text import fit, line, width_of
from inspector.support.cancel import stop_if_cancelled
from inspector.support.units import format_duration

_KINDS = {"LastValue": "overwritten", "EphemeralValue": "cleared after each step", "BinaryOperatorAggregate": "reducer"}
_ORIGINS = {"code": "from its code", "recording": "as recorded", "seen": "edges seen"}
_MOST_TASKS = 50


class DrawnRow(Entry):
    def __init__(self, view: GraphView, drawing: Drawing, row: int, copied: Copied, marked: Collection[str]) -> None:
        self.node = drawing.node_at(row)
        super().__init__(("row", row) if self.node is None else ("node", self.node), "", copied=copied)
        self.is_decoration, self.is_current = self.node is None, self.node in marked
        self.view, self._drawing, self._row = view, drawing, row

    def label(self, is_open: bool) -> Text:
        return self._drawing.draw(self._row)


def graph_title(view: GraphView) -> str:
    """Says where the edges come from."""
    return " · ".join(filter(None, [view.step.graph, _ORIGINS[view.origin], f"path to {view.step.name}"]))


def graph_lines(view: GraphView, width: int) -> list[Text]:
    """The drawing and what its lines mean, for a page."""
    return [entry.label(False) for entry in drawing_entries(view, width)]


def drawing_entries(
    view: GraphView, width: int, height: int | None = None, marked: Collection[str] | None = None
) -> list[Entry]:
    """`marked` stands for the nodes that made the step."""
    marked = view.current if marked is None else marked
    entries = paragraph("mismatch", "\n".join(view.warnings), "warning", width) if view.warnings else []
    if not view.chart.nodes:
        return [*entries, *paragraph("empty", "No node has run yet.", "dim", width)]
    drawing = Drawing(view, width, height and height - 2 - len(view.caveats), marked)
    copied = ("the graph as Mermaid", lambda: mermaid(view))
    entries += [DrawnRow(view, drawing, row, copied, marked) for row in drawing.rows()]
    taken = {*view.taken, *view.entered}
    kinds = {(is_conditional, edge in taken) for edge, is_conditional, _ in view.chart.edges}
    legend = line(
        ("━ ", "good"),
        ("taken", "dim"),
        ("  ─ not taken" * any(not is_taken for _, is_taken in kinds), "dim"),
        ("  ┄ conditional" * any(is_conditional for is_conditional, _ in kinds), "dim"),
    )
    entries += [decoration("above the legend", ""), Entry("legend", legend if kinds else "", copied=copied)]
    if drawing.layout.unrouted:
        entries += paragraph("unrouted", "→ names an edge that there is no room to draw.", "dim", width)
    for caveat in view.caveats:
        entries += paragraph(caveat, caveat, "warning", width)
    return entries


def channel_entries(view: GraphView) -> list[Entry]:
    shape = view.shapes.get(view.step.graph)
    if shape is None or not shape.channels:
        return []
    entries = [decoration("above the channels", ""), Entry("channels", ("Channels", "strong"))]
    cells = min(max(width_of(line(name).plain) for name in shape.channels), 30)
    for name, channel in shape.channels.items():
        how = " ".join(filter(None, [_KINDS.get(channel.kind, channel.kind), channel.reducer]))
        entries.append(
            Entry(("channel", name), line(fit((name, "key"), cells), f"  {how}", (f"  {channel.type}", "dim")))
        )
    return entries


def run_entries(view: GraphView, node: str, width: int) -> Iterator[Entry]:
    """Each step in which a node ran, with what it wrote. Its tasks are folded under it."""
    thread = view.step.thread
    for key in view.runs_of(node):
        stop_if_cancelled()
        here = thread.at(key)
        step, parent = thread.history.step(key), here.parent
        tasks = [(parent, task) for task in step.tasks if task.name == node] if parent else []
        if key == view.route.keys[-1]:
            tasks += [(here, task) for task in step.snapshot.underway if task.name == node]
        own = [task for _, task in tasks]
        tools = counted([task.title for task in own if task.tool])
        worst = next((task for task in own if task.outcome != "done"), own[0] if own else None)
        yield Entry(
            key,
            line(
                (f"{here.name:<8}  ", "strong"),
                (f"{tools}  " if tools else "", "node"),
                task_outcome(worst) if worst else "",
            ),
            note=line(("" if step.seconds is None or node not in step.ran else format_duration(step.seconds), "dim")),
            children=partial(_task_entries, tasks, width - INDENT) if tasks else None,
            place=(key, ()),
        )


def _task_entries(tasks: list[tuple[StepView, Task]], width: int) -> Iterator[Entry]:
    for place, (start, task) in enumerate(tasks[:_MOST_TASKS]):
        yield task_entry(start, task, width, place, starts_open=len(tasks) == 1)
    if len(tasks) > _MOST_TASKS:
        yield Entry("more", (f"… {len(tasks) - _MOST_TASKS:,} more, in the step's Tasks tab", "dim"))
