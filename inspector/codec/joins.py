"""A join's channel, `join:A+B:NODE`, which holds the sources that have arrived."""

from inspector.codec.value import Value


def arrived_at(join: Value) -> list[str]:
    parts = join.items if join.size > 1 else []
    if len(parts) == 2 and isinstance(parts[1].primitive, bool):  # a deferred node's also says if the run has ended
        parts = parts[0].items
    return sorted(part.text for part in parts if part.text)


def missing_from(channel: str, join: Value) -> list[str] | None:
    """The sources that it waits for. None if none has arrived."""
    arrived = arrived_at(join)
    sources = f"+{channel.removeprefix('join:').rpartition(':')[0]}+"
    for name in sorted(arrived, key=len, reverse=True):  # a name may hold a `+` too
        sources = sources.replace(f"+{name}+", "+", 1)
    return [name for name in sources.split("+") if name] if arrived else None
