"""A question that waits for its answer."""

import time
from collections.abc import Iterator

from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.finding import Finding
from inspector.codec.approvals import Approval, approvals_in, is_per_call
from inspector.codec.value import Value
from inspector.history.snapshot import Snapshot
from inspector.history.task import Task
from inspector.support.units import format_span

# What each decision must come with.
_DECISIONS = {
    "approve": '{"type":"approve"}',
    "reject": '{"type":"reject"}',
    "respond": '{"type":"respond","message":...}',
    "edit": '{"type":"edit","edited_action":...}',
}
_BY_ID = " Several questions wait, so give each answer under its interrupt's id: resume={id: answer}."


class Interrupted(StopRule):
    name = "interrupted"
    severity = "info"
    fix = "Answer with invoke(Command(resume=...), config)."

    def check(self, context: RuleContext) -> Iterator[Finding]:
        waiting = [(stop.snapshot, stop.task) for stop in context.stops if stop.kind == "question" and stop.task]
        for snapshot, task in waiting:
            message = _message(context, snapshot, task)
            fix = (_decisions_fix(task.questions[-1]) or self.fix) + (_BY_ID if len(waiting) > 1 else "")
            yield self.finding(context, snapshot.outline.key, message, fix=fix, nodes=[task.name])


def _message(context: RuleContext, snapshot: Snapshot, task: Task) -> str:
    key, since = snapshot.outline.key, snapshot.outline.time
    # No row has a time, so a question that follows an answer was asked at some point after the checkpoint.
    waited = "" if since is None else f" for {'up to ' if task.answers else ''}{format_span(time.time() - since)}"
    message = f"{context.subject(key, task)} has waited{waited}, after {context.at(key)}, for "
    if approvals := approvals_in(task.questions[-1]):
        pending = [_pending(context, approval) for approval in approvals[:MOST_NAMED]]
        more = f", and {len(approvals) - MOST_NAMED:,} more" if len(approvals) > MOST_NAMED else ""
        return f"{message}a decision on {', and on '.join(pending)}{more}.{context.started_by(key)}"
    return f"{message}an answer to: {context.quote(task.questions[-1])}"


def _decisions_fix(question: Value) -> str | None:
    decisions = ",".join(map(_likeliest_decision, approvals_in(question) or ()))
    if not decisions:
        return None
    if is_per_call(question):
        return f"Answer with invoke(Command(resume={decisions}), config)."
    return f'Answer with invoke(Command(resume={{"decisions":[{decisions}]}}), config): a decision a call, in order.'


def _pending(context: RuleContext, approval: Approval) -> str:
    allowed = f" (allowed: {context.say(', '.join(approval.decisions))})" if approval.decisions else ""
    return context.call(approval.call) + allowed


def _likeliest_decision(approval: Approval) -> str:
    return next((text for name, text in _DECISIONS.items() if name in approval.decisions), _DECISIONS["approve"])
