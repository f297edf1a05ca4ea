"""Following one field through time. A message or other record is followed by its id as its index moves."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from inspector.analysis.diff.values import diff_values
from inspector.codec.appending import appended_items
from inspector.codec.lookup import value_at
from inspector.codec.value import Fields, Value
from inspector.history.thread import Thread
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path

_IDS_KEPT = 200_000


class ById(NamedTuple):
    id: str | int | float


class Found(NamedTuple):
    value: Value
    path: Path


class Tracker:
    def __init__(self, values: Mapping[str, Value], path: Path) -> None:
        """Raises if `path` is not in `values`."""
        if not path:
            raise InspectorError("Name a channel or a field in one, such as messages[-1].content.")
        self._ids: Cache[bytes, tuple[ById | None]] = Cache(_IDS_KEPT)
        self.path = value_at(values, path)[1]
        self.channel = str(self.path[0])
        self.parts: list[str | int | ById] = []
        value = values[self.channel]
        for part in self.path[1:]:
            value = value.items[part] if isinstance(part, int) else value.fields[part]
            self.parts.append(self._id_of(value) or part if isinstance(part, int) else part)

    @classmethod
    def latest(cls, thread: Thread, key: Key, path: Path) -> "Tracker":
        """`path` as it reads at `key` or, if it is gone by then, at the last step that had it."""
        complaint: InspectorError | None = None
        for checkpoint_id in reversed(thread.trees[key.ns].branch_to(key.checkpoint_id)):
            stop_if_cancelled()
            try:
                return cls(thread.readable_state(thread.key(key.ns, checkpoint_id)).values, path)
            except InspectorError as error:
                complaint = complaint or error
        assert complaint is not None
        raise complaint

    def find(self, values: Mapping[str, Value]) -> Found | None:
        return self.find_in(values.get(self.channel))

    def find_again(self, old: Value | None, found: Found | None, new: Value | None) -> Found | None:
        """As `find_in(new)`, but without opening a list that has only grown. `found` is what `old` held."""
        if old and new and old.same_bytes(new):
            return found
        grown = appended_items(old, new) if old and new and self.parts and isinstance(self.parts[0], ById) else None
        if grown and all(self._id_of(item) != self.parts[0] for item in grown[1]):
            return found
        return self.find_in(new)

    def find_in(self, value: Value | None) -> Found | None:
        """In a value of the channel, or in a write to it."""
        path: Path = (self.channel,)
        for part in self.parts:
            if value is None:
                break
            if isinstance(part, ById):
                items = value.items
                part = next(
                    (index for index in reversed(range(len(items))) if self._id_of(items[index]) == part), len(items)
                )
            if isinstance(part, int):
                value = value.items[part] if part < len(value.items) else None
            else:
                value = value.fields.get(part)
            path = (*path, part)
        return None if value is None else Found(value, path)

    def _id_of(self, item: Value) -> ById | None:
        known = self._ids.get(item.digest)
        if known is None:
            shape = None if item.is_text else item.open()
            record_id = shape.fields["id"].primitive if isinstance(shape, Fields) and "id" in shape.fields else None
            known = self._ids.put(item.digest, (None if record_id is None else ById(record_id),))
        return known[0]


def differs(before: Found | None, after: Found | None) -> bool:
    if before is None or after is None:
        return before is not after
    return next(diff_values(before.value, after.value, ()), None) is not None


def nearest_change(thread: Thread, key: Key, tracker: Tracker, direction: int) -> tuple[Key, Path] | None:
    """The next or the previous step on this branch that changed the field."""
    for at in _along(thread, key, direction):
        stop_if_cancelled()
        parent = thread.parent(at)
        if tracker.channel in thread.step(at).changed:
            before, after = parent and tracker.find(thread.state(parent).values), tracker.find(thread.state(at).values)
            if differs(before, after) and (found := after or before):
                return at, found.path
    return None


def _along(thread: Thread, key: Key, direction: int) -> Iterator[Key]:
    tree = thread.trees[key.ns]
    onward = tree.main_children() if direction > 0 else tree.parents
    at: str | None = key.checkpoint_id
    while at is not None and (at := onward.get(at)) is not None:
        yield thread.key(key.ns, at)
