"""Parts of a file as sorted bars."""

from collections.abc import Iterable

from rich.text import Text

from inspector.analysis.size.tree import SizeNode
from inspector.codec.value import Value
from inspector.render.previews import preview
from inspector.render.text import fit, line
from inspector.support.units import format_size

_DESCRIPTION_LENGTH = 80


def describe(value: Value) -> str:
    return preview(value, _DESCRIPTION_LENGTH).plain


def largest_first(nodes: Iterable[SizeNode]) -> list[SizeNode]:
    return sorted(nodes, key=lambda node: -node.bytes)


def percent(part: int, whole: int) -> str:
    """Never rounds to all or to nothing."""
    if part <= 0 or part >= whole:
        return "100%" if part > 0 else "0%"
    return "<1%" if part < whole / 200 else f"{min(part / whole, 0.99):.0%}"


def bar_width(width: int) -> int:
    return max(min(width // 6, 24), 10)


def are_compressed(nodes: Iterable[SizeNode]) -> bool:
    return any(node.compressed_away for node in nodes)


def size_heading(width: int, on_disk: bool = False) -> Text:
    return line((f"{'size':>7} {'on disk ' * on_disk}{'share':>5} {'░ stored again':>{bar_width(width) + 6}}", "dim"))


def size_line(node: SizeNode, largest: int, total: int, width: int, on_disk: bool = False) -> Text:
    cells = bar_width(width)
    drawn = round(cells * node.bytes / max(largest, 1))
    repeated = round(drawn * node.repeated_bytes / max(node.bytes, 1))
    repeated -= drawn > 1 and repeated == drawn and node.repeated_bytes < node.bytes
    solid = "█" * (drawn - repeated) if drawn or not node.bytes else "▏"
    disk = "" if node.compressed_away is None else format_size(node.bytes - node.compressed_away)
    return line(
        f"{format_size(node.bytes):>7} ",
        (f"{disk:>7} " if on_disk else "", "number"),
        (f"{percent(node.bytes, total):>5} ", "dim"),
        fit(line((solid, "dim" if node.is_overhead else "bar"), ("░" * repeated, "warning")), cells),
        (f" {percent(node.repeated_bytes, node.bytes) if node.repeated_bytes else '':>5}  ", "warning"),
        (f"({node.name})", "dim") if node.is_overhead else (node.name[:300], "key"),
        (f"  {node.detail}", "dim"),
    )
