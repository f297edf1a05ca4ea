"""Why a thread's runs stopped: the innermost task that failed or waits."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.silent_stops import silent_stop
from inspector.analysis.finding import Finding
from inspector.codec.approvals import Approval, approvals_in, is_per_call
from inspector.codec.channels import START
from inspector.history.snapshot import Snapshot
from inspector.history.subagents import call_of, graph_name
from inspector.history.task import Task, readable_error
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.units import format_span

_VARYING = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|\b(?=\w*\d)\w{12,}|\d+\.\d+|\d{4,}|\d+(?= ?m?s\b)", re.IGNORECASE)
_MOST_ABANDONED = 10
# What each decision must come with.
_DECISIONS = {
    "approve": '{"type":"approve"}',
    "reject": '{"type":"reject"}',
    "respond": '{"type":"respond","message":...}',
    "edit": '{"type":"edit","edited_action":...}',
}


def stop_findings(context: RuleContext, other_threads: Callable[[], Iterable[Thread]]) -> Iterator[Finding]:
    found = list(_at_head(context, context.thread.head(), other_threads))
    several_wait = sum(finding.rule == "interrupted" for finding in found) > 1
    by_id = " Several questions wait, so give each answer under its interrupt's id: resume={id: answer}."
    for finding in found:
        yield replace(finding, fix=finding.fix + by_id) if several_wait and finding.rule == "interrupted" else finding


def abandoned_failures(context: RuleContext) -> Iterator[Finding]:
    """Runs that failed and were followed by another input. The same input again is a retry."""
    thread, head = context.thread, context.thread.head()
    keys = sorted(thread.key(head.ns, id_) for id_ in thread.trees[head.ns].lineage(head.checkpoint_id))
    starts = [key for key in keys if thread.outline(key).source == "input"]
    found: list[Finding] = []
    for earlier, start in pairwise(starts):
        stop_if_cancelled()
        last = thread.parent(start)
        if last is None or not any(task.outcome == "failed" for task in thread.snapshot(last).scheduled):
            continue
        before, again = (thread.checkpoint(key).body.channels.get(START) for key in (earlier, start))
        if not (before and again and before.same_bytes(again)):
            found += (finding for finding in _at_head(context, last, tuple) if finding.rule == "failed")
    for finding in found[-_MOST_ABANDONED:]:
        yield replace(
            finding,
            severity="info",
            message=f"{finding.message} That run was not resumed: the thread went on with a new input.",
            fix=f"Remove the cause. {finding.fix.partition('. ')[2]}",
            cause=f"abandoned {finding.cause}",
        )


def _at_head(context: RuleContext, key: Key, other_threads: Callable[[], Iterable[Thread]]) -> Iterator[Finding]:
    thread = context.thread
    snapshot = thread.snapshot(key)
    if snapshot.status == "unknown":
        message = f"The last checkpoint cannot be read, so how the run ended is not known: {snapshot.outline.problem}."
        yield context.finding(
            "unreadable", "info", key, message, "The steps before it may still open.", cause=snapshot.outline.problem
        )
        return
    failures = [task for task in snapshot.scheduled if task.outcome == "failed"]
    # When one task fails, LangGraph cancels those beside it and records that as their error.
    causes = [
        task for task in failures if not (task.error or "").startswith(("CancelledError", "AbortError"))
    ] or failures
    is_explained = False
    for task in snapshot.scheduled:
        if task.finished or (task in failures and task not in causes):
            continue
        inner = [
            finding
            for head in _subgraph_heads(thread, snapshot, task)
            for finding in _at_head(context, head, other_threads)
        ]
        # An error may be the node's own, raised after its subgraph had paused or ended.
        inner = [
            finding for finding in inner if task.outcome != "failed" or finding.rule in ("failed", "write-conflict")
        ]
        own = None if inner or task.outcome == "pending" else _failed if task.outcome == "failed" else _interrupted
        is_explained = is_explained or bool(inner or own)
        yield from [own(context, snapshot, task)] if own else inner
    if snapshot.underway and not is_explained:
        yield from silent_stop(context, snapshot, other_threads)


def _subgraph_heads(thread: Thread, snapshot: Snapshot, task: Task) -> list[Key]:
    key = snapshot.outline.key
    callers = {task.id, *(call.id for call in snapshot.tasks if call.kind == "call" and not call.finished)}
    runs = thread.runs.get((key.ns, key.checkpoint_id), ())
    own = [run for run in runs if (run.task_id in callers if run.task_id else run.node == task.name)]
    return [thread.key(run.ns, run.checkpoint_ids[-1]) for run in own]


def _subject(context: RuleContext, key: Key, task: Task) -> str:
    if call := call_of(context.thread, key, task):
        ran = f", which ran the subagent '{task.subagent}'," if task.subagent else ""
        return f"The tool call {context.call(call)} in the node '{task.label}'{ran}"
    return "A node whose name is not in the database" if task.name == "?" else f"The node '{task.label}'"


def _failed(context: RuleContext, snapshot: Snapshot, task: Task) -> Finding:
    key = snapshot.outline.key
    error = context.say(readable_error(task.error or ""), 1000)
    message = f"{_subject(context, key, task)} failed after {context.at(key)}: {error}"
    message += "" if message.endswith((".", "!", "?")) else "."
    if calls := [
        call.name for call in snapshot.tasks if call.kind == "call" and call.error == task.error and call.name != "?"
    ]:
        message += f" It was raised in the task {listing(calls)}."
    others = [other for other in snapshot.tasks if other is not task and other.kind in ("node", "send", "call")]
    finished = [other for other in others if other.finished]
    if finished:
        message += f" Beside it, {context.listed(key, finished)} had finished."
    if unfinished := [other for other in others if other.is_scheduled and not other.finished]:
        message += f" {context.listed(key, unfinished)} had not finished."
    message += context.started_by(key)
    fix = "Remove the cause, then call invoke(None, config) to run the step again"
    fix += ", without the tasks that finished." if finished else "."
    retry = "retry in the tool, or give the agent a ToolRetryMiddleware" if task.tool else "give the node a RetryPolicy"
    cause = f"{graph_name(context.thread, key.ns)}|{task.title} {_VARYING.sub('#', error)}"
    return context.finding(
        "failed", "error", key, message, f"{fix} If the error passes by itself, {retry}.", cause=cause
    )


def _interrupted(context: RuleContext, snapshot: Snapshot, task: Task) -> Finding:
    key, since = snapshot.outline.key, snapshot.outline.time
    # No row has a time, so a question that follows an answer was asked at some point after the checkpoint.
    waited = "" if since is None else f" for {'up to ' if task.answers else ''}{format_span(time.time() - since)}"
    message = f"{_subject(context, key, task)} has waited{waited}, after {context.at(key)}, for "
    if approvals := approvals_in(task.questions[-1]):
        pending = [_pending(context, approval) for approval in approvals[:MOST_NAMED]]
        more = f", and {len(approvals) - MOST_NAMED:,} more" if len(approvals) > MOST_NAMED else ""
        message += f"a decision on {', and on '.join(pending)}{more}.{context.started_by(key)}"
        decisions = ",".join(map(_likeliest_decision, approvals))
        fix = f'Answer with invoke(Command(resume={{"decisions":[{decisions}]}}), config): a decision a call, in order.'
        if is_per_call(task.questions[-1]):
            fix = f"Answer with invoke(Command(resume={decisions}), config)."
    else:
        message += f"an answer to: {context.quote(task.questions[-1])}"
        fix = "Answer with invoke(Command(resume=...), config)."
    return context.finding("interrupted", "info", key, message, fix)


def _pending(context: RuleContext, approval: Approval) -> str:
    allowed = f" (allowed: {context.say(', '.join(approval.decisions))})" if approval.decisions else ""
    return context.call(approval.call) + allowed


def _likeliest_decision(approval: Approval) -> str:
    return next((text for name, text in _DECISIONS.items() if name in approval.decisions), _DECISIONS["approve"])
