"""A thread's branch, cut wherever something came from outside the graph: an input, an edit or a Command's update.

Each stretch is replayed from its own stored checkpoint, so it starts with whatever the application was given there.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.codec.channels import START
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.replay.answers import lacks_its_last_answer, with_its_last_answer
from inspector.replay.course import Course
from inspector.replay.trail import keys_under, runs_under, trail_to
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

_MADE_OUTSIDE = ("input", "update", "fork")


class Stretch(NamedTuple):
    # Where it starts. It goes into a subgraph that was edited.
    trail: list[Key]
    # Of the outer graph, from the trail's first to the last.
    keys: list[Key]
    # Whether the tasks of its last checkpoint ran too, until one failed or asked.
    was_stopped: bool
    # Whether those tasks go on from where they stopped, since the steps inside them were not saved.
    resumes: bool = False


class Stretches(NamedTuple):
    runnable: list[Stretch]
    # Each checkpoint whose step cannot be run again: too little of it was saved, or has been kept.
    unsaved: list[Key]


def stretches_of(thread: Thread, start: Key | None = None) -> Stretches:
    """On the head's branch, or on the newest through `start`, from there."""
    trail = trail_to(thread, start) if start else None
    end = thread.branch_end(trail[0]) if trail else thread.head()
    keys = [thread.key(end.ns, each) for each in thread.trees[end.ns].branch_to(end.checkpoint_id)]
    keys = keys[keys.index(trail[0]) :] if trail else keys
    found = Stretches([], [] if trail or thread.outline(keys[0]).source in _MADE_OUTSIDE else [keys[0]])
    current = Stretch(trail or _trail_to_edit(thread, keys[0]), [keys[0]], False)
    for key, after in pairwise(keys):
        stop_if_cancelled()
        is_made_outside = thread.outline(after).source in _MADE_OUTSIDE
        is_saved = not is_made_outside and _is_saved(thread, key, after)
        inward = _trail_to_edit(thread, after)
        if is_saved:
            current.keys.append(after)
            if len(inward) == 1 and not has_command(thread, after):
                continue
        elif not is_made_outside:
            found.unsaved.append(after)
        found.runnable.extend(_ended(thread, current, may_go_on=is_made_outside))
        current = Stretch(inward, [after], False)
    found.runnable.extend(_ended(thread, current, may_go_on=True))
    return found


def with_its_end_tried(thread: Thread, stretches: list[Stretch], end: Key) -> Stretch:
    """The last one, with the tasks at `end`. Not every failure leaves a row to say that they were run."""
    if stretches and stretches[-1].keys[-1] == end:
        return stretches[-1]._replace(was_stopped=True)
    return Stretch([end], [end], True, resumes=not _has_whole_subgraphs(thread, end))


def route_of(thread: Thread, chain: list[Key]) -> list[str]:
    """The nodes that ran between these checkpoints. Those of one step are sorted."""
    return [name for key in chain[:-1] for name in sorted(thread.snapshot(key).next) if name != START]


def has_command(thread: Thread, key: Key) -> bool:
    """One with an update or a `goto`, and not only an answer."""
    return any(task.kind == "input" and task.finished for task in thread.snapshot(key).tasks)


def with_delta_history(thread: Thread, key: Key) -> Iterator[Key]:
    """The checkpoint, and the earlier ones that LangGraph rebuilds its DeltaChannels from."""
    yield key
    wanted, at = set(thread.delta_channels(thread.outline(key))), thread.parent(key)
    while wanted and at:
        yield at
        wanted, at = wanted - thread.outline(at).sizes.keys(), thread.parent(at)


def keys_to_start(thread: Thread, stretch: Stretch) -> set[Key]:
    """All that LangGraph reads as it goes on from the start."""
    first = stretch.trail[0]
    inner = set(keys_under(thread, first))
    # A subgraph with checkpointer=True has one namespace for all its runs, and remembers the last.
    starts = [*stretch.trail]
    for ns, tree in thread.trees.items():
        if ns and ":" not in ns and (place := bisect_left(tree.ids, first.checkpoint_id)):
            starts.append(thread.key(ns, tree.ids[place - 1]))
    return inner | {each for key in starts for each in with_delta_history(thread, key)}


class StretchCourse(Course):
    def __init__(self, thread: Thread, stretch: Stretch) -> None:
        self._stretch = stretch
        super().__init__(thread, stretch.trail, False, has_edits=not stretch.resumes)

    def _onward(self, key: Key, ids: set[str] | None, is_new_turn: bool) -> Iterator[tuple[Key, Key | None]]:
        keys = self._stretch.keys
        return super()._onward(key, ids, is_new_turn) if key != keys[0] else zip(keys, [*keys[1:], None], strict=True)

    def _take(self, key: Key, task: Task, parent: int | None, inward: list[Key]) -> None:
        if key != self._stretch.keys[-1] or self._stretch.was_stopped:
            super()._take(key, task, parent, inward)


def _is_saved(thread: Thread, key: Key, after: Key) -> bool:
    old, new = thread.outline(key), thread.outline(after)
    if old.problem or new.problem or thread.parent(after) != key or old.step is None or new.step != old.step + 1:
        return False
    tasks = [task for task in thread.snapshot(key).tasks if task.kind not in ("input", "edit")]
    return any(task.finished for task in tasks) and _has_whole_subgraphs(thread, key) and _has_its_answers(thread, key)


def _has_its_answers(thread: Thread, key: Key) -> bool:
    inner = keys_under(thread, key)
    tasks = (with_its_last_answer(thread, at, task) for at in (key, *inner) for task in thread.snapshot(at).tasks)
    return not any(map(lacks_its_last_answer, tasks))


def _has_whole_subgraphs(thread: Thread, key: Key) -> bool:
    firsts = (thread.key(run.ns, run.checkpoint_ids[0]) for run in runs_under(thread, key))
    return all(thread.outline(first).source in _MADE_OUTSIDE for first in firsts)


def _trail_to_edit(thread: Thread, key: Key) -> list[Key]:
    """To the last edit inside the subgraphs that ran from a checkpoint, if there was one."""
    inner = keys_under(thread, key)
    edits = [each for each in inner if thread.outline(each).source in ("update", "fork") or has_command(thread, each)]
    return trail_to(thread, max(edits, key=lambda edit: edit.checkpoint_id)) if edits else [key]


def _ended(thread: Thread, stretch: Stretch, may_go_on: bool) -> Iterator[Stretch]:
    """Nothing, if no task ran in it."""
    end = stretch.keys[-1]
    went_on = any(thread.outline(child).source == "loop" for child in thread.children(end))
    stops = (task.outcome == "interrupted" or task.error_value for task in thread.snapshot(end).scheduled)
    was_stopped = may_go_on and not went_on and any(stops)
    resumes = was_stopped and not _has_whole_subgraphs(thread, end)
    if resumes and (len(stretch.keys) > 1 or thread.children(end)):
        was_stopped = resumes = False
    if was_stopped or len(stretch.keys) > 1:
        yield stretch._replace(was_stopped=was_stopped, resumes=resumes)
