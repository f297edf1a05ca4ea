"""A DeltaChannel between its snapshots, where no checkpoint row holds its value."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol, TypeAlias

from msgspec import Struct

from inspector.codec.appending import changed_parts
from inspector.codec.blobs import unreadable
from inspector.codec.messages import role_of
from inspector.codec.patched import Patched
from inspector.codec.plain import to_plain
from inspector.codec.value import Opaque, Value
from inspector.history.outline import Outline
from inspector.history.reducers import REPLACE, Reducer, apply_step, candidates, overwritten_with
from inspector.history.tree import Tree
from inspector.store.protocol import Checkpoint, Write
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

Check: TypeAlias = Literal["confirmed", "consistent", "unchecked", "inconsistent", "contradicted", "incomplete"]
_CHECKS: dict[Check, str] = {
    "confirmed": "the next stored value confirms it",
    "consistent": "the thread's other steps show the channel doing so",
    "inconsistent": "the thread's other steps show the channel doing something else, so this is probably wrong",
    "unchecked": "no later stored value to check it against",
    "contradicted": "the next stored value differs, so this is probably wrong",
    "incomplete": "earlier rows are missing or unreadable, so part of it is lost",
}
_CACHE_BYTES = 8_000_000
# About so many steps share one snapshot, and its weight.
_STEPS_A_SNAPSHOT = 50
_OPENED_PART_BYTES = 200


class Inference(Struct, frozen=True):
    basis: str
    assumption: str
    check: Check
    # True if a later snapshot holds the incomplete value, so that the loss is LangGraph's too.
    loss_is_stored: bool = False

    @property
    def is_doubtful(self) -> bool:
        return self.check in ("inconsistent", "contradicted", "incomplete")

    def __str__(self) -> str:
        return f"inferred from {self.basis}, assuming {self.assumption}; {_CHECKS[self.check]}"


class Rows(Protocol):
    trees: dict[str, Tree]

    def outline(self, key: Key) -> Outline: ...

    def checkpoint(self, key: Key) -> Checkpoint: ...

    def writes(self, key: Key) -> list[Write]: ...


class _Rebuilt(NamedTuple):
    value: Value | None
    reducer: Reducer | None
    whole: bool


class DeltaChannels:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._values: Cache[tuple[Key, str, Reducer | None], _Rebuilt] = Cache(_CACHE_BYTES, at_least=4)
        self._next_stored: dict[tuple[Key, str], Key | None] = {}
        self._last_stored: dict[tuple[Key, str], Key | None] = {}
        self._fits: dict[tuple[Key, str], Reducer | None] = {}

    def value_at(self, key: Key, channel: str, update: Sequence[Value] = ()) -> tuple[Value, Inference]:
        """`update` is what a Command wrote at this checkpoint, which may then also hold a snapshot."""
        later = self._later_snapshot(key, channel)
        fit = self._fit(later, channel) if later else None
        check: Check = "confirmed" if fit else "contradicted" if later else "unchecked"
        is_stored = channel in self._rows.outline(key).sizes
        if later is None and is_stored:
            fit = self._fit(key, channel) if self._follows_from_writes(key) else None
        elif later is None and (earlier := self._earlier_snapshot(key, channel)):
            fit = self._fit(earlier, channel)
        if is_stored:
            state = _Rebuilt(self._rows.checkpoint(key).body.channels.get(channel), fit, whole=True)
        elif channel in self._rows.outline(key).versions:
            state = self._replay(key, channel, fit)
        else:
            state = _Rebuilt(None, fit, whole=True)
        value, reducer, whole = _advanced(state, channel, fit, list(update)) if update else state
        if value is None:
            value, whole = unreadable("the writes that this DeltaChannel is made of are not in the database"), False
        elif isinstance(value, Patched):
            value = value.unopened()
        basis = "a DeltaChannel's writes and a Command's update" if update else "a DeltaChannel's writes"
        assumption = (reducer or REPLACE).description
        return value, Inference(basis, assumption, check if whole else "incomplete", not whole and check == "confirmed")

    def _ancestors(self, key: Key) -> Iterator[Key]:
        tree = self._rows.trees[key.ns]
        for checkpoint_id in tree.lineage(tree.parents.get(key.checkpoint_id)):
            stop_if_cancelled()
            yield Key(key.thread_id, key.ns, checkpoint_id)

    def _writes(self, key: Key, channel: str) -> list[Value]:
        return [write.value for write in self._rows.writes(key) if write.channel == channel]

    def _replay(self, key: Key, channel: str, chosen: Reducer | None) -> _Rebuilt:
        """The nearest ancestor's value with the writes since. Each step on the way is kept for its neighbours."""
        if known := self._values.get((key, channel, chosen)):
            return known
        chain, state = [key], None
        for ancestor in self._ancestors(key):
            chain.append(ancestor)
            if channel in self._rows.outline(ancestor).sizes:
                state = _Rebuilt(self._rows.checkpoint(ancestor).body.channels.get(channel), chosen, whole=True)
                break
            if state := self._values.get((ancestor, channel, chosen)):
                break
        if state is None:  # the chain is whole only if the channel was still unwritten where it starts
            first = self._rows.outline(chain[-1])
            state = _Rebuilt(None, chosen, whole=channel not in first.versions and not first.problem)

        for child, parent in zip(chain[-2::-1], chain[:0:-1], strict=True):
            writes = self._writes(parent, channel)
            state = _advanced(state, channel, chosen, writes)
            self._values.put((child, channel, chosen), state, _weight(state.value, writes))
        return state

    def _later_snapshot(self, key: Key, channel: str) -> Key | None:
        tree, walked = self._rows.trees[key.ns], []
        at, found = key, None
        while (at, channel) not in self._next_stored:
            stop_if_cancelled()
            walked.append(at)
            children = tree.children.get(at.checkpoint_id)
            if not children:
                break
            at = at._replace(checkpoint_id=children[0])
            if channel in self._rows.outline(at).sizes:
                found = at if self._follows_from_writes(at) else None
                break
        else:
            found = self._next_stored[at, channel]
        self._next_stored.update({(step, channel): found for step in walked})
        return found

    def _earlier_snapshot(self, key: Key, channel: str) -> Key | None:
        walked, found = [key], None
        for at in self._ancestors(key):
            if channel in self._rows.outline(at).sizes:
                found = at if self._follows_from_writes(at) else None
                break
            if (at, channel) in self._last_stored:  # or a long run with no snapshot is walked again at every step
                found = self._last_stored[at, channel]
                break
            walked.append(at)
        self._last_stored.update({(step, channel): found for step in walked})
        return found

    def _follows_from_writes(self, key: Key) -> bool:
        """An edit, a fork or a run saved on exit may store a value whose last writes have no rows."""
        outline, parent = self._rows.outline(key), next(self._ancestors(key), None)
        step = None if parent is None else self._rows.outline(parent).step
        return outline.source in ("loop", "input") and step is not None and outline.step == step + 1

    def _fit(self, snapshot: Key, channel: str) -> Reducer | None:
        """The first usual reducer that leads to the value stored at `snapshot`."""
        if (snapshot, channel) not in self._fits:
            stored = self._rows.checkpoint(snapshot).body.channels.get(channel)
            fitting = (
                reducer
                for reducer in (candidates(channel, [stored]) if stored else ())
                if stored and agree(self._replay(snapshot, channel, reducer).value, stored)
            )
            self._fits[snapshot, channel] = next(fitting, None)
        return self._fits[snapshot, channel]


