"""A thread's turns, each of which begins with an input, and faults that come again in several."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise
from typing import TypeVar

from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import MOST_OF_A_KIND
from inspector.analysis.doctor.stops import Stop, merges_in, stops_at
from inspector.codec.channels import START
from inspector.history.namespaces import Run
from inspector.history.schedule import is_newer
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.times import local_time, parse_time

T = TypeVar("T")
NEEDS_THE_GRAPH = "`lgi doctor --graph FILE:NAME`, or a recording, tells which."


def begins_a_turn(thread: Thread, key: Key) -> bool:
    """Under durability="exit" the input's own checkpoint is not saved, and only its version shows."""
    outline, parent = thread.outline(key), thread.parent(key)
    if outline.source == "input" or parent is None:
        return True
    before = thread.outline(parent)
    return START not in before.ready and is_newer(outline.versions.get(START), before.versions.get(START))


def turn_to(thread: Thread, key: Key) -> Iterator[Key]:
    """The checkpoint and its ancestors, back to the start of its turn."""
    for checkpoint_id in thread.trees[key.ns].lineage(key.checkpoint_id):
        stop_if_cancelled()
        yield (at := thread.key(key.ns, checkpoint_id))
        if begins_a_turn(thread, at):
            return


def ends_a_turn(thread: Thread, key: Key) -> bool:
    return all(begins_a_turn(thread, child) for child in thread.children(key))


def earlier_stops(context: RuleContext) -> list[tuple[Stop, Key]]:
    """Where turns on the way to the head were left with work to do, each with the checkpoint that follows."""
    thread, head = context.thread, context.thread.head()
    branch = [thread.key(head.ns, id_) for id_ in thread.trees[head.ns].lineage(head.checkpoint_id)][::-1]
    found, merges = [], merges_in(thread, tuple)
    for last, following in pairwise(branch):
        stop_if_cancelled()
        if begins_a_turn(thread, following):
            found += [(stop, following) for stop in stops_at(thread, last, merges)]
    return found


def caller_of_run(context: RuleContext, key: Key) -> tuple[Key, Task | None] | None:
    """The outer graph's checkpoint that a subgraph's checkpoint runs inside, and the task there."""
    thread, calls = context.thread, context.once(_calls).get(key.ns, [])
    place = bisect_right(calls, key.checkpoint_id, key=lambda call: call[1].checkpoint_ids[0])
    if not place:
        return None
    start, run = calls[place - 1]
    task = context.once(_task_places, start).get(run.task_id or run.node)
    return start, None if task is None else thread.snapshot(start).tasks[task]


def _task_places(context: RuleContext, key: Key) -> dict[str | None, int]:
    """By id and by name."""
    return {
        name: place for place, task in enumerate(context.thread.snapshot(key).tasks) for name in (task.id, task.name)
    }


def _calls(context: RuleContext) -> dict[str, list[tuple[Key, Run]]]:
    found: dict[str, list[tuple[Key, Run]]] = {}
    for (outer, start), runs in context.thread.runs.items():
        for run in runs if start else ():
            found.setdefault(run.ns, []).append((context.thread.key(outer, start or ""), run))
    return found


def outermost_step(thread: Thread, key: Key) -> Key:
    """The outermost graph's checkpoint that this one is, or runs inside."""
    ids = thread.trees[thread.top].ids
    return (
        key if key.ns == thread.top else thread.key(thread.top, ids[max(bisect_right(ids, key.checkpoint_id), 1) - 1])
    )


def alike(faults: Iterable[T], mark: Callable[[T], Hashable]) -> list[list[T]]:
    """Those with one mark make one finding. Only the first few marks are kept."""
    groups: dict[Hashable, list[T]] = {}
    for fault in faults:
        groups.setdefault(mark(fault), []).append(fault)
    return list(groups.values())[:MOST_OF_A_KIND]


def recurrence(context: RuleContext, keys: Iterable[Key]) -> str:
    """For a finding about the first of these: a sentence with a leading space, or nothing if it happened once."""
    thread = context.thread
    steps = sorted({outermost_step(thread, key) for key in keys})
    if len(steps) < 2:
        return ""
    first, last = context.at(steps[0]), context.at(steps[-1])
    return f" It began at {first} of the thread, and has happened {len(steps):,} times, the last at {last}."


def since_when(context: RuleContext, keys: Iterable[Key], opening: str) -> str:
    """The same for a finding about the last of these."""
    thread = context.thread
    steps = sorted(outermost_step(thread, key) for key in keys)
    if (times := len(steps)) < 2:
        return ""
    began = thread.outline(steps[0]).created_at
    when = f" ({local_time(began)})" if began and parse_time(began) else ""
    return f" {opening} {times:,} times, first after {context.at(steps[0])} of the thread{when}."
