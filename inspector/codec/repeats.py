"""How much of a value its parent checkpoint had already stored."""

from inspector.codec.appending import kept_by_appending
from inspector.codec.value import Encoded, Fields, Items, Value

# Below this, a changed value counts as new without being opened.
SMALLEST_OPENED = 64


def repeated_bytes(old: Value, new: Value) -> int:
    """All of an unchanged value, the items that a list already had, and so on through the fields of an object."""
    if new.same_bytes(old):
        return new.size
    if new.size < SMALLEST_OPENED:
        return 0
    if isinstance(old, Encoded) and isinstance(new, Encoded) and type(old) is type(new):
        kept = kept_by_appending(type(new), old.raw, new.raw)
        if kept is not None:
            return kept
    if new.is_text or old.is_text:
        return 0
    before, after = old.open(), new.open()
    if isinstance(before, Items) and isinstance(after, Items):
        known = {item.digest for item in before.items}
        return sum(item.size for item in after.items if item.digest in known)
    if isinstance(before, Fields) and isinstance(after, Fields):
        return sum(
            repeated_bytes(before.fields[name], field) for name, field in after.fields.items() if name in before.fields
        )
    return 0
