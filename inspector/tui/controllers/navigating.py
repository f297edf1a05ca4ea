"""Moving through time, and among the panes and tabs."""

from typing import ClassVar

from textual.binding import Binding

from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import PANES, STORY


class Navigating(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("K", "step(-1)", "Step back in time", id="step-back", group=STORY),
        Binding("J", "step(1)", "Step forward in time", id="step-forward", group=STORY),
        Binding("tab", "cycle_pane(1)", "Next pane", id="next-pane", group=PANES, priority=True),
        Binding("shift+tab", "cycle_pane(-1)", "Previous pane", id="previous-pane", group=PANES, priority=True),
        Binding("1", "pane(0)", "Go to Threads", id="threads", group=PANES, priority=True),
        Binding("2", "pane(1)", "Go to Timeline", id="timeline", group=PANES, priority=True),
        Binding("3", "pane(2)", "Go to Channels", id="channels", group=PANES, priority=True),
        Binding("4", "pane(3)", "Go to the details", id="details", group=PANES, priority=True),
        Binding("right_square_bracket", "cycle_tab(1)", "Next tab", id="next-tab", group=PANES),
        Binding("left_square_bracket", "cycle_tab(-1)", "Previous tab", id="previous-tab", group=PANES),
        Binding("plus", "maximise", "Maximise this pane, or restore it", id="maximise", group=PANES),
        Binding("s", "status", "Filter the threads by status", id="status", group=PANES),
    ]

    def action_step(self, direction: int) -> None:
        self.panes.timeline.step(direction)

    def action_pane(self, place: int) -> None:
        self.panes.choose(self.panes.in_order[place])

    def action_cycle_pane(self, direction: int) -> None:
        if not self.screen.cycle_search_scope(direction):
            panes, pane = self.panes.in_order, self.screen.pane
            self.action_pane(((panes.index(pane) if pane in panes else 0) + direction) % len(panes))

    def action_cycle_tab(self, direction: int) -> None:
        self.panes.details.cycle_tab(direction)

    def action_maximise(self) -> None:
        self.panes.is_zoomed = not self.panes.is_zoomed
        self.panes.lay_out(self.screen.pane)

    def action_status(self) -> None:
        self.panes.threads.cycle_status()
