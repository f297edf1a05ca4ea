"""Why a run stopped without an error, where another rule knows."""

from typing import NamedTuple

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.shapes import Rejection
from inspector.analysis.doctor.rules.node_loop import node_loop_at, tool_loop_at
from inspector.history.snapshot import Snapshot
from inspector.support.keys import Key

_LOOP_FIX = "End the loop first: see the {rule} finding. invoke(None, config) or a higher limit only resumes it."


class StopCause(NamedTuple):
    # The place of the finding that tells of it.
    key: Key
    # With a leading space.
    sentence: str
    fix: str


def loop_before(context: RuleContext, stop: Key) -> StopCause | None:
    if key := tool_loop_at(context, stop):
        return StopCause(key, " It was still in a tool loop.", _LOOP_FIX.format(rule="tool-loop"))
    if (cycle := node_loop_at(context, stop)) and cycle.is_exact:
        return StopCause(cycle.start, " It was still in a loop of nodes.", _LOOP_FIX.format(rule="node-loop"))
    return None


def cause_of_silence(context: RuleContext, snapshot: Snapshot) -> StopCause | None:
    key = snapshot.outline.key
    unsaved = [each.checkpoint_id for each in context.clues.orphans if each.ns == key.ns]
    if unsaved and min(unsaved) > key.checkpoint_id:
        sentence = " Later steps ran, and their checkpoints were not saved."
        if rowless := [task for task in snapshot.underway if not task.rows]:
            sentence += f" Most likely {context.listed(key, rowless)} returned a value that cannot be serialized."
        fix = "See the missing-checkpoint finding. Under `lgi run`, the doctor names the value's path."
        return StopCause(context.thread.key(key.ns, min(unsaved)), sentence, fix)
    if not any(task.finished for task in snapshot.underway) and (loop := loop_before(context, key)):
        return loop._replace(sentence=f"{loop.sentence[:-1]}, so it most likely reached the recursion limit.")
    return None


def rejections_at(context: RuleContext, stop: Key) -> list[Rejection]:
    """Why the loaded graph cannot start the step that is due."""
    return context.once(_rejections, stop)


def _rejections(context: RuleContext, stop: Key) -> list[Rejection]:
    has_begun = any(task.rows for task in context.thread.snapshot(stop).underway)
    if has_begun or context.code is None or context.shapes.of_code(stop.ns) is None:
        return []
    return context.code.rejections(context.thread, stop)
