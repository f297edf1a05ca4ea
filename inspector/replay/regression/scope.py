"""Which part of a thread a test repeats."""

from typing import NamedTuple

from inspector.history.ending import thread_status
from inspector.history.thread import Thread
from inspector.replay.rerun.stretches import Stretch, keys_to_start, stretches_of, with_its_end_tried
from inspector.replay.trail import keys_under
from inspector.store.sqlite.recording import Recording
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

# With no step, earlier turns are taken while the checkpoints stay under this.
_SMALL_BYTES = 200_000


class Scope(NamedTuple):
    stretches: list[Stretch]
    has_failed: bool
    # It has work left, and the file does not say why. An error in a reducer or a schema leaves no row.
    may_have_failed: bool
    # Before it, on its branch.
    turns_left_out: int

    @property
    def start(self) -> Key:
        return self.stretches[0].trail[-1]

    def turns(self, thread: Thread) -> int:
        return len(_turns(thread, self.stretches))

    def keys(self, thread: Thread) -> set[Key]:
        outer = {key for stretch in self.stretches for key in stretch.keys}
        inner = {each for key in outer for each in keys_under(thread, key)}
        return outer.union(inner, *(keys_to_start(thread, stretch) for stretch in self.stretches))


def scope_of(thread: Thread, step: Key | None, recording: Recording | None) -> Scope:
    """From a step to the end of its turn. A step that ends a turn stands for that turn, and none for the last few."""
    head, turns = thread.head(), _turns(thread, stretches_of(thread, step).runnable)
    thread.readable_state(step or head)
    status = thread_status(recording, thread.id, head.checkpoint_id, thread.snapshot(head).status)
    is_underway = bool(thread.snapshot(head).underway)
    if step and not thread.snapshot(step).underway and not (turns and turns[0][0].trail[-1] == step):
        if step.ns != thread.top:
            raise InspectorError("The subgraph had ended at that step. Name an earlier one.")
        turns = [turn for turn in _turns(thread, stretches_of(thread).runnable) if turn[-1].keys[-1] == step]
    taken = (turns[:1] if step else turns[-1:]) or [[]]
    is_last = step in (None, head) or bool(taken[0] and taken[0][-1].keys[-1] == head)
    end = head if is_last and is_underway else taken[0][-1].keys[-1] if taken[0] else None
    has_raised = end is not None and any(task.error_value for task in thread.snapshot(end).scheduled)
    if end and (has_raised or (end == head and status == "failed" and is_underway)):
        return Scope([with_its_end_tried(thread, taken[0], end)], True, False, 0)
    if not taken[0]:
        raise InspectorError(
            f"No step of '{thread.id}' can be run again from there: none ran, or it was not saved. Under "
            'durability="exit", only a step that failed or waits can be.'
        )
    while step is None and len(taken) < len(turns) and _size(thread, turns[-len(taken) - 1 :]) <= _SMALL_BYTES:
        taken = turns[-len(taken) - 1 :]
    stretches = [stretch for turn in taken for stretch in turn]
    return Scope(
        stretches,
        False,
        stretches[-1].keys[-1] == head and status == "unfinished",
        0 if step else len(turns) - len(taken),
    )


def _turns(thread: Thread, stretches: list[Stretch]) -> list[list[Stretch]]:
    turns: list[list[Stretch]] = []
    for stretch in stretches:
        if not turns or thread.outline(stretch.trail[0]).source == "input":
            turns.append([])
        turns[-1].append(stretch)
    return turns


def _size(thread: Thread, turns: list[list[Stretch]]) -> int:
    keys = Scope([stretch for turn in turns for stretch in turn], False, False, 0).keys(thread)
    return sum(thread.link(key).size for key in keys)
