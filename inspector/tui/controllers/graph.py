"""Attaching the graph's code, and showing its shape."""

from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.api.views import ThreadView
from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import TIME

if TYPE_CHECKING:
    from inspector.api.graph import AttachedGraph


class Graph(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("V", "show", "Load the graph's code, and draw it", id="graph", group=TIME)
    ]
    attached: "AttachedGraph | None" = None

    def opened(self) -> None:
        self._attaches_unasked = self.screen.settings.graph is not None and self.screen.replay is None

    def tick(self) -> None:
        if self._attaches_unasked and self.selection.step:
            self._attaches_unasked = False
            self._attach(self.selection.step.thread)

    def closed(self) -> None:
        if self.attached:
            self.attached.close()

    def action_show(self) -> None:
        if (step := self.selection.step) is None:
            return

        def can_load() -> bool:
            from inspector.api.recorded_code import recorded_code

            code = recorded_code(step)
            return bool(code and code.can_load_unasked)

        def looked(is_named: bool) -> None:
            if is_named:
                self._attach(step.thread)
            else:
                self.screen.warn("No code is loaded. To name the graph, press r, or start lgi with --graph.", seconds=5)

        self.panes.details.action_tab("Graph")
        self.panes.choose(self.panes.details)
        if self.screen.settings.graph_for(step.thread.id):
            looked(True)
        else:
            self.jobs.run("attach", can_load, looked)

    def _attach(self, thread: ThreadView) -> None:
        settings, earlier = self.screen.settings, self.attached

        def load() -> "tuple[AttachedGraph, list[str]]":
            from inspector.api.graph import AttachedGraph

            attached = AttachedGraph(thread.head(), settings.graph_for(thread.id), settings.python, settings.log.append)
            if earlier:
                earlier.close()
            return attached, attached.mismatches(thread.head())

        def loaded(result: "tuple[AttachedGraph, list[str]]") -> None:
            self.attached, mismatches = result
            self.selection.code = self.attached
            self.screen.header.say("graph", "graph attached")
            for mismatch in mismatches:
                self.screen.warn(mismatch, seconds=10)
            if shown := self.panes.timeline.thread:
                self.panes.timeline.update(shown.reopened)

        self.jobs.run("attach", load, loaded, label="loading the graph")
