"""A measurement as tables, for printing."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.size.memory import memory_detail, whole_size
from inspector.analysis.size.parts import part_detail
from inspector.analysis.size.scan import OVERHEADS
from inspector.analysis.size.tree import CHANNEL_NOTES, SizeNode, recorded_shares
from inspector.api.sizes import Measurement
from inspector.render.sizes import are_compressed, largest_first, percent, size_heading, size_line
from inspector.render.text import line
from inspector.support.units import count, format_size

_MOST_ROWS = 12
_BY_PART = "by part"
# The kinds of row that follow the parts.
_REST = ("writes", "framing")


def size_title(measurement: Measurement) -> Text:
    scan = measurement.totals
    saved = scan.total.compressed_away
    size = format_size(sum(scan.breakdown().values()) - saved) + " on disk" * bool(saved)
    return line((measurement.name, "strong"), f"  {size} in {count(scan.total.checkpoints, 'checkpoint')}")


def size_tables(measurement: Measurement, width: int) -> Iterator[Text | str]:
    """A plain string is a paragraph, still to be wrapped."""
    scan = measurement.totals
    total, repeated = sum(scan.breakdown().values()), scan.repeated_bytes
    if scan.total.compressed_away:
        yield (
            f"Before compression it is {format_size(total)}, as in the sizes below. On disk, a channel of bare texts "
            "or numbers is given its share of the rows that hold it."
        )
    again = f"{format_size(repeated)} ({percent(repeated, total)})"
    yield f"{again} is stored again: an earlier checkpoint already held it."
    rest = [SizeNode(row.preview, row.bytes, is_overhead=True) for row in measurement.parts or () if row.kind in _REST]
    for title, listed in _tables(measurement).items():
        yield from _table(title, listed, rest if title == _BY_PART else [], total, width)
        if title == _BY_PART and measurement.scope:
            yield measurement.scope


def _tables(measurement: Measurement) -> dict[str, list[SizeNode]]:
    scan, parts = measurement.totals, measurement.parts or []
    names = {"channel_values": "channel values", "writes": "writes", **OVERHEADS}
    paths = Counter(row.path for row in parts)
    return {
        "by kind": [
            SizeNode(
                names[name],
                size,
                scan.repeated_bytes if name == "channel_values" else 0,
                ", ".join(scan.tables) if name == "other_tables" else "",
            )
            for name, size in scan.breakdown().items()
        ],
        "by channel, with its writes": [
            SizeNode.of(name, usage, detail=CHANNEL_NOTES.get(name, "")) for name, usage in scan.total.channels.items()
        ],
        "in the recording's tables": recorded_shares(scan.recorded or {}),
        "in long-term memory": [
            SizeNode(f"{usage.namespace[0]}/", whole_size(usage), detail=memory_detail(usage))
            for usage in (measurement.memory.largest if measurement.memory else ())
        ],
        "by thread": [SizeNode.of(size.thread_id, size) for size in scan.threads if scan.thread_id is None],
        "by graph": [
            SizeNode(ns or "root graph", usage.bytes)
            for ns, usage in scan.namespaces.items()
            if len(scan.namespaces) > 1
        ],
        _BY_PART: [
            SizeNode(
                row.path,
                row.bytes,
                row.repeated_bytes,
                part_detail(row.copies, row.step, row.preview, paths[row.path] > 1),
            )
            for row in parts
            if row.kind not in _REST
        ],
        "writes by node": [SizeNode(row.node, row.write_bytes) for row in measurement.nodes or ()],
    }


def _table(title: str, listed: list[SizeNode], after: list[SizeNode], total: int, width: int) -> Iterator[Text]:
    nodes = largest_first(node for node in listed if node.bytes)
    largest, on_disk = max((node.bytes for node in nodes + after), default=0), are_compressed(nodes)
    if largest:
        yield line("")
        yield line(size_heading(width, on_disk), "  ", (title, "strong"))
    yield from (size_line(node, largest, total, width, on_disk) for node in nodes[:_MOST_ROWS])
    if rest := nodes[_MOST_ROWS:]:
        yield line(
            (f"{format_size(sum(node.bytes for node in rest)):>7} in {len(rest):,} more; --json lists all", "dim")
        )
    yield from (size_line(node, largest, total, width) for node in after)
