"""A query's rows as a table."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from inspector.history.metadata import spelled
from inspector.render.safe import safe
from inspector.render.text import Part, fit, width_of

# The first rows decide the widths, so that the rest can stream.
_ROWS_MEASURED = 500
_WIDEST_PADDING, _NARROWEST = 60, 8


def row_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]], width: int | None) -> Iterator[list[Part]]:
    """With a `width`, cells are cut to fit it, or else each row is given as a list of its fields."""
    rest = iter(rows)
    first = list(islice(rest, _ROWS_MEASURED))
    most = None if width is None else 4 * width
    widths = [width_of(safe(name)) for name in columns]
    for row in first:
        widths = [
            max(known, width_of(_text(cell, 4 * _WIDEST_PADDING))) for known, cell in zip(widths, row, strict=True)
        ]
    are_numbers = [any(type(row[place]) in (int, float) for row in first) for place in range(len(columns))]
    if width is None:
        widths = [min(each, _WIDEST_PADDING) for each in widths]
    else:
        least = [
            each if is_number else min(each, _NARROWEST) for each, is_number in zip(widths, are_numbers, strict=True)
        ]
        if first and sum(least) + 2 * (len(columns) - 1) > width:
            yield from _as_fields(columns, chain(first, rest), width)
            return
        while sum(widths) + 2 * (len(columns) - 1) > width and widths != least:
            widths[max(range(len(widths)), key=lambda place: (widths[place] > least[place], widths[place]))] -= 1

    def laid_out(cells: Iterable[tuple[str, str]]) -> list[Part]:
        parts: list[Part] = []
        for cell, room, is_number in zip(cells, widths, are_numbers, strict=True):
            spare = " " * (room - width_of(cell[0]))
            if width is not None and not is_number and width_of(cell[0]) > room:
                parts += [fit(cell, room), "  "]
            else:
                parts += [spare, cell, "  "] if is_number else [cell, spare, "  "]
        return parts[:-1]

    yield laid_out((safe(name), "dim") for name in columns)
    for row in chain(first, rest):
        yield laid_out((_text(cell, most), "dim" if cell is None else "") for cell in row)
    if not first:
        yield [("no rows", "dim")]


def _as_fields(columns: Sequence[str], rows: Iterable[Sequence[Any]], width: int) -> Iterator[list[Part]]:
    room = min(max(width_of(safe(name)) for name in columns), width // 3)
    for number, row in enumerate(rows):
        if number:
            yield []
        for name, cell in zip(columns, row, strict=True):
            yield [fit((name, "key"), room), "  ", (_text(cell, width), "dim" if cell is None else "")]


def _text(cell: Any, most: int | None) -> str:
    if isinstance(cell, float):
        return f"{cell:.10g}"
    return "NULL" if cell is None else safe(spelled(cell)[:most])
