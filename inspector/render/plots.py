"""Channel sizes over the steps."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from inspector.analysis.size.parts import Series
from inspector.codec.channels import is_bookkeeping
from inspector.render.text import between, fit, line, width_of
from inspector.support.units import format_size

_LEVELS = " ▁▂▃▄▅▆▇█"
_AXIS = 9
# A thread of fewer steps than this leaves part of the width empty, so that its bars stay bars.
_FEWEST_PLACES = 12


def _columns(sizes: Sequence[int], width: int) -> list[int]:
    """Several steps in one column show as their largest, so that a spike is never lost."""
    if len(sizes) > width:
        return [max(sizes[n * len(sizes) // width : (n + 1) * len(sizes) // width]) for n in range(width)]
    return [size for size in sizes for _ in range(max(width // max(len(sizes), _FEWEST_PLACES), 1))]


def _rows(columns: list[int], height: int) -> Iterator[str]:
    peak = max(max(columns), 1)
    full = 8 * height - 1  # a little short, so that one line's bars do not touch the next's
    eighths = [max(round(size / peak * full), size > 0) for size in columns]
    for row in reversed(range(height)):
        yield "".join(_LEVELS[max(min(level - 8 * row, 8), 0)] for level in eighths)


def _steps(series: Series, width: int) -> Text:
    if series.runs > 1:
        return line((f"{series.runs:,} runs end to end, {series.expected:,} steps in all", "dim"))
    first, last = ("?" if step is None else step for step in (series.steps[0], series.steps[-1]))
    ends = line((f"step {first}", "dim")), line((str(last) if len(series.steps) == series.expected else "…", "dim"))
    return between(*ends, max(width, 14))


def channel_plot(series: Series, channel: str, width: int, height: int) -> list[Text]:
    sizes = series.writes.get(channel) or series.sizes.get(channel)
    if not sizes:
        return [line(("Not in these checkpoints: it is in write rows or a subgraph.", "dim"))]
    columns = _columns(sizes, max(width - _AXIS, 1))
    caption = [line(("A DeltaChannel: the bytes that each step wrote to it.", "dim"))] * (channel in series.writes)
    rows = list(_rows(columns, max(height - 1 - len(caption), 1)))
    labels = {len(rows) - 1: "0", 0: format_size(max(sizes))}
    plot = [line((f"{labels.get(n, ''):>7} │", "dim"), (row, "bar")) for n, row in enumerate(rows)]
    return [*caption, *plot, line(" " * _AXIS, _steps(series, len(columns)))]


def sparklines(series: Series, width: int, height: int) -> list[Text]:
    """The costliest channels, each on its own scale."""
    lines = series.lines
    names = sorted(lines, key=lambda name: (is_bookkeeping(name), -sum(lines[name])))
    names = [name for name in names if not is_bookkeeping(name) or max(lines[name]) > 1000][: max(height - 1, 1)]
    if not names:
        return [line(("These checkpoints store no channel that can be read.", "dim"))]
    name_width = min(max(width_of(line(name).plain) for name in names), width // 3)
    plot, drawn = [], 0
    for name in names:
        columns = _columns(lines[name], max(width - name_width - 16, 1))
        drawn = len(columns)
        peak = f" up to {format_size(max(columns))}"
        plot.append(line(fit((name, "key"), name_width), " ", (next(_rows(columns, 1)), "bar"), (peak, "dim")))
    return [*plot, line(" " * (name_width + 1), _steps(series, drawn))]
