"""A text's diff in two columns: before on the left, and after on the right."""

from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

from rich.text import Text

from inspector.analysis.diff.text import Line
from inspector.render.entries import CUT_NOTICE
from inspector.render.text import fit, line, wrap_styled

# Each side keeps a line's sign, so that it reads without colour.
_SIGN = 2
_BETWEEN = (" │ ", "dim")


def side_by_side(
    lines: Iterable[Line], draw: Callable[[Line], Text], width: int, most_rows: int | None = None
) -> Iterator[Text]:
    """`draw` gives a line with its sign. A line takes at most `most_rows`."""
    half = (width - len(_BETWEEN[0])) // 2

    def rows(shown: Line | None) -> list[Text]:
        if shown is None:
            return []
        text = draw(shown)
        end = None if most_rows is None else (most_rows + 1) * half + _SIGN
        parts = wrap_styled(text[_SIGN:end], half - _SIGN)
        found = [line(" " * _SIGN if number else text[:_SIGN], part) for number, part in enumerate(parts[:most_rows])]
        return found if len(found) == len(parts) else [*found, line(" " * _SIGN, (CUT_NOTICE, "dim"))]

    for old, new in _paired(lines):
        if old and old.kind in ("skipped", "parted"):
            yield draw(old)
        else:
            for left, right in zip_longest(rows(old), rows(new), fillvalue=Text()):
                yield line(fit(left, half), _BETWEEN, right)


def _paired(lines: Iterable[Line]) -> Iterator[tuple[Line | None, Line | None]]:
    """A removed line is followed by the one that took its place, if any did."""
    removed = None
    for shown in lines:
        if shown.kind == "added":
            yield removed, shown
        elif removed:
            yield removed, None
        removed = shown if shown.kind == "removed" else None
        if shown.kind not in ("added", "removed"):
            yield shown, shown
    if removed:
        yield removed, None
