"""Steps that repeat, with the same nodes making the same changes, up to where a run stopped."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from inspector.analysis.diff.divergence import Steady
from inspector.analysis.diff.values import Change, diff_fields
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.flow.patterns import FEWEST_LOOP_STEPS, FEWEST_ROUNDS
from inspector.analysis.doctor.flow.turns import caller_of_run, ends_a_turn, turn_to
from inspector.codec.channels import START
from inspector.codec.messages import role_of, tool_calls
from inspector.history.outline import sends_of
from inspector.history.thread import Thread
from inspector.support.keys import Key

_LONGEST_ROUND = 30
# Messages that differ may be progress, so it takes more rounds to be worth a word.
_FEWEST_ROUNDS_OF_TALK = 5
_MESSAGE = "message"


class Cycle(NamedTuple):
    # The first of its steps, and the last.
    start: Key
    stop: Key
    # Each step's nodes, for one round.
    nodes: list[tuple[str, ...]]
    rounds: int
    # The channels that change in it.
    channels: list[str]
    # False if the rounds differ in what their messages say, and in nothing else.
    is_exact: bool


class _Move(NamedTuple):
    """One step. Two are equal if they did the same, ids and times aside."""

    nodes: tuple[str, ...]
    changes: tuple[tuple[Hashable, ...], ...]
    # The digests of its Sends, and of the messages that it added.
    sent: tuple[bytes, ...]
    said: tuple[bytes, ...]


def cycle_ending_at(context: RuleContext, stop: Key) -> Cycle | None:
    thread = context.thread
    due = tuple(sorted(set(thread.snapshot(stop).next)))
    if not due or not _was_cut_off(context, stop):
        return None
    keys, routes = [], []
    for key in turn_to(thread, stop):
        step = thread.step(key)
        if not step.tasks or START in step.ran:
            break
        keys.append(key)
        routes.append(tuple(sorted(set(step.ran))))
        if thread.was_resumed(key):
            break
    periods = [n for n in range(1, _LONGEST_ROUND + 1) if _is_a_loop(n, _repeating([due, *routes], n) - 1)]
    if not periods:
        return None
    steady = Steady()
    moves: list[_Move] = []
    # What messages say is costly to compare, and no longer matters once the moves have broken every period.
    unbroken = periods
    for key, ran in zip(keys, routes, strict=True):
        moves.append(_move(thread, key, ran, steady, compares_messages=bool(unbroken)))
        unbroken = [period for period in unbroken if len(moves) <= period or moves[-1] == moves[-1 - period]]
    for is_exact, compared in ((True, moves), (False, [move._replace(said=()) for move in moves])):
        for period in periods:
            length = _repeating(compared, period)
            if _is_a_loop(period, length) and (is_exact or length >= _FEWEST_ROUNDS_OF_TALK * period):
                channels = sorted({str(change[0]) for move in moves[:period] for change in move.changes})
                nodes = routes[length - period : length][::-1]
                return Cycle(keys[length - 1], stop, nodes, length // period, channels, is_exact)
    return None


def _was_cut_off(context: RuleContext, stop: Key) -> bool:
    thread = context.thread
    if not ends_a_turn(thread, stop) or thread.snapshot(stop).status == "interrupted":
        return False
    invocation = context.shapes.invocation_of(stop)
    if invocation and invocation.outcome in ("done", "breakpoint", "handed_off", "interrupted"):
        return False
    # A subgraph that hands over to its parent leaves its last step open too.
    caller = caller_of_run(context, stop)
    return not (caller and caller[1] and caller[1].finished)


def _is_a_loop(period: int, length: int) -> bool:
    return length >= max(FEWEST_ROUNDS * period, FEWEST_LOOP_STEPS)


def _repeating(items: Sequence[object], period: int) -> int:
    """How many of the first items have this period."""
    return next((place for place in range(period, len(items)) if items[place] != items[place - period]), len(items))


def _move(thread: Thread, key: Key, nodes: tuple[str, ...], steady: Steady, compares_messages: bool) -> _Move:
    changes: list[tuple[Hashable, ...]] = []
    said = []
    for change in _changes(thread, key):
        channel, value = change.path[0], change.after or change.before
        assert value is not None
        if role_of(value) and not tool_calls(value):
            changes.append((channel, change.op, _MESSAGE))
            said += [steady.of(value).digest] if change.after and compares_messages else []
        elif change.op == "removed":  # as from a queue, which gets shorter even if its items are equal
            changes.append((*change.path, key.checkpoint_id if isinstance(change.path[-1], int) else None))
        else:
            same = steady.of(value, str(change.path[-1]))
            # A field that moves from one id to the next may be a cursor.
            is_a_cursor = change.op == "changed" and "<id>" in (same.text or "")
            fields = (part for part in change.path if isinstance(part, str) or change.op == "changed")
            changes.append((*fields, (value if is_a_cursor else same).digest))
    sent = tuple(steady.of(send).digest for send in sends_of(thread.checkpoint(key)))
    return _Move(nodes, tuple(changes), sent, tuple(said))


def _changes(thread: Thread, key: Key) -> Iterator[Change]:
    """A DeltaChannel's writes stand for its changes, since rebuilding it at every step would cost too much."""
    step = thread.step(key)
    assert step.parent is not None
    outlines = (step.parent.outline, step.outline)
    deltas = {name for outline in outlines for name in thread.delta_channels(outline)}
    before, after = (
        {name: thread.checkpoint(each.key).body.channels[name] for name in sorted({*each.state_channels} - deltas)}
        for each in outlines
    )
    yield from diff_fields(before, after)
    for row in (row for task in step.tasks for row in task.updates if row.channel in deltas):
        yield from (Change((row.channel, 0), "added", None, item) for item in row.value.items or [row.value])
