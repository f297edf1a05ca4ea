"""A new answer at an old interrupt, where LangGraph used the old one."""

from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.codec.value import Value
from inspector.history.rebuild import agree
from inspector.history.thread import Thread
from inspector.support.keys import Key


class IgnoredResume(Rule):
    name = "ignored-resume"
    severity = "error"
    shown_by = "history"
    fix = "Replay first with invoke(None, old_config), so that the node asks again, and then resume on the new branch."

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_forks

    def check(self, context: RuleContext) -> Iterator[Finding]:
        thread = context.thread
        for key in thread.oldest_first():
            children = thread.children(key)
            if len(children) < 2 or sum(thread.outline(child).source == "loop" for child in children) < 2:
                continue
            tasks = thread.snapshot(key).tasks
            used = list(_answers_used(thread, key))
            given = [answer for task in tasks if task.kind == "input" for answer in task.answers]
            if not used or any(agree(answer, old) for answer in given for old in used):
                continue
            if given:
                happened = f"was resumed again with {context.quote(given[0])}, but LangGraph used"
            else:  # an answer given by interrupt id leaves no row of its own
                happened = "was run again. If that was to give a new answer, no row records it: LangGraph used"
            message = (
                f"The interrupt after {context.at(key)} had been answered, and {happened} the old answer, "
                f"{context.quote(used[-1])}."
            )
            yield self.finding(context, key, message, severity=None if given else "warning", is_inferred=not given)


def _answers_used(thread: Thread, key: Key) -> Iterator[Value]:
    yield from (answer for task in thread.snapshot(key).tasks if task.kind != "input" for answer in task.answers)
    for run in thread.runs.get((key.ns, key.checkpoint_id), ()):
        for checkpoint_id in run.checkpoint_ids:
            yield from _answers_used(thread, thread.key(run.ns, checkpoint_id))
