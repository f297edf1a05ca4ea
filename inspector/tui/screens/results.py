"""Results that stream in, each of which leads to a step: blame, search, a comparison, or time and tokens."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.history.database import Database
from inspector.render.entries import Entry, Row, flatten, paragraph
from inspector.render.text import line
from inspector.support.errors import InspectorError
from inspector.support.pacing import Pace
from inspector.support.units import count
from inspector.tui.messages import GoTo
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.outline_list import OutlineList

# Given a width, yields entries, and None whenever it has worked without finding one.
Producer = Callable[[int], Iterable[Entry | None]]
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


class ResultsScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy", "Copy the value", id="copy-result")]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, title: str, database: Database, produce: Producer, noun: str = "", if_none: str = "") -> None:
        """With a `noun`, the results are counted."""
        super().__init__(after_job=database.store.release)
        self._produce = produce
        self._noun = noun
        self._if_none = if_none
        self._found = 0
        self.header = Bar("header")
        self.header.show(line(("lgi  ", "strong"), title[:300]), (database.short_name, "dim"))
        self.results = ResultList(self.jobs, "results")
        self.results.empty_notice = "Looking…"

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
        width = max(self.app.size.width - _FRAME, 16)

        def gather() -> str:
            rows: list[Row] = []
            found, pace, state = 0, Pace(), ""
            for entry in self._produce(width):
                if entry is not None:
                    rows += flatten([entry], {})
                    found += 1
                if self._noun and found >= MOST_RESULTS:
                    state = ", the most shown; the command lists all"
                    break
                if pace.is_due():
                    self.jobs.report(f"looking, {found:,} found")
                    self.jobs.send(partial(self._add, rows, found, " so far"))
                    rows = []
            self.jobs.send(partial(self._add, rows, found, state))
            return state

        def ended(state: str, notice: str = self._if_none) -> None:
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
        self.results.border_subtitle = count(found, self._noun) + state if self._noun else ""
        self.show_footer()

    def go_back(self) -> None:
        self.app.pop_screen()

    def action_copy(self) -> None:
        if self.results.current:
            self.copy_entry(self.results.current.entry)
