"""A run that stopped with work left, and left no row to say why. A recording says why."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.endings import stop_account
from inspector.analysis.doctor.rule import StopRule
from inspector.analysis.doctor.rules.unknown_route import lost_sends
from inspector.analysis.doctor.stop_causes import cause_of_silence, rejections_at
from inspector.analysis.finding import Finding
from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, START
from inspector.history.snapshot import Snapshot
from inspector.support.errors import listing
from inspector.support.units import format_span

_MAY_BE_RUNNING_SECONDS = 120
_KILLED = "a cancellation or a killed process"
_UNSERIALIZABLE = "a value that cannot be serialized"


class Unfinished(StopRule):
    name = "unfinished"
    severity = "warning"
    rests_on_absence = True
    fix = "See the application's log for that time, or run it again under `lgi run`. invoke(None, config) carries on."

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
            elif (
                stop.kind == "silence"
                and not context.clues.server_error
                and not _has_its_own_finding(context, stop.snapshot)
            ):
                yield self._silence(context, stop.snapshot)

    def _silence(self, context: RuleContext, snapshot: Snapshot) -> Finding:
        key, since = snapshot.outline.key, snapshot.outline.time
        cause = cause_of_silence(context, snapshot)
        if cause is None and (pause := _breakpoint(context, snapshot)):
            message = f"The run paused after {context.at(key)}, as {pause} asks.{context.started_by(key)}"
            return self.finding(context, key, message, fix="invoke(None, config) carries on.", severity="info")
        message = _standing(context, snapshot)
        if cause:
            message += cause.sentence
        else:
            *causes, last = _possible_causes(context, snapshot)
            message += f" These fit, and leave no trace: {', '.join(causes)}, and {last}."
        message += context.started_by(key)
        if since is not None and time.time() - since < _MAY_BE_RUNNING_SECONDS:
            message += f" That step is only {format_span(time.time() - since)} old, so the run may still be going."
        finding = self.finding(context, key, message, fix=cause.fix if cause else None, is_inferred=True)
        return replace(finding, explained_at=cause.key) if cause else finding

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


def _has_its_own_finding(context: RuleContext, snapshot: Snapshot) -> bool:
    """The state was refused, or the run did end, and all that seems left is Sends to no node."""
    key = snapshot.outline.key
    ignored = {jump.target for jump in context.once(lost_sends) if jump.key == key and jump.is_certain}
    return (bool(ignored) and ignored >= {*snapshot.next}) or bool(rejections_at(context, key))


def _breakpoint(context: RuleContext, snapshot: Snapshot) -> str | None:
    key = snapshot.outline.key
    shape = context.shapes.at(key)
    if shape is None or any(task.rows for task in snapshot.underway):
        return None
    guards = {
        "before": (shape.interrupt_before, snapshot.next),
        "after": (shape.interrupt_after, context.thread.step(key).ran),
    }
    for when, (guarded, nodes) in guards.items():
        if names := [node for node in dict.fromkeys(nodes) if node != START and (node in guarded or "*" in guarded)]:
            return f"the graph's interrupt_{when} of {listing(names)}"
    return None


def _standing(context: RuleContext, snapshot: Snapshot) -> str:
    key = snapshot.outline.key
    due = [task for task in snapshot.underway if not task.finished]
    finished = [task for task in snapshot.underway if task.finished]
    state = "its tasks finished but the next checkpoint not saved"
    if due:
        state = f"{context.listed(key, due)} still to {'finish' if finished else 'run'}"
    message = f"The run stopped after {context.at(key)} with {state}, and recorded no error."
    if due and finished:
        message += f" Beside it, {context.listed(key, finished)} had finished, so the step had begun."
    return message


def _possible_causes(context: RuleContext, snapshot: Snapshot) -> list[str]:
    """The limit, a breakpoint and validation act before a step's tasks start, and a reducer after they all end."""
    finished = [task.finished for task in snapshot.underway]
    if all(finished):
        return [_KILLED, "an InvalidUpdateError or another error in a reducer", _UNSERIALIZABLE]
    if any(finished):
        return [_KILLED, _UNSERIALIZABLE]
    causes = ["the recursion limit", _KILLED]
    if context.shapes.of_code(snapshot.outline.key.ns):
        causes.append("an interrupt_before or interrupt_after that was passed to invoke")
    else:
        causes += ["interrupt_before or interrupt_after", "a pydantic validation failure"]
    if snapshot.outline.format_version < FORMAT_WITH_NAMED_EDGES:  # whose tasks may finish and leave no rows
        causes.append("an InvalidUpdateError")
    return [*causes, _UNSERIALIZABLE]
