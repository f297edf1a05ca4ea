"""A last checkpoint that cannot be read."""

from collections.abc import Iterator

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.finding import Finding


class Unreadable(StopRule):
    name = "unreadable"
    severity = "info"
    fix = "The steps before it may still open."

    def check(self, context: RuleContext) -> Iterator[Finding]:
        for stop in context.stops:
            if stop.kind == "unknown":
                problem = stop.snapshot.outline.problem
                message = f"The last checkpoint cannot be read, so how the run ended is not known: {problem}."
                yield self.finding(context, stop.key, message, cause=problem)
