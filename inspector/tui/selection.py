"""What the main screen is looking at. Panes and controllers observe it, and so need not know each other."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from inspector.api.timeline import TimelineRow
from inspector.api.views import StepView
from inspector.tui.jobs import Jobs

if TYPE_CHECKING:
    from inspector.api.graph import AttachedGraph

# Runs in a job, and gives what must then be done on the UI thread.
Reading = Callable[[], Callable[[], object]]


class Selected(NamedTuple):
    """The selection at one moment, which a job may read."""

    step: StepView
    row: TimelineRow
    marked: StepView | None
    bookkeeping: bool
    code: "AttachedGraph | None" = None


class StepPane(Protocol):
    """A pane that shows something of the selected step."""

    def plan(self, selected: Selected) -> Reading | None: ...

    def show_nothing(self, notice: str) -> None: ...


class Selection:
    def __init__(self, jobs: Jobs) -> None:
        self.step: StepView | None = None
        self.row: TimelineRow | None = None
        # Whether the cursor is on the last step, and so moves with it.
        self.is_following = False
        self.marked: StepView | None = None
        self.bookkeeping = False
        self.code: AttachedGraph | None = None
        self._jobs = jobs
        self._observers: list[Callable[[], object]] = []
        self._panes: list[StepPane] = []

    def observe(self, observer: Callable[[], object]) -> None:
        """For what needs no reading. It is called on the UI thread after each change."""
        self._observers.append(observer)

    def feed(self, *panes: StepPane) -> None:
        """They are read for in this order, and each is shown when it is ready, so put the slowest last."""
        self._panes += panes

    def choose(self, step: StepView | None, row: TimelineRow | None, is_following: bool) -> None:
        self.step, self.row, self.is_following = step, row, is_following
        self.publish()

    def mark(self, step: StepView | None) -> None:
        self.marked = step
        self.publish()

    def show_bookkeeping(self, is_shown: bool) -> None:
        self.bookkeeping = is_shown
        self.publish()

    def publish(self) -> None:
        for observer in self._observers:
            observer()
        if self.step is None or self.row is None:
            self._jobs.cancel("details")
            self._show_nothing("")
            return
        selected = Selected(self.step, self.row, self.marked, self.bookkeeping, self.code)
        *quick, last = filter(None, [pane.plan(selected) for pane in self._panes])

        # One job for all: threads of their own would only take turns, and decode the same row twice.
        def read() -> Callable[[], object]:
            for reading in quick:
                self._jobs.send(reading())
            return last()

        self._jobs.run(
            "details",
            read,
            lambda show: show(),
            label="reading the step",
            failed=lambda error: self._show_nothing(str(error)),
            on_cancel=partial(self._show_nothing, "Cancelled. Choose a step or a tab to read again."),
        )

    def _show_nothing(self, notice: str) -> None:
        for pane in self._panes:
            pane.show_nothing(notice)
