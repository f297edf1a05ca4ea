"""Which item of a list became which: by its id, by another field that tells the records apart, or by its content."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple, TypeAlias

from inspector.analysis.diff.align import align, gaps
from inspector.codec.messages import role_of
from inspector.codec.value import Fields, Items, Scalar, Value

# A record's fields, or the parts of a tuple such as (document, score).
_Record: TypeAlias = dict[str, Value]
_LONGEST_TUPLE = 4
_MOST_FIELDS_TRIED = 30
# Among so many records, a text that no two share is no accident.
_MANY_RECORDS = 5


class Match(NamedTuple):
    """An index on one side only is an item that was removed or added. Those with the same bytes may be left out."""

    old: int | None
    new: int | None
    is_moved: bool = False


def matched_items(old: list[Value], new: list[Value], is_set: bool) -> Iterator[Match]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if not old[n].same_bytes(new[n])), shorter)
    tail = next((n for n in range(shorter - head) if not old[-n - 1].same_bytes(new[-n - 1])), shorter - head)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    if not all(middles):
        yield from (Match(head + i, None) for i in range(len(middles[0])))
        yield from (Match(None, head + j) for j in range(len(middles[1])))
        return
    sides = _Sides(*middles, is_set)
    if slid := sides.slid_by(old, new):
        yield from (Match(i, None) for i in range(slid))
        yield from (Match(None, j) for j in range(len(old) - slid, len(new)))
        return
    for i, j, is_moved in sides.matches():
        yield Match(None if i is None else head + i, None if j is None else head + j, is_moved)


class _Sides:
    def __init__(self, old: list[Value], new: list[Value], is_set: bool) -> None:
        self._old, self._new, self._is_set = old, new, is_set
        # An item whose bytes are on both sides needs no opening: a sliding window of messages is mostly those.
        kept = {item.digest for item in old} & {item.digest for item in new}
        self._old_keys, self._new_keys = (
            [item.digest if item.digest in kept else _identity(item) for item in side] for side in (old, new)
        )
        # Records with no id, whose bytes are on one side only.
        changed = [
            [place for place, key in enumerate(keys) if isinstance(key, bytes) and key not in kept]
            for keys in (self._old_keys, self._new_keys)
        ]
        self._field = None if is_set else _identifying_field(old, new, *changed)
        for side, keys, places in zip((old, new), (self._old_keys, self._new_keys), changed, strict=True):
            for place in places if self._field is not None else ():
                keys[place] = ("field", _record(side[place])[self._field or ""].digest)
        self._stretches = list(gaps(align(self._old_keys, self._new_keys), len(old), len(new)))
        self._moves = self._find_moves()

    def slid_by(self, old: list[Value], new: list[Value]) -> int:
        """How many items left the front of the whole list, if as a window it only slid. Where values recur, some of
        those at its ends are equal by chance, and would be taken for items that stayed or moved."""
        left = sum(len(gone) for gone, _, _ in self._stretches)
        rest = old[left:]
        if not left or not 2 <= len(rest) < len(new) or not all(map(Value.same_bytes, rest, new)):
            return 0
        if any(gone and come for gone, come, _ in self._stretches):
            return 0  # an edit in place says it in fewer changes
        if not self._moves or len({item.digest for item in old}) < len(old):
            return left
        is_rotation = len(self._moves) == left and len(old) == len(new)
        return left if not is_rotation and all(map(is_number, old[:left])) else 0

    def matches(self) -> Iterator[Match]:
        moves = self._moves
        moved_away = set(moves.values())
        for gone, come, pair in self._stretches:
            left = [i for i in gone if i not in moved_away]
            edits = self._edits(left, [j for j in come if j not in moves]) if left and come else {}
            edited = set(edits.values())
            yield from (Match(i, None) for i in left if i not in edited)
            yield from (Match(moves[j], j, True) if j in moves else Match(edits.get(j), j) for j in come)
            if pair and not self._old[pair[0]].same_bytes(self._new[pair[1]]):
                yield Match(*pair)

    def _find_moves(self) -> dict[int, int]:
        """New index to old. One of several equal items is said to move only if the list was merely put in order."""
        old_counts, new_counts = Counter(self._old_keys), Counter(self._new_keys)
        is_reordered = old_counts == new_counts
        departed: dict[Hashable, list[int]] = {}
        for i in (i for gone, _, _ in reversed(self._stretches) for i in reversed(gone)):
            key = self._old_keys[i]
            if is_reordered or old_counts[key] == new_counts[key] == 1:
                departed.setdefault(key, []).append(i)
        arrived = ((j, self._new_keys[j]) for _, come, _ in self._stretches for j in come)
        return {j: departed[key].pop() for j, key in arrived if departed.get(key)}

    def _edits(self, gone: list[int], come: list[int]) -> dict[int, int]:
        """New index to old, for items that took each other's place."""
        pairs = () if self._is_set else zip(gone, come, strict=False)
        return {j: i for i, j in pairs if self._may_be_an_edit(self._old[i], self._new[j])}

    def _may_be_an_edit(self, old: Value, new: Value) -> bool:
        if _has_an_id(old) and _has_an_id(new):
            return False
        if self._field is not None:  # then it is that field which was edited, or they are different records
            one, other = _record(old), _record(new)
            return 2 * _agreeing(one, other) >= max(len(one), len(other))
        return old.size + new.size < 20 or old.is_text or role_of(old) == role_of(new)


