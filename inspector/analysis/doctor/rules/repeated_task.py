"""Work that was done twice: a node after branches of different lengths, and tools when their node was resumed."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import MOST_NAMED, RuleContext
from inspector.analysis.doctor.flow.descent import NodeRun, node_runs
from inspector.analysis.doctor.flow.reruns import inferred_rerun, recorded_reruns
from inspector.analysis.doctor.flow.turns import alike, recurrence
from inspector.analysis.doctor.rule import Conversation, FlowRule, Position
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.history.namespaces import without_ids
from inspector.support.errors import listing

_RERUN_FIX = (
    "A node starts again from its first line when it is resumed. Ask in a node before the tools, send each tool call "
    "as a task of its own with Send, or wrap the side effect in @task."
)


class Repeat(NamedTuple):
    first: NodeRun
    second: NodeRun

    @property
    def is_in_sequence(self) -> bool:
        """One source leads to the other, as when a node logs each step."""
        earlier, later = self.first.ancestors, self.second.ancestors
        return any(later.get(source) == earlier[source] for source in self.first.sources or () if source != START)


class RepeatedTask(FlowRule):
    name = "repeated-task"
    severity = "warning"
    shown_by = "history"
    suspicions = ("fan-in", "results")
    leads_to = ("write-conflict",)
    fix = "To run it once, after all its branches, use add_edge([...], node), or add the node with defer=True."

    def on_messages(self, at: Position, conversation: Conversation, start: int) -> None:
        clues = at.clues
        may_be_a_rerun = (clues.has_questions or clues.may_have_errors) and not clues.is_after_sends
        if may_be_a_rerun and sum(message.role == "tool" for message in conversation.messages[start:]) > 1:
            clues.suspects.setdefault("results", []).append(at.key)

    def screen(self, clues: Clues) -> bool:
        return (clues.is_recorded and (clues.has_questions or clues.may_have_errors)) or (
            bool(clues.suspects) and super().screen(clues)
        )

    def check(self, context: RuleContext) -> Iterator[Finding]:
        yield from self._after_fan_ins(context)
        yield from self._after_resuming(context)

    def _after_fan_ins(self, context: RuleContext) -> Iterator[Finding]:
        repeats = (
            Repeat(earlier, run)
            for ns in dict.fromkeys(key.ns for key in context.suspects("fan-in"))
            for run, earlier in node_runs(context.thread, ns)
            if earlier and _is_a_repeat(earlier, run)
        )
        for group in alike(repeats, lambda each: (without_ids(each.second.key.ns), each.second.name)):
            repeat = min(group, key=lambda each: each.is_in_sequence)
            first, second = repeat
            after = [listing(sorted(run.sources or ())).replace(f"'{START}'", "START") for run in repeat]
            message = (
                f"The node '{second.name}' ran twice in one run, with no loop between: at {context.at(first.key)} "
                f"after {after[0]}, and at {context.thread.step_name(second.key)} after {after[1]}. Each edge into a "
                "node triggers it, and these branches differ in length."
            )
            message += " It may be meant to follow each of them." * repeat.is_in_sequence
            message += recurrence(context, (each.second.key for each in group)) + context.started_by(second.key)
            path = tuple(row.channel for task in second.tasks for row in task.updates)[:1]
            severity = self.grade(not repeat.is_in_sequence)
            cause = f"{without_ids(second.key.ns)} {second.name} {after}"
            yield self.finding(context, second.key, message, path, severity=severity, cause=cause, nodes=[second.name])

    def _after_resuming(self, context: RuleContext) -> Iterator[Finding]:
        unrecorded = (key for key in context.suspects("results") if context.shapes.invocation_of(key) is None)
        reruns = chain(recorded_reruns(context), *(inferred_rerun(context, key) for key in unrecorded))
        for group in alike(reruns, lambda each: (without_ids(each.key.ns), each.node, each.is_recorded)):
            key, node, calls, has_asked, is_recorded, path = group[0]
            shown = ", ".join(map(context.call, calls[:MOST_NAMED])) + ", …" * (len(calls) > MOST_NAMED)
            message = (
                f"The node '{node}' {'called interrupt' if has_asked else 'failed'} after {context.at(key)}, and ran "
                "again from its start when it was resumed. "
            )
            if is_recorded:
                message += f"{shown} had finished, and ran again."
            else:
                message += f"It runs several tools in one task, so {shown} ran twice if it had started by then. "
                message += "A recording tells."
            message += recurrence(context, (each.key for each in group)) + context.started_by(key)
            yield self.finding(
                context,
                key,
                message,
                path,
                fix=_RERUN_FIX,
                severity=self.grade(is_recorded and has_asked),
                cause=f"{without_ids(key.ns)} {node} {is_recorded} {has_asked} {[call.name for call in calls]}",
                is_inferred=not is_recorded,
                shown_by="calls",
                nodes=[node],
            )


def _is_a_repeat(earlier: NodeRun, run: NodeRun) -> bool:
    """With the same sources, it only follows a node that itself ran twice."""
    if run.is_sent or earlier.is_sent or not run.sources or not earlier.sources:
        return False
    return not run.descends_from(earlier) and not run.sources <= earlier.sources
