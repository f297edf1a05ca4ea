"""An error that the thread got past. It is looked for only when asked, since nothing is left to repair."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.endings import without_particulars
from inspector.analysis.doctor.flow.turns import alike, begins_a_turn, earlier_stops, since_when
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.doctor.rules.failed import error_of, is_a_retry, task_cause
from inspector.analysis.finding import Finding
from inspector.codec.channels import ERROR
from inspector.history.subagents import graph_name
from inspector.history.task import Task
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

# What LangGraph stores for the tasks that it stops when one beside them fails.
_CANCELLED = ("CancelledError", "AbortError")


class _Recovery(NamedTuple):
    key: Key
    task_id: str | None
    node: str
    subject: str
    error: str
    cause: str
    how: str


class Recovered(Rule):
    name = "recovered"
    severity = "info"
    fix = "Nothing, if it is rare. If it is growing, remove the cause before the retries run out."
    shown_by = "show"

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_errors or clues.is_recorded

    def check(self, context: RuleContext) -> Iterator[Finding]:
        found = [*_in_rows(context), *_by_the_same_input(context)]
        in_rows = {each.task_id for each in found}
        found += (each for each in _in_attempts(context) if each.task_id not in in_rows)
        # An error in a subgraph is also that of each task around it.
        callers = {part.rpartition(":")[2] for each in found for part in each.key.ns.split("|")}
        own = sorted((each for each in found if each.task_id not in callers), key=_made_at, reverse=True)
        for newest, *older in alike(own, lambda each: each.cause):
            key, earlier = newest.key, tuple(each.key for each in older)
            message = f"{newest.subject} failed after {context.at(key)}: {newest.error} {newest.how}"
            message += since_when(context, (key, *earlier), "It has failed this way")
            yield replace(self.finding(context, key, message, cause=newest.cause, nodes=[newest.node]), also_at=earlier)


def _made_at(recovery: _Recovery) -> str:
    return recovery.key.checkpoint_id


def _of_task(context: RuleContext, key: Key, task: Task, how: str) -> _Recovery:
    subject, cause = context.subject(key, task), task_cause(context, key, task)
    return _Recovery(key, task.id, task.name, subject, error_of(context, task), cause, how)


def _in_rows(context: RuleContext) -> Iterator[_Recovery]:
    """An error's row outlives the retry."""
    thread = context.thread
    for key in thread.oldest_first() if context.clues.may_have_errors else ():
        stop_if_cancelled()
        if all(row.channel != ERROR for row in thread.writes(key)):
            continue
        tasks = thread.snapshot(key).tasks
        handled = {task.handles for task in tasks if task.handles and task.finished}
        later = (child for child in thread.children(key) if not begins_a_turn(thread, child))
        went_on = any(thread.outline(child).source == "loop" for child in later)
        for task in tasks:
            if task.kind == "call" or task.error is None or task.error.startswith(_CANCELLED):
                continue
            if task.id in handled:
                yield _of_task(context, key, task, "Its error handler took over.")
            elif task.finished or (went_on and not task.failed_after_output):
                yield _of_task(context, key, task, "The step was run again, and went through.")


def _by_the_same_input(context: RuleContext) -> Iterator[_Recovery]:
    """Not while the turn that it leads to ends in the same error."""
    if not context.clues.may_have_errors:
        return
    standing = {task_cause(context, s.key, s.task) for s in context.stops if s.kind == "error" and s.task}
    for following, stops in groupby(reversed(context.once(earlier_stops)), lambda each: each[1]):
        how = "The same input was given again, and got past it."
        failed = [_of_task(context, s.key, s.task, how) for s, _ in stops if s.kind == "error" and s.task]
        if is_a_retry(context.thread, following):
            yield from (each for each in failed if each.cause not in standing)
        else:
            standing = {each.cause for each in failed}


def _in_attempts(context: RuleContext) -> Iterator[_Recovery]:
    """A RetryPolicy's tries are in no checkpoint, so only a recording has them."""
    thread, recording = context.thread, context.recording
    if recording is None:
        return
    attempts = recording.attempts(thread.id).rows
    passed = {each.task_id: each.attempt_id for each in attempts if each.outcome in ("done", "interrupted")}
    for attempt in attempts:
        if attempt.outcome != "failed" or passed.get(attempt.task_id, -1) < attempt.attempt_id:
            continue
        raised = None if attempt.error_value is None else recording.value(attempt.error_value)
        parts = [raised.text_field("type"), raised.text_field("message")] if raised else []
        error = context.say(": ".join(filter(None, parts)) or "an error that was not recorded", 1000)
        error += "" if error.endswith((".", "!", "?")) else "."
        key = thread.key(attempt.checkpoint_ns, attempt.checkpoint_id)
        key = key if key in thread else thread.head()
        cause = f"{graph_name(thread, key.ns)}|{attempt.node} {without_particulars(error)}"
        how = "A later try went through."
        yield _Recovery(key, attempt.task_id, attempt.node, f"The node '{attempt.node}'", error, cause, how)