def _identity(item: Value) -> Hashable:
    """Messages and other records are known by their id, and everything else by its content."""
    shape = item.open() if item.size < 10_000 or not item.is_text else None
    if isinstance(shape, Fields) and "id" in shape.fields and (record_id := shape.fields["id"].primitive) is not None:
        return ("id", record_id)
    if isinstance(shape, Scalar):
        return (shape.type_name, repr(shape.value))
    return item.digest


def _has_an_id(item: Value) -> bool:
    key = _identity(item)
    return isinstance(key, tuple) and key[0] == "id"


def is_number(item: Value) -> bool:
    return not item.is_text and item.size < 30 and isinstance(item.primitive, int | float)


def _record(item: Value) -> _Record:
    if item.is_text:
        return {}
    shape = item.shape
    if isinstance(shape, Items) and len(shape.items) <= _LONGEST_TUPLE and not all(map(is_number, shape.items)):
        return {str(index): part for index, part in enumerate(shape.items)}
    return item.fields if role_of(item) is None else {}


def _identifying_field(old: list[Value], new: list[Value], gone: list[int], come: list[int]) -> str | None:
    """One whose value no two records of a side share. Of several, that by which the most else stays the same: a rank
    is as unique as a title, but follows the place and not the record."""
    if not gone or not come or len(old) == len(new) == 1:
        return None
    best: tuple[tuple[int, bool], str] | None = None
    for name, sample in list(_record(old[gone[0]]).items())[:_MOST_FIELDS_TRIED]:
        before, after = _by_field(old, gone, name), _by_field(new, come, name)
        shared = before.keys() & after.keys()
        is_name = not is_number(sample)
        is_telling = 2 * len(shared) > min(len(gone), len(come)) or (is_name and len(old) >= _MANY_RECORDS)
        if not shared or not is_telling or not all(_is_unique(side, name) for side in (old, new)):
            continue
        # A number that every record has, as a rank, always matches. So a text that mostly does counts for more.
        score = (1 + is_name) * sum(_agreeing(before[mark], after[mark]) for mark in shared), is_name
        best = max(best or (score, name), (score, name), key=lambda each: each[0])
    return best[1] if best else None


def _by_field(items: list[Value], places: list[int], name: str) -> dict[bytes, _Record]:
    """Empty unless every record has the field."""
    records = [_record(items[place]) for place in places]
    return {record[name].digest: record for record in records} if all(name in each for each in records) else {}


def _is_unique(items: list[Value], name: str) -> bool:
    marks = [field.digest for item in items if (field := _record(item).get(name))]
    return len(set(marks)) == len(marks)


def _agreeing(one: _Record, other: _Record) -> int:
    return sum(name in other and field.same_bytes(other[name]) for name, field in one.items())
