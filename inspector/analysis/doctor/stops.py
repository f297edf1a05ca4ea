"""Why a thread's runs stopped: failed, interrupted, write-conflict and unfinished."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from inspector.analysis.doctor.patient import Patient
from inspector.analysis.finding import Finding
from inspector.codec.approvals import Approval, approvals_in
from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, START
from inspector.codec.value import Value
from inspector.history.snapshot import Snapshot
from inspector.history.subagents import call_of, graph_name, starting_call
from inspector.history.task import Task, readable_error
from inspector.history.thread import Thread
from inspector.store.protocol import Key
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing
from inspector.support.units import format_span

_VARYING = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|\b(?=\w*\d)\w{12,}|\d+\.\d+|\d{4,}|\d+(?= ?m?s\b)", re.IGNORECASE)
_MAY_BE_RUNNING_SECONDS = 120
_MOST_ABANDONED = 10
_MOST_NAMED = 5
_KILLED = "a cancellation or a killed process"
_UNSERIALIZABLE = "a value that cannot be serialized"
# What each decision must come with.
_DECISIONS = {
    "approve": '{"type":"approve"}',
    "reject": '{"type":"reject"}',
    "respond": '{"type":"respond","message":...}',
    "edit": '{"type":"edit","edited_action":...}',
}


def stop_findings(patient: Patient, other_threads: Callable[[], Iterable[Thread]]) -> Iterator[Finding]:
    found = list(_at_head(patient, patient.thread.head(), other_threads))
    several_wait = sum(finding.rule == "interrupted" for finding in found) > 1
    by_id = " Several questions wait, so give each answer under its interrupt's id: resume={id: answer}."
    for finding in found:
        yield replace(finding, fix=finding.fix + by_id) if several_wait and finding.rule == "interrupted" else finding


def abandoned_failures(patient: Patient) -> Iterator[Finding]:
    """Runs that failed and were followed by another input. The same input again is a retry."""
    thread, head = patient.thread, patient.thread.head()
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
            found += (finding for finding in _at_head(patient, last, tuple) if finding.rule == "failed")
    for finding in found[-_MOST_ABANDONED:]:
        yield replace(
            finding,
            severity="info",
            message=f"{finding.message} That run was not resumed: the thread went on with a new input.",
            fix=f"Remove the cause. {finding.fix.partition('. ')[2]}",
            cause=f"abandoned {finding.cause}",
        )


def _at_head(patient: Patient, key: Key, other_threads: Callable[[], Iterable[Thread]]) -> Iterator[Finding]:
    thread = patient.thread
    snapshot = thread.snapshot(key)
    if snapshot.status == "unknown":
        message = f"The last checkpoint cannot be read, so how the run ended is not known: {snapshot.outline.problem}."
        yield patient.finding(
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
            for finding in _at_head(patient, head, other_threads)
        ]
        # An error may be the node's own, raised after its subgraph had paused or ended.
        inner = [
            finding for finding in inner if task.outcome != "failed" or finding.rule in ("failed", "write-conflict")
        ]
        own = None if inner or task.outcome == "pending" else _failed if task.outcome == "failed" else _interrupted
        is_explained = is_explained or bool(inner or own)
        yield from [own(patient, snapshot, task)] if own else inner
    if snapshot.scheduled and not is_explained:
        yield from list(_conflicts(patient, snapshot, other_threads)) or [_unfinished(patient, snapshot)]


def _subgraph_heads(thread: Thread, snapshot: Snapshot, task: Task) -> list[Key]:
    key = snapshot.outline.key
    callers = {task.id, *(call.id for call in snapshot.tasks if call.kind == "call" and not call.finished)}
    runs = thread.runs.get((key.ns, key.checkpoint_id), ())
    own = [run for run in runs if (run.task_id in callers if run.task_id else run.node == task.name)]
    return [thread.key(run.ns, run.checkpoint_ids[-1]) for run in own]


def _subject(patient: Patient, key: Key, task: Task) -> str:
    if call := call_of(patient.thread, key, task):
        ran = f", which ran the subagent '{task.subagent}'," if task.subagent else ""
        return f"The tool call {patient.call(call)} in the node '{task.label}'{ran}"
    return "A node whose name is not in the database" if task.name == "?" else f"The node '{task.label}'"


def _listed(patient: Patient, key: Key, tasks: list[Task]) -> str:
    """A tool's task goes by its call, and any other by its label."""
    calls = ((task, call_of(patient.thread, key, task)) for task in tasks[:_MOST_NAMED])
    shown = ", ".join(patient.call(call) if call else f"'{task.label}'" for task, call in calls)
    return shown if len(tasks) <= _MOST_NAMED else f"{shown} and {len(tasks) - _MOST_NAMED:,} more"


