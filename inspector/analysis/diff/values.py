"""What changed between two values, down to the nested field. Equal bytes are never decoded.

In a change's path, the last index of a removed item counts in the earlier list. Every other index counts in the
later one.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.analysis.diff.align import align, gaps
from inspector.codec.appending import appended_items
from inspector.codec.messages import role_of
from inspector.codec.plain import TYPE_KEY
from inspector.codec.value import Fields, Items, Opaque, Scalar, Shape, Value, built
from inspector.support.cancel import stop_if_cancelled
from inspector.support.paths import Path

Op: TypeAlias = Literal["added", "removed", "changed", "moved"]


class Change(Struct, frozen=True):
    path: Path
    op: Op
    before: Value | None
    after: Value | None
    # The index that a moved item had.
    moved_from: int | None = None


def diff_fields(before: Mapping[str, Value], after: Mapping[str, Value], path: Path = ()) -> Iterator[Change]:
    for name, value in after.items():
        if name in before:
            yield from diff_values(before[name], value, (*path, name))
        else:
            yield Change((*path, name), "added", None, value)
    for name, value in before.items():
        if name not in after:
            yield Change((*path, name), "removed", value, None)


def diff_values(before: Value, after: Value, path: Path) -> Iterator[Change]:
    if before.same_bytes(after):
        return
    stop_if_cancelled()
    if grown := appended_items(before, after):
        yield from (Change((*path, index), "added", None, item) for index, item in enumerate(grown[1], grown[0]))
        return
    old, new = before.open(), after.open()
    if isinstance(old, Items) and isinstance(new, Items) and old.type_name == new.type_name:
        yield from _diff_items(old.items, new.items, path, is_set=_is_set(new))
    elif isinstance(old, Fields) and isinstance(new, Fields) and old.type_name == new.type_name:
        yield from diff_fields(old.fields, new.fields, path)
    elif isinstance(old, Fields) and isinstance(new, Fields) and _same_message_in_two_classes(before, after):
        yield Change((*path, TYPE_KEY), "changed", built(old.type_name), built(new.type_name))
        yield from diff_fields(old.fields, new.fields, path)
    elif not _same_leaf(old, new):
        yield Change(path, "changed", before, after)


def type_label(value: Value) -> str:
    """Such as `str`, `list` or `Budget`."""
    if value.is_text and value.size > 1000:
        return "str"
    shape = value.shape
    if shape.type_name:
        return shape.type_name if isinstance(shape, Opaque) else shape.type_name.rpartition(".")[2]
    if isinstance(shape, Scalar):
        return "None" if shape.value is None else type(shape.value).__name__
    return "list" if isinstance(shape, Items) else "dict"


def _is_set(shape: Items) -> bool:
    return (shape.type_name or "").lower().endswith("set")


def _same_message_in_two_classes(before: Value, after: Value) -> bool:
    """Releases and languages name the class of one message differently."""
    role = role_of(before)
    return bool(role and role == role_of(after) and before.shape.type_name and after.shape.type_name)


def _same_leaf(old: Shape, new: Shape) -> bool:
    """For one value in two encodings. Comparing reprs keeps 1, 1.0 and True apart, and makes NaN equal itself."""
    if isinstance(old, Scalar) and isinstance(new, Scalar) and old.type_name == new.type_name:
        return old.value == new.value if isinstance(old.value, str) else repr(old.value) == repr(new.value)
    return isinstance(old, Opaque) and old == new


def _identity(item: Value) -> Hashable:
    """Messages and other records are known by their id, and everything else by its content."""
    shape = item.open() if item.size < 10_000 or not item.is_text else None
    if isinstance(shape, Fields) and "id" in shape.fields and (record_id := shape.fields["id"].primitive) is not None:
        return ("id", record_id)
    if isinstance(shape, Scalar):
        return (shape.type_name, repr(shape.value))
    return item.digest


def _diff_items(old: list[Value], new: list[Value], path: Path, is_set: bool) -> Iterator[Change]:
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if not old[n].same_bytes(new[n])), shorter)
    tail = next((n for n in range(shorter - head) if not old[-n - 1].same_bytes(new[-n - 1])), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if not old or not new:
        yield from (Change((*path, head + i), "removed", item, None) for i, item in enumerate(old))
        yield from (Change((*path, head + j), "added", None, item) for j, item in enumerate(new))
        return

    old_keys, new_keys = _identities(old, new)
    stretches = list(gaps(align(old_keys, new_keys), len(old), len(new)))
    moves = _moves(stretches, old_keys, new_keys)
    moved_away = set(moves.values())
    for gone, come, pair in stretches:
        edits = (
            {}
            if is_set
            else _edits([i for i in gone if i not in moved_away], [j for j in come if j not in moves], old, new)
        )
        edited = set(edits.values())
        for i in gone:
            if i not in moved_away and i not in edited:
                yield Change((*path, head + i), "removed", old[i], None)
        for j in come:
            if j in moves:
                yield Change((*path, head + j), "moved", old[moves[j]], new[j], head + moves[j])
            if j in moves or j in edits:
                yield from diff_values(old[moves[j] if j in moves else edits[j]], new[j], (*path, head + j))
            else:
                yield Change((*path, head + j), "added", None, new[j])
        if pair:
            yield from diff_values(old[pair[0]], new[pair[1]], (*path, head + pair[1]))


def _identities(old: list[Value], new: list[Value]) -> tuple[list[Hashable], list[Hashable]]:
    """An item whose bytes are on both sides needs no opening: a sliding window of messages is mostly those."""
    on_both_sides = {item.digest for item in old} & {item.digest for item in new}
    old_keys, new_keys = (
        [item.digest if item.digest in on_both_sides else _identity(item) for item in side] for side in (old, new)
    )
    return old_keys, new_keys


def _moves(
    stretches: list[tuple[range, range, tuple[int, int] | None]], old_keys: list[Hashable], new_keys: list[Hashable]
) -> dict[int, int]:
    """New index to old, for the items that left one place and arrived at another."""
    departed: dict[Hashable, list[int]] = {}
    for gone, _, _ in reversed(stretches):
        for i in reversed(gone):
            departed.setdefault(old_keys[i], []).append(i)
    return {j: departed[new_keys[j]].pop() for _, come, _ in stretches for j in come if departed.get(new_keys[j])}


def _edits(gone: list[int], come: list[int], old: list[Value], new: list[Value]) -> dict[int, int]:
    """New index to old, for items that took each other's place. Records with different ids are never paired."""

    def anonymous(item: Value) -> bool:
        key = _identity(item)
        return not (isinstance(key, tuple) and key[0] == "id")

    if not gone or not come:
        return {}
    return {
        j: i
        for i, j in zip(gone, come, strict=False)
        if (anonymous(old[i]) or anonymous(new[j])) and _alike(old[i], new[j])
    }


def _alike(old: Value, new: Value) -> bool:
    return old.size + new.size < 20 or old.is_text or role_of(old) == role_of(new)
