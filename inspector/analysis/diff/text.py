"""Line and word differences between two texts."""

from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from inspector.analysis.diff.align import align, gaps
from inspector.analysis.diff.words import Edit, word_edits

# A longer line is shown in parts, one for each edit, with this much on either side.
_LONGEST_UNPARTED = 400
_AROUND_AN_EDIT = 24


class Piece(NamedTuple):
    text: str
    differs: bool


class Line(NamedTuple):
    """A `skipped` line stands for `number` equal lines. A `parted` one comes before the parts of a long line that has
    `number` edits. Otherwise `number` counts from 1 in the line's own text."""

    kind: Literal["same", "removed", "added", "skipped", "parted"]
    number: int
    pieces: list[Piece]


def diff_lines(before: str, after: str, context: int | None = 1) -> Iterator[Line]:
    """`context` equal lines are kept around a change. With None, nothing is left out."""
    old, new = before.split("\n"), after.split("\n")
    kept = len(new) if context is None else context
    equal: list[int] = []
    seen_change = False
    for gone, come, pair in gaps(align(old, new), len(old), len(new)):
        if gone or come:
            yield from _equal_run(new, equal, kept if seen_change else 0, kept)
            equal, seen_change = [], True
            for i, j in zip_longest(gone, come):
                if i is not None and j is not None:
                    yield from _edited(old[i], new[j], i + 1, j + 1, is_whole=context is None)
                elif i is not None:
                    yield Line("removed", i + 1, [Piece(old[i], False)])
                else:
                    yield Line("added", j + 1, [Piece(new[j], False)])
        if pair:
            equal.append(pair[1])
    yield from _equal_run(new, equal, kept, 0)


def _equal_run(lines: list[str], run: list[int], first: int, last: int) -> Iterator[Line]:
    hidden = len(run) - first - last
    for place in run if hidden < 2 else run[:first]:
        yield Line("same", place + 1, [Piece(lines[place], False)])
    if hidden >= 2:
        yield Line("skipped", hidden, [])
        yield from (Line("same", place + 1, [Piece(lines[place], False)]) for place in run[len(run) - last :])


def _edited(before: str, after: str, old_number: int, new_number: int, is_whole: bool) -> Iterator[Line]:
    edits = word_edits(before, after)
    if not edits or max(len(before), len(after)) <= _LONGEST_UNPARTED:
        whole = [Piece(before, False)], [Piece(after, False)]
        removed, added = _pieces(before, after, edits, 0, len(after)) if edits else whole
        yield from (Line("removed", old_number, removed), Line("added", new_number, added))
        return
    groups = _near_each_other(edits)
    if len(groups) > 1:
        yield Line("parted", len(edits), [])
    shown = 0
    for group, following in zip(groups, [*(group[0].new_start for group in groups[1:]), len(after)], strict=True):
        start = max(group[0].new_start - _AROUND_AN_EDIT, shown)
        end = min(group[-1].new_end + _AROUND_AN_EDIT, following)
        if is_whole and start > shown:
            yield Line("same", new_number, [Piece(after[shown:start], False)])
        removed, added = _pieces(before, after, group, start, end)
        ahead, behind = ([Piece("⋯", False)] * (is_cut and not is_whole) for is_cut in (start > 0, end < len(after)))
        yield Line("removed", old_number, [*ahead, *removed, *behind])
        yield Line("added", new_number, [*ahead, *added, *behind])
        shown = end
    if is_whole and shown < len(after):
        yield Line("same", new_number, [Piece(after[shown:], False)])


def _near_each_other(edits: list[Edit]) -> list[list[Edit]]:
    groups = [[edits[0]]]
    for last, edit in pairwise(edits):
        is_near = edit.new_start - last.new_end <= 2 * _AROUND_AN_EDIT
        if is_near and edit.new_end - groups[-1][0].new_start < _LONGEST_UNPARTED:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _pieces(before: str, after: str, edits: list[Edit], start: int, end: int) -> tuple[list[Piece], list[Piece]]:
    """Of `after[start:end]`, and of what that was."""
    removed, added = [], []
    for edit in edits:
        same = Piece(after[start : edit.new_start], False)
        removed += [same, Piece(before[edit.old_start : edit.old_end], True)]
        added += [same, Piece(after[edit.new_start : edit.new_end], True)]
        start = edit.new_end
    rest = Piece(after[start:end], False)
    return [piece for piece in (*removed, rest) if piece.text], [piece for piece in (*added, rest) if piece.text]
