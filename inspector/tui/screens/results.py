"""Results that stream in, each of which leads to a step: blame, search, a comparison, or time and tokens."""

from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.source import Source
from inspector.render.entries import Row, flatten, paragraph
from inspector.support.errors import InspectorError
from inspector.support.pacing import Pace
from inspector.support.units import count
from inspector.tui.messages import GoTo
from inspector.tui.report import Report
from inspector.tui.screens.base import BaseScreen
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.widgets.outline_list import OutlineList
from inspector.tui.widgets.report_header import ReportHeader

MOST_RESULTS = 5000
_FRAME = 6
_ROWS_SAMPLED = 50


class ResultList(OutlineList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,o", "open", "Go to the step and the field", id="open-result"),
        Binding("v", "read", "Read the value in full", id="read-result"),
    ]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "go to step"), ("v", "read all"), ("h/l", "fold"), ("y", "copy")]

    def action_open(self) -> None:
        entry = self.top_entry
        if entry and entry.place:
            self.post_message(GoTo(entry.place[0].thread_id, *entry.place))
        elif entry and entry.value:  # an item of the Store, which is in no step
            self.app.push_screen(ViewerScreen(entry))


class ResultsScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "refresh_results", "Look again, in the database as it is now", id="refresh-results"),
        Binding("y", "copy", "Copy the value", id="copy-result"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, report: Report, source: Source) -> None:
        super().__init__(after_job=source.release)
        self._report = report
        self._found = 0
        self.header = ReportHeader(report.title, source, self.jobs, report.thread_id)
        self.results = ResultList(self.jobs, "results")

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.results
        yield self.footer

    def hints(self) -> list[tuple[str, str]]:
        """A table, such as time and tokens, has no steps to go to and nothing to unfold."""
        rows = self.results.items[:_ROWS_SAMPLED]
        is_table = not any(row.entry.place or row.entry.can_open for row in rows)
        return [("j/k", "move"), ("y", "copy"), ("/", "search")] if is_table else super().hints()

    def on_mount(self) -> None:
        self.action_refresh_results()

    def on_screen_resume(self) -> None:
        self.header.check()

    def action_refresh_results(self) -> None:
        self.header.start_over()
        self.results.empty_notice, self._found = "Looking…", 0
        self.results.set_items([])
        width = max(self.app.size.width - _FRAME, 16)

        def gather() -> str:
            self.header.note_the_moment()
            rows: list[Row] = []
            found, pace, state = 0, Pace(), ""
            for entry in self._report.produce(width):
                if entry is not None:
                    rows += flatten([entry], {})
                    found += 1
                if self._report.noun and found >= MOST_RESULTS:
                    state = ", the most shown; the command lists all"
                    break
                if pace.is_due():
                    self.jobs.report(f"looking, {found:,} found")
                    self.jobs.send(partial(self._add, rows, found, " so far"))
                    rows = []
            self.jobs.send(partial(self._add, rows, found, state))
            return state

        def ended(state: str, notice: str = self._report.if_none) -> None:
            self.results.empty_notice = notice
            self._add([], self._found, state)

        def failed(error: InspectorError) -> None:
            self._add(list(flatten(paragraph("problem", str(error), "bad", width), {})), self._found, ", stopped early")

        self.jobs.run(
            "results",
            gather,
            ended,
            label="looking",
            failed=failed,
            on_cancel=partial(ended, ", stopped early", "Cancelled."),
        )

    def _add(self, rows: list[Row], found: int, state: str) -> None:
        self._found = found
        self.results.set_items([*self.results.items, *rows], self.results.cursor, hold_place=True)
        self.results.border_subtitle = count(found, self._report.noun) + state if self._report.noun else ""
        self.show_footer()

    def action_copy(self) -> None:
        if self.results.current:
            self.copy_entry(self.results.current.entry)
