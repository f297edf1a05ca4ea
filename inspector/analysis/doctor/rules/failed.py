"""A task that raised, or a recorded run that did: the last, or an earlier one that was never resumed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.culprits import INVALID_FIX, Culprit, refused_at, refused_value, unserializable_value
from inspector.analysis.doctor.endings import conflicting_channel, error_account, run_cause, without_particulars
from inspector.analysis.doctor.flow.turns import alike, earlier_stops, since_when, turn_to
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.stop_causes import loop_before, rejections_at
from inspector.analysis.doctor.stops import subgraph_heads
from inspector.analysis.finding import Finding, Severity
from inspector.analysis.secrets.detection import masked
from inspector.codec.channels import SENDS, START
from inspector.history.ending import Ending
from inspector.history.snapshot import Snapshot, Step
from inspector.history.subagents import graph_name
from inspector.history.task import Task, readable_error
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import listing
from inspector.support.keys import Key

_ROUTER_FIX = (
    "Correct the conditional edge. If it has a path_map, it must return one of its keys. Then run the step again with "
    "`lgi replay`, or invoke(None, config) with this checkpoint_id: without one, LangGraph keeps the node's output and "
    "skips the edge."
)


class Failure(NamedTuple):
    """Of an earlier run."""

    key: Key
    # What the same error in another turn or thread shares.
    cause: str
    # It was resumed, or the same input came again.
    was_retried: bool
    # Only one of a kind is put into words.
    finding: Callable[[], Finding]


class Failed(StopRule):
    name = "failed"
    severity = "error"
    fix = "Remove the cause"

    def screen(self, clues: Clues) -> bool:
        return super().screen(clues) or clues.may_have_errors

    def check(self, context: RuleContext) -> Iterator[Finding]:
        earlier: dict[str | None, list[Failure]] = {}
        for failure in sorted(self._earlier(context), key=lambda each: each.key.checkpoint_id, reverse=True):
            earlier.setdefault(failure.cause, []).append(failure)
        current: set[str | None] = {run_cause(context.ending)} if context.ending else set()
        for finding in list(self._last(context)) or self._of_the_server(context):
            current.add(finding.cause)
            yield _with_beginning(context, finding, earlier.get(finding.cause, ()))
        others = (
            each for cause, same in earlier.items() if cause not in current for each in same if not each.was_retried
        )
        for newest, *older in alike(others, lambda each: each.cause):
            yield replace(_with_beginning(context, newest.finding(), older), cause=f"abandoned {newest.cause}")
        if context.clues.may_have_errors:
            yield from self._skipped_routers(context)

    def check_absent(self, clues: Clues) -> Iterator[Finding]:
        if clues.endings and clues.endings[-1].is_an_error:
            account = error_account(clues.endings[-1], lambda text, length: masked(text)[:length])
            message, cause = account.message("before its first checkpoint"), f"at once {run_cause(clues.endings[-1])}"
            yield Finding(self.name, self.severity, message, account.fix, clues.thread_id, cause=cause)

    def _of_the_server(self, context: RuleContext) -> Iterator[Finding]:
        """An error that no task stored, such as the recursion limit's."""
        if (error := context.clues.server_error) is not None:
            key, said = context.thread.head(), context.say(error) if error else ""
            message = f"The server says that the last run failed, after {context.at(key)}{f': {said}' if said else '.'}"
            fix = "Remove the cause, and run the thread again." if said else "See the server's log for that time."
            yield self.finding(context, key, message, fix=fix, cause=f"server {without_particulars(said)}")

    def _last(self, context: RuleContext) -> Iterator[Finding]:
        for stop in context.stops:
            if stop.kind == "error" and stop.task:
                yield self._of_task(context, stop.snapshot, stop.task, is_last=True)
            elif stop.kind == "silence" and (rejections := rejections_at(context, stop.key)):
                culprit = refused_at(context, stop.key, rejections[0].path) or Culprit((), "", INVALID_FIX)
                reasons = "; ".join(context.say(each.reason) for each in rejections[:3])
                message = (
                    f"After {context.at(stop.key)}, {context.listed(stop.key, stop.snapshot.underway)} cannot start, "
                    f"since the graph's schema refuses the state: {reasons}.{culprit.sentence}"
                )
                yield self.finding(context, stop.key, message, culprit.path, fix=culprit.fix, cause=reasons)
        if (ending := context.unexplained_error) and not conflicting_channel(ending):
            yield self._of_run(context, ending, is_last=True)

    def _earlier(self, context: RuleContext) -> Iterator[Failure]:
        """Runs that failed and were followed by another input."""
        thread = context.thread
        # Tasks that failed alike in one turn count once.
        by_turn: dict[tuple[Key, str], tuple[Snapshot, Task]] = {}
        for stop, following in context.once(earlier_stops) if context.clues.may_have_errors else ():
            if stop.kind == "error" and stop.task:
                by_turn.setdefault((following, task_cause(context, stop.key, stop.task)), (stop.snapshot, stop.task))
        for (following, cause), (snapshot, task) in by_turn.items():
            described = partial(self._of_task, context, snapshot, task, is_last=False)
            yield Failure(snapshot.outline.key, cause, is_a_retry(thread, following), described)
        for ending in context.clues.endings[:-1]:
            stop_if_cancelled()
            key = thread.key("", ending.invocation.last_checkpoint_id or "")
            if ending.is_an_error and key in thread and thread.snapshot(key).status != "failed":
                went_on = any(thread.outline(child).source == "input" for child in thread.children(key))
                yield Failure(
                    key, run_cause(ending), not went_on, partial(self._of_run, context, ending, is_last=False)
                )

    def _of_task(self, context: RuleContext, snapshot: Snapshot, task: Task, is_last: bool) -> Finding:
        key, (message, cause) = snapshot.outline.key, _described(context, snapshot, task)
        fix = f"{self.fix}. {_retry_advice(task)}"
        if _is_routed(context, key, task):
            fix = _ROUTER_FIX
        elif is_last:
            rest = ", without the tasks that finished" * any(other.finished for other in _beside(snapshot, task))
            again = "the handler" if task.handles else "the step"
            fix = f"{self.fix}, then call invoke(None, config) to run {again} again{rest}. {_retry_advice(task)}"
        # A subgraph that stopped with no row of its own raised between two steps.
        inner = next((at for at in subgraph_heads(context.thread, snapshot, task) if _is_silent(context, at)), None)
        error = readable_error(task.error or "")
        culprit = refused_value(context, inner, error) if inner else None
        if is_last and context.ending:
            culprit = culprit or unserializable_value(context, context.ending)
        loop = loop_before(context, inner) if inner and error.startswith("GraphRecursionError") else None
        if known := culprit or loop:
            message, fix = message + known.sentence, known.fix
        message += "" if is_last else " That run was not resumed: the thread went on with a new input."
        severity: Severity = "error" if is_last else "info"
        path = culprit.path if culprit else ()
        finding = self.finding(context, key, message, path, fix=fix, severity=severity, cause=cause, nodes=[task.name])
        return replace(finding, explained_at=loop.key) if loop else finding

    def _of_run(self, context: RuleContext, ending: Ending, is_last: bool) -> Finding:
        key, account = context.last_step_of(ending), error_account(ending, context.say)
        message = account.message(f"after {context.at(key)}", "The run" if is_last else "An earlier run")
        fix = account.fix
        culprit = loop = None
        if is_last and ending.outcome == "recursion_limit":
            loop = loop_before(context, key)
        elif is_last and ending.raised and not ending.raiser:
            culprit = refused_value(context, key, ending.raised.message) or unserializable_value(context, ending)
        if known := culprit or loop:
            message, fix = message + known.sentence, known.fix
        message += "" if is_last else " The thread went on with a new input."
        severity: Severity = "error" if is_last else "info"
        path = culprit.path if culprit else ()
        finding = self.finding(context, key, message, path, fix=fix, severity=severity, cause=run_cause(ending))
        return replace(finding, explained_at=loop.key) if loop else finding

    def _skipped_routers(self, context: RuleContext) -> Iterator[Finding]:
        """LangGraph takes a task with any output for finished, so a resume goes on without its conditional edge."""
        for (snapshot, task), *_ in alike(_resumed_routers(context), lambda each: each[1].name):
            message, cause = _described(context, snapshot, task)
            message += " The run was resumed, and LangGraph went on without that edge, so none of its targets ran."
            yield self.finding(
                context, snapshot.outline.key, message, fix=_ROUTER_FIX, severity="warning", cause=f"skipped {cause}"
            )


