"""The open thread's time and tokens."""

from typing import ClassVar

from textual.binding import Binding

from inspector.render.entries import Entry
from inspector.tui.controllers.controller import Controller
from inspector.tui.report import Report
from inspector.tui.topics import STORY


class Stats(Controller):
    BINDINGS: ClassVar[list[Binding]] = [Binding("T", "stats", "Time and tokens by node", id="stats", group=STORY)]

    def action_stats(self) -> None:
        if (step := self.selection.step) is None:
            return

        def produce(width: int) -> list[Entry]:
            from inspector.api.skipped import skipped_in
            from inspector.api.stats import stats
            from inspector.render.stats import stats_entries

            thread = step.thread.reopened()
            self.tell_skipped(skipped_in(thread))
            return stats_entries(stats(thread, by_subagent=True), width)

        self.show(Report(f"Time and tokens · {step.thread.id}", step.thread.id, produce))
