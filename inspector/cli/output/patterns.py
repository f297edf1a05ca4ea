"""Printing how often each kind of finding occurs."""

import time

from inspector.api.patterns import Patterns, Tally
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.channels import bar
from inspector.render.findings import SEVERITY_MARKS, command_lines
from inspector.render.safe import safe
from inspector.render.text import fit, width_of
from inspector.support.units import count

_MOST_ROWS = 12
_WIDEST_VALUE = 32
_BAR = 8
_TIME = "%Y-%m-%d %H:%M"


def print_patterns(found: Patterns) -> None:
    printer = Printer()
    for number, (whole, parts) in enumerate(found.patterns):
        if number:
            printer.print()
        example = whole.example
        mark, role = SEVERITY_MARKS[example.severity]
        spread = f" in {len(whole.threads):,} of {count(whole.of_threads, 'thread')} ({_percent(whole)})"
        times = count(whole.count, "time") + spread * bool(whole.threads)
        printer.print((f"{mark} {example.rule}", role), "  ", (times, "strong"))
        printer.paragraph(example.message, 2)
        # By day, the last ones are the news.
        shown = parts[-_MOST_ROWS:] if found.keys[0] == "day" else parts[:_MOST_ROWS]
        _print_table(printer, found.keys, shown, role)
        if len(parts) > len(shown):
            printer.print((f"  … and {len(parts) - len(shown):,} more. --json lists them all.", "dim"))
        for text in command_lines(found.command(whole)):
            printer.print("  ", text, cut=False)
    warn(f"Times are in this machine's zone, {time.strftime('%Z')}.")


def _print_table(printer: Printer, keys: list[str], parts: list[Tally], role: str) -> None:
    cells = [
        ["(none)" if value is None else safe(" ".join(value[:200].split())) for value in part.values] for part in parts
    ]
    widths = [min(max(map(width_of, column)), _WIDEST_VALUE) for column in zip(keys, *cells, strict=True)]
    threads = [f"{len(part.threads):,} of {part.of_threads:,}" for part in parts]
    room, largest = max(len("threads"), *map(len, threads)), max(part.share or 0 for part in parts) or 1
    # The bars give way on a narrow terminal.
    drawn = _BAR + 1 if sum(widths) + 2 * len(widths) + room + _BAR + 46 <= printer.width else 0
    names = (text for key, width in zip(keys, widths, strict=True) for text in ("  ", fit((key, "dim"), width)))
    printer.print(*names, (f"  {'threads':>{room}} {'share':>5}{'':{drawn}}  {'first seen':<16}  last seen", "dim"))
    for part, values, share in zip(parts, cells, threads, strict=True):
        printer.print(
            *(text for cell, width in zip(values, widths, strict=True) for text in ("  ", fit((cell, "key"), width))),
            f"  {share:>{room}} {_percent(part):>5}",
            (f" {bar((part.share or 0) / largest, _BAR)}" * bool(drawn), role),
            f"  {_when(part.first_seen):<16}  {_when(part.last_seen)}",
        )


def _percent(tally: Tally) -> str:
    share = tally.share
    return "" if share is None else "<0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def _when(moment: float | None) -> str:
    try:
        return "" if moment is None else time.strftime(_TIME, time.localtime(moment))
    except (ValueError, OverflowError, OSError):
        return "?"
