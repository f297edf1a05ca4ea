"""Each channel of a checkpoint as a size bar."""

from rich.text import Text

from inspector.api.channels import ChannelSize
from inspector.render.text import fit, line, width_of
from inspector.support.units import format_growth, format_size

_EIGHTHS = " ▏▎▍▌▋▊▉"
# In this many cells or fewer, a whole name is worth more than a long bar.
_NARROW = 16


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
