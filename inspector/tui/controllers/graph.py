"""Attaching the graph's code, and showing its shape."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.api.views import ThreadView
from inspector.render.entries import Entry
from inspector.tui.controllers.controller import Controller
from inspector.tui.report import Report
from inspector.tui.topics import TIME

if TYPE_CHECKING:
    from inspector.api.graph import AttachedGraph
    from inspector.api.records import Graph as GraphRecord


class Graph(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("V", "show", "Attach the graph, and show its nodes and reducers", id="graph", group=TIME)
    ]
    attached: "AttachedGraph | None" = None

    def opened(self) -> None:
        self._attaches_unasked = self.screen.settings.graph is not None and self.screen.replay is None

    def tick(self) -> None:
        if self._attaches_unasked and self.selection.step:
            self._attaches_unasked = False
            self._attach(self.selection.step.thread, lambda _: None)

    def closed(self) -> None:
        if self.attached:
            self.attached.close()

    def action_show(self) -> None:
        if (step := self.selection.step) is None:
            return

        def show(attached: "AttachedGraph") -> None:
            def produce(width: int) -> list[Entry]:
                from inspector.render.graph import graph_entries

                now = step.reopened()
                return graph_entries(attached.record(now), now, width)

            self.show(Report(f"Graph · {attached.name}", step.thread.id, produce))

        def look() -> "tuple[bool, GraphRecord | None]":
            from inspector.api.graph import recorded_graph
            from inspector.api.recorded_code import recorded_code

            code = recorded_code(step)
            return bool(code and code.can_load_unasked), recorded_graph(step)

        def looked(found: "tuple[bool, GraphRecord | None]") -> None:
            can_load, recorded = found

            def produce(width: int) -> list[Entry]:
                from inspector.render.graph import graph_entries

                assert recorded is not None
                return graph_entries(recorded, step, width)

            if can_load:
                self._attach(step.thread, show)
            elif recorded:
                self.show(Report("Graph · as recorded, with no code loaded", step.thread.id, produce))
            else:
                self.screen.warn("Name the graph first: press r, or start lgi with --graph.", seconds=5)

        if self.screen.settings.graph_for(step.thread.id):
            self._attach(step.thread, show)
        else:
            self.jobs.run("attach", look, looked)

    def _attach(self, thread: ThreadView, then: "Callable[[AttachedGraph], None]") -> None:
        settings, earlier = self.screen.settings, self.attached

        def load() -> "tuple[AttachedGraph, list[str]]":
            from inspector.api.graph import AttachedGraph

            attached = AttachedGraph(thread.head(), settings.graph_for(thread.id), settings.python, settings.log.append)
            if earlier:
                earlier.close()
            return attached, attached.mismatches(thread.head())

        def loaded(result: "tuple[AttachedGraph, list[str]]") -> None:
            self.attached, mismatches = result
            self.screen.header.say("graph", "graph attached")
            for mismatch in mismatches:
                self.screen.warn(mismatch, seconds=10)
            if shown := self.panes.timeline.thread:
                self.panes.timeline.update(shown.reopened)
            then(result[0])

        self.jobs.run("attach", load, loaded, label="loading the graph")
