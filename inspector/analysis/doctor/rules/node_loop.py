"""A cycle of nodes that repeats without progress until the run stops."""

from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.flow.loops import Cycle, cycle_ending_at
from inspector.analysis.doctor.flow.turns import alike, recurrence
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.doctor.rules.tool_loop import open_loops
from inspector.analysis.finding import Finding
from inspector.history.namespaces import without_ids
from inspector.support.errors import listing
from inspector.support.keys import Key


class NodeLoop(FlowRule):
    name = "node-loop"
    severity = "warning"
    is_inferred = True
    shown_by = "history"
    suspicions = ("loop",)
    leads_to = ("failed", "unfinished")
    fix = (
        "See what the conditional edge waits for, and make a node write it. Bound the loop with a counter or "
        "RemainingSteps. A higher recursion_limit only repeats it."
    )

    def screen(self, clues: Clues) -> bool:
        return "loop" in clues.suspects or (clues.may_have_forks and clues.may_have_stopped)

    def check(self, context: RuleContext) -> Iterator[Finding]:
        ends = {*context.suspects("loop"), *(stop.key for stop in context.stops)}
        cycles = filter(None, (node_loop_at(context, key) for key in sorted(ends, key=lambda key: key.checkpoint_id)))
        for group in alike(cycles, _mark):
            start, stop, nodes, rounds, channels, is_exact = group[0]
            names = [" + ".join(f"'{name}'" for name in step) for step in nodes]
            route = " → ".join(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], "…"])
            message = f"From {context.at(start)}, {route} ran {rounds:,} times over, until the run stopped at "
            message += f"{context.thread.step_name(stop)}. "
            if not is_exact:
                message += f"Nothing changed but what the messages in {listing(channels)} say, which may be progress."
            elif channels:
                message += f"Every round made the same changes to {listing(channels)}, and no others."
            else:
                message += "No round changed anything."
            message += recurrence(context, (cycle.start for cycle in group)) + context.started_by(start)
            severity = self.grade(is_exact)
            yield self.finding(
                context, start, message, tuple(channels[:1]), severity=severity, cause=str(_mark(group[0]))
            )


def node_loop_at(context: RuleContext, stop: Key) -> Cycle | None:
    """None too where it is a tool loop, which says more."""
    return None if tool_loop_at(context, stop) else context.once(cycle_ending_at, stop)


def tool_loop_at(context: RuleContext, stop: Key) -> Key | None:
    loops = [loop for loop in open_loops(context.clues) if loop.ns == stop.ns]
    branch = set(context.thread.trees[stop.ns].lineage(stop.checkpoint_id)) if loops else set()
    return min((loop for loop in loops if loop.checkpoint_id in branch), default=None)


def _mark(cycle: Cycle) -> tuple[object, ...]:
    return without_ids(cycle.start.ns), cycle.is_exact, *sorted(cycle.nodes)
