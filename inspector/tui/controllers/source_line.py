"""Opening a traceback's line in the user's editor."""

from typing import ClassVar

from textual.binding import Binding

from inspector.render.entries import SourceLine
from inspector.render.tasks import failing_line
from inspector.support.errors import InspectorError
from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import FAULTS

_NO_TRACEBACK = "No traceback here. Choose a failed step, task or call of a recording, which `lgi run` makes."


class OpeningSource(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("o", "open", "Open the line that failed in your editor", id="open-source", group=FAULTS)
    ]

    def action_open(self) -> None:
        from inspector.tui.editor import open_at, warning_about

        details, step, row = self.panes.details, self.selection.step, self.selection.row
        entries = (details.current.entry, details.top_entry) if details.current and self.screen.pane is details else ()
        chosen = next((entry.source for entry in entries if entry and entry.source), None)

        def find() -> tuple[SourceLine, str | None]:
            source = chosen or (failing_line(step, row) if step and row else None)
            if source is None:
                raise InspectorError(_NO_TRACEBACK)
            return source, warning_about(source)

        def show(found: tuple[SourceLine, str | None]) -> None:
            source, warning = found
            if self.screen.is_current and (notice := open_at(self.screen.app, source) or warning):
                self.screen.warn(notice, 8)

        self.jobs.run("source", find, show, failed=lambda error: self.screen.warn(str(error), 8))
