"""What changed between two values, down to the nested field. Equal bytes are never decoded.

In a change's path, the last index of a removed item counts in the earlier list. Every other index counts in the
later one.
"""

from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

from msgspec import Struct

from inspector.analysis.diff.items import matched_items
from inspector.codec.appending import appended_items, changed_parts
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
    if (parts := changed_parts(before, after)) is not None:
        for part, was, now in parts:
            if was and now:
                yield from diff_values(was, now, (*path, part))
            else:
                yield Change((*path, part), "added" if now else "removed", was, now)
        return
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


def _diff_items(old: list[Value], new: list[Value], path: Path, is_set: bool) -> Iterator[Change]:
    for i, j, is_moved in matched_items(old, new, is_set):
        if i is not None and j is not None:
            if is_moved:
                yield Change((*path, j), "moved", old[i], new[j], i)
            yield from diff_values(old[i], new[j], (*path, j))
        elif i is not None:
            yield Change((*path, i), "removed", old[i], None)
        elif j is not None:
            yield Change((*path, j), "added", None, new[j])
