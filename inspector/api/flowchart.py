"""A graph to draw: its nodes and edges from the best source at hand, and the path that a thread took to a step."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import msgspec

from inspector.api.records import Graph, Shape, Transition
from inspector.api.views import StepView, ThreadView
from inspector.codec.channels import END, START
from inspector.history.database import Database
from inspector.history.route import Edge, Hop, Route
from inspector.history.task import Outcome
from inspector.support.cache import Cache
from inspector.support.keys import Key

__all__ = ["END", "START", "Edge", "Flowchart", "GraphView", "graph_view"]

Origin: TypeAlias = Literal["code", "recording", "seen"]
_BY_URGENCY = ("done", "pending", "interrupted", "failed")
_HOPS_KEPT = 400_000
# A step does not change, so a thread that grows, and a job that was cancelled, read only what is new.
_hops: WeakKeyDictionary[Database, Cache[Key, Hop]] = WeakKeyDictionary()
_last_route: WeakKeyDictionary[ThreadView, Route] = WeakKeyDictionary()


class Flowchart(NamedTuple):
    """What stays the same all along a branch."""

    # Those that ran come first, in that order.
    nodes: tuple[str, ...]
    # Each with whether it is conditional, and how often the whole branch took it.
    edges: tuple[tuple[Edge, bool, int], ...]
    most_runs: int


class GraphView(NamedTuple):
    step: StepView
    origin: Origin
    shapes: Mapping[str, Shape]
    route: Route
    chart: Flowchart
    warnings: list[str]
    # Up to the step.
    taken: dict[Edge, int]
    ran: dict[str, int]
    # The nodes that made the step.
    current: frozenset[str]
    # Those that start from it. Unless the branch ends there, each is pending.
    due: dict[str, Outcome]

    @property
    def entered(self) -> list[Edge]:
        """The edges to the nodes in which the run stopped."""
        return self.route.last_edges if self.step.key == self.route.keys[-1] else []

    @property
    def caveats(self) -> list[str]:
        """What the drawing cannot know."""
        found = []
        if self.origin == "seen":
            found.append("Only the edges that were seen in this run.")
        if self.route.has_gaps:
            found.append("Some steps have no checkpoint, so their edges and counts are missing.")
        if any(edge in self.route.inferred for edge, _, times in self.chart.edges if times):
            found.append("Edges out of parallel nodes are inferred from the order of the steps.")
        return found

    def runs_of(self, node: str) -> list[Key]:
        """On the whole branch: each step that the node made, and the last step if the run stopped in it."""
        route, thread = self.route, self.step.thread.history
        places = [place for (_, to), its in route.edges.items() if to == END for place in its] if node == END else []
        places += route.runs.get(node, [])
        if node in thread.snapshot(route.keys[-1]).next:
            places.append(len(route.keys) - 1)
        return [route.keys[place] for place in sorted(set(places))]

    def record(self) -> Graph:
        shapes = dict(self.shapes)
        if self.origin == "seen":
            edges = [(*edge, is_conditional) for edge, is_conditional, _ in self.chart.edges]
            shapes[self.step.graph] = Shape([node for node in self.chart.nodes if node != END], edges, {})
        taken = [Transition(*edge, times) for edge, times in self.taken.items()]
        return Graph(shapes, taken, [*self.warnings, *self.caveats], self.origin)


def graph_view(step: StepView, code: Mapping[str, Shape] | None = None, warnings: list[str] | None = None) -> GraphView:
    """By the shapes of the attached `code`, or else a recording's, or else what was seen. No code is loaded."""
    route, history = _route(step), step.thread.history.unattached()
    shapes = _recorded_shapes(step) if code is None else code
    shape = shapes.get(step.graph)
    origin: Origin = "seen" if shape is None else "recording" if code is None else "code"
    chart, place, here = _chart(shape, route), route.places[step.key], history.step(step.key)
    drawn = {edge for edge, _, _ in chart.edges}
    is_last = step.key == route.keys[-1]
    tasks = sorted(here.snapshot.underway, key=lambda task: _BY_URGENCY.index(task.outcome))
    return GraphView(
        step,
        origin,
        shapes,
        route,
        chart,
        warnings or [],
        {edge: times for edge, times in route.taken(place).items() if edge in drawn},
        route.ran(place),
        frozenset() if here.outline.source in ("input", "fork", "update") else frozenset(here.ran),
        {task.name: task.outcome if is_last else "pending" for task in tasks},
    )


def as_records(shapes: object) -> dict[str, Shape]:
    return msgspec.convert(shapes, dict[str, Shape], from_attributes=True)


def _route(step: StepView) -> Route:
    """To the end of the step's branch, so that the drawing holds still while the user steps."""
    view, route = step.thread, _last_route.get(step.thread)
    if route is None or step.key not in route.places:
        history, hops = view.history.unattached(), _hops.setdefault(view.database, Cache(_HOPS_KEPT))
        route = _last_route[view] = Route(history, history.branch_end(step.key), hops)
    return route


def _recorded_shapes(step: StepView) -> dict[str, Shape]:
    if step.thread.database.store.recording is None:
        return {}
    from inspector.replay.recorded import recorded_run

    run = recorded_run(step.thread.database.store, *step.located)
    return as_records(run.shapes()) if run else {}


def _chart(shape: Shape | None, route: Route) -> Flowchart:
    declared = {(source, target): is_conditional for source, target, is_conditional in shape.edges} if shape else {}
    seen = {edge: len(places) for edge, places in route.edges.items()}
    seen |= {edge: seen.get(edge, 0) + 1 for edge in route.last_edges}
    # Where the order of steps offers several sources, the code's own edges settle it.
    reached = {target for source, target in seen if (source, target) in declared}
    seen = {e: times for e, times in seen.items() if e in declared or e not in route.inferred or e[1] not in reached}
    # A Command or a Send may go where no edge is declared.
    edges = {edge: shape is not None and edge[1] != END for edge in seen} | declared
    nodes = [*route.runs, *(node for edge in edges for node in edge), *(shape.nodes if shape else ())]
    return Flowchart(
        tuple(dict.fromkeys(nodes)),
        tuple((edge, is_conditional, seen.get(edge, 0)) for edge, is_conditional in edges.items()),
        max(map(len, route.runs.values()), default=0),
    )
