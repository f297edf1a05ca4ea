"""The turn that a step is in, as spans of time."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from inspector.analysis.calls.nesting import Nesting
from inspector.analysis.timing.inferred import inferred_spans
from inspector.analysis.timing.measured import MeasuredSpans
from inspector.analysis.timing.spans import Clock, Span
from inspector.api.views import StepView, ThreadView
from inspector.history.thread import Thread
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

# Of a longer turn, so many on each side of the step are shown.
_MOST_STEPS = 200


class TurnTimes(NamedTuple):
    # Of the outermost graph.
    keys: list[Key]
    steps: tuple[int | None, int | None]
    is_whole: bool
    spans: list[Span]
    clock: Clock
    # False if the times are inferred from those of the checkpoints.
    is_measured: bool


class _Timer:
    """What is kept of a thread while the user steps through it."""

    def __init__(self, view: ThreadView) -> None:
        thread, recording = view.history.unattached(), view.database.store.recording
        self._thread, self._nesting = thread, Nesting(thread)
        self._onward = thread.trees[thread.top].main_children()
        self._measured = recording and MeasuredSpans(thread, recording, self._nesting)
        self._last: TurnTimes | None = None

    def around(self, key: Key) -> TurnTimes:
        thread, key = self._thread, self._nesting.outermost(key)
        if self._last is None or key not in self._last.keys:
            keys, is_whole = _turn(thread, key, self._onward)
            measured = self._measured.spans(keys) if self._measured else []
            spans = measured or inferred_spans(thread, keys)
            steps = thread.outline(keys[0]).step, thread.outline(keys[-1]).step
            self._last = TurnTimes(keys, steps, is_whole, spans, Clock(spans), bool(measured))
        return self._last


_timers: WeakKeyDictionary[ThreadView, _Timer] = WeakKeyDictionary()


def turn_times(step: StepView) -> TurnTimes:
    if step.thread not in _timers:
        _timers[step.thread] = _Timer(step.thread)
    return _timers[step.thread].around(step.key)


def _turn(thread: Thread, key: Key, onward: dict[str, str]) -> tuple[list[Key], bool]:
    """From an input to the step before the next, and whether that is all of them."""

    def begins_one(each: Key) -> bool:
        stop_if_cancelled()
        outline, parent = thread.outline(each), thread.parent(each)
        before = None if parent is None else thread.outline(parent).step
        has_gap = before is not None and outline.step is not None and outline.step > before + 1
        return parent is None or outline.source == "input" or has_gap

    back, forth = [key], [key]
    while len(back) <= _MOST_STEPS and not begins_one(back[-1]) and (parent := thread.parent(back[-1])):
        back.append(parent)
    while len(forth) <= _MOST_STEPS and (child := onward.get(forth[-1].checkpoint_id)):
        if begins_one(following := thread.key(key.ns, child)):
            break
        forth.append(following)
    return [*reversed(back), *forth[1:]], max(len(back), len(forth)) <= _MOST_STEPS
