"""Two threads or branches, step beside step, and the first place where they part."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from inspector.analysis.diff.align import align, gaps
from inspector.analysis.diff.values import Change, diff_fields
from inspector.codec.messages import role_of
from inspector.codec.value import Built, Encoded, Fields, Items, Scalar, Value, built
from inspector.history.thread import Thread
from inspector.history.unreadable import checked
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

MOST_CHANGES = 50
_UUID = r"[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}"
_GENERATED = re.compile(
    rf"(?P<id>\b{_UUID}\b|(?<=_){_UUID}\b)"
    rf"|(?P<time>\b\d{{4}}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)",
    re.IGNORECASE,
)
_TIME_NAME = re.compile(r"(?:^|_)(?:ts|time|timestamp|created|at)$|[a-z](?:At|Time)$")
_EPOCH_2001 = 1_000_000_000
# In a message, these differ between two runs that said the same.
_ID_FIELDS = frozenset({"id", "tool_call_id", "call_id", "tool_use_id", "signature"})
_NOISY_FIELDS = frozenset({"response_metadata", "usage_metadata"})
_LONGEST_TEXT_SEARCHED = 200_000
_LARGEST_KEPT = 50_000


class Side(Struct, frozen=True):
    key: Key
    step: int | None
    ran: list[str]


class Pairing(Struct, frozen=True):
    """One side is None where the other took a step that it did not."""

    left: Side | None
    right: Side | None
    differs: Literal["route", "state", "unreadable"] | None
    changes: list[Change] = []
    is_shared: bool = False


def other_branch(thread: Thread, key: Key) -> Key:
    """The newest end of a branch that does not pass through `key`, or else where the run stood before a fork."""
    tree = thread.trees[key.ns]
    for leaf in reversed(tree.leaves):
        if key.checkpoint_id not in tree.lineage(leaf):
            return thread.key(key.ns, leaf)
    for checkpoint_id in tree.lineage(key.checkpoint_id):
        at = thread.key(key.ns, checkpoint_id)
        if thread.outline(at).source in ("fork", "update") and (original := thread.parent(at)):
            return original
    raise InspectorError(f"The thread '{thread.id}' has no other branch. Name a second thread to compare it with.")


def pairings(left: tuple[Thread, Key], right: tuple[Thread, Key]) -> Iterator[Pairing]:
    """Oldest first, along the branches that end at the two checkpoints. Steps are paired by the nodes that ran."""
    sides = [[_side(thread, at) for at in checked(thread, _branch_to(thread, key))] for thread, key in (left, right)]
    # A fork only copies its parent, so it is no difference. The step after an edit shows what the edit did.
    one, other = ([side for side in branch if side.ran != ["fork"]] for branch in sides)
    steady = Steady()
    for only_left, only_right, pair in gaps(align(_routes(one), _routes(other)), len(one), len(other)):
        for side, is_left in (*((one[i], True) for i in only_left), *((other[j], False) for j in only_right)):
            thread = (left if is_left else right)[0]
            parent = thread.parent(side.key)
            edited = steady.changes((thread, parent), (thread, side.key)) if side.ran == ["edit"] and parent else None
            yield Pairing(
                side if is_left else None, None if is_left else side, "state" if edited else "route", edited or []
            )
        if pair is None:
            continue
        a, b = one[pair[0]], other[pair[1]]
        if a.key == b.key:
            yield Pairing(a, b, None, is_shared=True)
        elif left[0].outline(a.key).problem or right[0].outline(b.key).problem:
            yield Pairing(a, b, "unreadable")
        else:
            changes = steady.changes((left[0], a.key), (right[0], b.key))
            yield Pairing(a, b, "state" if changes else None, changes)


def _branch_to(thread: Thread, key: Key) -> list[Key]:
    return [thread.key(key.ns, id_) for id_ in thread.trees[key.ns].branch_to(key.checkpoint_id)]


def _side(thread: Thread, key: Key) -> Side:
    stop_if_cancelled()
    step = thread.step(key)
    return Side(step.outline.key, step.outline.step, step.ran)


def _routes(sides: list[Side]) -> list[tuple[str, ...]]:
    return [tuple(sorted(side.ran)) for side in sides]


class Steady:
    """Values with their generated ids and times replaced by `<id>` and `<time>`."""

    def __init__(self) -> None:
        self._done: Cache[tuple[bytes, bool], Value] = Cache(48_000_000)

    def changes(self, left: tuple[Thread, Key], right: tuple[Thread, Key]) -> list[Change]:
        one, other = left[0].state(left[1]).values, right[0].state(right[1]).values
        unequal = {
            name
            for name in {*one, *other}
            if name not in one or name not in other or not one[name].same_bytes(other[name])
        }
        before, after = (
            {name: self._of(value, name, False) for name, value in side.items() if name in unequal}
            for side in (one, other)
        )
        return list(islice(diff_fields(before, after), MOST_CHANGES))

    def of(self, value: Value, name: str = "") -> Value:
        return self._of(value, name, False)

    def _of(self, value: Value, name: str, is_in_message: bool) -> Value:
        if is_in_message and name in _ID_FIELDS:
            return built(None)  # a placeholder would make every message the same record
        if value.is_text and value.size > _LONGEST_TEXT_SEARCHED:
            return value
        if known := self._done.get((value.digest, is_in_message)):
            return known
        value = value.detached() if isinstance(value, Encoded) and value.size < _LARGEST_KEPT else value
        shape = value.open()
        if isinstance(shape, Scalar):
            return _steady_scalar(value, shape, name)
        if isinstance(shape, Items):
            return Built(
                Items([self._of(item, name, is_in_message) for item in shape.items], shape.type_name), value.size
            )
        if not isinstance(shape, Fields):
            return value
        is_message = role_of(value) is not None
        fields = {
            inner: self._of(field, inner, is_in_message or is_message)
            for inner, field in shape.fields.items()
            if not (is_message and inner in _NOISY_FIELDS)
        }
        steady = Built(Fields(fields, shape.type_name), value.size)
        return (
            self._done.put((value.digest, is_in_message), steady, 3000 + 2 * value.size)
            if value.size < _LARGEST_KEPT
            else steady
        )


def _steady_scalar(value: Value, shape: Scalar, name: str) -> Value:
    if isinstance(shape.value, str):
        text = _GENERATED.sub(lambda match: f"<{match.lastgroup}>", shape.value)
        return (
            value
            if text == shape.value
            else Built(Scalar(None if name == "id" and text == "<id>" else text), value.size)
        )
    is_time = isinstance(shape.value, int | float) and shape.value > _EPOCH_2001 and _TIME_NAME.search(name)
    return Built(Scalar("<time>"), value.size) if is_time else value
