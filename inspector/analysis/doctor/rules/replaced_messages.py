"""A conversation that each write wipes, as its channel has no reducer."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.analysis.doctor.clues import Anomaly
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.conversation.places import author, declared_channel
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.codec.message_summary import MessageSummary, summary_of_item
from inspector.history.namespaces import without_ids
from inspector.history.rebuild import agree
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count

_NAMED_A_CONVERSATION = re.compile(
    r"(?!last|latest|new|current)\w*(messages|msgs|history|chat|conversation)", re.IGNORECASE
)


class _Change(NamedTuple):
    key: Key
    before: list[MessageSummary]
    after: list[MessageSummary]
    is_input: bool
    # No write row shows what made it, as with durability="exit".
    is_unseen: bool


class ReplacedMessages(Rule):
    name = "replaced-messages"
    severity = "warning"
    fix = "Give it a reducer, as in {channel}: Annotated[list, add_messages], or use MessagesState."
    once_per_channel = True
    shown_by = "blame"
    leads_to = ("unanswered-tool-call", "failed", "tool-loop")

    def on_rewritten(self, at: Position, earlier: Conversation, later: Conversation) -> None:
        if _is_wiped(earlier.messages, later.messages):
            key = at.key
            # One wipe may be a question that became its answer, so it takes two, unless it loses a call.
            mark, is_telling = (key.ns, later.channel), _loses_a_call(earlier.messages, later.messages)
            if is_telling or earlier.rewritten_at:
                self.note(at, mark, key, (later.channel,))

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding | None:
        channel = str(anomaly.path[0])
        declared = declared_channel(context, anomaly.key, channel)
        if declared and declared.kind != "LastValue":
            return None
        changes = _changes(context, context.thread.branch_end(anomaly.key), channel) or []
        wipes = [change for change in changes if _is_wiped(change.before, change.after)]
        lost_call = next((change for change in wipes if _loses_a_call(change.before, change.after)), None)
        if not lost_call and not _is_a_forgetful_chat(channel, changes, wipes):
            return None
        first = lost_call or wipes[0]
        by_input, by_nodes = any(c.is_input for c in wipes), any(not c.is_input and not c.is_unseen for c in wipes)
        is_plain = bool(lost_call) or (by_input and by_nodes and len(wipes) == len(changes))
        who = "the run" if first.is_unseen else author(context, first.key, channel)
        message = (
            f"At {context.at(first.key)}, {who} replaced the {count(len(first.before), 'message')} in '{channel}' with "
            f"{len(first.after):,} new, and {len(wipes):,} of its {count(len(changes), 'change')} wiped it like that. "
            f"It {'has' if declared else 'acts as if it had'} no reducer, so the model "
            f"{'is sent a tool result without its call' if lost_call else 'never sees what was said before'}."
        )
        is_exact = bool(declared) and (by_input or first.is_unseen)
        return self.finding(
            context,
            first.key,
            message,
            (channel,),
            fix=self.fix.format(channel=channel),
            severity="warning" if is_plain or is_exact else "info",
            is_inferred=not declared or not (is_plain or is_exact),
            cause=f"{without_ids(first.key.ns)} {channel} {is_plain or is_exact}",
        )


def _said(messages: list[MessageSummary]) -> Iterator[object]:
    """A system prompt may be sent again each time, and is not the conversation."""
    spoken = (each for each in messages if each.role != "system")
    return ((each.role, each.content, each.answers, *(call.id for call in each.calls)) for each in spoken)


def _is_wiped(before: list[MessageSummary], after: list[MessageSummary]) -> bool:
    """One that is edited keeps its id. The last is enough to show that a long list was only trimmed."""
    if any(each is before[-1] or (each.id and each.id == before[-1].id) for each in after[-3:]):
        return False
    earlier, ids = set(_said(before)), {each.id for each in before if each.id and each.role != "system"}
    return bool(earlier) and earlier.isdisjoint(_said(after)) and ids.isdisjoint(each.id for each in after)


def _loses_a_call(before: list[MessageSummary], after: list[MessageSummary]) -> bool:
    return after[0].role == "tool" and any(call.id == after[0].answers for call in before[-1].calls)


def _changes(context: RuleContext, end: Key, channel: str) -> list[_Change] | None:
    """Along one branch. None if a step shows a reducer at work, or another channel keeps the conversation."""
    thread, changes = context.thread, []
    keys = [thread.key(end.ns, id_) for id_ in thread.trees[end.ns].branch_to(end.checkpoint_id)]
    if channel in thread.delta_channels(thread.outline(end)):
        return None
    for parent, key in pairwise(keys):
        stop_if_cancelled()
        step = thread.step(key)
        if channel not in step.changed or step.outline.source == "update":
            continue
        old, new = thread.state(parent).values.get(channel), thread.state(key).values.get(channel)
        writes = [(task, row.value) for task in step.tasks for row in task.rows if row.channel == channel]
        if new is None or len(writes) > 1 or (writes and not agree(writes[0][1], new)):
            return None
        before, after = ([*filter(None, map(summary_of_item, value.items))] if value else [] for value in (old, new))
        if before and after:
            is_input = bool(writes) and (writes[0][0].name == START or writes[0][0].kind == "input")
            changes.append(_Change(key, before, after, is_input, step.spans_steps))
    lost = {said for change in changes for said in _said(change.before)}
    for name, value in thread.state(end).values.items():
        others = [] if name == channel or value.is_text else [*filter(None, map(summary_of_item, value.items))]
        if not lost.isdisjoint(_said(others)):
            return None
    return changes


def _is_a_forgetful_chat(channel: str, changes: list[_Change], wipes: list[_Change]) -> bool:
    """Every input starts it over, or else every change does. A caller that sends the history again keeps it."""
    inputs = [change for change in changes if change.is_input]
    if len(wipes) < 2 or sum(change.is_input for change in wipes) < len(inputs):
        return False
    if not inputs and len(wipes) < len(changes):
        return False
    if all(change.is_unseen for change in wipes):
        return bool(_NAMED_A_CONVERSATION.match(channel))
    return {"human", "ai"} <= {each.role for change in wipes for each in (*change.before, *change.after)}
