"""The edits that turn one line into another, word by word, however long the line is."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from inspector.analysis.diff.align import align, gaps
from inspector.support.cancel import stop_if_cancelled

# Scripts written without spaces (Thai, Lao, Myanmar, Khmer, kana, Han) are compared a character at a time.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
)
# Not compiled here: that takes 5 ms, and most diffs have no changed line.
_WORD = rf"[^\W{_UNSPACED}]+"
_TOKEN = rf"(?s){_WORD}|\s+|."
# Past this, two lines are first parted where they agree, and only the stretches between are compared by word.
_LONGEST_WORD_DIFF = 4000
_LONGEST_STRETCH = 200_000
_LEAST_SHARED = 0.3
# So many equal characters show that two lines agree again.
_AGREEMENT = 24
_LONGEST_WORD = 30


class Edit(NamedTuple):
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def word_edits(before: str, after: str) -> list[Edit]:
    """Empty for lines with little in common, since marking them all helps no one."""
    is_short = len(before) + len(after) <= _LONGEST_WORD_DIFF
    stretches = [Edit(0, len(before), 0, len(after))] if is_short else _differing_stretches(before, after)
    edits: list[Edit] = []
    for edit in (edit for stretch in stretches for edit in _by_word(before, after, stretch)):
        # A space between two changed words belongs to the change.
        if edits and edit.new_start - edits[-1].new_end <= 1 and after[edits[-1].new_end : edit.new_start] in " ":
            edits[-1] = edits[-1]._replace(old_end=edit.old_end, new_end=edit.new_end)
        else:
            edits.append(edit)
    shared = len(after) - sum(edit.new_end - edit.new_start for edit in edits)
    return edits if shared >= _LEAST_SHARED * min(len(before), len(after)) else []


def common_start(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _by_word(before: str, after: str, stretch: Edit) -> Iterator[Edit]:
    texts = before[stretch.old_start : stretch.old_end], after[stretch.new_start : stretch.new_end]
    if sum(map(len, texts)) > _LONGEST_STRETCH:
        yield stretch
        return
    old, new = map(re.compile(_TOKEN).findall, texts)
    old_at = list(accumulate(map(len, old), initial=stretch.old_start))
    new_at = list(accumulate(map(len, new), initial=stretch.new_start))
    for gone, come, _ in gaps(align(old, new), len(old), len(new)):
        if gone or come:
            yield Edit(old_at[gone.start], old_at[gone.stop], new_at[come.start], new_at[come.stop])


def _differing_stretches(old: str, new: str) -> Iterator[Edit]:
    """Each is widened to whole words. What lies between them is only compared, and never split."""
    i = j = 0
    while True:
        stop_if_cancelled()
        same = _common_length(old, new, i, j)
        if i + same == len(old) and j + same == len(new):
            return
        old_end, new_end = _next_agreement(old, new, i + same, j + same)
        back = common_start(old[i + same : old_end][::-1], new[j + same : new_end][::-1])
        old_end, new_end = old_end - back, new_end - back
        behind = old[max(i, i + same - _LONGEST_WORD - 1) : i + same][::-1]
        following = old[old_end : old_end + _LONGEST_WORD + 1]
        ahead = min(_word_length(following), common_start(following, new[new_end : new_end + _LONGEST_WORD]))
        if re.match(_WORD, behind) and not _word_length(behind):
            ahead = 0  # the edit is inside a long run of letters
        same -= _word_length(behind)
        yield Edit(i + same, old_end + ahead, j + same, new_end + ahead)
        i, j = old_end + ahead, new_end + ahead


def _next_agreement(old: str, new: str, i: int, j: int) -> tuple[int, int]:
    """Samples of the old text, ever further on, are looked for in a widening window of the new."""
    distance = _AGREEMENT
    while i + distance + _AGREEMENT <= len(old):
        sample = old[i + distance : i + distance + _AGREEMENT]
        if new.startswith(sample, j + distance):
            return i + distance, j + distance
        if (found := new.find(sample, j, j + 16 * distance)) >= 0:
            return i + distance, found
        distance += distance // 4
    return len(old), len(new)


def _word_length(text: str) -> int:
    """Of the word that a text starts with. Zero for a long run of letters, such as base64."""
    word = re.match(_WORD, text)
    return word.end() if word and word.end() <= _LONGEST_WORD else 0


def _common_length(old: str, new: str, i: int, j: int) -> int:
    same, step = 0, 256
    while (more := common_start(old[i + same : i + same + step], new[j + same : j + same + step])) == step:
        same, step = same + step, 2 * step
    return same + more
