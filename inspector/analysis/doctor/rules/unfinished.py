"""A run that stopped with work left, and left no row to say why. A recording says why."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.endings import stop_account
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.rules.tool_loop import open_loops
from inspector.analysis.finding import Finding
from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES
from inspector.history.snapshot import Snapshot
from inspector.support.keys import Key
from inspector.support.units import format_span

_MAY_BE_RUNNING_SECONDS = 120
_KILLED = "a cancellation or a killed process"
_UNSERIALIZABLE = "a value that cannot be serialized"
LOOP_FIX = "End the loop first: see the tool-loop finding. invoke(None, config) or a higher limit only resumes it."


class Unfinished(StopRule):
    name = "unfinished"
    severity = "warning"
    fix = "See the application's log for that time. invoke(None, config) carries on."

    def check(self, context: RuleContext) -> Iterator[Finding]:
        if context.ending and context.status == "unfinished" and (account := stop_account(context.ending)):
            key = context.last_step_of(context.ending)
            message = account.message(f"after {context.at(key)}")
            if due := [task for task in context.thread.snapshot(key).underway if not task.finished]:
                message += f" Still to finish: {context.listed(key, due)}."
            cause = f"{account.what}{account.detail}{[task.name for task in due]}"
            yield self.finding(context, key, message, fix=account.fix, severity=account.severity, cause=cause)
        for stop in context.stops:
            is_an_edit = stop.snapshot.outline.source == "update" and not context.is_a_replay
            if stop.kind == "silence" and context.is_recorded and is_an_edit:
                message = (
                    f"The thread was edited at {context.at(stop.key)}, and no recorded run has gone on from there."
                )
                yield self.finding(context, stop.key, message, fix="invoke(None, config) carries on.", severity="info")
            elif stop.kind == "silence":
                loop = loop_leading_to(context, stop.key)
                message = _message(context, stop.snapshot, is_in_loop=loop is not None)
                finding = self.finding(context, stop.key, message, fix=LOOP_FIX if loop else None, is_inferred=True)
                yield replace(finding, explained_at=loop)

    def check_absent(self, clues: Clues) -> Iterator[Finding]:
        last = clues.endings[-1] if clues.endings else None
        if (
            last
            and not last.is_an_error
            and last.outcome not in ("done", "interrupted")
            and (account := stop_account(last))
        ):
            message = account.message("before its first checkpoint")
            yield Finding(self.name, account.severity, message, account.fix, clues.thread_id, cause=message)


def _message(context: RuleContext, snapshot: Snapshot, is_in_loop: bool) -> str:
    key, since = snapshot.outline.key, snapshot.outline.time
    due = [task for task in snapshot.underway if not task.finished]
    finished = [task for task in snapshot.underway if task.finished]
    state = "its tasks finished but the next checkpoint not saved"
    if due:
        state = f"{context.listed(key, due)} still to {'finish' if finished else 'run'}"
    message = f"The run stopped after {context.at(key)} with {state}, and recorded no error."
    if due and finished:
        message += f" Beside it, {context.listed(key, finished)} had finished, so the step had begun."
    if is_in_loop and not finished:
        message += " It was still in a tool loop, so it most likely reached the recursion limit."
    else:
        *causes, last = _possible_causes(snapshot)
        message += f" These fit, and leave no trace: {', '.join(causes)}, and {last}."
    message += context.started_by(key)
    if since is not None and time.time() - since < _MAY_BE_RUNNING_SECONDS:
        message += f" That step is only {format_span(time.time() - since)} old, so the run may still be going."
    return message


def loop_leading_to(context: RuleContext, key: Key) -> Key | None:
    loops = [loop for loop in open_loops(context.clues) if loop.ns == key.ns]
    branch = set(context.thread.trees[key.ns].lineage(key.checkpoint_id)) if loops else set()
    return min((loop for loop in loops if loop.checkpoint_id in branch), default=None)


def _possible_causes(snapshot: Snapshot) -> list[str]:
    """The limit, a breakpoint and validation act before a step's tasks start, and a reducer after they all end."""
    finished = [task.finished for task in snapshot.underway]
    if all(finished):
        return [_KILLED, "an InvalidUpdateError or another error in a reducer", _UNSERIALIZABLE]
    if any(finished):
        return [_KILLED, _UNSERIALIZABLE]
    causes = ["the recursion limit", _KILLED, "interrupt_before or interrupt_after", "a pydantic validation failure"]
    if snapshot.outline.format_version < FORMAT_WITH_NAMED_EDGES:  # whose tasks may finish and leave no rows
        causes.append("an InvalidUpdateError")
    return [*causes, _UNSERIALIZABLE]