def _weight(value: Value | None, writes: list[Value]) -> int:
    own = 300 + 4 * sum(write.size for write in writes)
    if value is None:
        return own
    if writes and not isinstance(value, Patched):  # a whole copy
        return own + (value.size if value.is_text else 16 * len(value.items))
    opened = _OPENED_PART_BYTES * value.length if isinstance(value, Patched) else 0
    return own + min((value.size + opened) // _STEPS_A_SNAPSHOT, _CACHE_BYTES // (4 * _STEPS_A_SNAPSHOT))


def _advanced(state: _Rebuilt, channel: str, chosen: Reducer | None, writes: list[Value]) -> _Rebuilt:
    value, reducer, whole = state
    sound = [write for write in writes if not _is_lost(write)]
    if sound:
        # An empty list says nothing of what follows, so a guess may still turn into messages.
        guess = reducer if value and value.size > 1 else None
        reducer = chosen or guess or candidates(channel, [*filter(None, [value]), *sound])[0]
        value = apply_step(reducer, value, sound)
    whole = (whole or any(overwritten_with(write) for write in sound)) and len(sound) == len(writes)
    return _Rebuilt(value, reducer, whole)


def agree(inferred: Value | None, stored: Value) -> bool:
    """Equal, but for the defaults and ids that LangChain adds when it makes a message."""
    if inferred is None:
        return not (stored.items or stored.fields or stored.primitive)
    if inferred.same_bytes(stored) or changed_parts(inferred, stored) == []:
        return True
    if stored.items:
        return len(inferred.items) == len(stored.items) and all(map(agree, inferred.items, stored.items))
    if role := role_of(stored):
        contents = inferred.fields.get("content"), stored.fields.get("content")
        return role == role_of(inferred) and (contents[1] is None or agree(contents[0], contents[1]))
    if stored.fields:
        same_keys = inferred.fields.keys() == stored.fields.keys()
        return same_keys and all(agree(inferred.fields[name], field) for name, field in stored.fields.items())
    return bool(to_plain(inferred) == to_plain(stored))


def _is_lost(write: Value) -> bool:
    shape = write.shape
    return isinstance(shape, Opaque) and shape.reason is not None
