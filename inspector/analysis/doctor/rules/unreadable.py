"""What could not be checked: how a run ended, and rows that are sound but encrypted or over a limit."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.finding import Finding
from inspector.codec.soundness import Kind, obstacle_named
from inspector.history.unreadable import UnreadableRow, counted

_FIXES: dict[Kind, str] = {
    "encrypted": "Set LANGGRAPH_AES_KEY to the key that wrote them, or pass your saver to inspector.Inspector.",
    "too large": "Raise the limit if it has a variable, and keep such values out of the state.",
    "in an unknown encoding": "Read them with the serializer that wrote them, through get_state_history.",
}


class Unreadable(StopRule):
    name = "unreadable"
    severity = "info"
    fix = "The steps before it may still open."

    def screen(self, clues: Clues) -> bool:
        return super().screen(clues) or clues.may_have_unreadable_rows

    def check(self, context: RuleContext) -> Iterator[Finding]:
        closed: dict[Kind, list[UnreadableRow]] = {}
        for row in context.unreadable_rows:
            if row.obstacle.kind != "damaged":
                closed.setdefault(row.obstacle.kind, []).append(row)
        for stop in context.stops:
            if stop.kind == "unknown":
                problem = stop.snapshot.outline.problem or ""
                kind = obstacle_named(problem).kind
                message = f"The last checkpoint cannot be read, so how the run ended is not known: {problem}."
                if len(alike := closed.pop(kind, [])) > 1:
                    message += f" In all, {_counted(alike)} are {kind}, and were not checked."
                yield self.finding(context, stop.key, message, fix=_FIXES.get(kind), cause=problem)
        for kind, rows in closed.items():
            first, is_one = rows[0], len(rows) == 1
            where = f"{'' if is_one else 'the first '}at {context.at(first.key)}"
            where += f", in '{context.say(first.channel)}'" if first.channel else ""
            message = (
                f"{_counted(rows)} ({where}) {'is' if is_one else 'are'} {kind}, and {'was' if is_one else 'were'} "
                f"not checked: {first.obstacle.reason}."
            )
            yield self.finding(context, first.key, message, fix=_FIXES[kind])


def _counted(rows: list[UnreadableRow]) -> str:
    return counted(Counter(row.what for row in rows))