def _resumed_routers(context: RuleContext) -> Iterator[tuple[Snapshot, Task]]:
    thread = context.thread
    for ns, tree in thread.trees.items():
        for checkpoint_id in tree.lineage(tree.head):
            stop_if_cancelled()
            key = thread.key(ns, checkpoint_id)
            step = thread.step(key)
            if step.parent and step.tasks and len(thread.children(step.parent.outline.key)) == 1:
                failed = [task for task in step.parent.acting if task.failed_after_output]
                if failed and thread.was_resumed(key) and not _is_rerun(step):
                    yield from ((step.parent, task) for task in failed if _is_routed(context, key, task))


def _is_rerun(step: Step) -> bool:
    """A replay's writes are not stored beside the first try's, and show only in the routes that it left."""
    written = {row.channel for each in step.tasks for row in each.rows}
    routes = {name for name in step.outline.ready if name.startswith("branch:")}
    return not routes <= written or (bool(step.outline.sends) and SENDS not in written)


def _is_routed(context: RuleContext, key: Key, task: Task) -> bool:
    """Otherwise its output was written from inside the node, as a deep agent's tools do."""
    shape = context.shapes.at(key)
    is_cancelled = (task.error or "").startswith(("CancelledError", "AbortError"))
    return task.failed_after_output and not task.tool and not is_cancelled and (not shape or shape.may_route(task.name))


