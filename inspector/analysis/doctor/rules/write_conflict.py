"""Parallel tasks that wrote one channel with no reducer. LangGraph does not store that error, but a recording does."""

from collections.abc import Iterator

from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.endings import conflicting_channel
from inspector.analysis.doctor.flow.turns import earlier_stops, since_when
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.stops import Stop, subgraph_heads
from inspector.analysis.finding import Finding
from inspector.support.errors import listing


class WriteConflict(StopRule):
    name = "write-conflict"
    severity = "error"
    rests_on_absence = True
    fix = "Give it a reducer, as in {channel}: Annotated[list, operator.add], or let only one parallel node write it."

    def check(self, context: RuleContext) -> Iterator[Finding]:
        if (ending := context.unexplained_error) and (channel := conflicting_channel(ending)):
            key = context.last_step_of(ending)
            tasks = context.thread.snapshot(key).underway
            writers = [task.label for task in tasks for row in task.updates if row.channel == channel]
            who = f"{listing(writers)} each" if len(writers) > 1 else "Several tasks"
            message = f"{who} wrote '{channel}' after {context.at(key)}, so LangGraph raised InvalidUpdateError."
            yield self.finding(context, key, message, (channel,), fix=self.fix.format(channel=channel), cause=channel)
        for stop in context.stops:
            if stop.kind == "clash":
                message = (
                    f"{listing(list(stop.writers))} each wrote '{stop.channel}' after {context.at(stop.key)}, and no "
                    "checkpoint follows. That channel is never seen to merge writes, so LangGraph most likely raised "
                    "InvalidUpdateError."
                )
                fix = self.fix.format(channel=stop.channel)
                if _pass_it_on(context, stop):
                    message += " They are subgraphs, which hand back every key that they share, changed or not."
                    fix = f"Give the subgraphs an output_schema without '{stop.channel}', or give it a reducer."
                same = (each for each, _ in context.once(earlier_stops) if each.channel == stop.channel)
                message += since_when(context, [*(each.key for each in same), stop.key], "That has happened")
                yield self.finding(context, stop.key, message, (stop.channel,), fix=fix, is_inferred=True)


def _pass_it_on(context: RuleContext, stop: Stop) -> bool:
    """Whether the writers are subgraphs, and one of them wrote the value that the channel had."""
    thread = context.thread
    writers = [task for task in stop.snapshot.underway if task.label in stop.writers]
    had = thread.state(stop.key).values.get(stop.channel)
    written = (row.value for task in writers for row in task.updates if row.channel == stop.channel)
    are_subgraphs = all(subgraph_heads(thread, stop.snapshot, task) for task in writers[:MOST_NAMED])
    return are_subgraphs and had is not None and any(map(had.same_bytes, written))
