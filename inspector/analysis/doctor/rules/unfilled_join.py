"""A run that ended while a join still waited for some of its sources."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import alike, begins_a_turn, recurrence, turn_to
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import target_of
from inspector.codec.joins import arrived_at, missing_from
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key


class Wait(NamedTuple):
    key: Key
    channel: str
    arrived: list[str]
    missing: list[str]
    # Whether its node had run earlier in that turn, as in a loop.
    had_run: bool


class UnfilledJoin(FlowRule):
    name = "unfilled-join"
    severity = "warning"
    shown_by = "history"
    suspicions = ("join",)
    fix = (
        "add_edge([...], node) waits for every node in the list. If some may be skipped, give each an edge of its own, "
        "and add the node with defer=True."
    )

    def check(self, context: RuleContext) -> Iterator[Finding]:
        thread = context.thread
        waits = (wait for key in context.suspects("join") for wait in _waits(thread, key))
        for group in alike(waits, lambda wait: (without_ids(wait.key.ns), wait.channel, wait.had_run)):
            key, channel, arrived, missing, had_run = group[0]
            node, end = target_of(channel) or "", thread.branch_end(group[-1].key)
            ran_later = _has_run_between(thread, node, group[-1].key, end)
            message = (
                f"The run ended at {context.at(key)} while the join into '{node}' waited for {listing(missing)}. "
                f"Only {listing(arrived)} had arrived, so '{node}' did not run{' again' * had_run}."
            )
            message += recurrence(context, (wait.key for wait in group))
            if ran_later:
                message += " It ran in a later turn, which may be the design."
            elif not key.ns:
                message += " The join remembers who arrived, so in a later turn it may fire early."
            severity = self.grade(not had_run and not (ran_later and _is_fed_across_turns(thread, group[0])))
            cause = f"{without_ids(key.ns)} {channel} {missing} {severity}"
            yield self.finding(context, key, message + context.started_by(key), severity=severity, cause=cause)


def _waits(thread: Thread, key: Key) -> Iterator[Wait]:
    snapshot, children = thread.snapshot(key), thread.children(key)
    if snapshot.outline.source not in ("loop", None) or snapshot.status != "done":
        return
    if any(thread.outline(child).source != "update" and not begins_a_turn(thread, child) for child in children):
        return
    for channel, value in thread.checkpoint(key).body.channels.items():
        if not channel.startswith("join:") or not (missing := missing_from(channel, value)):
            continue
        node, arrived = target_of(channel) or "", arrived_at(value)
        steps = [thread.step(at) for at in turn_to(thread, key)]
        # How many steps back each last ran. An arrival that is left from an earlier turn is that turn's.
        arrival = next((back for back, step in enumerate(steps) if {*step.ran} & {*arrived}), None)
        own = next((back for back, step in enumerate(steps) if node in step.ran), None)
        if arrival is not None and (own is None or own > arrival):
            yield Wait(key, channel, arrived, missing, own is not None)


def _has_run_between(thread: Thread, node: str, earlier: Key, later: Key) -> bool:
    return thread.outline(earlier).versions_seen.get(node) != thread.outline(later).versions_seen.get(node)


def _is_fed_across_turns(thread: Thread, wait: Wait) -> bool:
    """Whether a later turn brought only what was missing, as when two people each approve in their own time."""
    tree = thread.trees[wait.key.ns]
    onward, at = tree.main_children(), wait.key.checkpoint_id
    while at in onward:
        at = onward[at]
        ran = thread.step(thread.key(wait.key.ns, at)).ran
        if {*ran} & {*wait.arrived} or target_of(wait.channel) in ran:
            return not {*ran} & {*wait.arrived}
    return False
