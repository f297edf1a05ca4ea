"""A channel that changed with no write, since a node or a router changed its value in place."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from inspector.analysis.diff.values import Change, diff_values, type_label
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.turns import alike, begins_a_turn, recurrence
from inspector.analysis.doctor.rule import FlowRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.codec.value import Opaque, Value
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.paths import format_path

_CHANGES_STUDIED = 200
# LangGraph saves in the background, so a checkpoint may hold what the next steps did.
_LAG_STEPS, _LAG_SECONDS, _LAG_VALUES = 100, 2, 40
_VERBS = {"added": "was added", "removed": "was removed", "changed": "changed", "moved": "moved"}


class Mutation(NamedTuple):
    key: Key
    change: Change
    # A later step of the run writes the channel, and may be what changed it.
    is_written_later: bool


class MutatedState(FlowRule):
    name = "mutated-state"
    severity = "warning"
    suspicions = ("change",)
    fix = (
        "Copy the value before changing it, and return the copy from a node. A change made in place skips the "
        "reducer, and savers that store a value once for each version, such as PostgresSaver, lose it."
    )

    def check(self, context: RuleContext) -> Iterator[Finding]:
        found = (each for key in context.suspects("change") for each in _mutations(context, key))
        for group in alike(found, lambda each: (without_ids(each.key.ns), each.change.path[0])):
            key, change, is_written_later = min(group, key=lambda each: each.is_written_later)
            ran = list(dict.fromkeys(context.thread.step(key).ran))
            what = f"{context.say(format_path(change.path))} {_VERBS[change.op]}"
            value = change.before if change.op == "removed" else change.after
            who = "the conditional edge from START" if ran == [START] else f"{listing(ran)} or its conditional edge"
            message = (
                f"At {context.at(key)}, '{change.path[0]}' changed though no node wrote it: {what} "
                f"({context.quote(value, 80)}). It was changed in place, most likely by {who}."
            )
            if is_written_later:
                message += " A later step writes it, and may have changed it while this one was still being saved."
            message += recurrence(context, (each.key for each in group)) + context.started_by(key)
            severity, cause = self.grade(not is_written_later), f"{without_ids(key.ns)} {change.path[0]} {ran}"
            yield self.finding(
                context,
                key,
                message,
                change.path[:1],
                severity=severity,
                cause=f"{cause} {severity}",
                is_inferred=is_written_later,
            )


def _mutations(context: RuleContext, key: Key) -> Iterator[Mutation]:
    thread = context.thread
    step = thread.step(key)
    if step.parent is None or step.outline.source not in ("loop", None):
        return
    before, now = step.parent.outline, step.outline
    written = {row.channel for task in step.parent.tasks for row in task.rows}
    # What was loaded again is stored again, and not always as it was.
    was_loaded = thread.was_resumed(key) or step.spans_steps or before.source in ("update", "fork")
    old, new = (thread.checkpoint(each.key).body.channels for each in (before, now))
    for name, digest in now.digests.items():
        is_same_version = name in now.versions and now.versions[name] == before.versions.get(name)
        if not is_same_version or before.digests.get(name) in (None, digest) or name in written:
            continue
        changes = islice(diff_values(old[name], new[name], (name,)), _CHANGES_STUDIED)
        if change := next((each for each in changes if _is_the_programs(each, was_loaded)), None):
            # A recording copies each checkpoint at once.
            later = (
                [] if context.shapes.invocation_of(key) else list(islice(_later_values(thread, key, name), _LAG_VALUES))
            )
            if not any(value.same_bytes(new[name]) for value in later):
                yield Mutation(key, change, bool(later))


def _is_the_programs(change: Change, was_loaded: bool) -> bool:
    before, after = change.before, change.after
    if any(value and not value.is_text and isinstance(value.shape, Opaque) for value in (before, after)):
        return False
    if change.path[-1] == "id" and (before is None or before.is_null):  # as add_messages gives a message one
        return False
    if not was_loaded:
        return True
    if before is None or after is None:
        return isinstance(change.path[-1], int)
    return change.op == "changed" and type_label(before) == type_label(after) and not before.shape.type_name


def _later_values(thread: Thread, key: Key, channel: str) -> Iterator[Value]:
    """What the next steps of the same run wrote to a channel, and what it then held."""
    made_at = thread.outline(key).time or 0
    for _ in range(_LAG_STEPS):
        if (thread.outline(key).time or 0) > made_at + _LAG_SECONDS:
            return
        yield from (row.value for row in thread.writes(key) if row.channel == channel)
        child = next(iter(thread.children(key)), None)
        if child is None or begins_a_turn(thread, child) or thread.outline(child).source != "loop":
            return
        if thread.outline(child).versions.get(channel) != thread.outline(key).versions.get(channel):
            yield from filter(None, [thread.checkpoint(child).body.channels.get(channel)])
        key = child
