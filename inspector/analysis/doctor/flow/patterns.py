"""What the names of a thread's channels, step by step, give cause to suspect.

Most threads of a database take one of a few paths, so each path is studied once.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from msgspec import Struct

from inspector.analysis.doctor.clues import Suspicion
from inspector.codec.channels import SENDS, START, is_bookkeeping, target_of

# For each channel that steers: its graph, its name, how many checkpoints have a write to it, and how many rows.
Written: TypeAlias = tuple[tuple[str, str, int, int], ...]
FEWEST_ROUNDS = 3
FEWEST_LOOP_STEPS = 6
_LONGEST_PATH_KEPT = 200


class Layout(Struct, eq=False):
    """The channels that a checkpoint holds. Equal ones are nearly always one object."""

    graph: str
    names: tuple[str, ...]
    state: tuple[str, ...]
    routes: tuple[str, ...]
    joins: tuple[str, ...]
    # The nodes that are due, but for those of Sends and joins. Before format 3, those that ran.
    nodes: frozenset[str]
    # Those that wait for the end of the run.
    deferred: frozenset[str]
    sends: int
    is_input: bool
    # Whether the names alone say all that a layout holds.
    is_plain: bool


@lru_cache(maxsize=4096)
def layout_of(
    graph: str,
    names: tuple[str, ...],
    sends: int = 0,
    deferred: tuple[str, ...] = (),
    ran: tuple[str, ...] | None = None,
) -> Layout:
    routes = tuple(name for name in names if name.startswith("branch:"))
    nodes = [target_of(name) or "" for name in routes if name not in deferred] if ran is None else ran
    return Layout(
        graph,
        names,
        tuple(name for name in names if not is_bookkeeping(name)),
        routes,
        tuple(name for name in names if name.startswith("join:")),
        frozenset(nodes) - {START},
        frozenset(target_of(name) or "" for name in deferred),
        sends,
        START in names,
        SENDS not in names and len(routes) < 2,
    )


# These stand in a path before a checkpoint with no parent, and before one that follows another than the last.
ROOT, FORK = layout_of("", ("root",)), layout_of("", ("fork",))


def suspicions(path: Sequence[Layout], written: Written, has_shapes: bool) -> tuple[tuple[Suspicion, int], ...]:
    """Each with the place in the path that it is about."""
    study = _study if len(path) > _LONGEST_PATH_KEPT else _study_once
    return study(tuple(path), written, has_shapes)


def _study(path: tuple[Layout, ...], written: Written, has_shapes: bool) -> tuple[tuple[Suspicion, int], ...]:
    found = [(kind, len(path) - 1) for kind in _unheld(path, written)]
    merging = {(graph, target_of(channel)) for graph, channel, steps, rows in written if rows > steps}
    alone = {(layout.graph, *layout.nodes) for layout in path if len(layout.nodes) == 1}
    has_parallel = any(map(_is_parallel, path))
    for start, end in _runs(path):
        run = path[start:end]
        if path[start - 1] is FORK and not run[0].is_input:  # its beginning is elsewhere
            found += [("fan-out", start), ("fan-in", start)] if has_parallel else []
        elif has_parallel:
            found += [("fan-out", start)] if _may_have_jumped(run, merging, alone, has_shapes) else []
            found += [("fan-in", start)] if _may_have_repeated(run) else []
        last = run[-1]
        if (last.nodes or last.sends) and len(run) > FEWEST_LOOP_STEPS and run.count(last) >= FEWEST_ROUNDS:
            found.append(("loop", end - 1))
    return tuple(found)


_study_once = lru_cache(maxsize=1024)(_study)


def _unheld(path: Sequence[Layout], written: Written) -> set[Suspicion]:
    """A write to a channel that the graph lacks is stored, and then shows in no checkpoint."""
    held = Counter[tuple[str, str]]()
    for layout, times in Counter(path).items():
        held.update({(layout.graph, name): times for name in layout.names})
    return {
        "route" if channel.startswith("branch:") else "update"
        for graph, channel, steps, _ in written
        if steps > held[graph, channel] and not channel.startswith("__")
    }


def _runs(path: Sequence[Layout]) -> Iterator[tuple[int, int]]:
    start = 0
    for place, layout in enumerate((*path, ROOT)):
        is_mark = layout is ROOT or layout is FORK
        if is_mark or layout.is_input:
            if place > start:
                yield start, place
            start = place + is_mark


def _is_parallel(layout: Layout) -> bool:
    return len(layout.nodes) + bool(layout.sends) > 1


def _may_have_jumped(
    run: Sequence[Layout], merging: set[tuple[str, str | None]], alone: set[tuple[str, ...]], has_shapes: bool
) -> bool:
    """Without the graph's shape, branches that meet again pass for a fan-out that was asked for."""
    meets_again = False
    for place in range(len(run) - 1, 0, -1):
        layout = run[place]
        meets_again = meets_again or bool(layout.deferred)
        if _is_parallel(layout) and not run[place - 1].is_input:
            is_sometimes_alone = any((layout.graph, node) in alone for node in layout.nodes)
            if has_shapes or (len(layout.nodes) > 1 and (is_sometimes_alone or not meets_again)):
                return True
        waits = any(join not in run[place - 1].joins or not layout.nodes for join in layout.joins)
        meets_again = meets_again or waits or any((layout.graph, node) in merging for node in layout.nodes)
    return False


def _may_have_repeated(run: Sequence[Layout]) -> bool:
    """A node's second run owes nothing to its first only if another task ran beside that. A loop repeats both."""
    beside: dict[str, frozenset[str] | None] = {}
    for layout in run:
        for node in layout.nodes:
            if beside.get(node) not in (None, layout.nodes):
                return True
            beside[node] = layout.nodes | {SENDS} if layout.sends else layout.nodes if _is_parallel(layout) else None
        if any(beside.get(target_of(join) or "") for join in layout.joins):
            return True
    return False