def _started_by(patient: Patient, key: Key) -> str:
    """Tells apart the runs of one subagent."""
    call = starting_call(patient.thread, key.ns) if key.ns else None
    return f" This is inside the call {patient.call(call)}." if call else ""


def _failed(patient: Patient, snapshot: Snapshot, task: Task) -> Finding:
    key = snapshot.outline.key
    error = patient.say(readable_error(task.error or ""), 1000)
    message = f"{_subject(patient, key, task)} failed after {patient.at(key)}: {error}"
    message += "" if message.endswith((".", "!", "?")) else "."
    if calls := [
        call.name for call in snapshot.tasks if call.kind == "call" and call.error == task.error and call.name != "?"
    ]:
        message += f" It was raised in the task {listing(calls)}."
    others = [other for other in snapshot.tasks if other is not task and other.kind in ("node", "send", "call")]
    finished = [other for other in others if other.finished]
    if finished:
        message += f" Beside it, {_listed(patient, key, finished)} had finished."
    if unfinished := [other for other in others if other.is_scheduled and not other.finished]:
        message += f" {_listed(patient, key, unfinished)} had not finished."
    message += _started_by(patient, key)
    fix = "Remove the cause, then call invoke(None, config) to run the step again"
    fix += ", without the tasks that finished." if finished else "."
    retry = "retry in the tool, or give the agent a ToolRetryMiddleware" if task.tool else "give the node a RetryPolicy"
    cause = f"{graph_name(patient.thread, key.ns)}|{task.title} {_VARYING.sub('#', error)}"
    return patient.finding(
        "failed", "error", key, message, f"{fix} If the error passes by itself, {retry}.", cause=cause
    )


def _interrupted(patient: Patient, snapshot: Snapshot, task: Task) -> Finding:
    key, since = snapshot.outline.key, snapshot.outline.time
    # No row has a time, so a question that follows an answer was asked at some point after the checkpoint.
    waited = "" if since is None else f" for {'up to ' if task.answers else ''}{format_span(time.time() - since)}"
    message = f"{_subject(patient, key, task)} has waited{waited}, after {patient.at(key)}, for "
    if approvals := approvals_in(task.questions[-1]):
        pending = [_pending(patient, approval) for approval in approvals[:_MOST_NAMED]]
        more = f", and {len(approvals) - _MOST_NAMED:,} more" if len(approvals) > _MOST_NAMED else ""
        message += f"a decision on {', and on '.join(pending)}{more}.{_started_by(patient, key)}"
        decisions = ",".join(map(_likeliest_decision, approvals))
        fix = f'Answer with invoke(Command(resume={{"decisions":[{decisions}]}}), config): a decision a call, in order.'
    else:
        message += f"an answer to: {patient.quote(task.questions[-1])}"
        fix = "Answer with invoke(Command(resume=...), config)."
    return patient.finding("interrupted", "info", key, message, fix)


def _pending(patient: Patient, approval: Approval) -> str:
    allowed = f" (allowed: {patient.say(', '.join(approval.decisions))})" if approval.decisions else ""
    return patient.call(approval.call) + allowed


def _likeliest_decision(approval: Approval) -> str:
    return next((text for name, text in _DECISIONS.items() if name in approval.decisions), _DECISIONS["approve"])


