"""The drawing is read back as a person would, by following its lines, and must give the graph."""

import random
import re
import unicodedata
from types import SimpleNamespace

import pytest

from inspector.api.flowchart import END, START, Flowchart
from inspector.render.flowchart.drawing import Drawing
from inspector.render.text import width_of

STRAIGHT = " │┃┆┇─━┄┅"


def goes(character, side):
    name = unicodedata.name(character)
    both = "VERTICAL" if side in ("UP", "DOWN") else "HORIZONTAL"
    return name.startswith("BOX") and (side in name or both in name)


def random_view(seed, size, extra):
    chance = random.Random(seed)
    names = [f"n{number}" + "_" * chance.randrange(12) for number in range(size)]
    edges = {(chance.choice([START, *names[:place]]), name) for place, name in enumerate(names)}
    edges |= {(chance.choice(names), chance.choice([*names, END])) for _ in range(extra)} | {(names[-1], END)}
    taken = {edge: chance.randint(1, 120) for edge in sorted(edges) if chance.random() < 0.4}
    listed = tuple((edge, chance.random() < 0.5, taken.get(edge, 0)) for edge in sorted(edges))
    chart = Flowchart((START, *names, END), listed, 3)
    return SimpleNamespace(chart=chart, taken=taken, entered=[], ran=dict.fromkeys(names[::2], 3), due={})


def edges_read(drawing):
    rows = list(drawing.rows())
    lines = [drawing.draw(row).plain for row in rows]
    grid = [each.ljust(400) for each in lines]
    spine = grid[0].index("○")
    bodies = {y: node for y, row in enumerate(rows) if (node := drawing.node_at(row))}
    found = set()
    for y, row in enumerate(rows):
        source = bodies[max(above for above in bodies if above <= y)] if y else START
        found |= {(source, END if to == "end" else to) for to in re.findall(r"→(\w+)\b(?!…)", lines[y])}
        if row % 4 != 3:
            continue
        if goes(grid[y][spine], "DOWN"):
            found.add((source, bodies[min(below for below in bodies if below > y)]))
        for x, character in enumerate(grid[y]):
            if x == spine or character in STRAIGHT or character in "×0123456789":
                continue
            for side, direction in (("UP", -1), ("DOWN", 1)):
                at = y
                while goes(grid[at][x], side):
                    at += direction
                    if at in bodies and grid[at][x] not in STRAIGHT:
                        assert "▶◀"[x > spine] in grid[at]
                        found.add((source, bodies[at]))
    return found, lines


@pytest.mark.parametrize(("width", "height"), [(46, 10), (100, None)], ids=["narrow", "boxed"])
def test_following_the_lines_gives_exactly_the_edges(width, height):
    for seed in range(60):
        view = random_view(seed, 1 + seed % 12, seed % 17)
        found, lines = edges_read(drawing := Drawing(view, width, height))
        edges = {edge for edge, _, _ in view.chart.edges}
        unnamed = {edge for its in drawing.layout.unrouted.values() for edge in its if "…" in "".join(lines)}
        assert edges - unnamed <= found <= edges, "\n".join(lines)
        assert max(map(width_of, lines)) <= width


def test_a_large_graph_keeps_to_the_width_and_names_the_edges_without_room():
    view = random_view(0, 300, 300)
    drawing = Drawing(view, 70, 20)
    lines = [drawing.draw(row).plain for row in drawing.rows()]
    assert max(map(width_of, lines)) <= 70
    assert drawing.layout.unrouted
    assert sum("→" in each for each in lines) == len(drawing.layout.unrouted)
