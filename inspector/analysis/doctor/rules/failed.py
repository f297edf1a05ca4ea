"""A task that raised, or a recorded run that did: the last, or an earlier one that was never resumed."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.endings import Account, conflicting_channel, error_account
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.rules.unfinished import LOOP_FIX, loop_leading_to
from inspector.analysis.doctor.stops import Stop, stops_at
from inspector.analysis.finding import Finding
from inspector.analysis.secrets.detection import masked
from inspector.codec.channels import START
from inspector.history.ending import Ending
from inspector.history.snapshot import Snapshot
from inspector.history.subagents import graph_name
from inspector.history.task import Task, readable_error
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing

_VARYING = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|\b(?=\w*\d)\w{12,}|\d+\.\d+|\d{4,}|\d+(?= ?m?s\b)", re.IGNORECASE)
_MOST_ABANDONED = 10


class Failed(StopRule):
    name = "failed"
    severity = "error"
    fix = "Remove the cause"

    def screen(self, clues: Clues) -> bool:
        return super().screen(clues) or clues.may_have_errors

    def check(self, context: RuleContext) -> Iterator[Finding]:
        for snapshot, task in _errors(context.stops):
            message, cause = _described(context, snapshot, task)
            rest = (
                ", without the tasks that finished" if any(other.finished for other in _beside(snapshot, task)) else ""
            )
            fix = f"{self.fix}, then call invoke(None, config) to run the step again{rest}. {_retry_advice(task)}"
            yield self.finding(context, snapshot.outline.key, message, fix=fix, cause=cause)
        abandoned = list(_abandoned(context.thread)) if context.clues.may_have_errors else []
        for snapshot, task in abandoned[-_MOST_ABANDONED:]:
            message, cause = _described(context, snapshot, task)
            message += " That run was not resumed: the thread went on with a new input."
            fix = f"{self.fix}. {_retry_advice(task)}"
            yield self.finding(
                context, snapshot.outline.key, message, fix=fix, severity="info", cause=f"abandoned {cause}"
            )
        if (ending := context.unexplained_error) and not conflicting_channel(ending):
            key, account = context.last_step_of(ending), error_account(ending, context.say)
            message, fix = account.message(f"after {context.at(key)}"), account.fix
            if loop := (ending.outcome == "recursion_limit" and loop_leading_to(context, key)) or None:
                message, fix = f"{message} It was still in a tool loop.", LOOP_FIX
            yield replace(self.finding(context, key, message, fix=fix, cause=_cause(account)), explained_at=loop)
        for ending in list(_abandoned_runs(context))[-_MOST_ABANDONED:]:
            key, account = context.last_step_of(ending), error_account(ending, context.say)
            message = (
                f"{account.message(f'after {context.at(key)}', 'An earlier run')} The thread went on with a new input."
            )
            cause = f"abandoned {_cause(account)}"
            yield self.finding(context, key, message, fix=account.fix, severity="info", cause=cause)

    def check_absent(self, clues: Clues) -> Iterator[Finding]:
        if clues.endings and clues.endings[-1].is_an_error:
            account = error_account(clues.endings[-1], lambda text, length: masked(text)[:length])
            message, cause = account.message("before its first checkpoint"), f"at once {_cause(account)}"
            yield Finding(self.name, self.severity, message, account.fix, clues.thread_id, cause=cause)


def _cause(account: Account) -> str:
    return account.what + _VARYING.sub("#", account.detail)


def _abandoned_runs(context: RuleContext) -> Iterator[Ending]:
    """Those whose error no row holds."""
    thread = context.thread
    for ending in context.clues.endings[:-1]:
        stop_if_cancelled()
        key = thread.key("", ending.invocation.last_checkpoint_id or "")
        if not ending.is_an_error or key not in thread or thread.snapshot(key).status == "failed":
            continue
        if any(thread.outline(child).source == "input" for child in thread.children(key)):
            yield ending


def _errors(stops: Iterable[Stop]) -> Iterator[tuple[Snapshot, Task]]:
    return ((stop.snapshot, stop.task) for stop in stops if stop.kind == "error" and stop.task)


def _abandoned(thread: Thread) -> Iterator[tuple[Snapshot, Task]]:
    """Runs that failed and were followed by another input. The same input again is a retry."""
    head = thread.head()
    keys = sorted(thread.key(head.ns, id_) for id_ in thread.trees[head.ns].lineage(head.checkpoint_id))
    starts = [key for key in keys if thread.outline(key).source == "input"]
    for earlier, start in pairwise(starts):
        stop_if_cancelled()
        last = thread.parent(start)
        if last is None or not any(task.outcome == "failed" for task in thread.snapshot(last).scheduled):
            continue
        before, again = (thread.checkpoint(key).body.channels.get(START) for key in (earlier, start))
        if not (before and again and before.same_bytes(again)):
            yield from _errors(stops_at(thread, last, tuple))


def _beside(snapshot: Snapshot, task: Task) -> list[Task]:
    return [other for other in snapshot.tasks if other is not task and other.kind in ("node", "send", "call")]


def _described(context: RuleContext, snapshot: Snapshot, task: Task) -> tuple[str, str]:
    """The message, and what the same error in another thread would share."""
    key = snapshot.outline.key
    error = context.say(readable_error(task.error or ""), 1000)
    message = f"{context.subject(key, task)} failed after {context.at(key)}: {error}"
    message += "" if message.endswith((".", "!", "?")) else "."
    if calls := [
        call.name for call in snapshot.tasks if call.kind == "call" and call.error == task.error and call.name != "?"
    ]:
        message += f" It was raised in the task {listing(calls)}."
    others = _beside(snapshot, task)
    if finished := [other for other in others if other.finished]:
        message += f" Beside it, {context.listed(key, finished)} had finished."
    if unfinished := [other for other in others if other.is_scheduled and not other.finished]:
        message += f" {context.listed(key, unfinished)} had not finished."
    message += context.started_by(key)
    return message, f"{graph_name(context.thread, key.ns)}|{task.title} {_VARYING.sub('#', error)}"


def _retry_advice(task: Task) -> str:
    retry = "retry in the tool, or give the agent a ToolRetryMiddleware" if task.tool else "give the node a RetryPolicy"
    return f"If the error passes by itself, {retry}."