def _unfinished(patient: Patient, snapshot: Snapshot) -> Finding:
    key, since = snapshot.outline.key, snapshot.outline.time
    due = [task for task in snapshot.scheduled if not task.finished]
    finished = [task for task in snapshot.scheduled if task.finished]
    state = "its tasks finished but the next checkpoint not saved"
    if due:
        state = f"{_listed(patient, key, due)} still to {'finish' if finished else 'run'}"
    message = f"The run stopped after {patient.at(key)} with {state}, and recorded no error."
    if due and finished:
        message += f" Beside it, {_listed(patient, key, finished)} had finished, so the step had begun."
    fix = "See the application's log for that time. invoke(None, config) carries on."
    loop = _loop_leading_to(patient, key)
    if loop and not finished:
        message += " It was still in a tool loop, so it most likely reached the recursion limit."
    else:
        *causes, last = _possible_causes(snapshot)
        message += f" These fit, and leave no trace: {', '.join(causes)}, and {last}."
    if loop:
        fix = "End the loop first: see the tool-loop finding. invoke(None, config) or a higher limit only resumes it."
    message += _started_by(patient, key)
    if since is not None and time.time() - since < _MAY_BE_RUNNING_SECONDS:
        message += f" That step is only {format_span(time.time() - since)} old, so the run may still be going."
    return replace(patient.finding("unfinished", "warning", key, message, fix), explained_at=loop)


def _loop_leading_to(patient: Patient, key: Key) -> Key | None:
    loops = [loop for loop in patient.open_loops if loop.ns == key.ns]
    branch = set(patient.thread.trees[key.ns].lineage(key.checkpoint_id)) if loops else set()
    return min((loop for loop in loops if loop.checkpoint_id in branch), default=None)


def _possible_causes(snapshot: Snapshot) -> list[str]:
    """The limit, a breakpoint and validation act before a step's tasks start, and a reducer after they all end."""
    finished = [task.finished for task in snapshot.scheduled]
    if all(finished):
        return [_KILLED, "an InvalidUpdateError or another error in a reducer", _UNSERIALIZABLE]
    if any(finished):
        return [_KILLED, _UNSERIALIZABLE]
    causes = ["the recursion limit", _KILLED, "interrupt_before or interrupt_after", "a pydantic validation failure"]
    if snapshot.outline.format_version < FORMAT_WITH_NAMED_EDGES:  # whose tasks may finish and leave no rows
        causes.append("an InvalidUpdateError")
    return [*causes, _UNSERIALIZABLE]


def _conflicts(
    patient: Patient, snapshot: Snapshot, other_threads: Callable[[], Iterable[Thread]]
) -> Iterator[Finding]:
    if not all(task.finished for task in snapshot.scheduled):
        return
    writers: dict[str, list[str]] = {}
    for task in snapshot.scheduled:
        for row in task.updates:
            writers.setdefault(row.channel, []).append(task.label)
    key, nodes = snapshot.outline.key, set(snapshot.next)
    for channel, names in writers.items():
        if (
            len(names) < 2
            or channel in snapshot.outline.delta_channels
            or _seen_merging(patient.thread, channel, set())
        ):
            continue
        if any(_seen_merging(other, channel, nodes) for other in other_threads() if other.id != key.thread_id):
            continue
        yield patient.finding(
            "write-conflict",
            "error",
            key,
            f"{listing(names)} each wrote '{channel}' after {patient.at(key)}, and no checkpoint follows. "
            "That channel is "
            "never seen to merge writes, so LangGraph most likely raised InvalidUpdateError.",
            f"Give it a reducer, as in {channel}: Annotated[list, operator.add], or let only one parallel "
            "node write it.",
            (channel,),
        )


def _seen_merging(thread: Thread, channel: str, nodes: set[str]) -> bool:
    """Whether a finished step took two writes to it, or made of one write something else. `nodes` mark a graph."""
    if nodes and not any(nodes <= thread.outline(thread.head(ns)).versions_seen.keys() for ns in thread.trees):
        return False
    for key in thread.oldest_first():
        stop_if_cancelled()
        writes = [row.value for task in thread.step(key).tasks for row in task.rows if row.channel == channel]
        stored = thread.checkpoint(key).body.channels.get(channel) if writes else None
        if len(writes) > 1 or (stored and _is_more_than(stored, writes[0])):
            return True
    return False


def _is_more_than(stored: Value, written: Value) -> bool:
    if stored.items or stored.fields:
        return len(stored.items) > len(written.items) or bool(
            written.fields and stored.fields.keys() > written.fields.keys()
        )
    return type(stored.primitive) is type(written.primitive) and stored.primitive != written.primitive
