"""Lining up two sequences, in close to linear time however long or repetitive they are."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import TypeAlias

from inspector.support.cancel import stop_if_cancelled

Pair: TypeAlias = tuple[int, int]
# difflib gives the most natural result, but can take cubic time, so it only gets small stretches.
_MOST_CELLS_FOR_DIFFLIB = 10_000
_MOST_ROUNDS = 6
_MOST_EDITS_SEARCHED = 200
_RUN_WIDTHS = (1, 2, 4, 8, 16, 32, 64)
_LEAST_DISTINCT = 0.6


def align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """Pairs of indexes whose elements are equal, rising on both sides."""
    pairs: list[Pair] = []
    _align(old, new, range(len(old)), range(len(new)), pairs, _MOST_ROUNDS)
    return pairs


def gaps(pairs: list[Pair], old_length: int, new_length: int) -> Iterator[tuple[range, range, Pair | None]]:
    """The unmatched stretch before each pair, with that pair, and then the stretch after the last."""
    old_start = new_start = 0
    for pair in pairs:
        yield range(old_start, pair[0]), range(new_start, pair[1]), pair
        old_start, new_start = pair[0] + 1, pair[1] + 1
    yield range(old_start, old_length), range(new_start, new_length), None


def _align(
    old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range, pairs: list[Pair], rounds: int
) -> None:
    shorter = min(len(left), len(right))
    head = next((n for n in range(shorter) if old[left[n]] != new[right[n]]), shorter)
    tail = next((n for n in range(shorter - head) if old[left[-n - 1]] != new[right[-n - 1]]), shorter - head)
    pairs += zip(left[:head], right[:head], strict=True)
    middle = left[head : len(left) - tail], right[head : len(right) - tail]
    if middle[0] and middle[1]:
        stop_if_cancelled()
        _align_middle(old, new, *middle, pairs, rounds)
    pairs += zip(left[len(left) - tail :], right[len(right) - tail :], strict=True)


def _align_middle(
    old: Sequence[Hashable], new: Sequence[Hashable], left: range, right: range, pairs: list[Pair], rounds: int
) -> None:
    before, after = old[left.start : left.stop], new[right.start : right.stop]
    if set(before).isdisjoint(after):
        return
    if len(before) * len(after) <= _MOST_CELLS_FOR_DIFFLIB:
        blocks = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
        pairs += ((left[i + n], right[j + n]) for i, j, length in blocks for n in range(length))
    elif rounds and (anchors := _longest_rising(_landmarks(before, after))):
        for unmatched_old, unmatched_new, anchor in gaps(anchors, len(before), len(after)):
            if unmatched_old and unmatched_new:
                inner = left[unmatched_old.start : unmatched_old.stop], right[unmatched_new.start : unmatched_new.stop]
                _align(old, new, *inner, pairs, rounds - 1)
            if anchor:
                pairs.append((left[anchor[0]], right[anchor[1]]))
    else:
        pairs += ((left[i], right[j]) for i, j in _greedy(before, after))


def _landmarks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Pair]:
    """Where an element occurs once on each side. If most recur, as digits do, where a run of them does."""
    most: list[Pair] = []
    for width in _RUN_WIDTHS:
        old_counts, new_counts = Counter(old), Counter(new)
        places = {key: j for j, key in enumerate(new) if new_counts[key] == 1 and old_counts.get(key) == 1}
        most = max(most, [(i, places[key]) for i, key in enumerate(old) if key in places], key=len)
        if len(old_counts) > _LEAST_DISTINCT * len(old) and len(new_counts) > _LEAST_DISTINCT * len(new):
            break
        stop_if_cancelled()
        runs: dict[tuple[Hashable, Hashable], int] = {}
        old, new = (
            [runs.setdefault(halves, len(runs)) for halves in zip(side, side[width:], strict=False)]
            for side in (old, new)
        )
    return most


def _longest_rising(unique: list[Pair]) -> list[Pair]:
    """As in a patience diff."""
    tops: list[int] = []
    top_indexes: list[int] = []
    previous = []
    for index, (_, j) in enumerate(unique):
        pile = bisect_left(tops, j)
        previous.append(top_indexes[pile - 1] if pile else -1)
        tops[pile : pile + 1], top_indexes[pile : pile + 1] = [j], [index]
    anchors = []
    index = top_indexes[-1] if top_indexes else -1
    while index >= 0:
        anchors.append(unique[index])
        index = previous[index]
    return anchors[::-1]


def _greedy(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Pair]:
    """For sequences with nothing unique: after each mismatch, take the nearest place where they agree again."""
    i = j = 0
    budget = 20 * (len(old) + len(new)) + _MOST_EDITS_SEARCHED**2
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
            continue
        skip = (1, 1)
        searched = _MOST_EDITS_SEARCHED if budget > 0 else 0
        for a, b in ((a, total - a) for total in range(1, searched) for a in range(total + 1)):
            budget -= 1
            if i + a <= len(old) and j + b <= len(new) and old[i + a : i + a + 8] == new[j + b : j + b + 8]:
                skip = (a, b)
                break
        i, j = i + skip[0], j + skip[1]
