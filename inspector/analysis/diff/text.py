"""Line and word differences between two texts."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from inspector.analysis.diff.align import align, gaps

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han) are compared a character at a time.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
)
_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.DOTALL)
_LONGEST_WORD_DIFF = 200_000
_LEAST_SHARED = 0.3


class Piece(NamedTuple):
    text: str
    differs: bool


class Line(NamedTuple):
    """A `skipped` line stands for `number` equal lines. Otherwise `number` counts from 1 in the line's own text."""

    kind: Literal["same", "removed", "added", "skipped"]
    number: int
    pieces: list[Piece]


def diff_lines(before: str, after: str, context: int = 1) -> Iterator[Line]:
    old, new = before.split("\n"), after.split("\n")
    equal: list[int] = []
    seen_change = False
    for gone, come, pair in gaps(align(old, new), len(old), len(new)):
        if gone or come:
            yield from _equal_run(new, equal, context if seen_change else 0, context)
            equal, seen_change = [], True
            for offset in range(max(len(gone), len(come))):
                if offset < len(gone) and offset < len(come):
                    removed, added = diff_words(old[gone[offset]], new[come[offset]])
                    yield Line("removed", gone[offset] + 1, removed)
                    yield Line("added", come[offset] + 1, added)
                elif offset < len(gone):
                    yield Line("removed", gone[offset] + 1, [Piece(old[gone[offset]], False)])
                else:
                    yield Line("added", come[offset] + 1, [Piece(new[come[offset]], False)])
        if pair:
            equal.append(pair[1])
    yield from _equal_run(new, equal, context, 0)


def _equal_run(lines: list[str], run: list[int], first: int, last: int) -> Iterator[Line]:
    hidden = len(run) - first - last
    for place in run if hidden < 2 else run[:first]:
        yield Line("same", place + 1, [Piece(lines[place], False)])
    if hidden >= 2:
        yield Line("skipped", hidden, [])
        yield from (Line("same", place + 1, [Piece(lines[place], False)]) for place in run[len(run) - last :])


def diff_words(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Each line in pieces. Lines with little in common come back whole, since marking them all helps no one."""
    if len(before) + len(after) > _LONGEST_WORD_DIFF:
        return _differing_middles(before, after)
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    pairs = align(old, new)
    if sum(len(old[i].strip()) for i, _ in pairs) < _LEAST_SHARED * min(len(before), len(after)):
        return [Piece(before, False)], [Piece(after, False)]
    return _pieces(old, {i for i, _ in pairs}), _pieces(new, {j for _, j in pairs})


def _pieces(tokens: list[str], shared: set[int]) -> list[Piece]:
    runs: list[tuple[list[str], bool]] = []
    for place, token in enumerate(tokens):
        # A space between two changed words belongs to the change.
        between = token == " " and 0 < place < len(tokens) - 1 and not {place - 1, place + 1} & shared
        differs = place not in shared or between
        if runs and runs[-1][1] == differs:
            runs[-1][0].append(token)
        else:
            runs.append(([token], differs))
    return [Piece("".join(run), differs) for run, differs in runs]


def _differing_middles(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    head = common_start(before, after)
    tail = common_start(before[head:][::-1], after[head:][::-1])
    removed, added = (
        [Piece(text[:head], False), Piece(text[head : len(text) - tail], True), Piece(text[len(text) - tail :], False)]
        for text in (before, after)
    )
    return removed, added


def common_start(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low
