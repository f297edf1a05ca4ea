"""A `Command(update=...)` given as input. LangGraph's history shows it at the checkpoint that it was given at, a step
before any row holds the result. So the channel's reducer is worked out from what it did in the thread's steps."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol

from inspector.codec.channels import INPUT_TASK_ID, is_bookkeeping
from inspector.codec.value import Value
from inspector.history.rebuild import Check, Inference, Rows, agree
from inspector.history.reducers import ADD, APPEND, MERGE_MESSAGES, REDUCERS, REPLACE, Reducer, apply_step, candidates
from inspector.history.snapshot import Snapshot
from inspector.store.protocol import Write
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

_BASIS = "a Command's update"
_MOST_STEPS_STUDIED = 12


class Snapshots(Rows, Protocol):
    def snapshot(self, key: Key) -> Snapshot: ...

    def children(self, key: Key) -> list[Key]: ...


class _Transition(NamedTuple):
    """A channel from one checkpoint to the next."""

    before: Value | None
    writes: list[Value]
    after: Value
    # False if some writes may have no rows, as in a run saved on exit.
    is_whole: bool
    # False if the rows may be in another order than LangGraph applied them in, or may not all have been applied.
    is_sure: bool


def command_updates(writes: list[Write]) -> dict[str, list[Value]]:
    updates: dict[str, list[Value]] = {}
    for write in writes:
        if write.task_id == INPUT_TASK_ID and not is_bookkeeping(write.channel):
            updates.setdefault(write.channel, []).append(write.value)
    return updates


class CommandUpdates:
    def __init__(self, thread: Snapshots) -> None:
        self._thread = thread
        self._fitting: dict[tuple[str, str], list[Reducer] | None] = {}

    def applied(self, key: Key, channel: str, value: Value | None, writes: list[Value]) -> tuple[Value, Inference]:
        """`value` is what the checkpoint itself holds."""
        usual = candidates(channel, [*filter(None, [value]), *writes])
        # A channel with no reducer takes only one write in a step.
        options = usual if MERGE_MESSAGES in usual or len(writes) > 1 else list(dict.fromkeys([REPLACE, *usual]))

        def result(reducer: Reducer, check: Check) -> tuple[Value, Inference]:
            return apply_step(reducer, value, writes) or writes[-1], Inference(_BASIS, reducer.description, check)

        def is_settled(reducers: list[Reducer]) -> bool:
            first, *others = (result(reducer, "unchecked")[0] for reducer in reducers)
            return all(agree(other, first) for other in others)

        if own := next(self._transitions(key, channel), None):
            fitting = _fitting(own, options)
            if own.is_whole and len(own.writes) == len(writes):  # the next checkpoint holds just this
                assumption = fitting[0].description if fitting else "no node changed it further"
                return own.after, Inference(_BASIS, assumption, "confirmed")
            if fitting and is_settled(fitting) and own.is_whole:
                return result(fitting[0], "confirmed")
            if not fitting and own.is_sure:
                return result(options[0], "contradicted")
            if not own.is_whole and (adding := _begins_with_the_update(own, options, writes)):
                return result(adding, "consistent")
            options = fitting or options
        elsewhere = self._fitting_elsewhere(key, channel)
        if elsewhere is None:
            return result(options[0], "unchecked")
        fitting = [reducer for reducer in options if reducer in elsewhere]
        return result(fitting[0], "consistent") if fitting else result(options[0], "inconsistent")

    def _fitting_elsewhere(self, key: Key, channel: str) -> list[Reducer] | None:
        """The usual reducers that do what the channel's was seen to do. None if no step shows that."""
        if (key.ns, channel) not in self._fitting:
            left: list[Reducer] | None = None
            for transition in islice(self._telling(key, channel), _MOST_STEPS_STUDIED):
                fitting = _fitting(transition, list(REDUCERS) if left is None else left)
                left = fitting if fitting or transition.is_sure else left
            self._fitting[key.ns, channel] = left
        return self._fitting[key.ns, channel]

    def _telling(self, key: Key, channel: str) -> Iterator[_Transition]:
        """One write to an empty channel gives the same with any reducer."""
        for checkpoint_id in self._thread.trees[key.ns].ids:
            stop_if_cancelled()
            at = key._replace(checkpoint_id=checkpoint_id)
            if any(write.channel == channel for write in self._thread.writes(at)):
                for found in islice(self._transitions(at, channel), 1):
                    if found.is_whole and len(found.writes) + _holds_something(found.before) > 1:
                        yield found

    def _transitions(self, key: Key, channel: str) -> Iterator[_Transition]:
        """To the step that followed, and then to an edit."""
        thread, snapshot = self._thread, self._thread.snapshot(key)
        if snapshot.outline.problem:
            return
        for source in ("loop", "update"):
            children = [child for child in thread.children(key) if thread.outline(child).source == source]
            if not children or channel not in thread.outline(children[0]).sizes:
                continue
            tasks = [task for task in snapshot.tasks if task.kind != "edit" or source == "update"]
            tasks.sort(key=lambda task: (task.kind != "input", task.kind == "edit"))
            writers = [task for task in tasks if any(row.channel == channel for row in task.rows)]
            steps = snapshot.outline.step, thread.outline(children[0]).step
            if source == "loop":
                is_whole = all(task.finished for task in snapshot.scheduled) and steps[1] == (steps[0] or 0) + 1
            else:
                is_whole = len(children) == 1 and any(task.kind == "edit" for task in writers)
            is_sure = source == "loop" and len(children) == 1 and sum(task.kind != "input" for task in writers) < 2
            yield _Transition(
                thread.checkpoint(key).body.channels.get(channel),
                [row.value for task in writers for row in task.rows if row.channel == channel],
                thread.checkpoint(children[0]).body.channels[channel],
                is_whole,
                is_whole and is_sure,
            )


def _holds_something(value: Value | None) -> bool:
    return value is not None and bool(value.text_start(1) or value.has_parts or value.primitive)


def _fitting(transition: _Transition, options: list[Reducer]) -> list[Reducer]:
    """Those that give the stored value to the byte, or else those that give it but for a message's defaults."""
    if not transition.is_whole:
        return []
    results = {reducer: apply_step(reducer, transition.before, transition.writes) for reducer in options}
    exact = [reducer for reducer, result in results.items() if result and _same_parts(result, transition.after)]
    return exact or [reducer for reducer, result in results.items() if agree(result, transition.after)]


def _same_parts(one: Value, other: Value) -> bool:
    if one.same_bytes(other):
        return True
    if not other.items:
        return agree(one, other)
    return len(one.items) == len(other.items) and all(map(Value.same_bytes, one.items, other.items))


def _begins_with_the_update(transition: _Transition, options: list[Reducer], writes: list[Value]) -> Reducer | None:
    """Where the nodes' writes are not stored, a later value still shows an update that was added to the end."""
    reducer = next((option for option in options if option in (MERGE_MESSAGES, APPEND, ADD)), None)
    result = reducer and _holds_something(transition.before) and apply_step(reducer, transition.before, writes)
    if not result:
        return None
    if result.text is not None:
        return reducer if transition.after.text_start(len(result.text)) == result.text else None
    items, later = result.items, transition.after.items
    return reducer if items and len(later) >= len(items) and all(map(agree, items, later)) else None
