"""Switching a tab between its formatted view and its plain one."""

from typing import ClassVar

from textual.binding import Binding

from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import PANES


class Formatting(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("v", "switch", "Raw text, or a one-column diff", id="raw", group=PANES)
    ]

    def action_switch(self) -> None:
        details = self.panes.details
        if details.view_hints:
            details.switch_view()
            self.screen.show_footer()
        else:
            self.screen.warn("Only Messages, and Diff in a wide pane, have another view.")
