"""Box-drawing characters, chosen by the line that leaves a cell on each side."""

import unicodedata
from enum import IntEnum
from functools import cache


class Stroke(IntEnum):
    """Where lines overlap, the greater shows. So the path reads without colour."""

    NONE = 0
    CONDITIONAL = 1
    PLAIN = 2
    TAKEN_CONDITIONAL = 3
    TAKEN = 4

    @property
    def is_taken(self) -> bool:
        return self >= Stroke.TAKEN_CONDITIONAL

    @property
    def role(self) -> str:
        return "good" if self.is_taken else "dim"


NONE = Stroke.NONE
_ACROSS, _DOWN = " ┄─┅━", " ┆│┇┃"
_ROUNDED = str.maketrans("┌┐└┘", "╭╮╰╯")
_SIDES = {"UP": (0,), "DOWN": (1,), "LEFT": (2,), "RIGHT": (3,), "VERTICAL": (0, 1), "HORIZONTAL": (2, 3)}


def across(stroke: Stroke, cells: int) -> tuple[str, str]:
    return _ACROSS[stroke] * cells, stroke.role if stroke else ""


def cell(up: Stroke, down: Stroke, left: Stroke = NONE, right: Stroke = NONE) -> tuple[str, str]:
    if not (up or down):
        return across(max(left, right), 1)
    if not (left or right):
        return _DOWN[max(up, down)], max(up, down).role
    weights = tuple(2 if stroke.is_taken else min(stroke, 1) for stroke in (up, down, left, right))
    return _junctions()[weights], max(up, down, left, right).role


@cache
def _junctions() -> dict[tuple[int, ...], str]:
    """From Unicode's names, such as DOWN LIGHT AND RIGHT HEAVY. A part with no weight has the one before's."""
    found = {}
    for character in map(chr, range(ord("┌"), ord("╋") + 1)):
        weights, weight = [0] * 4, 0
        for part in unicodedata.name(character).split(" AND "):
            weight = 2 if "HEAVY" in part else 1 if "LIGHT" in part else weight
            for side in (side for word in part.split() for side in _SIDES.get(word, ())):
                weights[side] = weight
        found[tuple(weights)] = character.translate(_ROUNDED)
    return found
