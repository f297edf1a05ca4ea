"""Subgraph namespaces: `NODE:TASK_ID`, nested with `|`, and numbered when one task calls several subgraphs."""

from bisect import bisect_left
from collections.abc import Mapping

from msgspec import Struct

from inspector.history.tree import Tree
from inspector.store.protocol import ROOT, Key


class Run(Struct, frozen=True):
    """One call of a subgraph."""

    ns: str
    node: str
    task_id: str | None
    checkpoint_ids: list[str]


def caller_of(ns: str) -> tuple[str, str | None]:
    """The node that a namespace belongs to, and its task's id. `checkpointer=True` leaves the id out."""
    last = next((part for part in reversed(ns.split("|")) if not part.isdigit()), ns)
    node, colon, task_id = last.rpartition(":")
    return (node, task_id) if colon else (last, None)


def without_ids(ns: str) -> str:
    return "|".join(part.rpartition(":")[0] or part for part in ns.split("|"))


def outermost(trees: Mapping[str, Tree]) -> str:
    """The root namespace or, in a thread that has none, the newest of the least nested."""
    return max(trees, key=lambda ns: (ns == ROOT, -ns.count("|"), trees[ns].head))


def place_runs(trees: Mapping[str, Tree], task_starts: Mapping[str, str]) -> dict[tuple[str, str | None], list[Run]]:
    """Each run, under the namespace and checkpoint its task started from; None if that checkpoint was not saved."""
    top = outermost(trees)
    placed: dict[tuple[str, str | None], list[Run]] = {}
    for ns, tree in trees.items():
        if ns == top:
            continue
        outer = ns.rpartition("|")[0]
        while outer and outer not in trees:
            outer = outer.rpartition("|")[0]
        outer = outer if outer in trees else top
        node, task_id = caller_of(ns)
        start = task_starts.get(task_id or "")
        groups: dict[str | None, list[str]] = {}
        if start in trees[outer].links:
            groups[start] = tree.ids
        else:
            # Ids hold the time, so the checkpoint a task started from is the last one before its own.
            for checkpoint_id in tree.ids:
                place = bisect_left(trees[outer].ids, tree.ids[0] if task_id else checkpoint_id)
                groups.setdefault(trees[outer].ids[place - 1] if place else None, []).append(checkpoint_id)
        for start, ids in groups.items():
            placed.setdefault((outer, start), []).append(Run(ns, node, task_id, ids))
    for runs in placed.values():
        runs.sort(key=lambda run: run.checkpoint_ids[0])
    return placed


def node_name(key: Key, name: str) -> str:
    return f"{without_ids(key.ns)}|{name}" if key.ns else name
