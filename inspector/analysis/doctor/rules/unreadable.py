"""A last checkpoint, or rows of a recording, that cannot be read."""

from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.finding import Finding
from inspector.store.recorded import skipped_warning


class Unreadable(StopRule):
    name = "unreadable"
    severity = "info"
    fix = "The steps before it may still open."

    def screen(self, clues: Clues) -> bool:
        return super().screen(clues) or clues.damaged_recorded_rows > 0

    def check(self, context: RuleContext) -> Iterator[Finding]:
        for message in skipped_warning(context.clues.damaged_recorded_rows):
            yield self.finding(context, context.thread.head(), message, fix="The other rows still open.")
        for stop in context.stops:
            if stop.kind == "unknown":
                problem = stop.snapshot.outline.problem
                message = f"The last checkpoint cannot be read, so how the run ended is not known: {problem}."
                yield self.finding(context, stop.key, message, cause=problem)
