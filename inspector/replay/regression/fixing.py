"""Whether a failure is fixed. What follows it has no past, so a run may end at a call that nothing answers."""

import base64
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from inspector.history.namespaces import without_ids
from inspector.history.task import Task, readable_error
from inspector.history.thread import Thread
from inspector.inprocess.past import PastCall
from inspector.inprocess.protocol import Shape
from inspector.replay.rerun.comparing import call_divergence, error_divergence
from inspector.replay.rerun.divergence import Divergence
from inspector.replay.rerun.running import Rerun, Rerunner
from inspector.replay.trail import keys_under, runs_of
from inspector.support.keys import Key

# What a task is stopped with when another has failed, or has left the past.
_NOT_ITS_OWN = ("CancelledError", "Diverged")
# The names of a node's graph, and its own.
Node = tuple[str, str]


class Fixing(NamedTuple):
    # None if it is fixed.
    divergence: Divergence | None
    # The call whose old error is the one that was raised.
    raised_again: PastCall | None = None
    # It stopped inside the node that failed, at a call with no past. That may be before the bug or after it.
    unproven: Divergence | None = None


def judge_fix(rerunner: Rerunner, run: Rerun) -> Fixing:
    past, new, ended, end = rerunner.thread, run.thread, run.ended, run.stretch.keys[-1]
    # A mismatch beside a failure hides it.
    errors = (task.error for task in new.snapshot(new.head()).scheduled if _has_raised(task))
    if error := ended.error or readable_error(next(errors, None) or ""):
        raised_again = next((call for call, text in _failed_calls(run) if text and text in error), None)
        return Fixing(error_divergence(new, new.head(), end, error, "raises"), raised_again)
    if (call := ended.calls.mismatch) is None and new.snapshot(new.head()).status == "done":
        return Fixing(None)
    stopped = call_divergence(end, ended, True) if call else Divergence("changed-route", end, _STOPS_SHORT)
    failing = set(_failing(past, end)) or {(without_ids(end.ns), task.name) for task in past.snapshot(end).scheduled}
    if call and any(call.name == each.name for each, _ in _failed_calls(run)) and call.node in {n for _, n in failing}:
        return Fixing(stopped)
    inner = (each for key in run.stretch.keys for each in keys_under(past, key))
    before = _finished(past, [*run.stretch.keys, *inner])
    now = _finished(new, (key for key in new.oldest_first() if key not in past))
    left = [node for node in failing if now[node] <= before[node]]
    if not left:
        return Fixing(None)
    if call and (call.before is not None or (ended.calls.unmade and run.past.is_recorded)):
        return Fixing(stopped)
    shapes = rerunner.code.shapes(run.setup.target)
    places = {
        _place(new, new.head(), [*filter(None, graph.split("|")), name], shapes, call and call.node)
        for graph, name in left
    }
    if "before" in places:
        return Fixing(stopped)
    return Fixing(None, unproven=stopped if call and "inside" in places else None)


_STOPS_SHORT = "The run now stops before the step that failed."


def _has_raised(task: Task) -> bool:
    return bool(task.error) and not (task.error or "").startswith(_NOT_ITS_OWN)


def _failing(thread: Thread, key: Key) -> Iterator[Node]:
    """The innermost."""
    for task in filter(_has_raised, thread.snapshot(key).scheduled):
        heads = (thread.key(run.ns, run.checkpoint_ids[-1]) for run in runs_of(thread, key, task))
        yield from [node for head in heads for node in _failing(thread, head)] or [(without_ids(key.ns), task.name)]


def _finished(thread: Thread, keys: Iterable[Key]) -> Counter[Node]:
    """A task counts once its step has been saved, since an edge or a reducer may yet raise."""
    done = (key for key in keys if thread.children(key))
    return Counter((without_ids(key.ns), name) for key in done for name in thread.snapshot(key).next)


def _place(thread: Thread, key: Key, path: list[str], shapes: dict[str, Shape], caller: str | None) -> str:
    """Where a run that has stopped is, as to a node: `before` it, `inside` it, or `elsewhere`."""
    due, (name, *inward) = thread.snapshot(key).scheduled, path
    if tasks := [task for task in due if task.name == name]:
        if all(task.finished for task in tasks):
            return "elsewhere"
        heads = [thread.key(r.ns, r.checkpoint_ids[-1]) for task in tasks for r in runs_of(thread, key, task)]
        if inward and heads:
            return min(_place(thread, head, inward, shapes, caller) for head in heads)
        is_beside = caller != name and any(task.name == caller for task in due)
        return "before" if is_beside else "inside"
    shape, reached = shapes.get(without_ids(key.ns)), [task.name for task in due]
    for node in reached:  # which grows
        edges = (edge for edge in (shape.edges if shape else ()) if edge.source == node and not edge.is_conditional)
        reached += [edge.target for edge in edges if edge.target not in reached]
    return "before" if name in reached else "elsewhere"


def _failed_calls(run: Rerun) -> Iterator[tuple[PastCall, str]]:
    """Newest first, each with its error's text."""
    for call in reversed(run.past.calls):
        if call.outcome == "failed" and call.error is not None:
            with suppress(ValueError, LookupError, TypeError):
                record = json.loads(base64.b64decode(run.past.values[call.error].base64))
                yield call, str(record["message"] or record["type"])
