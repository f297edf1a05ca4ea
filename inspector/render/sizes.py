"""Shares of a file as sorted bars."""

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


def largest_first(shares: Iterable[SizeNode]) -> list[SizeNode]:
    return sorted(shares, key=lambda share: -share.bytes)


def percent(part: int, whole: int) -> str:
    """Never rounds to all or to nothing."""
    if part <= 0 or part >= whole:
        return "100%" if part > 0 else "0%"
    return "<1%" if part < whole / 200 else f"{min(part / whole, 0.99):.0%}"


def bar_width(width: int) -> int:
    return max(min(width // 6, 24), 10)


def are_compressed(shares: Iterable[SizeNode]) -> bool:
    return any(share.compressed_away for share in shares)


def share_heading(width: int, on_disk: bool = False) -> Text:
    return line((f"{'size':>7} {'on disk ' * on_disk}{'share':>5} {'░ stored again':>{bar_width(width) + 6}}", "dim"))


def share_line(share: SizeNode, largest: int, total: int, width: int, on_disk: bool = False) -> Text:
    cells = bar_width(width)
    drawn = round(cells * share.bytes / max(largest, 1))
    repeated = round(drawn * share.repeated_bytes / max(share.bytes, 1))
    repeated -= drawn > 1 and repeated == drawn and share.repeated_bytes < share.bytes
    solid = "█" * (drawn - repeated) if drawn or not share.bytes else "▏"
    disk = "" if share.compressed_away is None else format_size(share.bytes - share.compressed_away)
    return line(
        f"{format_size(share.bytes):>7} ",
        (f"{disk:>7} " if on_disk else "", "number"),
        (f"{percent(share.bytes, total):>5} ", "dim"),
        fit(line((solid, "dim" if share.is_overhead else "bar"), ("░" * repeated, "warning")), cells),
        (f" {percent(share.repeated_bytes, share.bytes) if share.repeated_bytes else '':>5}  ", "warning"),
        (f"({share.name})", "dim") if share.is_overhead else (share.name[:300], "key"),
        (f"  {share.detail}", "dim"),
    )
