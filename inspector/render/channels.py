"""Each channel of a checkpoint as a size bar."""

from typing import NamedTuple

from rich.text import Text

from inspector.history.thread import Thread
from inspector.render.text import fit, line, width_of
from inspector.support.keys import Key
from inspector.support.units import format_growth, format_size

_EIGHTHS = " ▏▎▍▌▋▊▉"
# In this many cells or fewer, a whole name is worth more than a long bar.
_NARROW = 16


class ChannelSize(NamedTuple):
    name: str
    size: int
    growth: int
    is_bookkeeping: bool
    # True for a value rebuilt from writes, which takes no room in the checkpoint.
    inferred: bool


def channel_sizes(thread: Thread, key: Key, bookkeeping: bool) -> list[ChannelSize]:
    """Largest first, with the change since the parent."""
    parent = thread.parent(key)
    sizes, state = _sizes(thread, key)
    before = _sizes(thread, parent)[0] if parent else {}
    comparable = parent is not None and not thread.outline(parent).problem
    stored = thread.outline(key).sizes
    channels = [
        ChannelSize(name, size, size - before.get(name, 0) if comparable else 0, name not in state, name not in stored)
        for name, size in sizes.items()
        if bookkeeping or name in state
    ]
    return sorted(channels, key=lambda channel: (-channel.size, channel.name))


def _sizes(thread: Thread, key: Key) -> tuple[dict[str, int], set[str]]:
    values = thread.state(key).values
    return {**{name: value.size for name, value in values.items()}, **thread.outline(key).sizes}, set(values)


def bar(share: float, width: int) -> str:
    """Never empty for a share above zero."""
    eighths = max(round(min(share, 1) * width * 8), share > 0)
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8].strip()).ljust(width)[: max(width, 0)]


def channel_line(channel: ChannelSize, largest: int, longest_name: int, width: int) -> Text:
    size = ("≈" if channel.inferred else "") + format_size(channel.size)
    figures = line(
        fit((size, "warning" if channel.inferred else ""), 7, right=True),
        fit((format_growth(channel.growth), "warning" if channel.growth > 0 else "good"), 6, right=True),
    )
    room = width - width_of(figures.plain)
    name_width = max(min(longest_name, room - 1 - (room // 4 if room > _NARROW else 1)), 1)
    drawn = bar(channel.size / max(largest, 1), room - name_width - 1)
    return line(
        fit((channel.name, "dim" if channel.is_bookkeeping else "key"), name_width), " ", (drawn, "bar"), figures
    )
