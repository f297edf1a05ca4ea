"""How a value of the new run differs from the stored one, leaving out what each run makes up."""

from collections.abc import Iterator, Mapping, Sequence

from inspector.analysis.diff.values import Change
from inspector.analysis.secrets.detection import MASK
from inspector.codec.messages import role_of
from inspector.codec.value import Built, Fields, Items, Scalar, Value
from inspector.inprocess.recording.format import NOT_RECORDED
from inspector.inprocess.replay.offline.likeness import Likeness
from inspector.support.cache import Cache
from inspector.support.cancel import stop_if_cancelled
from inspector.support.paths import Path

# What a message has whatever it says. A reply that was streamed has other ones, and is another class.
_ABOUT_A_MESSAGE = frozenset(
    {
        "id",
        "type",
        "tool_call_id",
        "response_metadata",
        "usage_metadata",
        "tool_call_chunks",
        "chunk_position",
        "example",
    }
)
_ABOUT_A_PART = frozenset({"id", "index", "tool_use_id", "call_id"})
_REMEMBERED_BYTES = 20_000_000


class Differ:
    def __init__(self, likeness: Likeness, ignored: Sequence[Path]) -> None:
        """In an ignored path, `*` is any item or field."""
        self._likeness, self._ignored = likeness, ignored
        # A list of messages is met again at every step.
        self._alike: Cache[tuple[bytes, bytes, Path], bool] = Cache(_REMEMBERED_BYTES)

    def fields(self, old: Mapping[str, Value], new: Mapping[str, Value], path: Path = ()) -> Iterator[Change]:
        added = [name for name in new if name not in old]
        for name, value in old.items():
            # A key may be an id too.
            twin = name if name in new else next((n for n in added if self._likeness.aligned(name, n) == name), None)
            if twin != name and twin is not None:
                added.remove(twin)
            yield from self.values(value, None if twin is None else new[twin], (*path, name))
        for name in added:
            yield from self.values(None, new[name], (*path, name))

    def values(self, old: Value | None, new: Value | None, path: Path) -> Iterator[Change]:
        if (old and new and old.same_bytes(new)) or any(_leads_to(each, path) for each in self._ignored):
            return
        if old is None or new is None:
            yield Change(path, "added" if new else "removed", old, new)
        elif not self._alike.get(pair := (old.digest, new.digest, path)):
            stop_if_cancelled()
            changes = list(self._opened(old, new, path))
            self._alike.put(pair, not changes, 400)
            yield from changes

    def _opened(self, old: Value, new: Value, path: Path) -> Iterator[Change]:
        before, after = old.shape, new.shape
        if isinstance(before, Scalar) and isinstance(text := before.value, str) and _stands_for_anything(text):
            return
        if isinstance(before, Fields) and role_of(old) and role_of(old) == role_of(new):
            yield from self.fields(_said(old), _said(new), path)
        elif type(before) is not type(after) or _class_of(before.type_name) != _class_of(after.type_name):
            yield Change(path, "changed", old, new)
        elif isinstance(before, Fields):
            yield from self.fields(old.fields, new.fields, path)
        elif isinstance(before, Items):
            is_a_set = (before.type_name or "").lower().endswith("set")
            yield from (self._members if is_a_set else self._items)(old.items, new.items, path)
        elif isinstance(before, Scalar) and isinstance(after, Scalar):
            aligned = self._likeness.aligned(before.value, after.value)
            if aligned is not before.value and aligned != before.value:  # NaN equals nothing
                yield Change(path, "changed", old, Built(Scalar(aligned, after.type_name)))
        elif before != after:
            yield Change(path, "changed", old, new)

    def _items(self, old: list[Value], new: list[Value], path: Path) -> Iterator[Change]:
        shorter, tail = min(len(old), len(new)), 0
        # So that one item more or less is not a change to all those after it.
        while len(old) != len(new) and tail < shorter and self._is_alike(old[-tail - 1], new[-tail - 1], path):
            tail += 1
        old, new = old[: len(old) - tail], new[: len(new) - tail]
        for index in range(max(len(old), len(new))):
            pair = (side[index] if index < len(side) else None for side in (old, new))
            yield from self.values(next(pair), next(pair), (*path, index))

    def _members(self, old: list[Value], new: list[Value], path: Path) -> Iterator[Change]:
        digests = {each.digest for each in old} & {each.digest for each in new}
        left = [each for each in new if each.digest not in digests]
        for index, member in enumerate(old):
            if member.digest not in digests:
                twin = next((each for each in left if self._is_alike(member, each, path)), None)
                yield from self.values(member, None, (*path, index)) if twin is None else ()
                left = [each for each in left if each is not twin]
        for member in left:
            yield from self.values(None, member, (*path, new.index(member)))

    def _is_alike(self, old: Value, new: Value, path: Path) -> bool:
        return next(self.values(old, new, (*path, 0)), None) is None


def _leads_to(ignored: Path, path: Path) -> bool:
    pairs = zip(ignored, path, strict=False)
    return len(ignored) <= len(path) and all(part == "*" or str(part) == str(own) for part, own in pairs)


def _stands_for_anything(text: str) -> bool:
    return text.startswith(NOT_RECORDED) or text.rstrip("#0123456789") == MASK


def _class_of(type_name: str | None) -> str:
    """A script's module is `__main__` only the first time."""
    return (type_name or "").rpartition(".")[2]


def _said(message: Value) -> dict[str, Value]:
    """A release may add a field, which is then empty."""
    fields = {name: value for name, value in message.fields.items() if name not in _ABOUT_A_MESSAGE}
    for name in fields.keys() & {"content", "tool_calls", "invalid_tool_calls"}:
        if not fields[name].is_text and fields[name].items:
            fields[name] = Built(Items(list(map(_without_ids, fields[name].items))))
    return {name: value for name, value in fields.items() if name == "content" or not _is_empty(value)}


def _without_ids(part: Value) -> Value:
    fields = {name: value for name, value in part.fields.items() if name not in _ABOUT_A_PART}
    return Built(Fields(fields)) if fields else part


def _is_empty(value: Value) -> bool:
    return value.is_null or (isinstance(value.shape, Fields | Items) and not value.has_parts)
