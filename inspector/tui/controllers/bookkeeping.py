"""Showing LangGraph's own channels beside the state's."""

from typing import ClassVar

from textual.binding import Binding

from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import BYTES


class Bookkeeping(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("b", "toggle", "Show or hide bookkeeping channels", id="bookkeeping", group=BYTES)
    ]

    def action_toggle(self) -> None:
        self.selection.show_bookkeeping(not self.selection.bookkeeping)
        self.panes.channels.border_title = "3 Channels · all" if self.selection.bookkeeping else "3 Channels"
