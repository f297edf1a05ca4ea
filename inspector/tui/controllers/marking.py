"""Marking a step, and comparing its branch with another."""

from typing import ClassVar

from textual.binding import Binding

from inspector.render.entries import Entry
from inspector.support.errors import InspectorError
from inspector.tui.controllers.controller import Controller
from inspector.tui.report import Report
from inspector.tui.topics import FAULTS

_ONE_BRANCH = "This thread has one branch. Mark a step of another thread with m, come back and press c."


class Marking(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("m", "mark", "Mark this step to compare with, or unmark", id="mark", group=FAULTS),
        Binding("c", "compare", "Compare with the marked or the other branch", id="compare", group=FAULTS),
    ]

    def action_mark(self) -> None:
        step, marked = self.selection.step, self.selection.marked
        if step and marked and marked.key == step.key:
            self.selection.mark(None)
        elif step:
            self.selection.mark(step)
            self.panes.details.action_tab("Diff")

    def action_compare(self) -> None:
        step, marked = self.selection.step, self.selection.marked
        if step is None:
            return

        def produce(width: int) -> list[Entry]:
            from inspector.api.compare import NoOtherBranch, compare_branches
            from inspector.api.skipped import skipped_comparing
            from inspector.render.comparison import comparison_entries

            try:
                comparison = compare_branches(marked and marked.reopened(), step.reopened())
            except NoOtherBranch:
                raise InspectorError(_ONE_BRANCH) from None
            self.tell_skipped(skipped_comparing(comparison.left, comparison.right))
            return comparison_entries(comparison, width)

        is_one_thread = marked is None or marked.thread.id == step.thread.id
        self.show(Report(f"Compare · {step.thread.id}", step.thread.id if is_one_thread else None, produce))