def _with_beginning(context: RuleContext, finding: Finding, earlier: Sequence[Failure]) -> Finding:
    keys = filter(None, [finding.key, *(each.key for each in earlier)])
    message = finding.message + since_when(context, keys, "It has failed this way")
    return replace(finding, message=message, also_at=tuple(each.key for each in earlier))


def task_cause(context: RuleContext, key: Key, task: Task) -> str:
    return f"{graph_name(context.thread, key.ns)}|{task.title} {without_particulars(error_of(context, task))}"


def _is_silent(context: RuleContext, key: Key) -> bool:
    return context.thread.snapshot(key).status == "unfinished"


def is_a_retry(thread: Thread, start: Key) -> bool:
    last = thread.parent(start)
    turn = list(turn_to(thread, last)) if last else [start]
    before, again = (thread.checkpoint(key).body.channels.get(START) for key in (turn[-1], start))
    return bool(before and again and before.same_bytes(again))


def _beside(snapshot: Snapshot, task: Task) -> list[Task]:
    calls = (other for other in snapshot.tasks if other.kind == "call")
    return [other for other in (*snapshot.acting, *calls) if other is not task]


def _described(context: RuleContext, snapshot: Snapshot, task: Task) -> tuple[str, str]:
    """The message, and what the same error in another thread would share."""
    key = snapshot.outline.key
    error = error_of(context, task)
    subject, handled = context.subject(key, task), snapshot.handled_by(task)
    is_routed = _is_routed(context, key, task)
    if is_routed and (task.name == START or context.shapes.at(key)):
        subject = "The conditional edge from " + ("START" if task.name == START else f"'{task.label}'")
    message = f"{subject} failed after {context.at(key)}: {error}"
    if handled:
        message += f" It was handling {error_of(context, handled)}"
    elif is_routed and subject.startswith("The node"):
        message += " Its output was stored first, so the error most likely came from its conditional edge."
    if calls := [
        call.name for call in snapshot.tasks if call.kind == "call" and call.error == task.error and call.name != "?"
    ]:
        message += f" It was raised in the task {listing(calls)}."
    others = _beside(snapshot, task)
    if finished := [other for other in others if other.finished]:
        message += f" Beside it, {context.listed(key, finished)} had finished."
    if unfinished := [other for other in others if other.kind != "call" and not other.finished]:
        message += f" {context.listed(key, unfinished)} had not finished."
    message += context.started_by(key)
    return message, task_cause(context, key, task)


def error_of(context: RuleContext, task: Task) -> str:
    error = context.say(readable_error(task.error or ""), 1000)
    return error if error.endswith((".", "!", "?")) else f"{error}."


def _retry_advice(task: Task) -> str:
    retry = "retry in the tool, or give the agent a ToolRetryMiddleware" if task.tool else "give the node a RetryPolicy"
    return f"If the error passes by itself, {retry}."
