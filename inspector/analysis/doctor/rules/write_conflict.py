"""Parallel tasks that wrote one channel with no reducer. LangGraph does not store that error, but a recording does."""

from collections.abc import Iterator

from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.endings import conflicting_channel
from inspector.analysis.doctor.flow.turns import earlier_stops, since_when
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.stops import subgraph_heads
from inspector.analysis.finding import Finding
from inspector.support.errors import listing
from inspector.support.keys import Key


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
            why, fix = self._advice(context, key, channel)
            message += why
            runs = (each for each in context.clues.endings if conflicting_channel(each) == channel)
            message += since_when(context, map(context.last_step_of, runs), "That has happened")
            yield self.finding(context, key, message, (channel,), fix=fix, cause=channel)
        for stop in context.stops:
            if stop.kind == "clash":
                message = (
                    f"{listing(list(stop.writers))} each wrote '{stop.channel}' after {context.at(stop.key)}, and no "
                    "checkpoint follows. That channel is never seen to merge writes, so LangGraph most likely raised "
                    "InvalidUpdateError."
                )
                why, fix = self._advice(context, stop.key, stop.channel)
                message += why
                same = (each for each, _ in context.once(earlier_stops) if each.channel == stop.channel)
                message += since_when(context, [*(each.key for each in same), stop.key], "That has happened")
                yield self.finding(context, stop.key, message, (stop.channel,), fix=fix, is_inferred=True)

    def _advice(self, context: RuleContext, key: Key, channel: str) -> tuple[str, str]:
        """A sentence to add, and the fix."""
        if not _pass_it_on(context, key, channel):
            return "", self.fix.format(channel=channel)
        why = " They are subgraphs, which hand back every key that they share, changed or not."
        return why, f"Give the subgraphs an output_schema without '{channel}', or give it a reducer."


def _pass_it_on(context: RuleContext, key: Key, channel: str) -> bool:
    """Whether the writers are subgraphs, and one of them wrote the value that the channel had."""
    thread = context.thread
    snapshot, had = thread.snapshot(key), thread.state(key).values.get(channel)
    written = [(task, row.value) for task in snapshot.underway for row in task.updates if row.channel == channel]
    are_subgraphs = all(subgraph_heads(thread, snapshot, task) for task, _ in written[:MOST_NAMED])
    return are_subgraphs and had is not None and any(had.same_bytes(value) for _, value in written)
