"""What the graph printed: its last lines under the details, and all of it on a key."""

from typing import ClassVar

from textual.binding import Binding

from inspector.render.entries import Entry
from inspector.render.text import fit, line
from inspector.tui.controllers.controller import Controller
from inspector.tui.controllers.graph import Graph
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.topics import TIME
from inspector.tui.widgets.panel import Panel

_LINES_SHOWN = 3


class Log(Controller):
    BINDINGS: ClassVar[list[Binding]] = [Binding("O", "read", "Read what the graph printed", id="log", group=TIME)]
    _panel: Panel | None = None
    _shown: tuple[str, ...] = ()

    def tick(self) -> None:
        last = tuple(list(self.screen.settings.log)[-_LINES_SHOWN:])
        if last == self._shown or not (self.screen.replay or self.screen.controller(Graph).attached):
            return
        self._shown = last
        if self._panel is None:
            self._panel = Panel("log")
            self._panel.border_title = "Log · O reads all"
            self.panes.inspected.mount(self._panel)
        self._panel.show(lambda width, _: (fit(line((text, "dim")), width) for text in last))

    def action_read(self) -> None:
        lines = list(self.screen.settings.log) or ["The graph has printed nothing."]
        self.screen.app.push_screen(ViewerScreen(Entry("log", "Log", in_full=lambda: lines)))
