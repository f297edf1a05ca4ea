"""A node or subgraph that returned a whole list to a reducer that appends."""

from collections.abc import Sequence
from itertools import pairwise, repeat

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.appending import may_end_with
from inspector.codec.channels import START
from inspector.codec.value import Value
from inspector.support.keys import Key
from inspector.support.units import count

_SUBGRAPH_FIX = "A subgraph returns its whole state. Give it its own output key, or merge items by id."


class DoubledList(Rule):
    name = "doubled-list"
    severity = "warning"
    fix = "Return only the new items."
    once_per_channel = True

    def on_append(self, at: Position, channel: str, old: Value, length: int, added: Sequence[Value]) -> None:
        if 0 < length <= len(added) and _repeats(added, old):
            self.note(at, (at.key, channel), at.key, (channel,))

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        thread, key, channel = context.thread, anomaly.key, str(anomaly.path[0])
        parent = thread.parent(key)
        before = thread.state(parent).values.get(channel) if parent else None
        if before is None:  # the row before cannot be read
            return None
        old = [item.digest for item in before.items]
        subgraphs = {run.node for run in thread.runs.get((key.ns, parent.checkpoint_id), ())} if parent else set()
        tasks = (task for task in thread.step(key).tasks if task.name != START and task.kind != "input")
        for node, value in ((task.name, row.value) for task in tasks for row in task.rows if row.channel == channel):
            written = [item.digest for item in value.items]
            # One item returned again, or many of the same, is as likely a count or a log as a mistake.
            is_telling = len(set(written)) > 1 or node in subgraphs or _keeps_doubling(context, key, channel)
            if (
                written[: len(old)] != old
                or not is_telling
                or _wrote_it_before(context, key, node, channel, value.digest)
            ):
                continue
            what, fix = ("subgraph", _SUBGRAPH_FIX) if node in subgraphs else ("node", self.fix)
            message = (
                f"At {context.at(key)}, the {what} '{node}' returned all of '{channel}' ({count(len(old), 'item')}) "
                "to a reducer that appends, so those items are in the list twice."
            )
            return self.finding(context, key, message, (channel, len(old)), fix=fix)
        return None


def _repeats(items: Sequence[Value], old: Value) -> bool:
    """Whether all of the list `old` is among the items, in one run."""
    if not any(map(may_end_with, repeat(old), items)):
        return False
    run = old.items
    if len(run) == 1:
        return any(map(run[0].same_bytes, items))
    return b"".join(item.digest for item in run) in b"".join(item.digest for item in items)


def _keeps_doubling(context: RuleContext, key: Key, channel: str) -> bool:
    """Three steps in a row, as in 1, 2, 4, 8. A node that appends one item gets as far as 1, 2."""
    lengths: list[int] = []
    at: Key | None = key
    while at and len(lengths) < 4 and (value := context.thread.state(at).values.get(channel)):
        lengths.append(len(value.items))
        at = context.thread.parent(at)
    return len(lengths) == 4 and all(later == 2 * earlier for later, earlier in pairwise(lengths))


def _wrote_it_before(context: RuleContext, key: Key, node: str, channel: str, digest: bytes) -> bool:
    """A node that appends the same items each time it runs doubles nothing."""
    thread = context.thread
    earlier = (
        thread.key(key.ns, id_) for id_ in thread.trees[key.ns].lineage(key.checkpoint_id) if id_ != key.checkpoint_id
    )
    rows = (row for at in earlier for task in thread.step(at).tasks if task.name == node for row in task.rows)
    return any(row.channel == channel and row.value.digest == digest for row in rows)
