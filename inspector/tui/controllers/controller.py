"""What a controller is. Each is a file here, and a line in this package's list."""

from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.api.views import StepView
from inspector.support.paths import Path
from inspector.tui.report import Report

if TYPE_CHECKING:
    from inspector.tui.screens.main import MainScreen


class Controller:
    """One feature of the main screen, with its own keys and state. The action `x(1)` calls `action_x(1)`."""

    BINDINGS: ClassVar[list[Binding]] = []

    def __init__(self, screen: "MainScreen") -> None:
        self.screen = screen
        self.source, self.selection, self.panes, self.jobs = screen.source, screen.selection, screen.panes, screen.jobs

    def opened(self) -> None:
        """The screen has been mounted."""

    def tick(self) -> None:
        """A few times a second."""

    def closed(self) -> None:
        """The screen has gone."""

    def show(self, report: Report) -> None:
        self.screen.show_results(report)

    def tell_skipped(self, sentences: list[str]) -> None:
        """From a report's job."""
        for sentence in sentences:
            self.screen.call_later(self.screen.warn, sentence, 10)

    def chosen_field(self) -> tuple[StepView, Path] | None:
        """The field under the cursor. If there is none, the user is told."""
        step, path = self.selection.step, self.screen.field
        if step and path:
            return step, path
        self.screen.warn("Put the cursor on a field of the state first, in pane 3 or 4.")
        return None
