"""Every step that changed a field, with who wrote it and what they wrote."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from inspector.analysis.diff.comparison import Comparison, writers_of, writing_tasks
from inspector.analysis.diff.values import Change, Op, diff_values
from inspector.analysis.provenance.tracking import ById, Found, Tracker, differs
from inspector.codec.value import Built, Items, Value
from inspector.history.rebuild import Inference
from inspector.history.reducers import overwritten_with
from inspector.history.subagents import graph_name
from inspector.history.thread import Thread
from inspector.history.unreadable import checked
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.paths import Path


class Written(NamedTuple):
    node: str
    value: Value


class Revision(Struct, frozen=True):
    key: Key
    step: int | None
    # Where the field is at this step, or was before it was removed.
    path: Path
    op: Op
    before: Value | None
    after: Value | None
    changes: list[Change]
    nodes: list[str]
    # What the nodes returned, which a reducer may have made something else of.
    wrote: list[Written]
    inference: Inference | None
    # What to call the subgraph that `key` is in.
    graph: str


def blame(thread: Thread, last: Key, tracker: Tracker) -> Iterator[Revision | None]:
    """Oldest first, along the branch to `last`. A subgraph's steps come before the step that ran it.

    None stands for a step that changed nothing, so that a caller can show progress.
    """
    return _along(thread, last.ns, thread.trees[last.ns].branch_to(last.checkpoint_id), tracker, None)


def _along(thread: Thread, ns: str, ids: list[str], tracker: Tracker, given: Found | None) -> Iterator[Revision | None]:
    """`given` is what the graph above held, so that handing it to a subgraph is not taken for a change."""
    before, has_begun, source = given, False, None
    for place, key in enumerate(checked(thread, (thread.key(ns, id_) for id_ in ids))):
        stop_if_cancelled()
        checkpoint_id = key.checkpoint_id
        if place == 0 and ns == thread.top:
            yield from _subgraphs(thread, (ns, None), checkpoint_id, tracker, before)
        if thread.outline(key).problem:
            continue
        state = thread.state(key)
        channel = state.values.get(tracker.channel)
        after, source = tracker.find_again(source, before if has_begun else None, channel), channel
        has_begun = has_begun or after is not None
        if has_begun and differs(before, after):
            yield _revision(thread, key, tracker, before, after, state.inferred.get(tracker.channel))
        else:
            yield None
        before = after if has_begun else before
        following = ids[place + 1] if place + 1 < len(ids) else None
        if following or not thread.children(key):
            yield from _subgraphs(thread, (ns, checkpoint_id), following, tracker, before)


def _subgraphs(
    thread: Thread, start: tuple[str, str | None], until: str | None, tracker: Tracker, given: Found | None
) -> Iterator[Revision | None]:
    for run in thread.runs.get(start, ()):
        own = {id_ for id_ in run.checkpoint_ids if until is None or start[1] is None or id_ < until}
        if own:
            ids = [id_ for id_ in thread.trees[run.ns].branch_to(max(own)) if id_ in own]
            yield from _along(thread, run.ns, ids, tracker, given)


def _revision(
    thread: Thread, key: Key, tracker: Tracker, before: Found | None, after: Found | None, inference: Inference | None
) -> Revision:
    found = after or before
    assert found is not None
    old, new = before and before.value, after and after.value
    op: Op = "added" if old is None else "removed" if new is None else "changed"
    changes = list(diff_values(old, new, found.path)) if old and new else [Change(found.path, op, old, new)]
    step = thread.step(key)
    nodes = list(dict.fromkeys(writers_of(thread, step, tracker.channel)))
    parent = thread.parent(key)
    if len(nodes) > 1 and not (parent and thread.outline(parent).problem):
        comparison = Comparison(thread, key)
        nodes = list(dict.fromkeys(name for change in changes[:200] for name in comparison.writers(change)))
    tasks = writing_tasks(step)
    if step.outline.source == "update" and step.parent:
        tasks = [task for task in step.parent.tasks if task.kind == "edit"]
    writes = [
        (task.name, row.value, _part_of_write(tracker, row.value))
        for task in tasks
        for row in task.rows
        if row.channel == tracker.channel and task.name in nodes
    ]
    # Parallel runs of one node write to one channel, and only some of them to this field.
    wrote = [Written(node, part) for node, _, part in writes if part is not None]
    wrote = wrote or [Written(node, whole) for node, whole, _ in writes]
    graph = graph_name(thread, key.ns)
    return Revision(key, step.outline.step, found.path, op, old, new, changes, nodes, wrote, inference, graph)


def _part_of_write(tracker: Tracker, write: Value) -> Value | None:
    """The followed field within a write, where it can be told. An index in the state says nothing of a write."""
    if any(isinstance(part, int) for part in tracker.parts):
        return None
    value = overwritten_with(write) or write
    if tracker.parts and isinstance(tracker.parts[0], ById) and not value.items:
        value = Built(Items([value]))  # a node may return one message without a list
    found = tracker.find_in(value)
    is_removal = (
        found is not None and found.value.size < 3 and len(tracker.parts) > 1 and isinstance(tracker.parts[0], ById)
    )
    return None if found is None else found.value if tracker.parts and not is_removal else write
