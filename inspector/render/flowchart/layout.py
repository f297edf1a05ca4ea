"""The order of a flowchart's nodes, and the lane of each edge."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from inspector.api.flowchart import END, START, Edge, Flowchart
from inspector.support.cancel import stop_if_cancelled

# Each node has four rows, of which a drawing may leave out its box's.
TOP, BODY, BOTTOM, EXIT = range(4)
ROWS = 4


class Bundle(NamedTuple):
    """Edges that share a lane, since they all have one source or one target."""

    first_row: int
    last_row: int
    edges: tuple[Edge, ...]
    # Those that join or leave the lane in each row.
    stops: Mapping[int, list[Edge]]


class Layout(NamedTuple):
    nodes: list[str]
    places: dict[str, int]
    # From the nodes outwards. A lane's bundles are from the top.
    left: list[list[Bundle]]
    right: list[list[Bundle]]
    # By source, the edges for which there is no room.
    unrouted: dict[str, list[Edge]]


@lru_cache(maxsize=8)
def layout_of(chart: Flowchart, most_lanes: int) -> Layout:
    edges = [edge for edge, _, _ in chart.edges]
    nodes = _in_order(chart.nodes, edges)
    places = {node: place for place, node in enumerate(nodes)}
    loops = _bundles([edge for edge in edges if places[edge[1]] <= places[edge[0]]], places, by_target=True)
    skips = _bundles([edge for edge in edges if places[edge[1]] > places[edge[0]] + 1], places, by_target=False)
    sided = sorted([(0, each) for each in loops] + [(1, each) for each in skips], key=lambda pair: _length(pair[1]))
    lanes, left_out = _in_lanes(sided, most_lanes)
    if left_out:  # then the path that was taken has the first claim
        taken = {edge for edge, _, times in chart.edges if times}
        lanes, left_out = _in_lanes(sorted(sided, key=lambda pair: taken.isdisjoint(pair[1].edges)), most_lanes)
    unrouted: dict[str, list[Edge]] = {}
    for edge in left_out:
        unrouted.setdefault(edge[0], []).append(edge)
    return Layout(nodes, places, *lanes, unrouted)


def rows_of(edge: Edge, places: Mapping[str, int]) -> tuple[int, int]:
    """An edge leaves below its source, and arrives at its target's side."""
    return places[edge[0]] * ROWS + EXIT, places[edge[1]] * ROWS + BODY


def _in_order(nodes: Sequence[str], edges: list[Edge]) -> list[str]:
    """Each node after all that lead to it, but for loops. A chain stays together, and what ran first comes first."""
    rank = {node: place for place, node in enumerate(sorted(nodes, key=lambda node: node != START))}
    onward: dict[str, list[str]] = {node: [] for node in rank if node != END}
    for source, target in sorted(edges, key=lambda edge: rank[edge[1]]):
        if END not in (source, target):
            onward[source].append(target)
    finished = {node: place for place, node in enumerate(_finishing(onward, onward))}
    # An edge to a node that finishes later closes a loop.
    forward = {node: [to for to in reversed(its) if finished[to] < finished[node]] for node, its in onward.items()}
    has_source = {target for targets in forward.values() for target in targets}
    roots = [node for node in reversed(onward) if node not in has_source]
    return _finishing(roots, forward)[::-1] + [END] * (END in rank)


def _finishing(roots: Iterable[str], onward: Mapping[str, list[str]]) -> list[str]:
    """In the order that a depth-first walk leaves them."""
    done: list[str] = []
    seen: set[str] = set()
    stack = [("", iter(roots))]
    while stack:
        target = next((each for each in stack[-1][1] if each not in seen), None)
        if target is None:
            done.append(stack.pop()[0])
        else:
            seen.add(target)
            stack.append((target, iter(onward[target])))
    return done[:-1]


def _bundles(edges: list[Edge], places: Mapping[str, int], by_target: bool) -> list[Bundle]:
    """Each edge goes with those at its busier end. `by_target` settles a tie."""
    leaving, arriving = Counter(source for source, _ in edges), Counter(target for _, target in edges)
    groups: dict[tuple[int, str], list[Edge]] = {}
    for edge in edges:
        end = int(arriving[edge[1]] + by_target > leaving[edge[0]])
        groups.setdefault((end, edge[end]), []).append(edge)
    bundles = []
    for group in groups.values():
        stops: dict[int, list[Edge]] = {}
        for edge in group:
            for row in rows_of(edge, places):
                stops.setdefault(row, []).append(edge)
        bundles.append(Bundle(min(stops), max(stops), tuple(group), stops))
    return bundles


def _length(bundle: Bundle) -> int:
    return bundle.last_row - bundle.first_row + 1


def _in_lanes(
    sided: list[tuple[int, Bundle]], most: int
) -> tuple[tuple[list[list[Bundle]], list[list[Bundle]]], list[Edge]]:
    lanes: tuple[list[list[Bundle]], list[list[Bundle]]] = ([], [])
    # A bit for each row of each lane.
    used: tuple[list[int], list[int]] = ([], [])
    left_out: list[Edge] = []
    for side, bundle in sided:
        stop_if_cancelled()
        rows = ((1 << _length(bundle)) - 1) << bundle.first_row
        lane = next((lane for lane, busy in enumerate(used[side]) if not busy & rows), len(used[side]))
        if lane == len(used[side]):
            if len(used[0]) + len(used[1]) >= most:
                left_out += bundle.edges
                continue
            used[side].append(0)
            lanes[side].append([])
        used[side][lane] |= rows
        lanes[side][lane].append(bundle)
    for bundles in (*lanes[0], *lanes[1]):
        bundles.sort(key=lambda bundle: bundle.first_row)
    return lanes, left_out
